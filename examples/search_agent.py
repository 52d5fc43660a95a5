"""A search agent on the fleet sampler: it fires where most of the sampled fleets have a ship.

Run it, or measure it: salvo evaluate examples.search_agent:SearchAgent --solo --rules mini
"""

from collections import Counter

from salvo_gym import Fire, View
from salvo_gym.agents.posterior import sample_fleets
from salvo_gym.arena import evaluate


class SearchAgent:
    def act(self, view: View) -> Fire:
        votes: Counter[tuple[int, int]] = Counter()
        for fleet in sample_fleets(view, 100, view.seed):
            for (row, col, way), length in zip(fleet, view.rules.fleet, strict=True):
                for step in range(length):
                    votes[(row, col + step) if way == "H" else (row + step, col)] += 1
        fired = view.enemy_waters.fired
        return Fire(next(cell for cell, _ in votes.most_common() if not fired[cell]))


if __name__ == "__main__":
    print(evaluate(SearchAgent(), solo=True, rules="mini", games=10))
