"""What `adaptive` gains over a match: `python -m benchmarks.adaptation`."""

from itertools import combinations, count, islice

from benchmarks.levels import print_table, turns
from salvo_gym import Rules, random_fleet
from salvo_gym.arena import evaluate
from salvo_gym.engine.fleet_styles import fleet_style
from salvo_gym.engine.fleets import Fleet, ship_cells

GAMES = 500
RULES = Rules.of("competition")


def keeps_corners_apart(fleet: Fleet) -> bool:
    hulls = map(ship_cells, fleet, RULES.fleet)
    return all(
        max(abs(row - other_row), abs(col - other_col)) > 1
        for hull, other in combinations(hulls, 2)
        for row, col in hull
        for other_row, other_col in other
    )


def main() -> None:
    uniform = (random_fleet(RULES, seed) for seed in count())
    habits = {
        "Uniform": None,
        "No two ships side by side": [fleet_style("spaced")(RULES, seed) for seed in range(GAMES)],
        "Nor corner to corner": list(islice(filter(keeps_corners_apart, uniform), GAMES)),
    }
    agents = ("posterior", "adaptive")
    rows = []
    for habit, fleets in habits.items():
        results = (evaluate(a, solo=True, rules=RULES, games=GAMES, fleets=fleets) for a in agents)
        rows.append([habit, *map(turns, results)])
    print_table(["enemy fleets", *(f"`{agent}`" for agent in agents)], rows)


if __name__ == "__main__":
    main()
