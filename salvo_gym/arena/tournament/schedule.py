"""A round robin, and then double elimination among the better half."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations, count
from pathlib import Path
from typing import TypeAlias

from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.entrants.isolated import MAX_CPU_LIMIT, check_cpu_limit
from salvo_gym.arena.entrants.submissions import other_agents, with_submissions
from salvo_gym.arena.playing.pairing import ANY_FAILURE, Pairing
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.statistics.results import YARDSTICK
from salvo_gym.arena.tournament.admission import Roster
from salvo_gym.arena.tournament.feedback import Feedback, Notes, Solo
from salvo_gym.arena.tournament.folder import STATE, TournamentFolder
from salvo_gym.arena.tournament.handout import RecordedMove, write_handout
from salvo_gym.arena.tournament.match import ROUND_ROBIN, Fixture, Match, play_fixture
from salvo_gym.arena.tournament.standings import Tournament, rank
from salvo_gym.arena.workers.pool import CallAll, calling_pool
from salvo_gym.engine.errors import real_number, whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, derive_seed
from salvo_gym.engine.transport import disguised
from salvo_gym.files import check_writable, locked
from salvo_gym.players.registry import AgentSource, default_rules

Pair: TypeAlias = tuple[str, str]
# Plays the matches of a named round, and returns each as (winner, loser).
PlayRound: TypeAlias = Callable[[str, list[Pair]], list[Pair]]

MAX_GAMES = 20_001  # A match's records are held in memory until it ends.
COMPETITION_CPU_LIMIT = 1.0
TIMEOUT = 20.0
MAX_SOLO_GAMES = 101


def run_tournament(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
    folder: str | os.PathLike[str],
    *,
    rules: str | Rules | None = None,
    games: int = 101,
    seed: int | None = None,
    cpu_limit: float | None = None,
    timeout: float = TIMEOUT,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Tournament:
    """Play a tournament, or those of its matches that `folder` doesn't hold yet.

    Args:
        agents: Anything that `make_agent` takes, and folders of submissions, in a list or in a
            dict by name. 2 to 64 can play.
        folder: Where the state, the results, the page and every game's record go.
        rules: A preset or `Rules`; by default the checkpoints' own, or else `"salvo"`.
        games: How many each match has.
        seed: By default a secret one is drawn.
        cpu_limit: Each player's CPU seconds for a game, or 0 for no limit. By default it is 1
            under `competition`, and otherwise there is none.
        timeout: The seconds that a submission may take to load, or over one move.
        workers: How many local processes play.
        ray: The address of a Ray cluster to play on instead.
        progress: Whether to name the folder, and draw a bar, on standard error.
        allow_pickle: Whether an agent may be a Stable-Baselines3 `.zip`, which can run code.
    """
    entries = with_submissions(agents)
    rules = default_rules(other_agents(entries)) if rules is None else Rules.of(rules)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = None if seed is None else check_seed(seed)
    cpu_limit = check_cpu_limit(default_cpu_limit(rules) if cpu_limit is None else cpu_limit)
    timeout = real_number("The timeout", timeout, 0, MAX_CPU_LIMIT, above_low=True)
    roster = Roster(entries, rules, cpu_limit=cpu_limit, timeout=timeout, allow_pickle=allow_pickle)
    path = Path(folder)
    check_writable(path / STATE, overwrite=True)

    with calling_pool(workers, ray) as call_all, locked(path, "playing a tournament"):
        stored = TournamentFolder(path, rules, games, seed, cpu_limit=cpu_limit, timeout=timeout)
        if progress:
            print(stored.status(), file=sys.stderr)
        roster.try_out_submissions(call_all, progress=progress)
        roster.restore_shipped_weights(stored.settings.weights)
        stored.enrol(roster)

        schedule = _Schedule(roster, rules, stored, call_all, progress=progress)
        tournament = schedule.play()
        write_handout(path, tournament, schedule.match_records, schedule.hopeless_shots)
    return tournament


def default_cpu_limit(rules: str | Rules) -> float | None:
    return COMPETITION_CPU_LIMIT if Rules.of(rules) == Rules.of("competition") else None


class _Schedule:
    """Goes through the whole tournament, and plays each fixture that the folder lacks.

    Attributes:
        match_records: The record file of each match, by the match's number.
        hopeless_shots: The first hopeless shot of each entrant that made one, by name.
    """

    def __init__(
        self,
        roster: Roster,
        rules: Rules,
        stored: TournamentFolder,
        call_all: CallAll,
        *,
        progress: bool,
    ) -> None:
        self._roster = roster
        self._rules = rules
        self._stored = stored
        self._call_all = call_all
        self._shows_progress = progress
        self._matches: list[Match] = []
        # For each entrant, the notes on each of its matches, by a heading for that match.
        self._match_notes: dict[str, dict[str, Notes]] = defaultdict(dict)
        self.match_records: dict[int, Path] = {}
        self.hopeless_shots: dict[str, RecordedMove] = {}

    def play(self) -> Tournament:
        names = list(self._roster.entrants)
        pairs = list(combinations(names, 2))
        qualifiers = bracket_size(len(names))
        bracket_matches = 2 * qualifiers - 2  # A second final would be one more.
        solo_players = len(names) + 1  # With the yardstick.
        total = len(pairs) + bracket_matches + solo_players

        with progress_bar("Matches", total, is_shown=self._shows_progress) as self._advance:
            self._play_round(ROUND_ROBIN, pairs)
            standings = rank(names, self._matches)
            ranked = [each.agent for each in standings]
            champion = double_elimination(ranked[:qualifiers], self._play_round)
            solos = [self._solo_fixture(self._roster.entrants[name]) for name in ranked]
            yardstick = self._solo_fixture(Entrant(YARDSTICK))
            self._play_missing([*solos, yardstick])

        [yardstick_notes] = self._stored.notes(yardstick)
        return Tournament(
            settings=self._stored.settings,
            standings=standings,
            matches=self._matches,
            champion=champion,
            feedback=tuple(map(self._feedback, solos)),
            yardstick=Solo.of(yardstick_notes, yardstick.pairing.games),
            rejected=tuple(self._roster.rejected),
        )

    def _play_round(self, name: str, pairs: list[Pair]) -> list[Pair]:
        """Each pair's match, as (winner, loser)."""
        fixtures = [self._match_fixture(name, pair) for pair in pairs]
        self._play_missing(fixtures)
        results = []
        for fixture in fixtures:
            match = self._stored.matches[fixture.number]
            self._matches.append(match)
            self.match_records[match.number] = self._stored.records_path(fixture)
            for seat, notes in enumerate(self._stored.notes(fixture)):
                heading = f"Match {match.number}, {name}, against {match.players[1 - seat]}"
                self._match_notes[match.players[seat]][heading] = notes
            results.append((match.winner, match.loser))
        return results

    def _play_missing(self, fixtures: list[Fixture]) -> None:
        missing = [each for each in fixtures if not self._stored.has(each)]
        self._advance(len(fixtures) - len(missing))
        stale = [each for each in missing if each.number in self._stored.matches]
        if self._shows_progress and stale and stale[0].round == ROUND_ROBIN:
            print(
                f"Playing {len(stale)} of the round robin's matches again, since an entrant, "
                "a file that it could read, or the timeout has changed.",
                file=sys.stderr,
            )
        for index, played in self._call_all([partial(play_fixture, each) for each in missing]):
            self._stored.add(missing[index], played)
            self._advance(1)

    def _match_fixture(self, round: str, pair: Pair) -> Fixture:
        number, names = self._stored.book(round, pair)
        players = [self._roster.entrants[name] for name in names]
        pairing = self._pairing(number, players, self._rules, self._stored.settings.games)
        return Fixture(number, round, pairing)

    def _solo_fixture(self, entrant: Entrant) -> Fixture:
        """These all have the number 0, so every entrant meets the same fleets."""
        rules = Rules.of(self._rules, volley=False)
        games = min(self._stored.settings.games, MAX_SOLO_GAMES)
        return Fixture(0, "solo", self._pairing(0, [entrant], rules, games))

    def _pairing(self, number: int, players: list[Entrant], rules: Rules, games: int) -> Pairing:
        # Boards differ from match to match, so that no agent can learn them.
        seed = derive_seed(self._stored.settings.seed, number)
        seated = tuple(
            player.with_loading_seed(disguised(derive_seed(seed, seat)))
            for seat, player in enumerate(players)
        )
        return Pairing(seated, rules, games, seed, fouls=ANY_FAILURE)

    def _feedback(self, solo: Fixture) -> Feedback:
        [entrant] = solo.pairing.entrants
        [solo_notes] = self._stored.notes(solo)
        name = entrant.name
        if solo_notes.hopeless_shots:
            game, move = solo_notes.hopeless_shots[0]
            self.hopeless_shots[name] = RecordedMove(self._stored.records_path(solo), game, move)
        played = [match for match in self._matches if name in match.players]
        forfeits = sum(match.forfeits[match.players.index(name)] for match in played)
        match_notes = self._match_notes[name]
        return Feedback.of(entrant, forfeits, match_notes, solo_notes, solo.pairing.games)


def bracket_size(players: int) -> int:
    """The better half, rounded up to a power of two."""
    size = 2
    while 2 * size < players:
        size *= 2
    return size


def double_elimination(best_first: Sequence[str], play: PlayRound) -> str:
    """The champion among a power of two of players. A second defeat puts a player out."""
    upper_rounds = (f"winners {number}" for number in count(1))
    lower_rounds = (f"losers {number}" for number in count(1))
    upper = list(best_first)  # They are unbeaten.
    lower: list[str] = []  # They have lost once.
    while len(upper) > 1:
        results = play(next(upper_rounds), _best_with_worst(upper))
        upper = _winners(results)
        dropped = [loser for _, loser in results]
        if lower:
            pairs = list(zip(reversed(dropped), lower, strict=True))  # This puts off rematches.
            lower = _winners(play(next(lower_rounds), pairs))
        else:
            lower = dropped
        if len(lower) > 1:
            lower = _winners(play(next(lower_rounds), _best_with_worst(lower)))

    finalists = upper[0], lower[0]
    [champion] = _winners(play("final", [finalists]))
    if champion != upper[0]:  # That was the favourite's first defeat.
        [champion] = _winners(play("second final", [finalists]))
    return champion


def _best_with_worst(players: list[str]) -> list[Pair]:
    return [(players[index], players[-1 - index]) for index in range(len(players) // 2)]


def _winners(results: list[Pair]) -> list[str]:
    return [winner for winner, _ in results]
