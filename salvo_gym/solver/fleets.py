"""The fleets of hide-and-seek: a list of all of them, and those that an agent chooses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.fleets import Fleet, decode_fleet, encode_cell, random_fleet, ship_cells
from salvo_gym.engine.games import HIDER, SEEKER, Games
from salvo_gym.engine.rules import Rules
from salvo_gym.players.agent import Agent, checked_probabilities
from salvo_gym.players.runner import Runner
from salvo_gym.solver.confirmation import confirm_repeatable

MOST_LISTED = 20_000

_CHUNK = 2**12  # Games that are played at once.


@dataclass(frozen=True)
class FleetList:
    """Every legal fleet. `hulls[fleet][ship]` has a bit for each cell of that ship."""

    fleets: tuple[Fleet, ...]
    hulls: tuple[tuple[int, ...], ...]

    def __len__(self) -> int:
        return len(self.fleets)

    def counts(self, sample: Sequence[Fleet]) -> NDArray[np.int64]:
        """How often each fleet comes up in a sample."""
        return np.bincount([self._numbers[fleet] for fleet in sample], minlength=len(self))

    @cached_property
    def _numbers(self) -> dict[Fleet, int]:
        return {fleet: number for number, fleet in enumerate(self.fleets)}


@lru_cache(maxsize=8)
def list_fleets(rules: Rules) -> FleetList | None:
    """In the order of the placing actions, or `None` if there are too many."""
    games = Games(rules, hide_and_seek=True)
    for ship in range(len(rules.fleet)):
        parents, actions = np.nonzero(games.action_masks)
        if len(parents) > MOST_LISTED:
            return None
        games, _ = _place(games, ship, parents, actions)
    fleets = hidden_fleets(games)
    hulls = [_hulls(rules, fleet) for fleet in fleets]
    return FleetList(tuple(fleets), tuple(hulls))


def _hulls(rules: Rules, fleet: Fleet) -> tuple[int, ...]:
    """Each ship's cells as a bitboard."""
    ships = map(ship_cells, fleet, rules.fleet)
    return tuple(sum(1 << encode_cell(rules, cell) for cell in cells) for cells in ships)


def board_symmetries(rules: Rules) -> NDArray[np.int64]:
    """Each reflection and rotation as a permutation of the cells, with the identity first.

    The shape is `(symmetries, cells)`.
    """
    grid = np.arange(rules.cells).reshape(rules.rows, rules.cols)
    images = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
    if rules.rows == rules.cols:
        images += [image.T for image in images]
    return np.array([image.ravel() for image in images])


def placing_chances(agent: Agent, rules: Rules, seed: int = 0) -> NDArray[np.float64]:
    """The chance that an agent's placing moves give each listed fleet, in the game of that seed."""
    games = Games(rules, seed=seed, hide_and_seek=True)
    chances = np.ones(1)  # Of reaching each of the games.
    for ship in range(len(rules.fleet)):
        parents, actions = np.nonzero(games.action_masks)
        views = games.views()
        policy = checked_probabilities(agent, views)
        confirm_repeatable(agent, views, policy)
        chances = chances[parents] * policy[parents, actions]
        games, goes_on = _place(games, ship, parents, actions)
        chances = chances[goes_on]
    # A move that leaves no room for the next ship is a dead end. It gives a uniform fleet.
    dead_end_chance = max(1 - chances.sum(), 0)
    return np.asarray(chances + dead_end_chance / len(chances))


def chosen_fleets(agent: Agent, rules: Rules, seeds: NDArray[np.uint64]) -> list[Fleet]:
    """The agent's fleet in the games of those seeds, whether it places it or is dealt it."""
    return [fleet for games in placed_games(agent, rules, seeds) for fleet in hidden_fleets(games)]


def placed_games(agent: Agent, rules: Rules, seeds: NDArray[np.uint64]) -> Iterator[Games]:
    """Batches of the games of those seeds, in which the agent has its fleet as the hider."""
    with Runner(rules, (None, agent)) as runner:
        for start in range(0, len(seeds), _CHUNK):
            chunk = seeds[start : start + _CHUNK]
            games = Games(rules, len(chunk), chunk, hide_and_seek=rules.placement)
            runner.open(games)
            if rules.placement:
                runner.play(games)
            yield games


def dealt_fleets(rules: Rules, seeds: NDArray[np.uint64]) -> list[Fleet]:
    """The uniform fleets that those seeds deal to a hider that doesn't place."""
    return hidden_fleets(Games(Rules.of(rules, placement=False), len(seeds), seeds))


def games_against(
    rules: Rules, fleets: Sequence[Fleet], seeds: NDArray[np.uint64], *, solo: bool = True
) -> Games:
    """Games in which player 0 seeks each fleet. Its own is the one that it has in hide-and-seek."""
    games = Games(rules, len(fleets), seeds, solo=solo)
    own = seekers_fleet(rules)
    for index, fleet in enumerate(fleets):
        games.arrange(index, (own, fleet))
    return games


def played_turns(
    seeker: Agent, rules: Rules, fleets: Sequence[Fleet], seeds: NDArray[np.uint64]
) -> NDArray[np.int16]:
    """The turns that the seeker takes to sink each fleet, in one real game each."""
    turns = []
    with Runner(rules, (seeker, None)) as runner:
        for start in range(0, len(seeds), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            games = games_against(rules, fleets[chunk], seeds[chunk])
            runner.play(games)
            turns.append(games.turns[:, SEEKER])
    return np.concatenate(turns)


def seekers_fleet(rules: Rules) -> Fleet:
    """The seeker's own fleet in hide-and-seek. It plays no part, but observations show it."""
    return random_fleet(rules, 0)


def _place(
    games: Games, ship: int, parents: NDArray[np.intp], actions: NDArray[np.intp]
) -> tuple[Games, NDArray[np.bool_]]:
    """The games after those placing moves, less the dead ends; and which moves go on."""
    games = games.copy(parents)
    games.step(actions)
    is_last_ship = ship == len(games.rules.fleet) - 1
    goes_on = (games.players == HIDER) | is_last_ship
    return games.copy(goes_on), goes_on


def hidden_fleets(games: Games) -> list[Fleet]:
    """The hider's fleet in each game."""
    return [decode_fleet(games.rules, codes) for codes in games.views(HIDER).placements.tolist()]
