"""Asking an agent for the fleets that it chooses."""

from collections.abc import Sequence

import numpy as np

from salvo_gym.engine.fleets import Fleet, check_fleet
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, BatchAgent, call_hook, prefers_batches
from salvo_gym.players.mix import OpponentMix


def places_fleets(agent: Agent, rules: Rules) -> bool:
    if isinstance(agent, OpponentMix):
        return any(places_fleets(member, rules) for member in agent.members_under(rules))
    return hasattr(agent, "place_fleet") or hasattr(agent, "place_fleets")


def choose_fleets(agent: Agent, rules: Rules, seeds: list[int]) -> list[Fleet | None]:
    """What the agent's own hook gives for each seed, checked against the rules."""
    if prefers_batches(agent, "place_fleet", "place_fleets"):
        fleets = call_hook(agent, "place_fleets", rules, seeds)
    else:
        fleets = [call_hook(agent, "place_fleet", rules, seed) for seed in seeds]
    if len(fleets) != len(seeds):
        raise ValueError(f"place_fleets gave {len(fleets)} fleets for {len(seeds)} seeds.")
    try:
        return [None if fleet is None else check_fleet(rules, fleet) for fleet in fleets]
    except ValueError as error:
        raise ValueError(f"{type(agent).__name__} placed an illegal fleet. {error}") from error


def placed_by_moves(agent: BatchAgent, rules: Rules, seeds: Sequence[int]) -> list[Fleet]:
    """The fleets that it would place, ship by ship, under `placement=True`."""
    games = Games(Rules.of(rules, placement=True), len(seeds), seeds)
    # The starter places its whole fleet first, so it stands for the agent.
    while len(due := np.flatnonzero(games.players == games.starters)):
        views = games.views(indices=due)
        games.step(agent.act_batch(views), due)
    fleets = []
    for game, starter in enumerate(games.starters.tolist()):
        [view] = games.views(starter, [game])
        fleets.append(view.fleet)
    return fleets
