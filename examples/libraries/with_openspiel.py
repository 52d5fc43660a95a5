"""Solve a 2x2 game with OpenSpiel's CFR+, and measure exactly how exploitable agents are.

It needs `pip install ".[openspiel]"`. To measure your own agents, name them as arguments.
"""

import sys

import numpy as np
import pyspiel

from salvo_gym import Rules, make_agent
from salvo_gym.envs.openspiel import information_state_string, load_game, tabular_policy
from salvo_gym.training import exploit

RULES = Rules.of("classic", rows=2, cols=2, fleet=(2,), placement=True)
ITERATIONS = 150
MINUTES = 0.25


class Uniform:
    """Any legal action, with equal chances."""

    def action_probabilities(self, views):
        return views.action_masks / views.action_masks.sum(axis=1, keepdims=True)

    def act_batch(self, views):
        actions = []
        for chances, seed in zip(self.action_probabilities(views), views.seeds, strict=True):
            actions.append(np.random.default_rng(seed).choice(len(chances), p=chances))
        return np.array(actions)

    def act(self, view):
        return int(self.act_batch(view.as_batch())[0])


class Solved(Uniform):
    """The average policy of CFR+, as a Salvo agent."""

    def __init__(self):
        # OpenSpiel's cache of the tree saves a call into Python at every node.
        salvo = {"name": "python_salvo", **load_game(RULES).get_parameters()}
        solver = pyspiel.CFRPlusSolver(pyspiel.load_game("cached_tree", {"game": salvo}))
        for _ in range(ITERATIONS):
            solver.evaluate_and_update_policy()
        self.table = solver.tabular_average_policy().policy_table()

    def action_probabilities(self, views):
        # exploit also asks about searches of a board with no ships, which the table lacks.
        rows = super().action_probabilities(views)
        for row, view in zip(rows, views, strict=True):
            for action, chance in self.table.get(information_state_string(view), []):
                row[action] = chance
        return rows


if __name__ == "__main__":
    game = load_game(RULES)
    agents = {name: make_agent(name, RULES) for name in sys.argv[1:]}
    if not agents:
        agents = {"Uniform": Uniform(), "Solved": Solved()}
    for name, agent in agents.items():
        gain = pyspiel.exploitability(game, tabular_policy(game, agent))
        print(f"{name}: exploitability {gain:.4f}; a best response wins {(1 + gain) / 2:.1%}.")
        found = exploit(agent, rules=RULES, minutes=MINUTES, games=4000)
        low, high = found.win_rate_ci95
        print(f"  exploit's response wins {found.win_rate:.1%} ({low:.1%} to {high:.1%}).")
