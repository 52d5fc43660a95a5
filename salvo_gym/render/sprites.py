"""The small pictures that a frame is made of. Each is drawn large, scaled down, and cached."""

import math
from functools import lru_cache

import pygame
from pygame import Rect, Surface, draw

from salvo_gym.render import theme
from salvo_gym.render.scene import Mark
from salvo_gym.render.theme import Colour

_CELL = 120  # The side of a cell before smoothing.
_CENTRE = (_CELL // 2, _CELL // 2)
_TEXT_ZOOM = 3  # At small sizes the font spaces its letters unevenly.
_TIGHTEST = 0.75  # The smallest scale to which a long line shrinks.
_DIAMOND = [(60, 24), (96, 60), (60, 96), (24, 60)]


@lru_cache(maxsize=512)
def lettering(text: str, size: int, colour: Colour, width: int | None = None) -> Surface:
    """A line of text. One that is wider than `width` shrinks a little, then loses its end."""
    # The font isn't cached, since anyone's `pygame.quit()` would invalidate it. Surfaces survive.
    pygame.font.init()
    font = pygame.Font(None, size * _TEXT_ZOOM)
    widest = math.inf if width is None else width * _TEXT_ZOOM
    while font.size(text)[0] * _TIGHTEST > widest and len(text) > len("..."):
        text = text[:-4] + "..."
    line = font.render(text, True, colour)
    shrinking = min(widest / max(line.width, 1), 1)
    return pygame.transform.smoothscale_by(line, shrinking / _TEXT_ZOOM)


@lru_cache(maxsize=128)
def water(size: int, mark: Mark | None = None, heat: int = 0) -> Surface:
    """A cell's ground, which lies under any ship: plain, heated, or scanned by sonar."""
    tile = Surface((_CELL, _CELL))
    shows_scan = mark is Mark.CLEAR or (mark is Mark.CONTACT and not heat)
    tile.fill(theme.SCANNED if shows_scan else theme.HEAT[heat])
    if mark is Mark.CLEAR:
        draw.rect(tile, theme.SONAR, (44, 56, 32, 8), border_radius=4)
    if mark in (Mark.STALE_CLEAR, Mark.STALE_CONTACT):
        for start in range(0, 2 * _CELL + 1, 40):
            draw.line(tile, theme.HATCH, (start, 0), (start - _CELL, _CELL), 8)
    return pygame.transform.smoothscale(tile, (size - 1, size - 1))


@lru_cache(maxsize=64)
def token(size: int, mark: Mark) -> Surface:
    """A cell's mark, which lies on top of any ship."""
    canvas = _canvas(1, theme.BACKGROUND)
    match mark:
        case Mark.MISS:
            draw.circle(canvas, theme.TEXT, _CENTRE, 14)
        case Mark.RULED_OUT:
            draw.circle(canvas, theme.MUTED, _CENTRE, 16, 6)
        case Mark.HIT:
            draw.circle(canvas, theme.FIRE, _CENTRE, 41)
            _cross(canvas, theme.TEXT, 17)
        case Mark.STALE_HIT:
            draw.circle(canvas, theme.PANEL, _CENTRE, 38)
            draw.circle(canvas, theme.EMBER, _CENTRE, 38, 7)
            _cross(canvas, theme.EMBER, 12)
        case Mark.SUNK:
            _cross(canvas, theme.FIRE, 19)
        case Mark.CONTACT:
            draw.polygon(canvas, theme.BACKGROUND, _DIAMOND, 14)
            draw.polygon(canvas, theme.SONAR, _DIAMOND)
        case Mark.STALE_CONTACT:
            draw.polygon(canvas, theme.PANEL, _DIAMOND)
            draw.polygon(canvas, theme.SONAR, _DIAMOND, 8)
    return pygame.transform.smoothscale(canvas, (size - 1, size - 1))


@lru_cache(maxsize=256)
def hull(size: int, length: int, is_vertical: bool = False, is_sunk: bool = False) -> Surface:
    """A ship from above, with its bow to the right or at the bottom."""
    edge, body = (theme.WRECK_EDGE, theme.WRECK) if is_sunk else (theme.DECK, theme.HULL)
    canvas = _canvas(length, edge)
    _hull_shape(canvas, edge, canvas.get_rect().inflate(-16, -26))
    _hull_shape(canvas, body, canvas.get_rect().inflate(-32, -40))
    if not is_sunk:
        for cell in range(length - 1):
            deckhouse = Rect(cell * _CELL + 38, 42, _CELL - 24, 36)
            draw.rect(canvas, theme.DECK, deckhouse, border_radius=12)
        draw.circle(canvas, theme.DECK, (length * _CELL - 74, _CELL // 2), 13)
    sprite = pygame.transform.smoothscale(canvas, (size * length - 1, size - 1))
    return pygame.transform.rotate(sprite, -90) if is_vertical else sprite


@lru_cache(maxsize=16)
def swatch(size: int, mark: Mark) -> Surface:
    """A mark as the legend shows it."""
    tile = water(size, mark).copy()
    tile.blit(token(size, mark))
    return tile


@lru_cache(maxsize=1)
def heat_scale(height: int) -> Surface:
    scale = Surface((len(theme.HEAT), 1))
    for heat, colour in enumerate(theme.HEAT):
        scale.set_at((heat, 0), colour)
    return pygame.transform.scale(scale, (2 * height, height - 1))


def _canvas(cells: int, fringe: Colour) -> Surface:
    """A clear surface. Smoothing blends its unseen colour, `fringe`, into every edge."""
    canvas = Surface((cells * _CELL, _CELL), pygame.SRCALPHA)
    canvas.fill((*fringe, 0))
    return canvas


def _hull_shape(canvas: Surface, colour: Colour, box: Rect) -> None:
    bow_length = min(box.height, box.width * 2 // 3)
    body = Rect(box.left, box.top, box.width - bow_length, box.height)
    draw.rect(canvas, colour, body, border_top_left_radius=30, border_bottom_left_radius=30)
    half_beam = (box.height - 1) / 2
    bow = []
    for step in range(-16, 17):
        across = step / 16  # From -1 at one side of the ship to 1 at the other.
        x = body.right - 1 + bow_length * (1 - abs(across)) ** 0.5
        y = box.top + half_beam * (1 + across)
        bow.append((x, y))
    draw.polygon(canvas, colour, bow)


def _cross(canvas: Surface, colour: Colour, reach: int) -> None:
    x, y = _CENTRE
    for step in range(-reach, reach + 1):  # Unlike `draw.line`, this gives round ends.
        draw.circle(canvas, colour, (x + step, y + step), reach // 3 + 1)
        draw.circle(canvas, colour, (x + step, y - step), reach // 3 + 1)
