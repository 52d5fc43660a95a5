"""From a player's view to the boards that show it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np
from numpy.typing import ArrayLike

from salvo_gym.engine.actions import Fire, Move, Ping, Reposition
from salvo_gym.engine.charts import Chart
from salvo_gym.engine.events import Event
from salvo_gym.engine.fleets import Cell, Fleet, Placement, ship_cells
from salvo_gym.engine.game import Game
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View
from salvo_gym.render.scene import HOTTEST, Accent, Board, Mark, Outline, Scene, Ship
from salvo_gym.render.words import count, narrate, ship_name, supplies


def player_scene(
    view: View, enemy_fleet: Fleet | None = None, *, solo: bool = False, enemy: str = "The enemy"
) -> Scene:
    """What a player may see, and the enemy's ships as well if they are given."""
    target = enemy_board(view, enemy_fleet, solo=solo)
    boards = (target,) if solo else (own_board(view, enemy), target)
    turn = view.turns + 1 if view.shots_left else view.turns
    return Scene(view.rules, boards, _headline(view, enemy, solo), f"Turn {max(turn, 1)}")


def spectator_board(game: Game, attacker: int, names: Sequence[str]) -> Board:
    """The waters that a player attacks, with their ships."""
    if game.solo:
        return enemy_board(game.view(0), game.fleets[1], solo=True, attacker=names[0])
    defender = 1 - attacker
    board = own_board(game.view(defender), names[attacker], last_turn(game.events, attacker))
    return replace(board, title=f"{names[defender]}'s fleet")


def own_board(view: View, enemy: str, enemy_turn: list[Event] | None = None) -> Board:
    """A player's own waters. `enemy_turn` replaces the enemy's last turn as the player saw it."""
    rules = view.rules
    chart = view.own_waters
    if enemy_turn is None:
        enemy_turn = last_turn(view.events, 1 - view.player)
    sunk = tuple(not is_afloat for is_afloat in view.afloat)
    ships = tuple(
        Ship(ship, rules.fleet[ship], placement, is_sunk=sunk[ship])
        for ship, placement in enumerate(view.fleet)
    )
    unplaced = len(rules.fleet) - len(sunk)
    board = Board(
        title="Your fleet",
        marks=_marks(chart, ships),
        ships=ships,
        known_sunk=sunk + (False,) * unplaced,
        supplies=supplies(rules, chart.ships_left, view.pings_left, chart.has_moved),
        news=narrate(rules, enemy, enemy_turn),
    )
    for event in last_turn(view.events, view.player):
        if "to" in event:
            move = Reposition(event["ship"], event["to"])
            board = with_move(rules, board, move, Accent.LAST_MOVE)
    return _with_attacks(rules, board, enemy_turn)


def enemy_board(view: View, fleet: Fleet | None, *, solo: bool, attacker: str = "You") -> Board:
    """The waters that a player attacks. Ships afloat are drawn only if `fleet` is given."""
    rules = view.rules
    chart = view.enemy_waters
    turn = view.events[-1:] if solo else last_turn(view.events, view.player)
    ships = _wrecks(view) if fleet is None else _revealed(rules, chart, fleet)
    sunk = {ship.index for ship in ships if ship.is_sunk}
    left = supplies(rules, chart.ships_left, view.enemy_pings_left, chart.has_moved)
    board = Board(
        title="Enemy waters",
        marks=_marks(chart, ships),
        ships=ships,
        known_sunk=tuple(ship in sunk for ship in range(len(rules.fleet))),
        supplies=_solo_supplies(view) if solo else left,
        news=narrate(rules, attacker, turn),
    )
    return _with_attacks(rules, board, turn)


def with_heat(board: Board, heat_map: ArrayLike | None) -> Board:
    """`board` under an agent's heat map, scaled so that its likeliest cell is the hottest."""
    if heat_map is None:
        return board
    heat = np.nan_to_num(np.asarray(heat_map, np.float64)).clip(0, 1)
    levels = HOTTEST * heat / (heat.max() or 1)
    return replace(board, heat=levels.round().astype(np.int64))


def with_move(rules: Rules, board: Board, move: Move, accent: Accent) -> Board:
    """`board` with the cells of a move outlined."""
    match move:
        case Fire(cell):
            outline = Outline(cell, cell, cell, accent)
        case Ping((row, col)):
            first = (max(row - 1, 0), max(col - 1, 0))
            last = (min(row + 1, rules.rows - 1), min(col + 1, rules.cols - 1))
            outline = Outline(first, last, (row, col), accent)
        case Reposition(ship, to):
            cells = ship_cells(to, rules.fleet[ship])
            outline = Outline(cells[0], cells[-1], cells[0], accent)
    return replace(board, outlines=(*board.outlines, outline))


def last_turn(events: list[Event], player: int) -> list[Event]:
    """The latest unbroken run of a player's events."""
    backwards = dropwhile(lambda event: event["player"] != player, reversed(events))
    turn = list(takewhile(lambda event: event["player"] == player, backwards))
    return turn[::-1]


def _headline(view: View, enemy: str, solo: bool) -> str:
    if view.winner == view.player:
        return "You win"
    if view.winner is not None and not solo:
        return f"{enemy} wins"
    if view.placing:
        return f"Place {ship_name(view.rules, len(view.fleet))}"
    if view.shots_left:
        return _your_turn(view)
    return "Game over" if solo else f"{enemy} is aiming"


def _your_turn(view: View) -> str:
    if view.rules.volley:
        return f"Your turn: {count(view.shots_left, 'shot')}"
    return "A hit: go again" if view.has_shot else "Your turn"


def _solo_supplies(view: View) -> str:
    afloat = f"{count(view.enemy_waters.ships_left, 'ship')} afloat"
    if not view.rules.sonar or view.pings_left is None:
        return afloat
    return f"{afloat}, {count(view.pings_left, 'ping')} left to find them"


def _marks(chart: Chart, ships: tuple[Ship, ...]) -> dict[Cell, Mark]:
    layers = {  # Later layers cover earlier ones.
        Mark.STALE_CLEAR: chart.stale_scanned,
        Mark.STALE_CONTACT: chart.stale_contacts,
        Mark.RULED_OUT: chart.ruled_out,
        Mark.CLEAR: chart.scanned,
        Mark.CONTACT: chart.contacts,
        Mark.MISS: chart.misses,
        Mark.STALE_HIT: chart.stale_hits,
        Mark.HIT: chart.hits,
        Mark.SUNK: chart.sunk,
    }
    marks = {}
    for mark, grid in layers.items():
        for row, col in np.argwhere(grid).tolist():
            marks[row, col] = mark
    for ship in ships:
        if ship.is_sunk:
            marks |= dict.fromkeys(ship.cells, Mark.SUNK)
    return marks


def _wrecks(view: View) -> tuple[Ship, ...]:
    """The enemy's ships that a sinking has named."""
    wrecks = []
    for event in view.events:
        if event["player"] == view.player and "cells" in event:
            cells = event["cells"]
            row, col = cells[0]
            last_row, _ = cells[-1]
            placement: Placement = (row, col, "H" if row == last_row else "V")
            wrecks.append(Ship(event["ship"], len(cells), placement, is_sunk=True))
    return tuple(wrecks)


def _revealed(rules: Rules, chart: Chart, fleet: Fleet) -> tuple[Ship, ...]:
    ships = [Ship(ship, rules.fleet[ship], placement) for ship, placement in enumerate(fleet)]
    return tuple(
        replace(ship, is_sunk=all(chart.fired[cell] for cell in ship.cells)) for ship in ships
    )


def _with_attacks(rules: Rules, board: Board, turn: list[Event]) -> Board:
    for event in turn:
        if "cell" in event:
            row, col = event["cell"]
            move = Ping((row, col)) if event["move"] == "sonar" else Fire((row, col))
            board = with_move(rules, board, move, Accent.LAST_MOVE)
    return board
