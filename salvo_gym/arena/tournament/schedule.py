"""A round robin, and then double elimination among the better half."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

from salvo_gym.arena.entrants.cpu_limit import check_cpu_limit
from salvo_gym.arena.entrants.entrant import Entrant, named, weights_of
from salvo_gym.arena.playing.pairing import ANY_FAILURE, Pairing
from salvo_gym.arena.progress import progress_bar
from salvo_gym.arena.tournament.bracket import Pair, bracket_size, double_elimination
from salvo_gym.arena.tournament.folder import open_folder
from salvo_gym.arena.tournament.match import ROUND_ROBIN, Fixture, Match, play_match
from salvo_gym.arena.tournament.standings import Tournament, rank
from salvo_gym.arena.workers.pool import worker_pool
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed, derive_seed
from salvo_gym.players.registry import RELEASED_PPO_NAMES, AgentSource, default_rules

MAX_GAMES = 20_001  # A match's records are held in memory until it ends.
COMPETITION_CPU_LIMIT = 1.0


def run_tournament(
    agents: Sequence[AgentSource] | Mapping[str, AgentSource],
    folder: str | os.PathLike[str],
    *,
    rules: str | Rules | None = None,
    games: int = 101,
    seed: int | None = None,
    cpu_limit: float | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Tournament:
    """Play a tournament, or what is left of the one in `folder`.

    Args:
        agents: 2 to 64 of anything that `make_agent` takes, in a list or in a dict by name.
        folder: Where the state, the results and every game's record go.
        rules: A preset or `Rules`; by default the checkpoints' own, or else `"salvo"`.
        games: How many each match has.
        seed: By default a secret one is drawn.
        cpu_limit: Each player's CPU seconds for a game, or 0 for no limit. By default it is 1
            under `competition`, and otherwise there is none.
        workers: How many local processes play.
        ray: The address of a Ray cluster to play on instead.
        progress: Whether to name the folder, and draw a bar, on standard error.
        allow_pickle: Whether an agent may be a Stable-Baselines3 `.zip`, which can run code.
    """
    sources = named(agents, fewest=2)
    names = list(sources)
    rules = default_rules(sources.values()) if rules is None else Rules.of(rules)
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = None if seed is None else check_seed(seed)
    cpu_limit = check_cpu_limit(default_cpu_limit(rules) if cpu_limit is None else cpu_limit)
    enter = partial(Entrant, allow_pickle=allow_pickle, cpu_limit=cpu_limit, is_reused=True)
    entrants = {name: enter(source, name=name) for name, source in sources.items()}
    weights = _weights(entrants.values(), rules)
    round_robin = list(combinations(names, 2))
    qualifiers = bracket_size(len(names))
    matches: list[Match] = []

    with (
        worker_pool(play_match, workers=workers, ray=ray, in_order=False) as run,
        progress_bar(
            "Matches", len(round_robin) + 2 * qualifiers - 2, is_shown=progress
        ) as advance,
        open_folder(
            Path(folder),
            seed,
            agents=names,
            rules=rules.to_json(),
            games=games,
            cpu_limit=cpu_limit,
            weights=weights,
        ) as stored,
    ):
        if stored.settings.weights is None:  # It began when these names meant the first weights.
            for name in names:
                if (first := f"{name.lower()}-v0") in RELEASED_PPO_NAMES:
                    entrants[name] = enter(first, name=name)
        if progress:
            print(stored.status(), file=sys.stderr)

        def fixture(number: int, name: str, pair: Pair) -> Fixture:
            # Boards differ from match to match, so that no agent can learn them.
            match_seed = derive_seed(stored.settings.seed, number)
            players = entrants[pair[0]], entrants[pair[1]]
            return Fixture(
                number, name, Pairing(players, rules, games, match_seed, fouls=ANY_FAILURE)
            )

        def play_round(name: str, pairs: list[Pair]) -> list[Pair]:
            numbered = enumerate(pairs, len(matches) + 1)
            fixtures = [fixture(number, name, pair) for number, pair in numbered]
            unplayed = [each for each in fixtures if not stored.find(each)]
            advance(len(fixtures) - len(unplayed))
            for match, records in run(unplayed):
                stored.add(match, records)
                advance(1)
            results = list(filter(None, map(stored.find, fixtures)))
            matches.extend(results)
            return [(match.winner, match.loser) for match in results]

        play_round(ROUND_ROBIN, round_robin)
        standings = rank(names, matches)
        champion = double_elimination([each.agent for each in standings[:qualifiers]], play_round)
        tournament = Tournament(stored.settings, standings, matches, champion)
        stored.write_results(tournament.to_json())
    return tournament


def default_cpu_limit(rules: str | Rules) -> float | None:
    return COMPETITION_CPU_LIMIT if Rules.of(rules) == Rules.of("competition") else None


def _weights(entrants: Iterable[Entrant], rules: Rules) -> dict[str, str]:
    """Loading the agents here also refuses an unknown or unfit one before any work."""
    checksums = {entrant.name: weights_of(entrant.load(rules)) for entrant in entrants}
    # "ppo" is another network against each opponent.
    return {name: found for name, found in checksums.items() if found and name.lower() != "ppo"}
