"""A stand-in for a language model."""

import random


def erratic(prompt):
    """Its reply depends on the prompt alone, and is often unreadable or illegal on a 3x4 board."""
    rng = random.Random(prompt)
    if rng.random() < 0.2:
        return rng.choice([None, "Let me see\u2026\u2028\ud83d"])
    return f"Move: fire {rng.choice('ABC')}{rng.randint(1, 4)}"
