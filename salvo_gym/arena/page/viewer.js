// Steps through the games of a playlist, and keeps the game and the move in the page's address.
const byId = (id) => document.getElementById(id);
const slider = byId("slider"); // Its value is the move that is shown.
const MILLISECONDS_A_MOVE = 500;

let current = null; // The open game: its playlist's name, its number and its positions.
let requests = 0; // Counts openings and closings, so that a game that unpacks late is dropped.
let timer = null;
let preferredBoard = 0;

/** The parts of an address such as `#match-12/game-4/move-20`. Any of them may be missing. */
function readAddress() {
  const parts = location.hash.slice(1).split("/");
  const numberAfter = (word) => {
    const part = parts.find((each) => new RegExp(`^${word}-\\d+$`).test(each));
    return part && Number(part.split("-")[1]);
  };
  return { name: parts[0], game: numberAfter("game"), move: numberAfter("move") };
}

/** Replaces the address and adds nothing to the history, so that one Back leaves the viewer. */
function writeAddress() {
  if (!current) return;
  const parts = [current.name, `game-${current.number}`, `move-${slider.value}`];
  const address = `#${parts.filter(Boolean).join("/")}`;
  if (address !== location.hash) history.replaceState(history.state, "", address);
}

function openPlaylist({ name, game, move }) {
  const { title, games, total, file } = playlists[name];
  byId("heading").replaceChildren(...breakable(title));
  byId("choice").hidden = !total;
  byId("games").replaceChildren(...games.map((each) => gameButton(name, each)));
  const wanted = game ? games.find((each) => each.number === game) : games[0];
  const missing = wanted ? "" : ` Game ${game} isn't on this page.`;
  byId("shown").textContent = `${games.length} of ${total} shown.${missing}`;
  byId("others").hidden = !total || games.length === total;
  const command = `salvo replay ${file} --game ${missing ? game : "N"} --html game.html`;
  byId("others").querySelector("code").textContent = command;
  return wanted ? openGame(name, wanted, move ?? 0) : openGame(name, games[0], 0);
}

function gameButton(name, game) {
  const label = [html("b", {}, `Game ${game.number}`), " ", html("small", {}, ...breakable(game.outcome))];
  const button = html("button", { "data-game": game.number }, ...label);
  button.onclick = () => openGame(name, game, 0);
  return button;
}

async function openGame(name, game, move) {
  closeGame();
  const request = requests;
  // With the focus on Play, Space plays the game and doesn't choose it again.
  byId("play").focus({ preventScroll: true });
  const positions = await unpack(game.data);
  if (request !== requests) return;
  current = { name, number: game.number, positions };
  for (const button of byId("games").children) {
    button.setAttribute("aria-pressed", Number(button.dataset.game) === game.number);
  }
  for (const item of byId("legend").children) {
    item.hidden = !positions.legend.includes(item.dataset.needs);
  }
  byId("rules").textContent = `Rules: ${positions.rules}.`;
  slider.max = positions.frames.length - 1;
  show(move);
  writeAddress();
  byId("games").scrollLeft = byId("games").querySelector("[aria-pressed=true]").offsetLeft - 32;
}

function closeGame() {
  pause();
  current = null;
  requests += 1;
}

function unpack(data) {
  const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}

function show(move) {
  if (!current) return;
  slider.value = move; // The slider keeps it within the game.
  const { frames, result } = current.positions;
  const frame = frames[slider.value];
  const isOver = slider.value === slider.max;
  byId("news").replaceChildren(...breakable(frame.news), " ", html("b", {}, isOver ? result : ""));
  byId("counter").textContent = `Move ${slider.value} of ${slider.max}`;
  preferredBoard = frame.change?.board ?? frames[1]?.change.board ?? 0;
  draw();
  if (isOver) pause();
}

function draw() {
  if (!current) return;
  const { positions } = current;
  drawFrame(byId("boards"), positions, positions.frames[slider.value], preferredBoard);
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
  timer = setInterval(() => {
    show(slider.valueAsNumber + 1);
    writeAddress();
  }, MILLISECONDS_A_MOVE);
  byId("play").textContent = "Pause";
}

const KEYS = {
  ArrowLeft: () => goTo(slider.valueAsNumber - 1),
  ArrowRight: () => goTo(slider.valueAsNumber + 1),
  Home: () => goTo(0),
  End: () => goTo(slider.max),
  " ": playOrPause,
};

byId("back").onclick = KEYS.ArrowLeft;
byId("next").onclick = KEYS.ArrowRight;
byId("play").onclick = playOrPause;
byId("flip").onclick = () => {
  pause();
  preferredBoard = 1 - preferredBoard;
  draw();
};
slider.oninput = () => goTo(slider.value);
document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target.matches("button");
  const isTheBrowsers = pressesButton || event.altKey || event.ctrlKey || event.metaKey;
  if (!current || isTheBrowsers || !(event.key in KEYS)) return;
  event.preventDefault();
  KEYS[event.key]();
});
// Browsers limit how often the address may change, so a held key or a drag writes it at its end.
for (const type of ["keyup", "click", "change"]) document.addEventListener(type, writeAddress);
new ResizeObserver(() => requestAnimationFrame(draw)).observe(byId("boards"));
