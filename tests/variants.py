"""Rules that span the options, and players to try them with."""

import numpy as np

from salvo_gym import Rules, decode_action, make_agent

# Kernels write planes in words of 64 cells, and boards over 128 cells compile apart.
BOARDS = {
    "tiny": {"rows": 2, "cols": 2, "fleet": (2,)},
    "full": {"rows": 2, "cols": 3, "fleet": (2, 2, 2)},
    "tall": {"rows": 7, "cols": 2, "fleet": (2, 4, 3)},
    "mini": {"rows": 6, "cols": 6, "fleet": (3, 2, 2)},
    "one-word": {"rows": 8, "cols": 8, "fleet": (8, 2, 3)},
    "standard": {},
    "two-words": {"rows": 8, "cols": 16, "fleet": (16, 3, 2)},
    "wide": {"rows": 5, "cols": 26, "fleet": (26, 5, 2)},
    "largest": {"rows": 26, "cols": 26, "fleet": (26, 9, *[2] * 18)},
}
ABILITIES = [
    {"sonar": sonar, "reposition": reposition, "volley": volley, "sunk_report": sunk_report}
    for sonar in (True, False, 1, 40)
    for reposition in (True, False)
    for volley in (False, True)
    for sunk_report in ("cells", "flag")
]


def every_option(board):
    return [Rules(**BOARDS[board], **abilities) for abilities in ABILITIES]


# Boards with room for ships that may not touch, and with ships of one cell.
ROOMY_BOARDS = {
    "dots": {"rows": 3, "cols": 3, "fleet": (1, 1, 2)},
    "strip": {"rows": 7, "cols": 3, "fleet": (3, 1, 2)},
    "mini": BOARDS["mini"],
    "wide": {"rows": 5, "cols": 26, "fleet": (9, 5, 2, 1)},
}
HOUSE_RULES = [
    {"placement": True},
    {"touching": False},
    {"extra_shot": True},
    {"volley": 1},
    {"volley": 3},
    {"volley": 40},
]


def house_rules(board, mixes=10):
    """Each of those options alone, and then seeded mixes of them with all the others."""
    rng = np.random.default_rng(0)
    variants = list(HOUSE_RULES)
    for _ in range(mixes):
        mix = dict(ABILITIES[rng.integers(len(ABILITIES))])
        for option in HOUSE_RULES:
            mix |= option if rng.random() < (0.15 if "volley" in option else 0.6) else {}
        variants.append(mix)
    return [Rules(**ROOMY_BOARDS[board], **options) for options in variants]


def wander(rules, mask, rng, illegal=0.05):
    """Mostly a legal action, with repositions rare enough to come at any stage of a game."""
    if rng.random() < illegal:
        return int(rng.integers(rules.action_count))
    limit = rules.cells if rng.random() < 0.6 else rules.actions.attacks
    if rng.random() < 1.5 / rules.cells or not mask[:limit].any():
        limit = rules.action_count
    return int(rng.choice(np.flatnonzero(mask[:limit])))


def masked_steps(env, seed, **reset):
    """The results of each step of one episode of wandering, legal play."""
    rng = np.random.default_rng(seed)
    _, info = env.reset(seed=seed, **reset)
    is_over = False
    while not is_over:
        result = env.step(wander(env.unwrapped.rules, info["action_mask"], rng, illegal=0))
        yield result
        *_, terminated, truncated, info = result
        is_over = terminated or truncated


class InPython:
    """A compiled player's moves, asked for one at a time as a user's agent is."""

    def __init__(self, name):
        self._agent = make_agent(name)

    def act(self, view):
        return decode_action(view.rules, self._agent.act(view))


class Follower(InPython):
    def end_game(self, view):
        """Having this marks an agent that plays one game at a time."""
