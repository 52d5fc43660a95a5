"use strict";
// Draws positions that the engine has worked out. Text goes in only as text nodes.
const byId = (id) => document.getElementById(id);
const { reels, marks } = JSON.parse(byId("data").textContent);
const dialog = document.querySelector("dialog");
const slider = byId("slider");
const CELL = 12;
const MILLISECONDS_A_MOVE = 500;
let film = null;
let timer = null;

function make(namespace, tag, attributes, ...children) {
  const node = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (...parts) => make("1999/xhtml", ...parts);
const svg = (...parts) => make("2000/svg", ...parts);
const symbol = (mark, x, y) => svg("use", { href: `#${mark.replace(" ", "-")}`, x, y });

function box(kind, row, col, rows, cols, inset, rx) {
  const [x, y] = [col * CELL + inset, row * CELL + inset];
  const [width, height] = [cols * CELL - 2 * inset, rows * CELL - 2 * inset];
  return svg("rect", { class: kind, x, y, width, height, rx });
}

function drawBoard(board, title) {
  const { rows, cols } = film;
  const viewBox = `-8 -8 ${cols * CELL + 9} ${rows * CELL + 9}`;
  const picture = svg("svg", { viewBox, role: "img", "aria-label": title });
  const cells = [...board.marks].map((code, at) => [Math.floor(at / cols), at % cols, marks[code]]);
  for (const [row, col] of cells) {
    picture.append(box("water", row, col, 1, 1, 0.3, 0));
    if (!row) picture.append(svg("text", { x: (col + 0.5) * CELL, y: -2 }, col + 1));
    if (!col) picture.append(svg("text", { x: -4, y: row * CELL + 7.5 }, (row + 10).toString(36).toUpperCase()));
  }
  for (const [row, col, direction, length, isSunk] of board.ships) {
    const size = direction === "H" ? [1, length] : [length, 1];
    picture.append(box(isSunk ? "wreck" : "ship", row, col, ...size, 1.4, 4));
  }
  for (const [row, col, mark] of cells) {
    if (mark) picture.append(symbol(mark, col * CELL, row * CELL));
  }
  for (const [top, left, bottom, right] of board.outlines) {
    picture.append(box("outline", top, left, bottom - top + 1, right - left + 1, 0, 1));
  }
  const caption = html("figcaption", {}, html("b", {}, title), html("small", {}, board.supplies));
  return html("figure", {}, caption, picture);
}

function show(move) {
  slider.value = move; // The slider keeps it within the game.
  const frame = film.frames[slider.value];
  const isOver = slider.value === slider.max;
  byId("boards").replaceChildren(...frame.boards.map((board, side) => drawBoard(board, film.titles[side])));
  byId("news").textContent = isOver ? `${frame.news} ${film.result}` : frame.news;
  byId("counter").textContent = `Move ${slider.value} of ${slider.max}`;
  if (isOver) pause();
}

function goTo(move) {
  pause();
  show(move);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function playOrPause() {
  if (timer) return pause();
  if (slider.value === slider.max) show(0);
  timer = setInterval(() => show(slider.valueAsNumber + 1), MILLISECONDS_A_MOVE);
  byId("play").textContent = "Pause";
}

async function openGame(game, button) {
  const bytes = Uint8Array.from(atob(game.data), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  film = await new Response(unpacked).json();
  for (const other of byId("games").children) other.setAttribute("aria-pressed", other === button);
  const key = (mark) => html("li", {}, svg("svg", { viewBox: `0 0 ${CELL} ${CELL}` }, symbol(mark, 0, 0)), mark);
  byId("legend").replaceChildren(...film.legend.map(key));
  byId("rules").textContent = `Rules: ${film.rules}.`;
  byId("boards").style.setProperty("--cols", film.cols);
  slider.max = film.frames.length - 1;
  goTo(game.start);
}

async function openReel({ title, games }) {
  const buttons = games.map((game) => html("button", {}, `Game ${game.number}`));
  buttons.forEach((button, index) => (button.onclick = () => openGame(games[index], button)));
  byId("heading").textContent = title;
  byId("games").replaceChildren(...buttons);
  await openGame(games[0], buttons[0]);
  dialog?.showModal();
}

const step = (moves) => goTo(slider.valueAsNumber + moves);
const KEYS = {
  ArrowLeft: () => step(-1),
  ArrowRight: () => step(1),
  Home: () => goTo(0),
  End: () => goTo(slider.max),
  " ": playOrPause,
};

byId("back").onclick = KEYS.ArrowLeft;
byId("next").onclick = KEYS.ArrowRight;
byId("play").onclick = playOrPause;
slider.oninput = () => goTo(slider.value);
document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target.matches("button");
  const isTheBrowsers = pressesButton || event.altKey || event.ctrlKey || event.metaKey;
  if (!film || dialog?.open === false || isTheBrowsers || !(event.key in KEYS)) return;
  event.preventDefault();
  KEYS[event.key]();
});
for (const button of document.querySelectorAll("[data-reel]")) {
  button.onclick = () => openReel(reels[button.dataset.reel]);
}
if (dialog) dialog.onclose = pause;
else openReel(Object.values(reels)[0]);
