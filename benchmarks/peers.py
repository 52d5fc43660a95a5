"""What Salvo is measured against, on the same board and fleet. Each call plays for a moment."""

from collections.abc import Callable

import numpy as np
import pyspiel
from popgym.envs.battleship import Battleship

from benchmarks.workloads import Workload, play_episodes, shuffled_cells
from salvo_gym import Game, Rules

RULES = Rules()


def popgym() -> Workload:
    """With no wrappers, and with tuples as actions: its fastest form."""
    env = Battleship(board_size=RULES.rows, ship_sizes=list(RULES.fleet))
    orders = [[divmod(cell, RULES.cols) for cell in order] for order in shuffled_cells(40).tolist()]
    return lambda: play_episodes(env, orders)


def open_spiel() -> Workload:
    """A step is one player's move, with that player's observation and legal actions."""
    game = pyspiel.load_game(
        "battleship",
        {
            "board_height": RULES.rows,
            "board_width": RULES.cols,
            "ship_sizes": f"[{';'.join(map(str, RULES.fleet))}]",
            "ship_values": f"[{';'.join('1' for _ in RULES.fleet)}]",
            "num_shots": RULES.cells,
            "allow_repeated_shots": False,
        },
    )
    rng = np.random.default_rng(0)

    def play() -> int:
        state = game.new_initial_state()
        steps = 0
        while not state.is_terminal():
            state.information_state_tensor()
            legal = state.legal_actions()
            state.apply_action(legal[rng.integers(len(legal))])
            steps += 1
        return steps

    return play


def write_limit(batch: int = 1024) -> Callable[[], int]:
    """Merely filling a fresh observation and mask for each game."""
    view = Game(RULES).view(0)
    shapes = [(batch, view.observation.size), (batch, view.action_mask.size)]

    def write() -> int:
        for _ in range(50):
            for shape in shapes:
                np.empty(shape, np.uint8).fill(1)
        return 50 * batch

    return write
