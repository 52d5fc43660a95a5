"""A benchmark as tables, and a full one as a folder of JSON, Markdown and plots."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import salvo_gym
from salvo_gym.arena.statistics.results import YARDSTICK, Benchmark, Evaluation, Section, mishaps
from salvo_gym.arena.tables import Table, rate_text
from salvo_gym.files import check_outputs, write_json, write_text
from salvo_gym.players.scripted.style import LEVELS

_JSON = "report.json"
_MARKDOWN = "report.md"
_PLOTS = ("levels.png", "turns.png", "habits.png")
_TITLES = {
    "levels": "Against SalvoAI",
    "no_reposition": "Against SalvoAI, with the reposition masked for both sides",
    "edges": "Against SalvoAI, whose ships lie along the edges",
    "clustered": "Against SalvoAI, whose ships are clustered",
    "spaced": "Against SalvoAI, whose ships don't touch",
}


def check_report_folder(folder: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Find out that a report can't be written before its games are played."""
    paths = [folder / name for name in (_JSON, _MARKDOWN, *_PLOTS)]
    check_outputs(*paths, inputs=inputs, overwrite=overwrite)


def write_report(folder: Path, benchmark: Benchmark) -> Path:
    """Write the report, and return the page to open."""
    from salvo_gym.arena.report import plots  # Importing matplotlib takes half a second.

    write_json(folder / _JSON, benchmark.to_json())
    drawings = (plots.plot_levels, plots.plot_turns, plots.plot_habits)
    for name, plot in zip(_PLOTS, drawings, strict=True):
        plots.save(plot(benchmark), folder / name)
    write_text(folder / _MARKDOWN, _markdown(benchmark))
    return folder / _MARKDOWN


def _markdown(benchmark: Benchmark) -> str:
    usual, *unusual = _level_tables(benchmark)
    parts = [
        "# Salvo benchmark",
        f"Salvo {salvo_gym.__version__}, seed {benchmark.seed}, "
        f"rules `{json.dumps(benchmark.rules.to_json())}`. Every count is in [{_JSON}]({_JSON}).",
        usual.to_markdown(),
        "![Win rates against each level](levels.png)",
        _cross_table(benchmark).to_markdown(),
        _turns_table(benchmark).to_markdown(),
        "![The distribution of turns](turns.png)",
        _habits_table(benchmark).to_markdown(),
        "![Pings and repositions by turn](habits.png)",
        *(table.to_markdown() for table in unusual),
    ]
    return "\n\n".join(parts) + "\n"


def summary_table(benchmark: Benchmark) -> Table:
    """The games against the three levels, narrow enough for a terminal."""
    section = benchmark.sections["levels"]
    rows = [
        [agent if level == next(iter(LEVELS)) else "", level, *_figures(result)]
        for (agent, level), result in section.items()
    ]
    header = ["agent", "against", "win rate (95% interval)", "mean turns"]
    return Table(_TITLES["levels"], header, rows, _note(benchmark, section), labels=2)


def _level_tables(benchmark: Benchmark) -> list[Table]:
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


def _cross_table(benchmark: Benchmark) -> Table:
    section = benchmark.sections["each_other"]
    cells = {}
    for (agent, opponent), result in section.items():
        low, high = result.win_rate_ci95
        cells[agent, opponent] = rate_text(result.win_rate, (low, high))
        cells[opponent, agent] = rate_text(1 - result.win_rate, (1 - high, 1 - low))
    agents = benchmark.agents
    rows = [[row, *(cells.get((row, column), "") for column in agents)] for row in agents]
    note = f"The row's win rate (95% interval). {_note(benchmark, section)}"
    return Table("Against each other", ["agent", *agents], rows, note)


def _turns_table(benchmark: Benchmark) -> Table:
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


def _habits_table(benchmark: Benchmark) -> Table:
    rows = []
    for agent in benchmark.agents:
        tally = benchmark.sections["levels"][agent, YARDSTICK].tally
        moved = tally.moved_ships
        most_moved = ""
        if moved:
            ship = max(sorted(moved), key=lambda ship: moved[ship])
            most_moved = f"{benchmark.rules.ship_names[ship]} ({moved[ship]:,})"
        rows.append(
            [
                agent,
                f"{tally.pings.total() / tally.games:.1f}",
                _quantile(tally.pings.elements(), 0.5),
                f"{moved.total():,}",
                _quantile(tally.repositions.elements(), 0.5),
                most_moved,
            ]
        )
    header = ["agent", "pings a game", "median turn", "repositions", "median turn", "most moved"]
    note = f"Over {benchmark.games:,} games against {YARDSTICK}."
    return Table("Sonar and reposition", header, rows, note)


def _figures(result: Evaluation) -> list[str]:
    return [rate_text(result.win_rate, result.win_rate_ci95), f"{result.mean_turns:.1f}"]


def _note(benchmark: Benchmark, section: Section) -> str:
    by_agent = {
        agent: [result for result in section.values() if result.agent == agent]
        for agent in benchmark.agents
    }
    troubles = " ".join(mishaps(by_agent)) or "No illegal actions or forfeits."
    return f"{benchmark.description} {troubles}"


def _quantile(turns: Iterable[int], share: float) -> str:
    """The lowest turn that `share` of them don't exceed; blank if there are none."""
    sample = np.fromiter(turns, np.int16)
    return str(np.quantile(sample, share, method="inverted_cdf")) if len(sample) else ""
