"""An external bot: it reads and writes JSON lines, and imports nothing from Salvo.

Try it: salvo evaluate "cmd:python examples/bot.py" --opponent random --games 100
"""

import json
import random
import sys

for line in sys.stdin:
    message = json.loads(line)
    reply = {}  # Enough for every message but "turn". To "place", it takes a random fleet.

    if message["type"] == "match":
        rows = message["rules"]["rows"]
        cols = message["rules"]["cols"]

    elif message["type"] == "game":
        me = message["player"]
        targets = [[row, col] for row in range(rows) for col in range(cols)]
        random.Random(message["seed"]).shuffle(targets)

    elif message["type"] == "turn":
        for event in message["events"]:
            if event["player"] == me and event.get("result") == "hit":
                # The hit's neighbours go to the front of the queue.
                row, col = event["cell"]
                neighbours = [[row - 1, col], [row + 1, col], [row, col - 1], [row, col + 1]]
                near = [cell for cell in targets if cell in neighbours]
                far = [cell for cell in targets if cell not in neighbours]
                targets = near + far
        reply = {"move": "fire", "cell": targets.pop(0)}

    print(json.dumps(reply), flush=True)
