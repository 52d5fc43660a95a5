"""What a finished tournament leaves to be read: its results, gradebook and web page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from pydantic import BaseModel

from salvo_gym.arena.page import Playlist, bidi_isolated, render_page
from salvo_gym.arena.tables import escape_markdown
from salvo_gym.arena.tournament.folder import CSV, MARKDOWN, PAGE, RESULTS
from salvo_gym.arena.tournament.match import ROUND_ROBIN, Match
from salvo_gym.arena.tournament.standings import Tournament
from salvo_gym.engine.events import Event
from salvo_gym.files import parse_json, reading_text, write_csv, write_json, write_text
from salvo_gym.players.runner import Forfeit

GAMES_SHOWN = 3  # Of a match, unless it has more kinds of outcome or more games are linked to.
_COLUMNS = (
    *("place", "agent", "matches_won", "games_won", "games", "rating", "rating_low", "rating_high"),
    *("forfeits", "illegal_moves", "hopeless_shots", "solo_turns", "solo_unfinished"),
    *("bracket", "entered", "not_entered"),
)


@dataclass(frozen=True)
class RecordedMove:
    """A move in a record file. Games and moves count from 1."""

    path: Path
    game: int
    move: int


def write_handout(
    folder: Path,
    tournament: Tournament,
    match_records: Mapping[int, Path],
    hopeless_shots: Mapping[str, RecordedMove],
) -> None:
    """The last two arguments are those of `tournament_page`."""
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
            "solo_turns": None if turns is None else round(turns, 2),
            "solo_unfinished": feedback.solo.games - feedback.solo.finished,
            "bracket": bracket[standing.agent],
            "entered": feedback.entered,
        }
    for each in tournament.rejected:
        yield {"agent": each.agent, "not_entered": each.reason}


def tournament_page(
    tournament: Tournament,
    match_records: Mapping[int, Path],
    hopeless_shots: Mapping[str, RecordedMove],
) -> str:
    """The page's HTML. Games whose record file has been deleted are left out.

    Args:
        tournament: What it shows.
        match_records: The record file of each match, by the match's number.
        hopeless_shots: The first hopeless shot of each entrant that made one, by name.
    """
    replays = _Replays()
    rounds: dict[str, list[Match]] = {}
    for match in tournament.matches:
        if match_records[match.number].exists():
            replays.add_match(match, match_records[match.number])
        if match.round != ROUND_ROBIN:
            rounds.setdefault(match.round, []).append(match)
    for name, shot in hopeless_shots.items():
        if shot.path.exists():
            replays.add_hopeless_shot(name, shot)
    return render_page(
        "tournament.html",
        replays.playlists,
        tournament=tournament,
        rounds=rounds,
        card_address=lambda name: _address("feedback", name),
        first_forfeits=replays.first_forfeits,
        first_illegal_moves=replays.first_illegal_moves,
        first_hopeless_shots=replays.first_hopeless_shots,
    )


class _GameSummary(BaseModel):
    """What a record says of its game. Replaying every game to check it would take too long."""

    events: list[Event]
    winner: int | None
    forfeit: Forfeit | None = None

    @property
    def forfeiter(self) -> int | None:
        return self.forfeit.player if self.forfeit else None

    def first_illegal_move(self, player: int) -> int | None:
        for number, event in enumerate(self.events, 1):
            if event.get("move") == "pass" and event.get("player") == player:
                return number
        return None


def _read_summaries(path: Path) -> Iterator[_GameSummary]:
    with reading_text(path, "the records") as file:
        for number, line in enumerate(filter(str.strip, file), 1):
            try:
                yield _GameSummary.model_validate(parse_json(line))
            except ValueError:
                raise ValueError(f"Game {number} of {path} is damaged.") from None


class _Replays:
    """The games on the page, and by entrant the addresses of the moves that feedback links to."""

    def __init__(self) -> None:
        self.playlists: list[Playlist] = []
        self.first_forfeits: dict[str, str] = {}
        self.first_illegal_moves: dict[str, str] = {}
        self.first_hopeless_shots: dict[str, str] = {}

    def add_match(self, match: Match, path: Path) -> None:
        address = f"match-{match.number}"
        linked = []
        outcomes = {}
        for number, game in enumerate(_read_summaries(path), 1):
            outcomes[number] = (game.winner, game.forfeiter)
            for player, name in enumerate(match.players):
                if game.forfeiter == player and name not in self.first_forfeits:
                    self.first_forfeits[name] = _move_address(address, number, len(game.events))
                    linked.append(number)
                move = game.first_illegal_move(player)
                if move and name not in self.first_illegal_moves:
                    self.first_illegal_moves[name] = _move_address(address, number, move)
                    linked.append(number)
        required = linked or [1]
        optional = _further_games(outcomes, required)
        first, second = map(bidi_isolated, match.players)
        title = f"{first} {match.wins[0]}-{match.wins[1]} {second}, {match.round}"
        self.playlists.append(Playlist(address, title, path, required, optional, len(outcomes)))

    def add_hopeless_shot(self, name: str, shot: RecordedMove) -> None:
        address = _address("solo", name)
        title = (
            f"The first hopeless shot of {bidi_isolated(name)}: game {shot.game}, move {shot.move}"
        )
        self.playlists.append(Playlist(address, title, shot.path, [shot.game]))
        self.first_hopeless_shots[name] = _move_address(address, shot.game, shot.move)


def _further_games(outcomes: Mapping[int, object], required: list[int]) -> list[int]:
    """The first game of each outcome that `required` lacks, and then the earliest others."""
    seen = {outcomes[number] for number in required}
    further = []
    for number, outcome in outcomes.items():
        if outcome not in seen:
            seen.add(outcome)
            further.append(number)
    chosen = {*required, *further}
    others = [number for number in outcomes if number not in chosen]
    return further + others[: max(GAMES_SHOWN - len(chosen), 0)]


def _address(kind: str, name: str) -> str:
    """An address that depends on the name alone, so that a saved link outlasts a change of rank."""
    return f"{kind}-{quote(name, safe='', errors='backslashreplace')}"


def _move_address(playlist: str, game: int, move: int) -> str:
    return f"{playlist}/game-{game}/move-{move}"
