"""Draws a scene with pygame. It needs no display."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Rect, Surface, draw

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.rules import Rules
from salvo_gym.render import sprites, theme
from salvo_gym.render.layout import HEADER, MARGIN, Grid, PictureLayout, lay_out, natural_size
from salvo_gym.render.scene import Accent, Board, Button, Outline, Scene, Ship
from salvo_gym.render.theme import Colour

_KEY_CAPS = {"return": "Enter", "escape": "Esc"}

# Opacities, from 0 to 255.
_OPAQUE = 255
_HELD = 225  # A ship that the player has picked up.
_LIFTED = 70  # That ship in the place that it came from.


class _ButtonColours(NamedTuple):
    fill: Colour
    label: Colour
    key: Colour


_DISABLED = _ButtonColours(fill=theme.PANEL, label=theme.FAINT, key=theme.FAINT)
_LIT = _ButtonColours(fill=theme.GOLD, label=theme.BACKGROUND, key=theme.FAINT)
_ENABLED = _ButtonColours(fill=theme.WATER, label=theme.TEXT, key=theme.MUTED)


def to_array(scene: Scene) -> NDArray[np.uint8]:
    """The scene at its natural size, with the shape `(height, width, 3)`."""
    surface = Surface(natural_size(scene), depth=32)
    paint(surface, scene)
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(surface.height, surface.width, 3).copy()


def paint(surface: Surface, scene: Scene) -> PictureLayout:
    """Fill `surface` with the scene, and tell where its parts went."""
    layout = lay_out(scene, surface.size)
    surface.fill(theme.BACKGROUND)
    _header(surface, scene)
    for board, grid in zip(scene.boards, layout.grids, strict=True):
        _labels(surface, scene.rules, grid)
        _waters(surface, scene.rules, board, grid)
        _captions(surface, scene.rules, board, grid.panel)
    _legend(surface, scene, layout.legend)
    colour = theme.EMBER if scene.is_warning else theme.GOLD
    _write(surface, scene.notice, 22, colour, layout.notice.width, center=layout.notice.center)
    for button, box in zip(scene.buttons, layout.buttons, strict=True):
        _button(surface, button, box)
    return layout


def _write(
    surface: Surface, text: str, size: int, colour: Colour, room: int | None = None, **anchor: Any
) -> Rect:
    """Draw a line at most `room` pixels wide, at an `anchor` such as `center=(x, y)`."""
    line = sprites.lettering(text, size, colour, room)
    return surface.blit(line, line.get_rect(**anchor))


def _header(surface: Surface, scene: Scene) -> None:
    bar = surface.fill(theme.PANEL, (0, 0, surface.width, HEADER))
    inner = bar.inflate(-2 * MARGIN, 0).move(0, 1)
    _write(surface, "S A L V O", 26, theme.GOLD, midleft=inner.midleft)
    _write(surface, scene.headline, 32, theme.TEXT, inner.width - 280, center=inner.center)
    _write(surface, scene.counter, 21, theme.MUTED, midright=inner.midright)


def _labels(surface: Surface, rules: Rules, grid: Grid) -> None:
    size = min(grid.cell_size * 5 // 6, 19)
    for row in range(rules.rows):
        place = (grid.area.left - 12, grid.box((row, 0)).centery + 1)
        _write(surface, cell_name((row, 0))[0], size, theme.MUTED, center=place)
    for col in range(rules.cols):
        place = (grid.box((0, col)).centerx, grid.area.top - 10)
        _write(surface, str(col + 1), size, theme.MUTED, center=place)


def _waters(surface: Surface, rules: Rules, board: Board, grid: Grid) -> None:
    size = grid.cell_size
    for cell in product(range(rules.rows), range(rules.cols)):
        heat = 0 if board.heat is None else int(board.heat[cell])
        surface.blit(sprites.water(size, board.marks.get(cell), heat), grid.box(cell))
    for ship in board.ships:
        is_lifted = board.held is not None and board.held.index == ship.index
        _ship(surface, ship, grid, _LIFTED if is_lifted else _OPAQUE)
    for cell, mark in board.marks.items():
        surface.blit(sprites.token(size, mark), grid.box(cell))
    for cell in board.drop_cells:
        draw.aacircle(surface, theme.SONAR, grid.box(cell).center, max(size // 7, 3), 1)

    surface.set_clip(grid.area.inflate(4, 4))  # A held ship may hang over the edge.
    if board.held is not None:
        _ship(surface, board.held, grid, _HELD)
    for outline in board.outlines:
        _outline(surface, outline, grid)
    surface.set_clip(None)


def _ship(surface: Surface, ship: Ship, grid: Grid, opacity: int) -> None:
    row, col, orientation = ship.placement
    sprite = sprites.hull(grid.cell_size, ship.length, orientation == "V", ship.is_sunk)
    if opacity < _OPAQUE:
        sprite = sprite.copy()
        sprite.set_alpha(opacity)
    surface.blit(sprite, grid.box((row, col)))


def _outline(surface: Surface, outline: Outline, grid: Grid) -> None:
    box = grid.box(outline.first, outline.last).inflate(2, 2)
    colour = theme.ACCENTS[outline.accent]
    draw.rect(surface, colour, box, 2, border_radius=4)
    if outline.accent is Accent.REFUSED:
        draw.aaline(surface, colour, box.bottomleft, box.topright, 2)
    if outline.accent is Accent.HINT:
        radius = grid.cell_size * 0.32
        draw.aacircle(surface, theme.BACKGROUND, box.center, radius)
        draw.aacircle(surface, colour, box.center, radius - 1, 2)
        draw.aacircle(surface, colour, box.center, radius / 4)


def _captions(surface: Surface, rules: Rules, board: Board, panel: Rect) -> None:
    middle = panel.top - 37
    remark = _write(surface, board.remark, 20, theme.GOLD, midright=(panel.right, middle))
    room = panel.width - remark.width - 8
    _write(surface, board.title, 27, theme.TEXT, room, midleft=(panel.left, middle))
    _roster(surface, rules, board, Rect(panel.left, panel.bottom + 7, panel.width, 16))
    left, bottom = panel.bottomleft
    _write(surface, board.supplies, 19, theme.MUTED, panel.width, topleft=(left, bottom + 29))
    _write(surface, board.news, 22, theme.TEXT, panel.width, topleft=(left, bottom + 49))


def _roster(surface: Surface, rules: Rules, board: Board, box: Rect) -> None:
    """Draw the fleet as a row of small ships, with the sunk ones as wrecks."""
    size = max(min(box.height, (box.width - 4 * len(rules.fleet)) // sum(rules.fleet)), 2)
    left = box.left
    for length, is_sunk in zip(rules.fleet, board.known_sunk, strict=True):
        sprite = sprites.hull(size, length, is_sunk=is_sunk)
        left = surface.blit(sprite, sprite.get_rect(midleft=(left, box.centery))).right + 4


def _legend(surface: Surface, scene: Scene, box: Rect) -> None:
    icons = {mark.value: sprites.swatch(20, mark) for mark in scene.legend}
    if scene.has_heat:
        icons["likelier"] = sprites.heat_scale(20)
    gap = 12
    icon_gap = 5
    entries = [(icon, sprites.lettering(name, 18, theme.MUTED)) for name, icon in icons.items()]
    width = sum(icon.width + icon_gap + name.width + gap for icon, name in entries) - gap
    left = box.centerx - width // 2
    for icon, name in entries:
        left = surface.blit(icon, icon.get_rect(midleft=(left, box.centery))).right + icon_gap
        left = surface.blit(name, name.get_rect(midleft=(left, box.centery))).right + gap


def _button(surface: Surface, button: Button, box: Rect) -> None:
    if not button.is_enabled:
        colours = _DISABLED
    elif button.is_lit:
        colours = _LIT
    else:
        colours = _ENABLED
    draw.rect(surface, colours.fill, box, border_radius=7)
    inner = box.inflate(-22, 0).move(0, 1)
    _write(surface, button.label, 22, colours.label, midleft=inner.midleft)
    key_cap = _KEY_CAPS.get(button.key, button.key.capitalize())
    _write(surface, key_cap, 17, colours.key, midright=inner.midright)
