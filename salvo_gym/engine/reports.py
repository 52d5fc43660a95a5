"""A view of a game that is played elsewhere, from the events that its player reports."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from salvo_gym.engine.actions import Fire, Ping, Reposition, cell_name, encode_action
from salvo_gym.engine.errors import unknown, whole_number
from salvo_gym.engine.events import RESULTS, Event
from salvo_gym.engine.fleets import (
    Cell,
    Placement,
    check_cell,
    encode_cell,
    encode_placement,
    is_sequence,
    random_fleet,
    ship_cells,
)
from salvo_gym.engine.game import Game
from salvo_gym.engine.kernels.layout import layout_of
from salvo_gym.engine.kernels.reports import give_turn, play_reported
from salvo_gym.engine.kernels.state import NOBODY, PASS, PING, REPOSITION, SUNK
from salvo_gym.engine.raw import logs_of, states_of, store_of
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views

_MOVES = ("fire", "sonar", "reposition", "pass")


def view_from_events(
    rules: str | Rules,
    events: Iterable[Event],
    *,
    fleet: Any = None,
    player: int = 0,
    seed: int = 0,
) -> View:
    """What a player knows after these events, in a game whose enemy fleet is held elsewhere.

    Args:
        rules: A preset's name, or `Rules`.
        events: The game so far, as in `view.events`. One without `"player"` is the player's own.
        fleet: Where the player's ships lay at the start. With it, the events must hold both
            players' moves, in turn. Without it, the enemy's shots and pings and the player's own
            reposition are passed over, and the view is player 0's in solo play.
        player: The number that the player has in `events`.
        seed: Fixes the view's stream, as that of `Game` does.

    Raises:
        ValueError: For an event that the rules don't allow, or that the chart contradicts. It
            doesn't search for a whole fleet that fits: the posterior's `heat_map` does that.
    """
    player, told = whole_number("player", player, 0, 1), []
    for number, event in enumerate(events, 1):
        if not isinstance(event, Mapping) or event.get("player", player) not in (0, 1):
            raise ValueError(f"Event {number} must be a dict, of player 0 or 1: {event!r:.80}")
        told.append((event.get("player", player) == player, event))
    starts = not told or told[0][0]
    game = ReportedGame(Rules.of(rules), fleet, player, starts=starts, seed=seed)
    for number, (is_own, event) in enumerate(told, 1):
        try:
            game = game.after(event, is_own=is_own)
        except ValueError as error:
            raise ValueError(f"Event {number}: {error}") from error
    return game.view


class ReportedGame:
    """A position in such a game. A fleet that isn't known has a stand-in, which is never fired at.

    Attributes:
        view: The player's.
    """

    def __init__(
        self, rules: Rules, fleet: Any = None, player: int = 0, starts: bool = True, seed: int = 0
    ) -> None:
        self._is_one_sided = fleet is None
        self._me = 0 if self._is_one_sided else player
        fleets = [random_fleet(rules, seed)] * 2
        if fleet is not None:
            fleets[self._me] = fleet
        first = self._me if starts or self._is_one_sided else 1 - self._me
        self._game = Game(rules, seed, fleets=fleets, first=first)
        if self._is_one_sided:
            self._game.as_batch().forbid_repositions()
        self._look()

    def after(self, event: Event, *, is_own: bool = True) -> "ReportedGame":
        """The next position, or a `ValueError` that says why the event can't have happened."""
        if (move := event.get("move")) not in _MOVES:
            raise unknown("move", move, _MOVES)
        # Only the player's own ships tell what the enemy finds, and where they may move.
        needs_fleet = move != "pass" and is_own == (move == "reposition")
        if self._is_one_sided and (needs_fleet or (move == "pass" and not is_own)):
            return self
        if self._game.player is None:
            raise ValueError("The game is over.")
        mover, following = self._me if is_own else 1 - self._me, copy.copy(self)
        following._game = self._game.copy()
        following._skip_to(mover)
        if following._game.player != mover:
            whose = "the enemy's" if is_own else "your"
            raise ValueError(f"It is {whose} move. With a fleet, give both players' moves in turn.")
        if needs_fleet:
            following._play(event)
        else:
            following._report(event, mover)
        following._skip_to(self._me)
        following._look()
        return following

    def _play(self, event: Event) -> None:
        move = event["move"]
        played = self._game.play(
            Reposition(_part(event, "ship"), _part(event, "to"))
            if move == "reposition"
            else (Fire if move == "fire" else Ping)(_part(event, "cell"))
        )
        if played["move"] != move:
            raise ValueError(f"The rules don't allow {event!r:.200} here.")
        found = _cells(self._game.rules, event.get("found", played.get("found", [])))
        is_same = list(map(list, found)) == played.get("found", [])
        if not is_same or event.get("result", played.get("result")) != played.get("result"):
            raise ValueError(f"Your fleet gives {played}, not {event!r:.200}.")

    def _report(self, event: Event, mover: int) -> None:
        rules, view = self._game.rules, self.view
        kind, cell, ship, placement, finds = PASS, (0, 0), NOBODY, 0, []
        if event["move"] == "reposition":
            if not rules.reposition:
                raise ValueError("These rules have no reposition.")
            if view.enemy_waters.has_moved or self._game.view(mover).has_shot:
                raise ValueError("A ship can move only once a game, before a turn's first shot.")
            kind = REPOSITION
        elif event["move"] == "sonar":
            kind, cell = PING, check_cell(rules, _part(event, "cell"), "A ping")
            finds = _finds(view, cell, _part(event, "found"))
        elif event["move"] == "fire":
            cell = check_cell(rules, _part(event, "cell"), "A shot")
            kind = _result(view, cell, _part(event, "result"))
            if kind == SUNK and rules.sunk_report == "cells":
                ship, placement = _wreck(view, cell, _part(event, "ship"), _part(event, "cells"))
        store, found = store_of(self._game.as_batch()), np.array(finds, np.int64)
        target = encode_cell(rules, cell)
        play_reported(store.layout, store.states, store.logs, kind, target, ship, placement, found)

    def _skip_to(self, player: int) -> None:
        if self._is_one_sided:
            give_turn(layout_of(self._game.rules), store_of(self._game.as_batch()).states, player)

    def _look(self) -> None:
        seen = self._game.view(self._me).as_batch()
        self.view = View(Views(seen.rules, self._is_one_sided, states_of(seen), logs_of(seen)))


def _part(event: Event, key: str) -> Any:
    if key not in event:
        raise ValueError(f"{event!r:.200} needs {key!r}.")
    return event[key]


def _cells(rules: Rules, cells: Any) -> list[Cell]:
    if not is_sequence(cells):
        raise ValueError(f"Expected a list of cells, not {cells!r:.80}.")
    return sorted({check_cell(rules, cell, "A ship") for cell in cells})


def _finds(view: View, centre: Cell, found: Any) -> list[int]:
    if not view.action_mask[encode_action(view.rules, Ping(centre))]:
        raise ValueError(f"No ping is left, or one at {cell_name(centre)} would tell nothing.")
    cells = _cells(view.rules, found)
    for row, col in cells:
        if max(abs(row - centre[0]), abs(col - centre[1])) > 1:
            raise ValueError(f"A ping at {cell_name(centre)} can't see {cell_name((row, col))}.")
        if view.enemy_waters.misses[row, col]:
            raise ValueError(f"A ping can't find a ship at {cell_name((row, col))}: it was a miss.")
    return [encode_cell(view.rules, cell) for cell in cells]


def _result(view: View, cell: Cell, result: Any) -> int:
    chart = view.enemy_waters
    if result not in RESULTS:
        raise unknown("result", result, RESULTS)
    if chart.fired[cell]:
        raise ValueError(f"You have already fired at {cell_name(cell)}.")
    if chart.scanned[cell] and chart.contacts[cell] == (result == "miss"):
        found = "a ship" if chart.contacts[cell] else "water"
        raise ValueError(f"Sonar found {found} at {cell_name(cell)}.")
    # Agents count on a cell to fire at while the game goes on.
    if np.count_nonzero(~chart.fired) - 1 < chart.ships_left - (result == "sunk"):
        raise ValueError("That leaves no room for the ships that are afloat.")
    return RESULTS.index(result)


def _wreck(view: View, shot: Cell, ship: Any, given: Any) -> tuple[int, int]:
    """A sunk ship and the code of its placement."""
    rules, chart = view.rules, view.enemy_waters
    ship, cells = whole_number("ship", ship, 0, len(rules.fleet) - 1), _cells(rules, given)
    name, length = rules.ship_names[ship], rules.fleet[ship]
    if ship in chart.named_sunk:
        raise ValueError(f"{name} has sunk already.")
    for placement in placements_through(view, shot, length):
        if ship_cells(placement, length) == cells:
            return ship, encode_placement(rules, placement)
    raise ValueError(f"{name} needs {length} cells in a line: the shot, and hits not yet sunk.")


def placements_through(view: View, shot: Cell, length: int) -> list[Placement]:
    """Where a ship that sinks at `shot` can have lain: its other cells are all hits."""
    (row, col), chart = shot, view.enemy_waters
    struck = {shot, *map(tuple, np.argwhere(chart.hits | chart.stale_hits).tolist())}
    placements: list[Placement] = [(row, col - back, "H") for back in range(length)]
    if length > 1:
        placements += [(row - back, col, "V") for back in range(length)]
    return [at for at in placements if struck.issuperset(ship_cells(at, length))]
