"""A view of a game that is played elsewhere, from the events that its player reports."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition, cell_name, encode_action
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
    player = whole_number("player", player, 0, 1)
    events = list(events)
    for number, event in enumerate(events, 1):
        if not isinstance(event, Mapping) or event.get("player", player) not in (0, 1):
            raise ValueError(f"Event {number} must be a dict, of player 0 or 1: {event!r:.80}")
    own = [event.get("player", player) == player for event in events]
    starts = own[0] if own else True
    game = ReportedGame(Rules.of(rules), fleet, player, starts=starts, seed=seed)
    for number, (event, is_own) in enumerate(zip(events, own, strict=True), 1):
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
        self._update_view()

    def after(self, event: Event, *, is_own: bool = True) -> "ReportedGame":
        """The next position, or a `ValueError` that says why the event can't have happened."""
        move = event.get("move")
        if move not in _MOVES:
            raise unknown("move", move, _MOVES)
        # The player's own fleet decides what the enemy finds, and where its ships may move.
        is_enemy_attack = not is_own and move in ("fire", "sonar")
        needs_fleet = is_enemy_attack or (is_own and move == "reposition")
        is_enemy_pass = not is_own and move == "pass"
        if self._is_one_sided and (needs_fleet or is_enemy_pass):
            return self
        if self._game.player is None:
            raise ValueError("The game is over.")
        mover = self._me if is_own else 1 - self._me
        following = copy.copy(self)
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
        following._update_view()
        return following

    def _play(self, event: Event) -> None:
        """Make a move whose result follows from the player's fleet, and check what was reported."""
        played = self._game.play(_move_of(event))
        if played["move"] != event["move"]:
            raise ValueError(f"The rules don't allow {event!r:.200} here.")
        true_finds = played.get("found", [])
        true_result = played.get("result")
        finds = [list(cell) for cell in _cells(self._game.rules, event.get("found", true_finds))]
        if finds != true_finds or event.get("result", true_result) != true_result:
            raise ValueError(f"Your fleet gives {played}, not {event!r:.200}.")

    def _report(self, event: Event, mover: int) -> None:
        """Make a move whose result only the enemy's fleet could give, as it was reported."""
        rules = self._game.rules
        view = self.view
        kind = PASS
        cell = (0, 0)
        ship = NOBODY
        placement = 0
        finds = []
        if event["move"] == "reposition":
            if not rules.reposition:
                raise ValueError("These rules have no reposition.")
            if view.enemy_waters.has_moved or self._game.view(mover).has_shot:
                raise ValueError("A ship can move only once a game, before a turn's first shot.")
            kind = REPOSITION
        elif event["move"] == "sonar":
            kind = PING
            cell = check_cell(rules, _part(event, "cell"), "A ping")
            finds = _finds(view, cell, _part(event, "found"))
        elif event["move"] == "fire":
            cell = check_cell(rules, _part(event, "cell"), "A shot")
            kind = _result(view, cell, _part(event, "result"))
            if kind == SUNK and rules.sunk_report == "cells":
                ship, placement = _wreck(view, cell, _part(event, "ship"), _part(event, "cells"))
        store = store_of(self._game.as_batch())
        found = np.array(finds, np.int64)
        target = encode_cell(rules, cell)
        play_reported(store.layout, store.states, store.logs, kind, target, ship, placement, found)

    def _skip_to(self, player: int) -> None:
        if self._is_one_sided:
            store = store_of(self._game.as_batch())
            give_turn(layout_of(self._game.rules), store.states, player)

    def _update_view(self) -> None:
        seen = self._game.view(self._me).as_batch()
        self.view = View(Views(seen.rules, self._is_one_sided, states_of(seen), logs_of(seen)))


def _move_of(event: Event) -> Move:
    if event["move"] == "reposition":
        return Reposition(_part(event, "ship"), _part(event, "to"))
    cell = _part(event, "cell")
    return Fire(cell) if event["move"] == "fire" else Ping(cell)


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
    centre_row, centre_col = centre
    for row, col in cells:
        if abs(row - centre_row) > 1 or abs(col - centre_col) > 1:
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
    is_hit = result != "miss"
    if chart.scanned[cell] and chart.contacts[cell] != is_hit:
        found = "a ship" if chart.contacts[cell] else "water"
        raise ValueError(f"Sonar found {found} at {cell_name(cell)}.")
    # Agents count on a cell to fire at while the game goes on.
    cells_left = np.count_nonzero(~chart.fired) - 1
    ships_left = chart.ships_left - 1 if result == "sunk" else chart.ships_left
    if cells_left < ships_left:
        raise ValueError("That leaves no room for the ships that are afloat.")
    return RESULTS.index(result)


def _wreck(view: View, shot: Cell, ship: Any, given: Any) -> tuple[int, int]:
    """A sunk ship and the code of its placement."""
    rules = view.rules
    chart = view.enemy_waters
    ship = whole_number("ship", ship, 0, len(rules.fleet) - 1)
    cells = _cells(rules, given)
    name = rules.ship_names[ship]
    length = rules.fleet[ship]
    if ship in chart.named_sunk:
        raise ValueError(f"{name} has sunk already.")
    for placement in placements_through(view, shot, length):
        if ship_cells(placement, length) == cells:
            return ship, encode_placement(rules, placement)
    raise ValueError(f"{name} needs {length} cells in a line: the shot, and hits not yet sunk.")


def placements_through(view: View, shot: Cell, length: int) -> list[Placement]:
    """Where a ship that sinks at `shot` can have lain: its other cells are all hits."""
    (row, col) = shot
    chart = view.enemy_waters
    hits = np.argwhere(chart.hits | chart.stale_hits).tolist()
    struck = {shot, *map(tuple, hits)}
    placements: list[Placement] = [(row, col - back, "H") for back in range(length)]
    if length > 1:
        placements += [(row - back, col, "V") for back in range(length)]
    return [at for at in placements if struck.issuperset(ship_cells(at, length))]
