"""Where each part of a picture goes, for any size of board and of window."""

from dataclasses import dataclass

from pygame import Rect

from salvo_gym.engine.fleets import Cell
from salvo_gym.render.scene import Scene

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
_NARROWEST_PICTURE = 700
_SMALLEST_CELL, _LARGEST_CELL = 8, 96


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
        box = Rect(
            self.area.left + first[1] * size, self.area.top + first[0] * size, size - 1, size - 1
        )
        return box if last is None else box.union(self.box(last))

    def cell_at(self, point: tuple[int, int]) -> Cell | None:
        if not self.area.collidepoint(point):
            return None
        x, y = point
        return (y - self.area.top) // self.cell_size, (x - self.area.left) // self.cell_size


@dataclass(frozen=True)
class Layout:
    grids: list[Grid]
    legend: Rect
    notice: Rect
    buttons: list[Rect]


def natural_size(scene: Scene, grid_side: int = 360) -> tuple[int, int]:
    """A picture's size if its grids are about `grid_side` pixels long. Video needs it even."""
    rules = scene.rules
    cell_size = min(max(grid_side // max(rules.rows, rules.cols), grid_side // 20), 72)
    panel = max(rules.cols * cell_size, NARROWEST_PANEL) + LEFT_OF_GRID + MARGIN
    width = max(len(scene.boards) * panel + 2 * MARGIN, _NARROWEST_PICTURE)
    height = rules.rows * cell_size + _height_around_grid(scene)
    return width + width % 2, height + height % 2


def lay_out(scene: Scene, size: tuple[int, int]) -> Layout:
    rules, (width, height) = scene.rules, size
    column = (width - 2 * MARGIN) // len(scene.boards)
    room = height - _height_around_grid(scene)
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
    step = min(_BUTTON_WIDTH + 8, legend.width // max(len(scene.buttons), 1))
    left = (width - step * len(scene.buttons)) // 2 + 4
    buttons = [
        Rect(left + index * step, notice.bottom + 4, step - 8, 34)
        for index in range(len(scene.buttons))
    ]
    return Layout(grids, legend, notice, buttons)


def _height_around_grid(scene: Scene) -> int:
    controls = _NOTICE + _BUTTONS if scene.buttons else 0
    return HEADER + ABOVE_GRID + BELOW_GRID + _LEGEND + controls
