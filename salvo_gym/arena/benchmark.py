"""Many agents against SalvoAI's levels and, in the full version, against much else."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

from salvo_gym.arena.entrants.entrant import Entrant, named
from salvo_gym.arena.evaluation import evaluate_pairings
from salvo_gym.arena.playing.pairing import MAX_GAMES, Pairing
from salvo_gym.arena.playing.series import Spread
from salvo_gym.arena.statistics.results import Benchmark
from salvo_gym.engine.errors import whole_number
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.seeds import check_seed
from salvo_gym.players.registry import PPO_NAMES
from salvo_gym.players.scripted.style import BASELINES, LEVELS

UNUSUAL_FLEETS = ("edges", "clustered", "spaced")


def run_benchmark(
    agents: Sequence[str] | None = None,
    *,
    rules: str | Rules = "salvo",
    games: int = 500,
    seed: int = 0,
    full: bool = False,
    workers: int = 1,
    ray: str | None = None,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Benchmark:
    """Each figure in `"levels"` is what `evaluate` gives with the same games and seed."""
    rules = Rules.of(rules)
    names = tuple(named(default_agents(rules) if agents is None else agents, fewest=1))
    entrants = {name: Entrant(name, allow_pickle) for name in (*names, *LEVELS)}
    games = whole_number("games", games, 1, MAX_GAMES)
    seed = check_seed(seed)

    def pairing(agent: str, opponent: str) -> Pairing:
        return Pairing((entrants[agent], entrants[opponent]), rules, games, seed)

    levels = [pairing(*pair) for pair in product(names, LEVELS)]
    plan = {"levels": levels}
    if full:
        plan["each_other"] = [pairing(*pair) for pair in combinations(names, 2)]
        if rules.reposition:
            plan["no_reposition"] = [replace(each, masks_reposition=True) for each in levels]
        for style in UNUSUAL_FLEETS:
            plan[style] = [replace(each, enemy_style=style) for each in levels]

    distinct = list(dict.fromkeys(each for section in plan.values() for each in section))
    evaluations = evaluate_pairings(distinct, Spread(workers, ray, progress))
    results = dict(zip(distinct, evaluations, strict=True))
    sections = {
        name: {(each.names[0], each.names[1]): results[each] for each in section}
        for name, section in plan.items()
    }
    return Benchmark(names, rules, games, seed, sections)


def default_agents(rules: Rules) -> list[str]:
    """The PPO agents that were trained for these rules, and the compiled players."""
    trained = {
        Rules.of("salvo"): [name for name in PPO_NAMES if name != "ppo-classic"],
        Rules.of("classic"): ["ppo-classic"],
    }
    return [*trained.get(rules, []), *BASELINES, *LEVELS]
