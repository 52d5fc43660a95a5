"""A full benchmark as a folder of JSON, Markdown and plots."""

import json
from collections.abc import Iterable
from pathlib import Path

import salvo_gym
from salvo_gym.arena.report import benchmark_tables
from salvo_gym.arena.report.benchmark import Benchmark
from salvo_gym.files import check_distinct, check_writable, replacing, write_json, write_text

_JSON, _MARKDOWN = "report.json", "report.md"
_PLOTS = ("levels.png", "turns.png", "habits.png")


def check_report_folder(folder: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Find out that a report can't be written before its games are played."""
    paths = [folder / name for name in (_JSON, _MARKDOWN, *_PLOTS)]
    check_distinct(*paths, inputs=inputs)
    for path in paths:
        check_writable(path, overwrite=overwrite)


def write_report(folder: Path, benchmark: Benchmark) -> Path:
    """Write the report, and return the page to open."""
    from salvo_gym.arena.report import plots  # Importing matplotlib takes half a second.

    write_json(folder / _JSON, benchmark.to_json())
    drawings = (plots.plot_levels, plots.plot_turns, plots.plot_habits)
    for name, plot in zip(_PLOTS, drawings, strict=True):
        with replacing(folder / name) as file:
            plot(benchmark).savefig(file, format="png")
    write_text(folder / _MARKDOWN, _markdown(benchmark))
    return folder / _MARKDOWN


def _markdown(benchmark: Benchmark) -> str:
    usual, *unusual = benchmark_tables.level_tables(benchmark)
    parts = [
        "# Salvo benchmark",
        f"Salvo {salvo_gym.__version__}, seed {benchmark.seed}, "
        f"rules `{json.dumps(benchmark.rules.to_json())}`. Every count is in [{_JSON}]({_JSON}).",
        usual.to_markdown(),
        "![Win rates against each level](levels.png)",
        benchmark_tables.cross_table(benchmark).to_markdown(),
        benchmark_tables.turns_table(benchmark).to_markdown(),
        "![The distribution of turns](turns.png)",
        benchmark_tables.habits_table(benchmark).to_markdown(),
        "![Pings and repositions by turn](habits.png)",
        *(table.to_markdown() for table in unusual),
    ]
    return "\n\n".join(parts) + "\n"
