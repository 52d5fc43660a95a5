"""A benchmark's figures as tables."""

from collections import Counter

from salvo_gym.arena.report.benchmark import Benchmark, Section
from salvo_gym.arena.result import Evaluation
from salvo_gym.arena.tables import Table, rate_text
from salvo_gym.players.scripted.style import LEVELS

# Habits are shown against the strongest level, where they matter most.
YARDSTICK = "hard"

_TITLES = {
    "levels": "Against SalvoAI",
    "no_reposition": "Against SalvoAI, with the reposition masked for both sides",
    "edges": "Against SalvoAI, whose ships lie along the edges",
    "clustered": "Against SalvoAI, whose ships are clustered",
    "spaced": "Against SalvoAI, whose ships don't touch",
}


def summary_table(benchmark: Benchmark) -> Table:
    """The games against the three levels, narrow enough for a terminal."""
    section = benchmark.sections["levels"]
    rows = [
        [agent if level == next(iter(LEVELS)) else "", level, *_figures(result)]
        for (agent, level), result in section.items()
    ]
    header = ["agent", "against", "win rate (95% interval)", "mean turns"]
    return Table(_TITLES["levels"], header, rows, _note(benchmark, section), labels=2)


def level_tables(benchmark: Benchmark) -> list[Table]:
    """A wide table for each section that was played against the three levels."""
    header = ["agent", *(word for level in LEVELS for word in (level, "turns"))]
    tables = []
    for name, title in _TITLES.items():
        if section := benchmark.sections.get(name):
            rows = [
                [agent, *(text for level in LEVELS for text in _figures(section[agent, level]))]
                for agent in benchmark.agents
            ]
            note = f"Win rate (95% interval) and mean turns. {_note(benchmark, section)}"
            tables.append(Table(title, header, rows, note))
    return tables


def cross_table(benchmark: Benchmark) -> Table:
    cells = {}
    for (agent, opponent), result in benchmark.sections["each_other"].items():
        low, high = result.win_rate_ci95
        cells[agent, opponent] = rate_text(result.win_rate, (low, high))
        cells[opponent, agent] = rate_text(1 - result.win_rate, (1 - high, 1 - low))
    agents = benchmark.agents
    rows = [[row, *(cells.get((row, column), "") for column in agents)] for row in agents]
    note = f"The row's win rate (95% interval), over {benchmark.games:,} games for each pair."
    return Table("Against each other", ["agent", *agents], rows, note)


def turns_table(benchmark: Benchmark) -> Table:
    shares = (0.05, 0.25, 0.5, 0.75, 0.95)
    rows = []
    for agent in benchmark.agents:
        turns = benchmark.sections["levels"][agent, YARDSTICK].tally.turns
        rows.append([agent, *(_quantile(turns, share) for share in shares)])
    note = (
        f"Percentiles of the agent's turns in {benchmark.games:,} games against {YARDSTICK}. "
        "A game that it loses is cut short."
    )
    return Table("Turns", ["agent", *(f"{share:.0%}" for share in shares)], rows, note)


def habits_table(benchmark: Benchmark) -> Table:
    rows = []
    for agent in benchmark.agents:
        tally = benchmark.sections["levels"][agent, YARDSTICK].tally
        moved = tally.moved_ships
        favourite = max(sorted(moved), key=lambda ship: moved[ship], default=None)
        rows.append(
            [
                agent,
                f"{tally.pings.total() / tally.games:.1f}",
                _quantile(tally.pings, 0.5),
                f"{moved.total():,}",
                _quantile(tally.repositions, 0.5),
                ""
                if favourite is None
                else f"{benchmark.rules.ship_names[favourite]} ({moved[favourite]:,})",
            ]
        )
    header = ["agent", "pings a game", "median turn", "repositions", "median turn", "most moved"]
    note = f"Over {benchmark.games:,} games against {YARDSTICK}."
    return Table("Sonar and reposition", header, rows, note)


def _figures(result: Evaluation) -> list[str]:
    return [rate_text(result.win_rate, result.win_rate_ci95), f"{result.mean_turns:.1f}"]


def _note(benchmark: Benchmark, section: Section) -> str:
    illegal = sum(result.illegal_actions for result in section.values())
    forfeits = sum(r.tally.forfeits + r.tally.opponent_forfeits for r in section.values())
    return f"{benchmark.games:,} games each. Illegal actions: {illegal:,}. Forfeits: {forfeits:,}."


def _quantile(counts: Counter[int], share: float) -> str:
    """The lowest value that `share` of the counts don't exceed; blank if there are none."""
    seen = 0
    for value in sorted(counts):
        seen += counts[value]
        if seen >= share * counts.total():
            return str(value)
    return ""
