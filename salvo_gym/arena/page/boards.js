// Draws the positions that positions.py has worked out. Text goes in only as text nodes.
const { playlists, marks } = JSON.parse(document.getElementById("data").textContent);

const CELL = 12; // A cell's width in the units of the marks' symbols.
// These are in pixels, so that labels are as readable on a large board as on a small one.
const LABEL_MARGIN = 18;
const EDGE_MARGIN = 3;
const ONE_CHARACTER_SPACING = 11;
const TWO_DIGIT_SPACING = 16;
const BOARD_GAP = 8;
const LARGEST_CELL = 56;
const SMALLEST_CELL_OF_TWO_BOARDS = 13;

function make(namespace, tag, attributes, ...children) {
  const node = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (...parts) => make("1999/xhtml", ...parts);
const svg = (...parts) => make("2000/svg", ...parts);

/** `text` as nodes between which a line may break: after each underscore of a long name. */
const breakable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, html("wbr", {})]);

/** Fills `container` with a frame's boards. If only one fits, it is the board `preferred`. */
function drawFrame(container, game, frame, preferred) {
  const figures = frame.boards.map((board, index) => {
    const title = html("b", {}, ...breakable(game.titles[index]));
    const caption = html("figcaption", {}, title, html("small", {}, board.supplies));
    return html("figure", { class: index === preferred ? "preferred" : "" }, caption);
  });
  container.replaceChildren(...figures);
  const cellPixels = chooseLayout(container, game);
  frame.boards.forEach((board, index) => {
    const change = frame.change?.board === index ? frame.change : null;
    figures[index].append(drawBoard(game, board, change, cellPixels, game.titles[index]));
  });
}

/** Sets the layout that gives the largest cells, with both boards if they stay readable. */
function chooseLayout(container, game) {
  const cellPixelsIn = (layout) => {
    container.dataset.layout = layout;
    const captions = [...container.querySelectorAll("figcaption")];
    const captionHeight = Math.max(...captions.map((caption) => caption.offsetHeight));
    const margins = LABEL_MARGIN + EDGE_MARGIN;
    const width = container.clientWidth / (layout === "row" ? 2 : 1) - margins - BOARD_GAP;
    const height = container.clientHeight / (layout === "column" ? 2 : 1) - margins - captionHeight;
    return Math.max(1, Math.min(width / game.cols, height / game.rows, LARGEST_CELL));
  };
  if (container.children.length === 1) return cellPixelsIn("solo");
  const layout = cellPixelsIn("row") >= cellPixelsIn("column") ? "row" : "column";
  const withBoth = cellPixelsIn(layout);
  const gainsByOne = cellPixelsIn("one") > 1.15 * withBoth;
  const needsOne = withBoth < SMALLEST_CELL_OF_TWO_BOARDS && gainsByOne;
  return cellPixelsIn(needsOne ? "one" : layout);
}

function drawBoard(game, board, change, cellPixels, title) {
  const waters = svg("g", { transform: `scale(${cellPixels / CELL})` });
  const cells = [...board.marks].map((digit, index) => ({
    row: Math.floor(index / game.cols),
    col: index % game.cols,
    mark: marks[digit],
  }));
  for (const { row, col } of cells) waters.append(box("water", [row, col, row, col], 0.3, 0));
  for (const [top, left, bottom, right, isSunk] of board.ships) {
    waters.append(box(isSunk ? "wreck" : "ship", [top, left, bottom, right], 1.4, 4));
  }
  for (const { row, col, mark } of cells.filter((cell) => cell.mark)) {
    waters.append(svg("use", { href: `#${mark.replace(" ", "-")}`, x: col * CELL, y: row * CELL }));
  }
  if (board.vacated) waters.append(box("vacated", board.vacated, 1.4, 4));
  for (const area of board.outlines) waters.append(box("latest-turn", area, 0, 1));
  if (change?.area) waters.append(...drawChange(change, board));

  const width = game.cols * cellPixels + LABEL_MARGIN + EDGE_MARGIN;
  const height = game.rows * cellPixels + LABEL_MARGIN + EDGE_MARGIN;
  const viewBox = `${-LABEL_MARGIN} ${-LABEL_MARGIN} ${width} ${height}`;
  const labels = drawLabels(game, change?.cell ?? [], cellPixels);
  return svg("svg", { width, height, viewBox, role: "img", "aria-label": title }, waters, ...labels);
}

function drawChange(change, board) {
  const shapes = [box("this-move", change.area, 0, 1)];
  if (change.move === "sonar") {
    const { x, y } = middle([...change.cell, ...change.cell]);
    shapes.push(svg("circle", { class: "this-move", cx: x, cy: y, r: 0.45 * CELL }));
  }
  if (change.move === "reposition") {
    const from = middle(board.vacated);
    const to = middle(change.area);
    shapes.push(svg("line", { class: "arrow", x1: from.x, y1: from.y, x2: to.x, y2: to.y }));
  }
  return shapes;
}

/** Letters and numbers along the edges. Those of the move's own cell stand out. */
function drawLabels(game, [movedRow, movedCol], cellPixels) {
  const label = (text, isMoved, x, y) => svg("text", { class: isMoved ? "moved" : "", x, y }, text);
  const labels = [];
  const numberSpacing = game.cols > 10 ? TWO_DIGIT_SPACING : ONE_CHARACTER_SPACING;
  for (const col of labelledIndices(game.cols, movedCol, numberSpacing / cellPixels)) {
    labels.push(label(col + 1, col === movedCol, (col + 0.5) * cellPixels, -LABEL_MARGIN / 2));
  }
  for (const row of labelledIndices(game.rows, movedRow, ONE_CHARACTER_SPACING / cellPixels)) {
    const letter = String.fromCharCode("A".charCodeAt(0) + row);
    labels.push(label(letter, row === movedRow, -LABEL_MARGIN / 2, (row + 0.5) * cellPixels));
  }
  return labels;
}

/** Evenly spaced indices that leave each label room, and `moved` in place of its neighbours. */
function labelledIndices(count, moved, cellsPerLabel) {
  const step = Math.ceil(cellsPerLabel);
  const crowdsMoved = (index) => Math.abs(index - moved) < step;
  const indices = [...Array(count).keys()];
  return indices.filter((index) => index === moved || (index % step === 0 && !crowdsMoved(index)));
}

function box(kind, [top, left, bottom, right], inset, radius) {
  return svg("rect", {
    class: kind,
    x: left * CELL + inset,
    y: top * CELL + inset,
    width: (right - left + 1) * CELL - 2 * inset,
    height: (bottom - top + 1) * CELL - 2 * inset,
    rx: radius,
  });
}

function middle([top, left, bottom, right]) {
  return { x: ((left + right + 1) * CELL) / 2, y: ((top + bottom + 1) * CELL) / 2 };
}
