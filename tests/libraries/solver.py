"""The value of a small Battleship game, through OpenSpiel's interface alone.

The tree of a 2x3 board has millions of histories, too many to walk from Python. So this is CFR+
on the graph of positions, with players who see both boards but forget the order of the shots.
"""

from dataclasses import dataclass

import numpy as np

ITERATIONS = 500


@dataclass
class Level:
    """The moves that one player can make at one depth. Each array has an entry for each move."""

    player: int
    position: np.ndarray
    child: np.ndarray  # A position of the next level, or -1 at the end of the game.
    payoff: np.ndarray  # Player 0's.
    choice: np.ndarray  # The same for moves that the player can't tell apart.
    information_set: np.ndarray  # For each choice.

    def normalized(self, weights):
        weights = weights + 1e-12
        return weights / np.bincount(self.information_set, weights)[self.information_set]


def levels_of(game):
    states = [game.new_initial_state()]
    while states:
        (player,) = {state.current_player() for state in states}
        moves, choices, children, following = [], {}, {}, []
        for position, state in enumerate(states):
            seen = state.observation_string(player)
            for action in state.legal_actions():
                child, index = state.child(action), -1
                if not child.is_terminal():
                    boards = child.observation_string(0), child.observation_string(1)
                    index = children.setdefault(boards, len(children))
                    following += [child] * (index == len(following))
                choice = choices.setdefault((seen, action), len(choices))
                moves.append((position, index, child.returns()[0] * (index < 0), choice))
        _, information_set = np.unique([seen for seen, _ in choices], return_inverse=True)
        yield Level(player, *map(np.array, zip(*moves, strict=True)), information_set)
        states = following


def move_values(levels, policies):
    """Player 0's expected payoff after each move, and at each position, level by level."""
    below, found = np.zeros(1), []
    for level, policy in zip(levels[::-1], policies[::-1], strict=True):
        after = np.where(level.child < 0, level.payoff, below[level.child])
        below = np.bincount(level.position, policy[level.choice] * after)
        found.insert(0, (after, below))
    return found


def game_value(game):
    levels = list(levels_of(game))
    regrets = [np.zeros(len(level.information_set)) for level in levels]
    total = weights = 0
    for iteration in range(1, 2 * ITERATIONS):
        learner = iteration % 2
        policies = [level.normalized(each) for level, each in zip(levels, regrets, strict=True)]
        values = move_values(levels, policies)
        total, weights = total + iteration * values[0][1][0], weights + iteration
        reach = np.ones(1)  # By the other player's moves alone.
        for level, policy, regret, (after, before) in zip(
            levels, policies, regrets, values, strict=True
        ):
            flow = reach[level.position]
            if level.player == learner:
                gain = (after - before[level.position]) * (1 - 2 * learner)
                np.maximum(regret + np.bincount(level.choice, flow * gain), 0, out=regret)
            else:
                flow = flow * policy[level.choice]
            reach = np.bincount(level.child + 1, flow)[1:]
    return total / weights
