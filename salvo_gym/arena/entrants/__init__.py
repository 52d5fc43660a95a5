"""Who plays.

- `entrant` holds an agent for the arena, and `methods` groups the runs of one recipe.
- `submissions` reads a class's folder, and `fingerprints` tells whether an entrant has changed.
- `isolated` stands in for an agent that `host` runs in a process of its own.
- `logs` keeps what an agent prints.
"""
