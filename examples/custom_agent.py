"""An agent of your own, against each level of SalvoAI.

From this folder, `salvo evaluate custom_agent:SonarSweeper` measures it too.
"""

import numpy as np
from scipy.signal import convolve2d

from salvo_gym import Fire, Move, Ping, View
from salvo_gym.arena import evaluate


class SonarSweeper:
    """Fires at whatever sonar has found, and otherwise pings where it would see the most."""

    def act(self, view: View) -> Move:
        chart = view.enemy_waters
        rng = np.random.default_rng(view.seed)  # So that the game's seed replays it.
        contacts = chart.contacts | chart.stale_contacts
        if contacts.any():
            row, col = rng.choice(np.argwhere(contacts))
            return Fire((row, col))
        unknown = ~(chart.fired | chart.scanned)
        # For each cell, the unknown cells in the 3x3 window around it.
        gains = convolve2d(unknown, np.ones((3, 3)), mode="same")
        row, col = rng.choice(np.argwhere(gains == gains.max()))
        return Ping((row, col))


if __name__ == "__main__":
    for level in ("easy", "medium", "hard"):
        result = evaluate(SonarSweeper(), level, games=200)
        low, high = result.win_rate_ci95
        print(f"{level}: won {result.win_rate:.0%} of {result.games} ({low:.0%} to {high:.0%})")
