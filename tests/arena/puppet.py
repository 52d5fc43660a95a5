"""A bot that logs what it hears, and runs some Python in place of one of its replies.

Arguments: the log, the type of message to misbehave at, and the code.
"""

import json
import os
import sys

log, cue, code = sys.argv[1:]
with open(log, "a", buffering=1) as file:  # noqa: PTH123  (pathlib is slow to import.)
    for line in sys.stdin:
        message = json.loads(line)
        print(json.dumps(message | {"pid": os.getpid()}), file=file)
        if message["type"] == "game":
            cells = ([row, col] for row in range(6) for col in range(6))
        if message["type"] == cue:
            exec(code)
        elif message["type"] == "turn":
            print(json.dumps({"move": "fire", "cell": next(cells)}))
        else:
            print("{}")
        sys.stdout.flush()
