"""What a finished tournament leaves to be read: its results, standings and web page."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from salvo_gym.arena.tables import csv_cell, escape_markdown
from salvo_gym.arena.tournament.folder import CSV, MARKDOWN, PAGE, RESULTS
from salvo_gym.arena.tournament.page import RecordedMove, tournament_page
from salvo_gym.arena.tournament.standings import Tournament
from salvo_gym.files import write_json, write_text

_COLUMNS = (
    *("place", "agent", "matches_won", "games_won", "games", "rating", "rating_low", "rating_high"),
    *("forfeits", "illegal_moves", "hopeless_shots", "solo_turns"),
)


def write_handout(
    folder: Path,
    tournament: Tournament,
    match_records: Mapping[int, Path],
    hopeless_shots: Mapping[str, RecordedMove],
) -> None:
    write_json(folder / RESULTS, tournament.to_json())
    write_text(folder / CSV, _csv(tournament))
    parts = [table.to_markdown() for table in tournament.tables()]
    parts.append(f"Champion: {escape_markdown(tournament.champion)}\n")
    write_text(folder / MARKDOWN, "\n\n".join(parts))
    write_text(folder / PAGE, tournament_page(tournament, match_records, hopeless_shots))


def _csv(tournament: Tournament) -> str:
    writer = csv.writer(text := io.StringIO())
    text.write("\ufeff")  # Without it, Excel garbles names that aren't ASCII.
    writer.writerow(_COLUMNS)
    rows = zip(tournament.standings, tournament.feedback, strict=True)
    for place, (each, feedback) in enumerate(rows, 1):
        ranking = each.matches_won, each.games_won, each.games, each.rating, *each.rating_ci95
        mishaps = feedback.forfeits, feedback.illegal_moves, feedback.solo.hopeless_shots
        turns = feedback.solo.mean_turns
        writer.writerow(
            (place, csv_cell(each.agent), *ranking, *mishaps, turns and round(turns, 2))
        )
    return text.getvalue()
