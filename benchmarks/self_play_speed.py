"""Self-play's speed by the `ppo-league` recipe, as Markdown. Use an idle machine with two cores.

python -m benchmarks.self_play_speed release    # Beside the last release, in about 5 minutes.
python -m benchmarks.self_play_speed workers    # Two workers beside one, in about 5 minutes.
"""

import csv
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import releases
from salvo_gym.training import train

# The log has a row every 8 rollouts. Between its first and its fourth come 8 rollouts of duels,
# 16 of hide-and-seek and one search for hard fleets, which is about the whole run's mix.
FIRST_ROW = 0
LAST_ROW = 3
STEPS = 480_000


def write_recipe(tree: Path, folder: Path) -> Path:
    """The recipe that is shipped in that tree, with next to no validation."""
    text = (tree / "training/recipes/ppo-league.toml").read_text()
    path = folder / "recipe.toml"
    path.write_text(
        text.partition("[validation]")[0] + "[validation]\ngames = 2\nevery = 1_000_000\n"
    )
    return path


def steps_per_second(rows: list[tuple[float, float]]) -> float:
    """From the steps and the seconds at each row of a log."""
    trained = [(steps, seconds) for steps, seconds in rows if steps > 0]
    first_steps, first_seconds = trained[FIRST_ROW]
    last_steps, last_seconds = trained[LAST_ROW]
    return (last_steps - first_steps) / (last_seconds - first_seconds)


def rate_by_cpu_time(tree: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        recipe = write_recipe(tree, Path(folder))
        run = Path(folder) / "run"
        options = ["--recipe", str(recipe), "--steps", str(STEPS), "--out", str(run)]
        releases.cpu_seconds(tree, "-m", "salvo_gym", "train", *options)
        log = csv.DictReader((run / "progress.csv").read_text().splitlines())
        return steps_per_second([(float(row["steps"]), float(row["cpu_seconds"])) for row in log])


def rate_by_the_clock(workers: int) -> float:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        train(
            write_recipe(releases.ROOT, Path(folder)),
            Path(folder) / "run",
            steps=STEPS,
            workers=workers,
            callback=lambda row: rows.append((row["steps"], time.perf_counter())),
        )
    return steps_per_second(rows)


def print_beside_release() -> None:
    """The two run at the same time, so that they meet the same machine."""
    with releases.checked_out() as release, ThreadPoolExecutor() as pool:
        now, then = pool.map(rate_by_cpu_time, (releases.ROOT, release))
    print(f"| Self-play | Now | {releases.COMMIT} | Ratio |\n|---|--:|--:|--:|")
    print(f"| Steps per CPU-second | {now:,.0f} | {then:,.0f} | {now / then:.2f} |")


def print_two_workers() -> None:
    one = rate_by_the_clock(workers=1)
    two = rate_by_the_clock(workers=2)
    print("| Self-play | Two workers | One | Ratio |\n|---|--:|--:|--:|")
    print(f"| Steps a second, by the clock | {two:,.0f} | {one:,.0f} | {two / one:.2f} |")


if __name__ == "__main__":
    {"release": print_beside_release, "workers": print_two_workers}[sys.argv[1]]()
