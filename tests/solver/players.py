"""Agents whose chances are known, and the figures of the whole tree of their games."""

import numpy as np

from salvo_gym import Games
from salvo_gym.players.policy import sample
from salvo_gym.solver.fleets import games_against


def erratic(inputs, masks):
    """A policy with unrelated chances for different inputs."""
    flat = inputs.reshape(len(inputs), -1).astype(float)
    weights = np.random.default_rng(0).normal(size=(flat.shape[1], masks.shape[1]))
    odds = np.exp(2 * np.sin(20 * flat @ weights)) * masks
    return odds / odds.sum(axis=1, keepdims=True)


def narrow(inputs, masks):
    """`erratic` with only its two likeliest moves, so that a larger board has a small tree."""
    chances = erratic(inputs, masks)
    chances *= chances >= np.sort(chances, axis=1)[:, -2:-1]
    return chances / chances.sum(axis=1, keepdims=True)


class Honest:
    """Moves by its chances, but isn't built so that the solver can know that."""

    def action_probabilities(self, views):
        return erratic(views.observations, views.action_masks)

    def act_batch(self, views):
        return sample(self.action_probabilities(views), views.seeds)

    def act(self, view):
        return int(self.act_batch(view.as_batch())[0])


def whole_tree_turns(agent, rules, fleets):
    """By playing every order of moves on the engine, with nothing merged or dropped."""
    games = games_against(rules, fleets, np.zeros(len(fleets), np.uint64))
    owners = np.arange(len(fleets))
    chances = np.ones(len(fleets))
    turns = np.zeros(len(fleets))
    while len(games):
        turns += np.bincount(owners, chances, len(fleets))
        policy = agent.action_probabilities(games.views())
        parents, actions = np.nonzero(policy)
        games = games.copy(parents)
        games.step(actions)
        live = games.players >= 0
        owners = owners[parents][live]
        chances = (chances[parents] * policy[parents, actions])[live]
        games = games.copy(live)
    return turns


def whole_tree_mix(agent, solver):
    """By playing every order of placing moves on the engine. A dead end deals a uniform fleet."""
    games = Games(solver.rules, hide_and_seek=True)
    chances = np.ones(1)
    dead_end_chance = 0
    for _ in solver.rules.fleet:
        is_live = games.players == 1
        dead_end_chance += chances[~is_live].sum()
        games = games.copy(is_live)
        policy = agent.action_probabilities(games.views())
        parents, actions = np.nonzero(policy)
        games = games.copy(parents)
        games.step(actions)
        chances = chances[is_live][parents] * policy[parents, actions]
    fleets = [solver.fleets.index(view.fleet) for view in games.views(1)]
    count = len(solver.fleets)
    return np.bincount(fleets, chances, count) + dead_end_chance / count


def fewest_turns(games, chances, known):
    """By trying every legal move on the engine. Each game has one fleet that still fits."""
    if games.players[0] < 0:
        return 0
    key = games.observations[0].tobytes(), chances.tobytes()
    if key not in known:
        costs = []
        for action in np.flatnonzero(games.action_masks[0]):
            after = games.copy()
            after.step(np.full(len(games), action))
            seen = np.array([str(after.events(index, 0, -1)) for index in range(len(games))])
            parts = [seen == result for result in set(seen)]
            costs.append(sum(fewest_turns(after.copy(x), chances[x], known) for x in parts))
        known[key] = chances.sum() + min(costs)
    return known[key]


def placed_fleets(agent, rules, count):
    games = Games(rules, count, hide_and_seek=True)
    while len(due := np.flatnonzero(games.players == 1)):
        games.step(agent.act_batch(games.views(indices=due)), due)
    return [view.fleet for view in games.views(1)]
