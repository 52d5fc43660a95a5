"""Measuring agents. The figures never depend on how the games are spread over workers."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from salvo_gym.arena.entrants.entrant import Entrant, weights_of
from salvo_gym.arena.playing.fleet_files import FleetSource, fleet_files
from salvo_gym.arena.playing.pairing import Pairing, pair_up
from salvo_gym.arena.playing.series import Spread, play_series
from salvo_gym.arena.statistics.intervals import MeanScores
from salvo_gym.arena.statistics.results import Evaluation
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet
from salvo_gym.files import check_outputs
from salvo_gym.players.registry import AgentSource, files_of


def evaluate(
    agent: AgentSource,
    opponent: AgentSource | None = None,
    *,
    solo: bool = False,
    rules: str | Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    among: SeedSet = "reporting",
    fleets: FleetSource | None = None,
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    cpu_limit: float | None = None,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Evaluation:
    """Play `agent`, as player 0, in a seeded series of games. The first move alternates.

    Args:
        agent: Anything that `make_agent` takes.
        opponent: Likewise; by default `"hard"`. Solo play has none.
        solo: Whether to count the turns that it takes to sink a fleet that doesn't fire back.
        rules: A preset or `Rules`; by default a checkpoint's own, or else `"salvo"`, or
            `"classic"` in solo play.
        games: How many to play.
        seed: Every agent meets the same boards under the same seed.
        among: The set that the games' seeds come from. Tune on `"validation"`.
        fleets: For solo play, enemy fleets or a file of them, used in order and cycled.
        record: A file to write every game to.
        overwrite: Whether that file may replace one that exists.
        cpu_limit: Each player's CPU seconds for a game. One that passes it forfeits.
        workers: How many local processes play.
        ray: The address of a Ray cluster to play on instead.
        progress: Whether to draw a bar on standard error.
        allow_pickle: Whether an agent may be a Stable-Baselines3 `.zip`, which can run code.
    """
    inputs = files_of(agent, opponent) + fleet_files(fleets)
    check_outputs(record, inputs=inputs, overwrite=overwrite)
    enter = partial(Entrant, allow_pickle=allow_pickle, cpu_limit=cpu_limit)
    pairings = pair_up(
        [agent],
        opponent,
        enter,
        solo=solo,
        rules=rules,
        games=games,
        seed=seed,
        among=among,
        fleets=fleets,
    )
    [evaluation] = evaluate_pairings(pairings, Spread(workers, ray, progress), record)
    return evaluation


def evaluate_pairings(
    pairings: Sequence[Pairing], spread: Spread, record: str | os.PathLike[str] | None = None
) -> list[Evaluation]:
    """Evaluate several pairings on one set of workers."""
    weights = [tuple(map(weights_of, pairing.load_agents())) for pairing in pairings]
    tallies = play_series(pairings, spread, None if record is None else Path(record))
    return [
        Evaluation(
            agent=pairing.names[0],
            opponent=None if pairing.solo else pairing.names[1],
            rules=pairing.rules,
            seed=pairing.seed,
            among=pairing.among,
            tally=tally,
            mean_turns_se=MeanScores.of([tally.turns], pairing.enemy_fleets).standard_error(0),
            fleets=len(set(pairing.enemy_fleets[: pairing.games])) or None,
            weights=checksums,
            cpu_limit=pairing.entrants[0].cpu_limit,
        )
        for pairing, tally, checksums in zip(pairings, tallies, weights, strict=True)
    ]
