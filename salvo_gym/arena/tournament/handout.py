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
    *("bracket", "entered", "not_entered"),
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
    text = io.StringIO()
    text.write("\ufeff")  # Without it, Excel garbles names that aren't ASCII.
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    bracket = tournament.bracket
    for standing, feedback in zip(tournament.standings, tournament.feedback, strict=True):
        turns = feedback.solo.mean_turns
        writer.writerow(
            {
                "place": standing.rank,
                "agent": csv_cell(standing.agent),
                "matches_won": standing.matches_won,
                "games_won": standing.games_won,
                "games": standing.games,
                "rating": standing.rating,
                "rating_low": standing.rating_ci95[0],
                "rating_high": standing.rating_ci95[1],
                "forfeits": feedback.forfeits,
                "illegal_moves": feedback.illegal_moves,
                "hopeless_shots": feedback.solo.hopeless_shots,
                "solo_turns": turns and round(turns, 2),
                "bracket": bracket[standing.agent],
                "entered": csv_cell(feedback.entered),
            }
        )
    for each in tournament.rejected:
        writer.writerow({"agent": csv_cell(each.agent), "not_entered": csv_cell(each.reason)})
    return text.getvalue()
