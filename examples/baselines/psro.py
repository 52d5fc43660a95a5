"""Policy-space response oracles (PSRO) on hide-and-seek, with the solver as an exact oracle.

Each round solves the matrix game between the seekers and the fleets found so far, and adds each
side's best response to the other's mix. The method is from Lanctot et al., arXiv 1711.00832. With
exact responses it is the double oracle algorithm. It takes under a CPU minute:

    python examples/baselines/psro.py runs/psro/seed-0 --seed 0
    salvo compare runs/psro --curves gap.png --rules 3x4

To try a learned oracle, train an agent against `mix` in place of `solver.best_seeker`, and take
its row of payoffs from `solver.turns`.
"""

import time
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import linprog

from salvo_gym.envs import OpponentMix
from salvo_gym.solver import Solver


def solve_matrix_game(payoffs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An equilibrium: the weights of the rows, which minimise, and of the columns."""
    rows, cols = payoffs.shape
    # The variables are the columns' weights, and then the value, which no row may hold it below.
    solved = linprog(
        c=[0] * cols + [-1],
        A_ub=np.column_stack([-payoffs, np.ones(rows)]),
        b_ub=np.zeros(rows),
        A_eq=[[1] * cols + [0]],
        b_eq=[1],
    )
    return (-solved.ineqlin.marginals).clip(min=0), solved.x[:-1].clip(min=0)


def main(out: Path, rules: str = "3x4", seed: int = 0, target_gap: float = 0.001) -> OpponentMix:
    """Add responses until the gap is below the target, and log it in OUT/progress.csv.

    The seed draws the first fleet, and the mix that the first seeker expects. The log counts one
    game for each seeker against each fleet, which is what the table of payoffs would take.
    """
    if out.exists() or target_gap < 1e-9:
        raise typer.BadParameter("OUT must be a new folder, and the target gap at least 1e-9.")
    out.mkdir(parents=True)
    start = time.process_time()
    rng = np.random.default_rng(seed)
    solver = Solver(rules)
    count = len(solver.fleets)
    fleets = [rng.integers(count)]  # The hider's population, as indices of solver.fleets.
    seekers = [solver.best_seeker(rng.dirichlet(np.ones(count)))]

    log = ["games,cpu_seconds,gap,worst,floor"]
    while True:
        payoffs = np.array([seeker.turns for seeker in seekers])  # Shape (seekers, all fleets).
        seeker_weights, fleet_weights = solve_matrix_game(payoffs[:, fleets])
        mix = np.bincount(fleets, fleet_weights, minlength=count)

        # The two best responses also give the exact gap.
        turns = seeker_weights @ payoffs
        response = solver.best_seeker(mix)
        worst = turns.max()
        floor = response.turns @ mix
        gap = max(worst - floor, 0)  # Rounding can take it below 0.

        games = (len(seekers) - 1) * count
        seconds = time.process_time() - start
        log.append(f"{games},{seconds:.2f},{gap:.4f},{worst:.4f},{floor:.4f}")
        (out / "progress.csv").write_text("\n".join(log) + "\n")
        if gap < target_gap:
            break
        seekers.append(response)
        if turns.argmax() not in fleets:
            fleets.append(turns.argmax())

    print(f"{len(seekers)} seekers and {len(fleets)} fleets have a gap of {gap:.4f}.")
    return OpponentMix(seekers, seeker_weights)  # The seeker's strategy, as an agent.


if __name__ == "__main__":
    typer.run(main)
