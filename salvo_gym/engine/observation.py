"""A player's view as planes of 0 and 1. `channel_names` and `write_observation` go in step."""

from typing import Any

from salvo_gym.engine.geometry import hull, nothing, write_plane
from salvo_gym.engine.layout import ping_channels
from salvo_gym.engine.native.jit import inline, jit
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.state import ChartState, Layout, ViewState


def channel_names(rules: Rules) -> tuple[str, ...]:
    """The observation's channels. An ability that is switched off has none."""
    ships = range(len(rules.fleet))
    pings = range(ping_channels(rules))
    stale_sonar = rules.sonar and rules.reposition
    groups: list[tuple[object, list[str]]] = [
        (True, ["enemy_miss", "enemy_hit", "enemy_sunk"]),
        (rules.sonar, ["enemy_clear", "enemy_contact"]),
        (rules.reposition, ["enemy_stale_hit", "enemy_has_moved"]),
        (stale_sonar, ["enemy_stale_clear", "enemy_stale_contact"]),
        (rules.sunk_report == "cells", [f"enemy_afloat_{ship}" for ship in ships]),
        (rules.sunk_report == "flag", [f"enemy_ships_over_{n}" for n in ships]),
        (True, [f"own_ship_{ship}" for ship in ships]),
        (True, ["own_miss", "own_hit", "own_sunk"]),
        (rules.sonar, ["own_scanned"]),
        (stale_sonar, ["own_stale_scanned"]),
        (rules.reposition, ["reposition_left"]),
        (rules.volley, [f"shots_over_{n}" for n in ships]),
        (True, [f"pings_over_{n}" for n in pings]),
        (True, [f"enemy_pings_over_{n}" for n in pings]),
    ]
    return tuple(name for present, names in groups if present for name in names)


def observation_shape(rules: Rules) -> tuple[int, int, int]:
    return len(channel_names(rules)), rules.rows, rules.cols


@jit
def write_observation(layout: Layout, view: ViewState, out: Any) -> None:
    plane = write_enemy_waters(layout, view.chart, out)
    plane = write_own_waters(layout, view, out, plane)
    if layout.reposition:
        plane = write_flag(layout, out, plane, view.reposition_left)
    if layout.volley:
        plane = write_count(layout, out, plane, view.shots_left, layout.ships)
    plane = write_count(layout, out, plane, view.pings_left, layout.ping_channels)
    write_count(layout, out, plane, view.enemy_pings_left, layout.ping_channels)


@jit
def write_enemy_waters(layout: Layout, chart: ChartState, out: Any) -> int:
    plane = write_plane(layout, out, 0, chart.misses)
    plane = write_plane(layout, out, plane, chart.hits)
    plane = write_plane(layout, out, plane, chart.sunk)
    if layout.sonar_planes:
        plane = write_plane(layout, out, plane, chart.scanned & ~(chart.contacts | chart.fired))
        plane = write_plane(layout, out, plane, chart.contacts)
    if layout.reposition:
        plane = write_plane(layout, out, plane, chart.stale_hits)
        plane = write_flag(layout, out, plane, chart.ships_at_move > 0)
        if layout.sonar_planes:
            stale_clear = chart.stale_scanned & ~(chart.stale_contacts | chart.fired)
            plane = write_plane(layout, out, plane, stale_clear)
            plane = write_plane(layout, out, plane, chart.stale_contacts)
    if not layout.names_sunk_ships:
        return write_count(layout, out, plane, chart.ships_left, layout.ships)
    for ship in range(layout.ships):
        plane = write_flag(layout, out, plane, bool(chart.unnamed >> ship & 1))
    return plane


@jit
def write_own_waters(layout: Layout, view: ViewState, out: Any, plane: int) -> int:
    incoming = view.incoming
    wrecks = view.occupied
    for ship in range(layout.ships):
        afloat = view.afloat >> ship & 1
        cells = hull(layout, ship, view.placements[ship]) if afloat else nothing(layout)
        wrecks &= ~cells
        plane = write_plane(layout, out, plane, cells)
    plane = write_plane(layout, out, plane, incoming.misses)
    plane = write_plane(layout, out, plane, incoming.fired & ~(incoming.misses | wrecks))
    plane = write_plane(layout, out, plane, wrecks)
    if layout.sonar_planes:
        plane = write_plane(layout, out, plane, incoming.scanned)
        if layout.reposition:
            plane = write_plane(layout, out, plane, incoming.stale_scanned)
    return plane


@inline
def write_flag(layout: Layout, out: Any, plane: int, flag: bool) -> int:
    return write_plane(layout, out, plane, layout.board if flag else nothing(layout))


@jit
def write_count(layout: Layout, out: Any, plane: int, count: int, length: int) -> int:
    for threshold in range(length):
        plane = write_flag(layout, out, plane, count > threshold)
    return plane
