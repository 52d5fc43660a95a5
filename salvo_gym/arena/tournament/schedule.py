"""A round robin, and then double elimination among the better half."""

import operator
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from pathlib import Path

from salvo_gym.arena.entrants.entrant import Entrant, weights_of
from salvo_gym.arena.entrants.fingerprints import Fingerprints
from salvo_gym.arena.entrants.isolated import MAX_CPU_LIMIT, check_cpu_limit
from salvo_gym.arena.entrants.submissions import Submission, other_agents, with_submissions
from salvo_gym.arena.playing.pairing import ANY_FAILURE, Pairing
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.statistics.results import YARDSTICK
from salvo_gym.arena.tournament.admission import Run, check_enough, try_out
from salvo_gym.arena.tournament.bracket import Pair, bracket_size, double_elimination
from salvo_gym.arena.tournament.feedback import Feedback, Notes, Rejection, Solo
from salvo_gym.arena.tournament.folder import TournamentFolder, open_folder
from salvo_gym.arena.tournament.handout import write_handout
from salvo_gym.arena.tournament.match import ROUND_ROBIN, Fixture, Match, play_fixture
from salvo_gym.arena.tournament.page import RecordedMove
from salvo_gym.arena.tournament.standings import Tournament, rank
from salvo_gym.arena.workers.pool import worker_pool
from salvo_gym.engine.errors import real_number, whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, derive_seed
from salvo_gym.engine.transport import disguised
from salvo_gym.players.registry import RELEASED_PPO_NAMES, AgentSource, default_rules
from salvo_gym.text import printable

MAX_GAMES = 20_001  # A match's records are held in memory until it ends.
COMPETITION_CPU_LIMIT = 1.0
TIMEOUT = 20.0
SOLO_GAMES = 101  # At most.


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
    submissions = {name: each for name, each in entries.items() if isinstance(each, Submission)}
    rules = default_rules(other_agents(entries)) if rules is None else Rules.of(rules)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = None if seed is None else check_seed(seed)
    cpu_limit = check_cpu_limit(default_cpu_limit(rules) if cpu_limit is None else cpu_limit)
    real_number("The timeout", timeout, 0, MAX_CPU_LIMIT, above_low=True)

    enter = partial(Entrant, allow_pickle=allow_pickle, is_reused=True)
    entrants: dict[str, Entrant] = {}
    on_trial = []  # The submissions again, without the CPU limit.
    rejected = []
    for name, entry in entries.items():
        if not isinstance(entry, Submission):
            entrants[name] = enter(entry, name=name, cpu_limit=cpu_limit)
        elif entry.file:
            entrants[name] = enter(entry.file, name=name, cpu_limit=cpu_limit, timeout=timeout)
            on_trial.append(enter(entry.file, name=name, timeout=timeout))
        else:
            rejected.append(Rejection(name, str(entry.path), entry.problem))
    check_enough(entrants, rejected)
    weights = _weights(entrants.values(), rules)

    settings = {"rules": rules.to_json(), "games": games, "cpu_limit": cpu_limit}
    run: Run
    with (
        worker_pool(operator.call, workers=workers, ray=ray, in_order=False) as run,
        open_folder(Path(folder), seed, float(timeout), **settings) as stored,
    ):
        if progress:
            print(stored.status(), file=sys.stderr)
        for name, verdict in try_out(on_trial, rules, run, progress=progress).items():
            if isinstance(verdict, Rejection):
                rejected.append(verdict)
                del entrants[name]
            else:
                entrants[name].traits = verdict
        rejected.sort(key=lambda each: each.agent)
        check_enough(entrants, rejected)

        for name in weights:
            if earlier := _as_released(entrants[name], rules, stored.settings.weights):
                entrants[name] = enter(earlier, name=name, cpu_limit=cpu_limit)
        weights = _weights(entrants.values(), rules)
        fingerprints = Fingerprints(each.path for each in submissions.values() if each.has_python)
        stored.enrol(entrants, weights, fingerprints, may_drop=bool(submissions))
        schedule = _Schedule(entrants, rules, stored, run)
        tournament = schedule.play(rejected, progress)
        write_handout(Path(folder), tournament, schedule.match_records, schedule.hopeless_shots)
    return tournament


def default_cpu_limit(rules: str | Rules) -> float | None:
    return COMPETITION_CPU_LIMIT if Rules.of(rules) == Rules.of("competition") else None


class _Schedule:
    """Plays each fixture that the folder lacks, and gathers what the page and the feedback need."""

    def __init__(
        self, entrants: dict[str, Entrant], rules: Rules, stored: TournamentFolder, run: Run
    ) -> None:
        self._entrants = entrants
        self._rules = rules
        self._stored = stored
        self._run = run
        self._matches: list[Match] = []
        self._notes: dict[str, list[tuple[str, Notes]]] = defaultdict(list)
        self.match_records: dict[int, Path] = {}
        self.hopeless_shots: dict[str, RecordedMove] = {}

    def play(self, rejected: list[Rejection], progress: bool) -> Tournament:
        names = list(self._entrants)
        pairs = list(combinations(names, 2))
        qualifiers = bracket_size(len(names))
        total = len(pairs) + 2 * qualifiers - 1 + len(names)
        with progress_bar("Matches", total, is_shown=progress) as self._advance:
            self._play_round(ROUND_ROBIN, pairs)
            standings = rank(names, self._matches)
            ranked = [each.agent for each in standings]
            champion = double_elimination(ranked[:qualifiers], self._play_round)
            feedback, yardstick = self._feedback(ranked)
        outcome = standings, self._matches, champion, feedback, yardstick, tuple(rejected)
        return Tournament(self._stored.settings, *outcome)

    def _play_round(self, name: str, pairs: list[Pair]) -> list[Pair]:
        fixtures = [
            self._fixture(number, name, players, self._rules, self._stored.settings.games)
            for number, players in map(partial(self._stored.book, name), pairs)
        ]
        self._play_missing(fixtures)
        results = []
        for fixture in fixtures:
            match = self._stored.matches[fixture.number]
            sheet = self._stored.sheet(fixture)
            self._matches.append(match)
            results.append((match.winner, match.loser))
            self.match_records[match.number] = self._stored.records(fixture)
            for player, opponent, notes in zip(
                match.players, match.players[::-1], sheet.notes, strict=True
            ):
                heading = f"Match {match.number}, {name}, against {opponent}"
                self._notes[player].append((heading, notes))
        return results

    def _feedback(self, ranked: list[str]) -> tuple[tuple[Feedback, ...], Solo]:
        """Every entrant hunts the same fleets alone, and so does the yardstick."""
        rules = Rules.of(self._rules, volley=False)
        games = min(self._stored.settings.games, SOLO_GAMES)
        players = [*(self._entrants[name] for name in ranked), Entrant(YARDSTICK)]
        fixtures = [self._fixture(0, "solo", (player,), rules, games) for player in players]
        self._play_missing(fixtures)
        feedback = []
        for name, fixture in zip(ranked, fixtures, strict=False):
            [solo] = self._stored.sheet(fixture).notes
            played = [match for match in self._matches if name in match.players]
            forfeits = sum(match.forfeits[match.players.index(name)] for match in played)
            entered = _entered(self._entrants[name])
            feedback.append(Feedback.of(name, forfeits, self._notes[name], solo, games, entered))
            if solo.hopeless_shots:
                game, move = solo.hopeless_shots[0]
                self.hopeless_shots[name] = RecordedMove(self._stored.records(fixture), game, move)
        return tuple(feedback), Solo.of(self._stored.sheet(fixtures[-1]).notes[0], games)

    def _fixture(
        self, number: int, name: str, players: tuple[Entrant, ...], rules: Rules, games: int
    ) -> Fixture:
        # Boards differ from match to match, so that no agent can learn them.
        seed = derive_seed(self._stored.settings.seed, number)
        seeded = tuple(
            each.seeded(disguised(derive_seed(seed, seat))) for seat, each in enumerate(players)
        )
        return Fixture(number, name, Pairing(seeded, rules, games, seed, fouls=ANY_FAILURE))

    def _play_missing(self, fixtures: list[Fixture]) -> None:
        unplayed = {each.key: each for each in fixtures if not self._stored.has(each)}
        self._advance(len(fixtures) - len(unplayed))
        for report in self._run(partial(play_fixture, each) for each in unplayed.values()):
            self._stored.add(unplayed[report.key], report)
            self._advance(1)


def _entered(entrant: Entrant) -> str:
    if not entrant.traits:
        return ""
    return printable(f"{entrant.traits.description} in {Path(entrant.spec.name).name}")


def _weights(entrants: Iterable[Entrant], rules: Rules) -> dict[str, str]:
    """Loading the agents here also refuses an unknown or unfit one before any work."""
    loaded = {each: weights_of(each.load(rules)) for each in entrants if not each.is_submission}
    # "ppo" is another network against each opponent.
    return {
        e.name: found for e, found in loaded.items() if found and not e.spec.depends_on_opponent
    }


def _as_released(entrant: Entrant, rules: Rules, stored: dict[str, str] | None) -> str | None:
    """The name under which Salvo keeps the shipped weights that a tournament began with."""
    prefix = f"{entrant.spec.name.lower()}-v"
    for name in (name for name in RELEASED_PPO_NAMES if name.startswith(prefix)):
        if stored is None:  # Release 0.1 stored none, and its weights come first.
            return name
        with suppress(ValueError):  # The first weights play only their own rules.
            if entrant.name in stored and stored[entrant.name] == weights_of(
                Entrant(name).load(rules)
            ):
                return name
    return None
