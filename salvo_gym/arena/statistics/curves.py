"""Learning curves, from the logs that runs leave."""

import csv
import io
import math
import re
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from salvo_gym.files import MEGABYTE, read_text
from salvo_gym.players.registry import AgentSource, StoredAgent, parse_agent
from salvo_gym.players.stored import RUN_LOG

# A curve's two columns in a log.
SCORES = ("steps", "validation")
GAPS = ("games", "gap")
GAPS_BY_TIME = ("cpu_seconds", "gap")
SIZE_LIMIT = 256 * MEGABYTE

_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")


class Curve(NamedTuple):
    """A run's measurements, and the steps or games after which they were taken."""

    times: list[float]
    values: list[float]


def curve_of(run: AgentSource, columns: tuple[str, str]) -> Curve | None:
    """The curve in a run's logs, or `None` if they have no such measurements."""
    curve = Curve([], [])
    for log in logs_of(run):
        before = max(curve.times, default=0.0)
        for time, value in _read_log(log, *columns):
            curve.times.append(before + time)
            curve.values.append(value)
    return curve if curve.times else None


def logs_of(run: AgentSource) -> list[Path]:
    """The log of a run, of the run that holds a checkpoint, or a log that is given itself.

    A league has one for each of its rounds.
    """
    spec = parse_agent(run)
    if not isinstance(spec, StoredAgent) or not spec.exists:
        return []
    own_log = spec.path if spec.path.suffix.lower() == ".csv" else spec.run / RUN_LOG
    if own_log.is_file():
        return [own_log]
    return sorted(spec.run.glob(f"round-*/{RUN_LOG}"), key=lambda log: (len(str(log)), log))


def _read_log(path: Path, time: str, value: str) -> list[tuple[float, float]]:
    """The rows that have a value, in the order of time. Only the CPU time may be missing."""
    text = read_text(path, "the log", SIZE_LIMIT).lstrip("\n")
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.DictReader(io.StringIO(text), restval="", delimiter=delimiter)
    is_count = (time, value) != GAPS_BY_TIME
    points = []
    try:
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
        if value not in rows.fieldnames or (not is_count and time not in rows.fieldnames):
            return []
        if (rows.fieldnames.count(time), rows.fieldnames.count(value)) != (1, 1):
            raise ValueError(f"it needs one column called {time}, and one called {value}")
        for row in rows:
            if any(row.get(None, ())):
                raise ValueError("it has more cells than the header")
            time_cell = row[time].strip()
            value_cell = row[value].strip()
            is_header = value_cell.lower() == value  # Logs that were joined repeat it.
            if is_header or not value_cell or not (is_count or time_cell):
                continue
            if is_count and _GROUPED_DIGITS.fullmatch(time_cell):
                raise ValueError(
                    f"{time_cell!r} could have decimals or a separator of thousands. "
                    f"Save the {time} as plain whole numbers"
                )
            points.append((_number(time_cell), _number(value_cell)))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"Can't read the log {path}, line {rows.line_num}: {error}.") from error
    finite_points = [point for point in points if all(map(math.isfinite, point))]
    return sorted(finite_points, key=itemgetter(0))  # Rows of one time keep their order.


def _number(cell: str) -> float:
    """Spreadsheets in many countries write a decimal comma."""
    return float(cell.replace(",", "."))
