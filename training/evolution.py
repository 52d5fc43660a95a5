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

ELITE_SHARE = 1 / 8  # Of a generation: the best of the last one, unchanged.
NEWCOMER_SHARE = 1 / 8  # Of a generation: drawn at random. The rest are children.
TOURNAMENT_SIZE = 3  # Each parent is the best of this many, drawn at random.
MUTATION_RATE = 0.3  # The chance that one weight of a child changes.
MUTATION_SIZE = 0.5  # The standard deviation of that change.
# The last generation's best few play again, over more games, since their order is partly luck.
FINALISTS = 4
FINAL_GAMES_FACTOR = 8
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
    rules = Rules.of(rules)
    seed = check_seed(seed)
    if not (rules.sonar or rules.reposition):
        raise ValueError("A brain chooses when to ping and to dodge, and these rules have neither.")
    whole_number("generations", generations, *LIMITS["generations"])
    whole_number("population", population, *LIMITS["population"])
    whole_number("games", games, *LIMITS["games"])
    ancestor = start if start is None or isinstance(start, Brain) else load_brain(start)
    opponent = make_agent(against, rules, allow_pickle=allow_pickle)

    def trial(brain: Brain, count: int, series: int, among: SeedSet) -> Evaluation:
        return evaluate(brain, opponent, rules=rules, games=count, seed=series, among=among)

    rng = np.random.default_rng(seed)
    genomes = _founders(ancestor, population, rng)
    for number in range(1, generations + 1):
        if number > 1:
            genomes = _breed(genomes, rng)
        # The brains of a generation play the same games, and the next generation gets new ones.
        series = derive_seed(seed, number)
        results = [trial(Brain(genome), games, series, "training") for genome in genomes]
        win_rates = np.array([result.win_rate for result in results])
        genomes = genomes[np.argsort(-win_rates, kind="stable")]
        if on_generation:
            generation = Generation(
                number,
                best=float(win_rates.max()),
                mean=float(win_rates.mean()),
                brain=Brain(genomes[0]),
            )
            on_generation(generation)

    finalists = [Brain(genome) for genome in genomes[:FINALISTS]]
    if ancestor is not None:
        finalists.append(ancestor)
    final_games = games * FINAL_GAMES_FACTOR
    finals = [Evolved(brain, trial(brain, final_games, seed, "validation")) for brain in finalists]
    return max(finals, key=lambda final: final.validation.wins)


def _founders(ancestor: Brain | None, population: int, rng: np.random.Generator) -> Reals:
    """The first generation's genomes, of shape `(population, weights)`."""
    if ancestor is None:
        return _newcomers(population, rng)
    return _breed(np.tile(ancestor.weights, (population, 1)), rng)


def _newcomers(count: int, rng: np.random.Generator) -> Reals:
    return rng.normal(size=(count, WEIGHT_COUNT))


def _breed(ranked: Reals, rng: np.random.Generator) -> Reals:
    """The next generation, from genomes in order of fitness, best first."""
    population = len(ranked)
    elite_count = max(int(population * ELITE_SHARE), 1)
    newcomer_count = max(int(population * NEWCOMER_SHARE), 1)
    child_count = population - elite_count - newcomer_count

    # Each child has two tournaments, and the contender of the lowest rank wins each.
    contenders = rng.integers(population, size=(2, child_count, TOURNAMENT_SIZE))
    mothers, fathers = ranked[contenders.min(axis=2)]
    children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)

    is_mutated = rng.random(children.shape) < MUTATION_RATE
    mutations = rng.normal(0, MUTATION_SIZE, children.shape)
    children[is_mutated] += mutations[is_mutated]
    children = children.clip(-MAX_WEIGHT, MAX_WEIGHT)
    return np.concatenate([ranked[:elite_count], children, _newcomers(newcomer_count, rng)])
