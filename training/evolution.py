"""Evolves a brain against one opponent: tournament selection, elites and random newcomers."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from salvo_gym.agents.brain.agent import MAX_WEIGHT, WEIGHT_COUNT, Brain, load_brain
from salvo_gym.agents.posterior.footprints import Reals
from salvo_gym.arena import Evaluation, evaluate
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import SeedSet, check_seed, derive_seed
from salvo_gym.players.registry import AgentSource, make_agent

__all__ = ["Evolved", "Generation", "evolve"]

ELITE_SHARE = NEWCOMER_SHARE = 1 / 8
TOURNAMENT_SIZE = 3
MUTATION_RATE, MUTATION_SIZE = 0.3, 0.5
# The last generation's best few meet again over more games, since the luckiest is rarely the best.
FINALISTS, FINAL_GAMES_FACTOR = 4, 8
LIMITS = {"generations": (1, 100_000), "population": (4, 1000), "games": (1, 100_000)}


@dataclass(frozen=True)
class Generation:
    """One generation's win rates on training games, and its best brain. `number` counts from 1."""

    number: int
    best: float
    mean: float
    brain: Brain | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Evolved:
    """The chosen brain, and the validation games that chose it, which flatter it a little."""

    brain: Brain
    validation: Evaluation


def evolve(
    against: AgentSource = "hard",
    *,
    rules: str | Rules = "salvo",
    generations: int = 20,
    population: int = 24,
    games: int = 250,
    seed: int = 0,
    start: Brain | str | os.PathLike[str] | None = None,
    allow_pickle: bool = False,
    on_generation: Callable[[Generation], None] | None = None,
) -> Evolved:
    """Search for the brain that beats an opponent most often. The same seed gives the same brain.

    Args:
        against: Anything that `make_agent` takes.
        rules: A preset or `Rules`, with sonar or a reposition.
        generations: 1 to 100,000.
        population: The brains in each generation, 4 to 1,000.
        games: The games that each brain plays in a generation, 1 to 100,000.
        seed: Fixes the games and the mutations.
        start: An earlier brain, or its file. It breeds the first generation, and is a finalist.
        allow_pickle: Whether the opponent may be a Stable-Baselines3 `.zip`, which can run code.
        on_generation: Called after each generation.
    """
    rules, seed = Rules.of(rules), check_seed(seed)
    if not (rules.sonar or rules.reposition):
        raise ValueError("A brain chooses when to ping and to dodge, and these rules have neither.")
    for name, value in zip(LIMITS, (generations, population, games), strict=True):
        whole_number(name, value, *LIMITS[name])
    ancestor = start if start is None or isinstance(start, Brain) else load_brain(start)
    opponent = make_agent(against, rules, allow_pickle=allow_pickle)

    def trial(brain: Brain, count: int, series: int, among: SeedSet) -> Evaluation:
        return evaluate(brain, opponent, rules=rules, games=count, seed=series, among=among)

    rng = np.random.default_rng(seed)
    genomes = _founders(ancestor, population, rng)
    for number in range(1, generations + 1):
        if number > 1:
            genomes = _breed(genomes, rng)
        # A generation shares its games, which makes it fair; the next one gets new games.
        series = derive_seed(seed, number)
        rates = np.array([trial(Brain(g), games, series, "training").win_rate for g in genomes])
        genomes = genomes[np.argsort(-rates, kind="stable")]
        if on_generation:
            best, mean = float(rates.max()), float(rates.mean())
            on_generation(Generation(number, best, mean, Brain(genomes[0])))

    finalists = [*map(Brain, genomes[:FINALISTS]), *([ancestor] if ancestor else [])]
    count = games * FINAL_GAMES_FACTOR
    results = [Evolved(brain, trial(brain, count, seed, "validation")) for brain in finalists]
    return max(results, key=lambda result: result.validation.wins)


def _founders(ancestor: Brain | None, population: int, rng: np.random.Generator) -> Reals:
    if ancestor is None:
        return _newcomers(population, rng)
    return _breed(np.tile(ancestor.weights, (population, 1)), rng)


def _newcomers(count: int, rng: np.random.Generator) -> Reals:
    return rng.normal(size=(count, WEIGHT_COUNT))


def _breed(ranked: Reals, rng: np.random.Generator) -> Reals:
    """The next generation, from genomes in order of fitness, best first."""
    size = len(ranked)
    elites, newcomers = (max(int(size * share), 1) for share in (ELITE_SHARE, NEWCOMER_SHARE))
    winners = rng.integers(size, size=(2, size - elites - newcomers, TOURNAMENT_SIZE)).min(axis=2)
    mothers, fathers = ranked[winners]
    children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
    is_mutated = rng.random(children.shape) < MUTATION_RATE
    children += is_mutated * rng.normal(0, MUTATION_SIZE, children.shape)
    children = children.clip(-MAX_WEIGHT, MAX_WEIGHT)
    return np.concatenate([ranked[:elites], children, _newcomers(newcomers, rng)])
