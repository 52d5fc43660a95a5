"""How much time `TextAgent` saves by keeping many calls in flight. It takes up to two minutes.

A scripted player stands in for a model, and sleeps through each call. One call at a time would
take at least the sum of those sleeps.
"""

import asyncio
import random
import re
import tempfile
import time
from pathlib import Path

from salvo_gym.arena import evaluate
from salvo_gym.play import TextAgent

GAMES = 64
CONCURRENCY = 32
SECONDS_A_CALL = 0.2


def fire_at_random(prompt):
    board = prompt.rpartition("Enemy waters")[2]
    unfired = [
        f"{row}{col}"
        for row, line in re.findall(r"^([A-Z]) (.+)$", board, re.MULTILINE)
        for col, mark in enumerate(line[1::3], 1)
        if mark == "."
    ]
    return f"Move: fire {random.Random(prompt).choice(unfired)}"


def plain(prompt):
    time.sleep(SECONDS_A_CALL)
    return fire_at_random(prompt)


async def coroutine(prompt):
    await asyncio.sleep(SECONDS_A_CALL)
    return fire_at_random(prompt)


def main():
    evaluate(TextAgent(fire_at_random), "hard", rules="classic", games=1)  # Compiles the engine.
    for respond in (plain, coroutine):
        with tempfile.TemporaryDirectory() as folder:
            transcript = Path(folder, "calls.jsonl")
            agent = TextAgent(respond, concurrency=CONCURRENCY, model="-", transcript=transcript)
            start = time.perf_counter()
            calls = evaluate(agent, "hard", rules="classic", games=GAMES).replies.calls
            seconds = time.perf_counter() - start
        serial = calls * SECONDS_A_CALL
        print(
            f"{respond.__name__}: {calls:,} calls in {seconds:.1f} s, "
            f"which is {seconds / serial:.1%} of {serial:.0f} s"
        )


if __name__ == "__main__":
    main()
