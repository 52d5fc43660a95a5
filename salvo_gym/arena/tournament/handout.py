"""What a finished tournament leaves to be read: its results, standings and web page."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from salvo_gym.arena.tables import escape_markdown
from salvo_gym.arena.tournament.folder import CSV, MARKDOWN, PAGE, RESULTS
from salvo_gym.arena.tournament.page import RecordedMove, tournament_page
from salvo_gym.arena.tournament.standings import Tournament
from salvo_gym.files import write_csv, write_json, write_text

_COLUMNS = (
    *("place", "agent", "matches_won", "games_won", "games", "rating", "rating_low", "rating_high"),
    *("forfeits", "illegal_moves", "hopeless_shots", "solo_turns", "solo_unfinished"),
    *("bracket", "entered", "not_entered"),
)


def write_handout(
    folder: Path,
    tournament: Tournament,
    match_records: Mapping[int, Path],
    hopeless_shots: Mapping[str, RecordedMove],
) -> None:
    write_json(folder / RESULTS, tournament.to_json())
    rows = [[row.get(column) for column in _COLUMNS] for row in _gradebook(tournament)]
    # Without a byte-order mark, Excel garbles names that aren't ASCII.
    write_csv(folder / CSV, [_COLUMNS, *rows], encoding="utf-8-sig")
    parts = [table.to_markdown() for table in tournament.tables()]
    parts.append(f"Champion: {escape_markdown(tournament.champion)}\n")
    write_text(folder / MARKDOWN, "\n\n".join(parts))
    write_text(folder / PAGE, tournament_page(tournament, match_records, hopeless_shots))


def _gradebook(tournament: Tournament) -> Iterator[dict[str, object]]:
    bracket = tournament.bracket
    for standing, feedback in zip(tournament.standings, tournament.feedback, strict=True):
        rating_low, rating_high = standing.rating_ci95
        turns = feedback.solo.mean_turns
        yield {
            "place": standing.rank,
            "agent": standing.agent,
            "matches_won": standing.matches_won,
            "games_won": standing.games_won,
            "games": standing.games,
            "rating": standing.rating,
            "rating_low": rating_low,
            "rating_high": rating_high,
            "forfeits": feedback.forfeits,
            "illegal_moves": feedback.illegal_moves,
            "hopeless_shots": feedback.solo.hopeless_shots,
            "solo_turns": turns and round(turns, 2),
            "solo_unfinished": feedback.solo.games - feedback.solo.finished,
            "bracket": bracket[standing.agent],
            "entered": feedback.entered,
        }
    for each in tournament.rejected:
        yield {"agent": each.agent, "not_entered": each.reason}
