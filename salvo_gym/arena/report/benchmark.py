"""Many agents against SalvoAI's levels and, in the full version, against much else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, TypeAlias

import salvo_gym
from salvo_gym.arena.entrants import Entrant, named
from salvo_gym.arena.evaluation import evaluate_pairings, pairing_of
from salvo_gym.arena.pairing import Pairing
from salvo_gym.arena.result import Evaluation
from salvo_gym.arena.series import Spread
from salvo_gym.engine.rules import Rules
from salvo_gym.players.registry import PPO_NAMES
from salvo_gym.players.scripted.style import BASELINES, LEVELS

FORMAT = 1
UNUSUAL_FLEETS = ("edges", "clustered", "spaced")

# Evaluations by agent and opponent.
Section: TypeAlias = Mapping[tuple[str, str], Evaluation]


@dataclass(frozen=True)
class Benchmark:
    """The evaluations of a benchmark, each of `games` games.

    Attributes:
        sections: `"levels"`; in a full benchmark also `"each_other"`, one for each style of
            unusual fleets, and `"no_reposition"` if the rules have one.
    """

    agents: tuple[str, ...]
    rules: Rules
    games: int
    seed: int
    sections: Mapping[str, Section]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": salvo_gym.__version__,
            "agents": list(self.agents),
            "rules": self.rules.to_json(),
            "games": self.games,
            "seed": self.seed,
            "sections": {
                name: [_with_counts(evaluation) for evaluation in section.values()]
                for name, section in self.sections.items()
            },
        }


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

    def pairing(agent: str, opponent: str) -> Pairing:
        return pairing_of((entrants[agent], entrants[opponent]), rules, games, seed)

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


def _with_counts(evaluation: Evaluation) -> dict[str, Any]:
    counts = {}
    for name in ("turns", "pings", "repositions", "moved_ships"):
        counter = getattr(evaluation.tally, name)
        counts[name] = [counter[index] for index in range(max(counter, default=-1) + 1)]
    return evaluation.to_json() | {"counts": counts}
