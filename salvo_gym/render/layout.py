"""Where each part of a picture goes, for any size of board and of window."""

from dataclasses import dataclass

from pygame import Rect

from salvo_gym.engine.fleets import Cell
from salvo_gym.render.scene import Scene

# Sizes are in pixels.
MARGIN = 24
HEADER = 52
ABOVE_GRID = 62  # The title and the column numbers.
BELOW_GRID = 70  # The fleet, the supplies and the news.
LEFT_OF_GRID = 22  # The row letters.
NARROWEST_PANEL = 360

_LEGEND = 38
_NOTICE = 30
_BUTTONS = 50
_BUTTON_WIDTH = 132
_BUTTON_HEIGHT = 34
_BUTTON_GAP = 8
_NARROWEST_PICTURE = 700
_SMALLEST_CELL = 8
_LARGEST_CELL = 96
_LARGEST_NATURAL_CELL = 72
_MOST_CELLS_IN_SIDE = 20  # A board with more cells gets a larger picture, not smaller cells.


@dataclass(frozen=True)
class Grid:
    """A board's cells on the picture."""

    area: Rect
    cell_size: int

    @property
    def panel(self) -> Rect:
        """The grid's area, widened if the captions need it."""
        return self.area.inflate(max(NARROWEST_PANEL - self.area.width, 0), 0)

    def box(self, first: Cell, last: Cell | None = None) -> Rect:
        """The pixels of a cell, or of the rectangle of cells from `first` to `last`."""
        size = self.cell_size
        row, col = first
        box = Rect(self.area.left + col * size, self.area.top + row * size, size - 1, size - 1)
        return box if last is None else box.union(self.box(last))

    def cell_at(self, point: tuple[int, int]) -> Cell | None:
        if not self.area.collidepoint(point):
            return None
        x, y = point
        return (y - self.area.top) // self.cell_size, (x - self.area.left) // self.cell_size


@dataclass(frozen=True)
class PictureLayout:
    grids: list[Grid]
    legend: Rect
    notice: Rect
    buttons: list[Rect]


def natural_size(scene: Scene, grid_side: int = 360) -> tuple[int, int]:
    """A picture's size if its grids are about `grid_side` pixels long. Video needs it even."""
    rules = scene.rules
    cell_size = grid_side // min(max(rules.rows, rules.cols), _MOST_CELLS_IN_SIDE)
    cell_size = min(cell_size, _LARGEST_NATURAL_CELL)
    panel = max(rules.cols * cell_size, NARROWEST_PANEL) + LEFT_OF_GRID + MARGIN
    width = max(len(scene.boards) * panel + 2 * MARGIN, _NARROWEST_PICTURE)
    height = rules.rows * cell_size + _height_around_grid(scene)
    return width + width % 2, height + height % 2


def lay_out(scene: Scene, size: tuple[int, int]) -> PictureLayout:
    rules = scene.rules
    width, height = size
    column = (width - 2 * MARGIN) // len(scene.boards)
    room = height - _height_around_grid(scene)  # The height that is left for a grid.
    cell_size = min((column - LEFT_OF_GRID - MARGIN) // rules.cols, room // rules.rows)
    cell_size = min(max(cell_size, _SMALLEST_CELL), _LARGEST_CELL)

    grids = []
    for index in range(len(scene.boards)):
        area = Rect(0, 0, rules.cols * cell_size, rules.rows * cell_size)
        area.centerx = MARGIN + index * column + (column + LEFT_OF_GRID) // 2 - 4
        area.centery = HEADER + ABOVE_GRID + room // 2
        grids.append(Grid(area, cell_size))

    legend = Rect(MARGIN, HEADER + ABOVE_GRID + room + BELOW_GRID, width - 2 * MARGIN, _LEGEND)
    notice = Rect(legend.bottomleft, (legend.width, _NOTICE))
    step = min(_BUTTON_WIDTH + _BUTTON_GAP, legend.width // max(len(scene.buttons), 1))
    left = (width - step * len(scene.buttons) + _BUTTON_GAP) // 2
    buttons = [
        Rect(left + index * step, notice.bottom + 4, step - _BUTTON_GAP, _BUTTON_HEIGHT)
        for index in range(len(scene.buttons))
    ]
    return PictureLayout(grids, legend, notice, buttons)


def _height_around_grid(scene: Scene) -> int:
    controls = _NOTICE + _BUTTONS if scene.buttons else 0
    return HEADER + ABOVE_GRID + BELOW_GRID + _LEGEND + controls
