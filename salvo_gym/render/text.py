"""Draws a scene in ASCII characters. Colour helps, but every mark has a character of its own."""

import io
import os
from collections.abc import Iterator
from string import ascii_uppercase, digits

from rich.color import Color
from rich.console import Console, Group, RenderableType
from rich.constrain import Constrain
from rich.style import Style
from rich.table import Table
from rich.text import Text

from salvo_gym.engine.actions import cell_name
from salvo_gym.engine.fleets import Cell
from salvo_gym.engine.options import STANDARD_FLEET
from salvo_gym.engine.rules import Rules
from salvo_gym.render import theme
from salvo_gym.render.scene import HOTTEST, Accent, Board, Mark, Scene

_WATER = Style.parse("color(67) on color(17)")
_HULL = Style.parse("color(16) on color(250)")
_MARKS = {
    Mark.MISS: ("o", Style.parse("color(255)")),
    Mark.HIT: ("X", Style.parse("bold color(231) on color(160)")),
    Mark.SUNK: ("#", Style.parse("color(203) on color(52)")),
    Mark.CONTACT: ("!", Style.parse("bold color(16) on color(85)")),
    Mark.CLEAR: ("-", Style.parse("color(85) on color(23)")),
    Mark.RULED_OUT: (":", Style.parse("color(110) on color(234)")),
    Mark.STALE_HIT: ("x", Style.parse("color(217) on color(95)")),
    Mark.STALE_CONTACT: ("?", Style.parse("color(85) on color(240)")),
    Mark.STALE_CLEAR: ("~", Style.parse("color(73)")),
}
_BRACKETS = {Accent.LAST_MOVE: "[]", Accent.HINT: "<>"}
# The characters in a cell, from the roomiest choice to the narrowest.
_CELL_WIDTHS = (3, 2, 1)
_CHANCE_WIDTHS = (5, 3)
_GROUP = 5  # Cells of one character are set in groups, so that columns can be counted.
_CAPTION_WIDTH = 36
_ANSI_WIDTH = 120
_UNLIMITED_WIDTH = 999


def to_ansi(scene: Scene) -> str:
    """The scene with colour codes, the same on every terminal, or with none under `NO_COLOR`."""
    console = Console(
        file=io.StringIO(),
        width=_ANSI_WIDTH,
        color_system=None if os.environ.get("NO_COLOR") else "256",
        no_color=False,
        force_jupyter=False,
        legacy_windows=False,
    )
    with console.capture() as capture:
        console.print(fitted(scene, console))
    return capture.get()


def to_plain(scene: Scene) -> str:
    """The boards one above the other, with their legend, for a program to read.

    It joins strings, since rich's layout would take most of the time of a language model's prompt.
    """
    rules = scene.rules
    width = _CELL_WIDTHS[0]
    lines = []
    for board in scene.boards:
        lines += [_title(board).plain, _column_numbers(rules, width).plain]
        for pieces in _styled_rows(rules, board, width, range(rules.rows)):
            lines.append("".join(text for text, _style in pieces))
        lines += [_roster(rules, board).plain, board.supplies, ""]
    lines.append(_legend(scene).plain)
    return "\n".join(map(str.rstrip, lines))


def fitted(
    scene: Scene, console: Console, height: int | None = None, focus: int = -1
) -> RenderableType:
    """The roomiest arrangement within the console's width and `height` lines.

    If no arrangement of both boards is low enough, the board `focus` is shown alone.
    """
    narrow_enough: list[RenderableType] = []
    unlimited = console.options.update_width(_UNLIMITED_WIDTH)
    for grids in _arrangements(scene, focus):
        if console.measure(grids, options=unlimited).maximum > console.width:
            continue
        for has_gaps in (True, False):
            page = _page(scene, grids, has_gaps)
            if height is None or len(console.render_lines(page, pad=False)) <= height:
                return page
        narrow_enough.append(page)
    if narrow_enough:
        return narrow_enough[0]
    panels = [_panel(scene.rules, board, min(_widths(board))) for board in scene.boards]
    return _page(scene, Group(*panels), has_gaps=False)


def ship_symbol(rules: Rules, ship: int) -> str:
    if rules.fleet == STANDARD_FLEET:
        return rules.ship_names[ship][0]
    return (digits[1:] + ascii_uppercase)[ship]


def _arrangements(scene: Scene, focus: int) -> Iterator[RenderableType]:
    """All boards side by side, and then the board `focus` alone, cut into two halves."""
    rules = scene.rules
    board = scene.boards[focus]
    for width in _widths(board):
        yield _side_by_side(*(_panel(rules, each, width) for each in scene.boards))

    middle = (rules.rows + 1) // 2
    flip = "  (type flip for the other board)" if len(scene.boards) > 1 else ""
    for width in _widths(board):
        upper = _grid(rules, board, width, range(middle))
        lower = _grid(rules, board, width, range(middle, rules.rows))
        title = Text.assemble(_title(board), (flip, "dim"))
        footer = Text.assemble(_roster(rules, board), "  ", (board.supplies, "dim"))
        yield Group(title, _side_by_side(upper, lower), Constrain(footer, 2 * _CAPTION_WIDTH))


def _widths(board: Board) -> tuple[int, ...]:
    return _CELL_WIDTHS if board.chances is None else _CHANCE_WIDTHS


def _page(scene: Scene, grids: RenderableType, has_gaps: bool) -> RenderableType:
    gap = [Text()] if has_gaps else []
    heading = Text.assemble(
        ("SALVO", "bold yellow"), "  ", (scene.headline, "bold"), "  ", (scene.counter, "dim")
    )
    news = Text(" ".join(board.news for board in reversed(scene.boards) if board.news))
    notice = Text(scene.notice, "red" if scene.is_warning else "yellow")
    return Group(heading, *gap, grids, *gap, _legend(scene), *gap, news, notice)


def _side_by_side(*parts: RenderableType) -> Table:
    table = Table.grid(padding=(0, 4, 0, 0))
    table.add_row(*parts)
    return table


def _panel(rules: Rules, board: Board, width: int) -> RenderableType:
    grid = _grid(rules, board, width, range(rules.rows))
    column = Table.grid()
    grid_width = max(len(line) for line in grid.plain.splitlines())
    column.add_column(max_width=max(grid_width, _CAPTION_WIDTH))
    for part in (_title(board), grid, _roster(rules, board), Text(board.supplies, "dim")):
        column.add_row(part)
    return column


def _title(board: Board) -> Text:
    return Text.assemble((board.title, "bold"), (f"  {board.remark}".rstrip(), "yellow"))


def _roster(rules: Rules, board: Board) -> Text:
    """The fleet as a row of symbols, with the sunk ships as wrecks."""
    wreck, _ = _MARKS[Mark.SUNK]
    return Text(" ").join(
        Text(wreck * length, "red") if is_sunk else Text(ship_symbol(rules, ship) * length, "bold")
        for ship, (length, is_sunk) in enumerate(zip(rules.fleet, board.known_sunk, strict=True))
    )


def _legend(scene: Scene) -> Text:
    legend = Text()
    stale = [mark for mark in scene.legend if mark.value.startswith("stale")]
    for mark in scene.legend:
        symbol, style = _MARKS[mark]
        legend.append(symbol, _WATER + style)
        legend.append(" " if mark in stale else f" {mark.value}  ", "dim")
    legend.append("stale  " if stale else "", "dim")
    if scene.boards[-1].chances is not None:
        return legend.append("0-100 % chance of a ship", "dim")
    return legend.append(f"1-{HOTTEST} heat" if scene.has_heat else "", "dim")


def _grid(rules: Rules, board: Board, width: int, rows: range) -> Text:
    lines = (Text.assemble(*pieces) for pieces in _styled_rows(rules, board, width, rows))
    return Text("\n", no_wrap=True).join([_column_numbers(rules, width), *lines])


def _styled_rows(
    rules: Rules, board: Board, width: int, rows: range
) -> Iterator[list[tuple[str, Style | str]]]:
    """For each row, its letter and then its cells."""
    hulls = {
        # Under heat a digit means heat, so ships lose their numbers.
        cell: ship_symbol(rules, ship.index) if board.heat is None else "="
        for ship in board.ships
        for cell in ship.cells
    }
    accents = {outline.centre: outline.accent for outline in board.outlines}
    for row in rows:
        line: list[tuple[str, Style | str]] = [(cell_name((row, 0))[0] + " ", "dim")]
        for col in range(rules.cols):
            symbol, style = _cell_text(board, (row, col), hulls.get((row, col)))
            accent = accents.get((row, col))
            if accent in _BRACKETS and width >= len(symbol) + 2:
                symbol = symbol.join(_BRACKETS[accent])
            elif accent in _BRACKETS:
                style += Style(reverse=True)
            if width == 1 and col and col % _GROUP == 0:
                line.append((" ", _WATER))
            line.append((f"{symbol:^{width}}", style))
        yield line


def _cell_text(board: Board, cell: Cell, hull: str | None) -> tuple[str, Style]:
    """A cell's symbol and style: its mark, or else its ship, or else its heat or chance."""
    mark = board.marks.get(cell)
    heat = 0 if board.heat is None else int(board.heat[cell])
    number = str(heat) if heat else ""
    if board.chances is not None and board.chances[cell]:
        number = f"{100 * board.chances[cell]:.0f}"
        if mark is Mark.STALE_CONTACT:
            mark = None
    if mark is Mark.STALE_CLEAR and (hull or number):
        mark = None  # It says less than either.
    if mark:
        symbol, style = _MARKS[mark]
        return symbol, _WATER + style
    if hull:
        return hull, _HULL
    if heat:
        return number, Style(color="color(231)", bgcolor=Color.from_rgb(*theme.HEAT[heat]))
    return number or ".", _WATER


def _column_numbers(rules: Rules, width: int) -> Text:
    """Where cells are too narrow for a number each, every few columns have one."""
    if width >= 3 or (width == 2 and rules.cols < 10):
        labels = (f"{col + 1:^{width}}" for col in range(rules.cols))
    else:
        step = 2 if width == 2 else _GROUP  # Columns from one number to the next.
        span = 2 * width if width == 2 else _GROUP + 1  # Characters from one number to the next.
        labels = (str(col + 1).ljust(span) for col in range(0, rules.cols, step))
    return Text("  " + "".join(labels).rstrip(), "dim")
