"""A player's memory of a game, as arrays: its history, and its information-state tensor."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.state import NOBODY, PING, REPOSITION, SUNK
from salvo_gym.engine.kernels.view_batches import write_actions
from salvo_gym.engine.rules import Rules

_WINDOW = 3  # A ping's side, in cells.


class ViewHistory(NamedTuple):
    """Both players' moves after placing, in order, as the player of each view saw them.

    Each array starts with the axes `(views, most moves)`. A number is -1 where it doesn't apply,
    where it is secret, and past a view's last move.

    Attributes:
        own: Whether the view's player made the move.
        kinds: 0 for a miss, 1 a hit, 2 a sinking, 3 a ping, 4 a reposition and 5 a pass.
        actions: The action that was played.
        ships: The ship that sank or moved.
        placements: Where that ship lay or went, as `2 * cell + is_vertical`.
        found: Where a ping found a ship, in two more axes for its 3x3 window.
    """

    own: NDArray[np.bool_]
    kinds: NDArray[np.int64]
    actions: NDArray[np.int64]
    ships: NDArray[np.int64]
    placements: NDArray[np.int64]
    found: NDArray[np.bool_]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """How many moves each view has seen."""
        return np.asarray((self.kinds != NOBODY).sum(axis=1))


def read_history(rules: Rules, states: NDArray[Any], logs: NDArray[Any]) -> ViewHistory:
    """From the states of some views, and their logs, which hold no secrets."""
    happened = logs["player"] != NOBODY
    kinds = np.where(happened, logs["kind"], NOBODY).astype(np.int64)
    ships = np.where(happened, logs["ship"], NOBODY).astype(np.int64)
    actions = np.empty(logs.size, np.int64)
    write_actions(layout_of(rules), logs.ravel(), actions)
    found_bits = np.where(kinds == PING, logs["detail"], 0)
    bit_values = 1 << np.arange(_WINDOW**2, dtype=np.int16)
    found = (found_bits[..., None] & bit_values) != 0  # (views, most moves, 9)
    return ViewHistory(
        own=logs["player"] == states["player"][:, None],
        kinds=kinds,
        actions=np.where(happened, actions.reshape(logs.shape), NOBODY),
        ships=ships,
        placements=np.where(ships != NOBODY, logs["detail"], NOBODY).astype(np.int64),
        found=found.reshape(*logs.shape, _WINDOW, _WINDOW),
    )


def most_turns(rules: Rules, *, solo: bool) -> int:
    """A player fires at each cell, and pings at each before and after the enemy's reposition."""
    pings = 2 * rules.cells if rules.reposition and not solo else rules.cells
    return rules.cells + (pings if rules.sonar is True else min(pings, rules.sonar))


def most_events(rules: Rules, *, solo: bool) -> int:
    """The most legal moves that both players can make after placing."""
    turns = most_turns(rules, solo=solo)
    if solo:
        return turns
    moves_each = turns + 1 if rules.reposition else turns
    return 2 * moves_each


@lru_cache(maxsize=32)
def information_state_channels(rules: Rules) -> dict[str, int]:
    """Each channel's index, by name. The result is shared, so nothing may change it."""
    ships = range(len(rules.fleet))
    of_a_side = ["start", "shot_order", "shot_miss", "shot_hit", "shot_sunk"]
    of_a_side += [f"sank_{ship}" for ship in ships]
    if rules.sonar:
        of_a_side += ["ping_order_0", "found_0"]
    if rules.sonar and rules.reposition:
        of_a_side += ["ping_order_1", "found_1"]
    if rules.reposition:
        of_a_side += ["reposition_order"]
    names = [
        "player_1",
        *(f"placed_{ship}" for ship in ships),
        *(f"ship_{ship}" for ship in ships),
        *(f"own_{name}" for name in of_a_side),
        *(f"enemy_{name}" for name in of_a_side),
    ]
    return {name: index for index, name in enumerate(names)}


def information_state_tensors(
    rules: Rules, solo: bool, states: NDArray[Any], history: ViewHistory
) -> NDArray[np.float32]:
    """Shape `(views, channels, rows, cols)`.

    The order of the moves is kept by writing each one's number at its cell. A row for each move
    would take 700,000 numbers in the standard game.
    """
    tensors = _Tensors(rules, len(states))
    tensors.write_seat_and_fleet(states)
    # Each move's number, as a share of the most that a game can have.
    numbers = np.arange(1, history.kinds.shape[1] + 1) / most_events(rules, solo=solo)
    tensors.write_shots(history, numbers)
    if rules.sonar:
        tensors.write_pings(history, numbers)
    if rules.reposition:
        tensors.write_repositions(history, numbers)
    return tensors.planes.reshape(len(states), len(tensors.channels), rules.rows, rules.cols)


class _Tensors:
    """Information states while they are written. `planes` is `(views, channels, cells)`."""

    def __init__(self, rules: Rules, count: int) -> None:
        self._rules = rules
        self.channels = information_state_channels(rules)
        self.planes = np.zeros((count, len(self.channels), rules.cells), np.float32)

    def write_seat_and_fleet(self, states: NDArray[Any]) -> None:
        self.planes[:, self.channels["player_1"]] = states["player"][:, None]
        self.planes[np.arange(len(states)), self._channel("start", states["starts"])] = 1

        views, ships = np.nonzero(np.arange(len(self._rules.fleet)) < states["placed"][:, None])
        now = states["placements"][views, ships]
        at_first = np.where(states["moved_ship"][views] == ships, states["moved_from"][views], now)
        self._mark_ships(views, self.channels["placed_0"], ships, at_first)
        self._mark_ships(views, self.channels["ship_0"], ships, now)

    def write_shots(self, history: ViewHistory, numbers: NDArray[np.float64]) -> None:
        shots = np.nonzero((history.kinds != NOBODY) & (history.kinds <= SUNK))
        views, moves = shots
        own = history.own[shots]
        cells = history.actions[shots]
        self.planes[views, self._channel("shot_order", own), cells] = numbers[moves]
        # The channels of a miss, a hit and a sinking are in the order of those kinds.
        self.planes[views, self._channel("shot_miss", own) + history.kinds[shots], cells] = 1

        named = np.nonzero((history.kinds == SUNK) & (history.ships != NOBODY))
        views, _ = named
        first_channels = self._channel("sank_0", history.own[named])
        self._mark_ships(views, first_channels, history.ships[named], history.placements[named])

    def write_pings(self, history: ViewHistory, numbers: NDArray[np.float64]) -> None:
        """Until a ship moves, no centre is pinged twice, and all readings of a cell agree.

        So the pings before the other side's reposition share two channels, as do those after it.
        """
        repositions = history.kinds == REPOSITION
        own_so_far = (repositions & history.own).cumsum(axis=1)
        enemy_so_far = (repositions & ~history.own).cumsum(axis=1)
        periods = np.where(history.own, enemy_so_far, own_so_far)

        pings = np.nonzero(history.kinds == PING)
        views, moves = pings
        centres = self._rules.actions.cell_of(history.actions[pings])
        order_channels = self._channel("ping_order_0", history.own[pings]) + 2 * periods[pings]
        self.planes[views, order_channels, centres] = numbers[moves]

        finders, rows, cols = np.nonzero(history.found[pings])
        cells = centres[finders] + (rows - 1) * self._rules.cols + (cols - 1)
        self.planes[views[finders], order_channels[finders] + 1, cells] = 1

    def write_repositions(self, history: ViewHistory, numbers: NDArray[np.float64]) -> None:
        views, moves = np.nonzero(history.kinds == REPOSITION)
        channels = self._channel("reposition_order", history.own[views, moves])
        self.planes[views, channels] = numbers[moves, None]

    def _channel(self, name: str, is_own: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.where(is_own, self.channels[f"own_{name}"], self.channels[f"enemy_{name}"])

    def _mark_ships(
        self,
        views: NDArray[np.intp],
        channel_of_ship_0: int | NDArray[np.int64],
        ships: NDArray[np.int64],
        placements: NDArray[np.int64],
    ) -> None:
        lengths = np.array(self._rules.fleet)
        # Shape (marks, longest ship). A shorter ship repeats its last cell.
        offsets = np.minimum(np.arange(lengths.max()), lengths[ships, None] - 1)
        strides = np.where(placements & 1, self._rules.cols, 1)
        cells = (placements >> 1)[:, None] + offsets * strides[:, None]
        self.planes[views[:, None], (channel_of_ship_0 + ships)[:, None], cells] = 1
