"""Monte Carlo search that never sees a hidden ship, against the policy that it plans with.

For each move it samples whole games that fit its view, tries each candidate move in all of them,
lets `medium` finish them from both seats, and takes the move that won most often.

Run it, or measure it: salvo evaluate examples.search_agent:SearchAgent --rules mini --games 20
"""

import numpy as np

from salvo_gym import View, make_agent
from salvo_gym.agents.posterior import sample_games
from salvo_gym.arena import evaluate

POLICY = make_agent("medium")
SAMPLES = 100


class SearchAgent:
    def act(self, view: View) -> int:
        games = sample_games(view, SAMPLES, view.seed)
        # The candidates are what the policy would do in this view, with different luck.
        candidates = np.unique(POLICY.act_batch(games.views(view.player)))
        # A copy of every sampled game for each candidate.
        trials = games.copy(np.tile(np.arange(SAMPLES), len(candidates)))
        trials.step(candidates.repeat(SAMPLES))
        players = [POLICY] if view.solo else [POLICY, POLICY]
        winners = trials.play_out(*players)
        wins = np.where(winners == view.player, 1, 0)
        # The turns tell moves apart when all of them win, or none does.
        scores = wins - 0.01 * trials.turns[:, view.player]
        mean_scores = scores.reshape(len(candidates), SAMPLES).mean(axis=1)
        return int(candidates[mean_scores.argmax()])


if __name__ == "__main__":
    print(evaluate(SearchAgent(), POLICY, rules="mini", games=100))
