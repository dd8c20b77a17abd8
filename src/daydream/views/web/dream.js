// dream.html: choosing a game, stepping through it, autoplay and the kiosk.

const PAUSE_MS = { opponent: 750, lucid: 650, ghosts: 1100, ending: 4000 };

const stage = new Stage();
const believed = new Board($("believed"));
const view = { level: 0, game: 0, played: 0, playing: false, timer: null };
const currentGame = () => setup.levels[view.level].games[view.game];
const clamp = (value, most) => Math.max(0, Math.min(value, most));

function offer(host, labels, chosen, choose) {
  if (host.children.length !== labels.length)
    host.replaceChildren(...labels.map((label) => html("button", {}, label)));
  [...host.children].forEach((button, index) => {
    button.setAttribute("aria-pressed", index === chosen);
    button.onclick = () => choose(index);
  });
}

function openGame(level, number, played = 0) {
  view.level = clamp(level, setup.levels.length - 1);
  const { games, rate } = setup.levels[view.level];
  view.game = clamp(number, games.length - 1);
  const game = currentGame();
  offer(
    $("levels"),
    setup.levels.map((each) => each.dreaminess),
    view.level,
    (index) => openGame(index, view.game),
  );
  offer(
    $("games"),
    games.map((_, index) => index + 1),
    view.game,
    (index) => openGame(view.level, index),
  );
  $("rate").textContent = `${Math.round(100 * rate)}% legal at the first attempt`;
  $("about").textContent = `It plays ${game.dreamer_white ? "White" : "Black"}. ${ending(game)}`;
  for (const board of [stage.board, believed]) board.orient(game.dreamer_white);
  drawTimeline(game.plies);
  goTo(played);
}

/** The next game of this level, or the first of the next, for ever. */
function openNextGame() {
  if (view.game + 1 < setup.levels[view.level].games.length) openGame(view.level, view.game + 1);
  else openGame((view.level + 1) % setup.levels.length, 0);
}

function goTo(played) {
  const game = currentGame();
  view.played = clamp(played, game.plies.length);
  const position = game.positions[view.played];
  stage.show(game, view.played);
  believed.believe(position.belief, position.board);
  believed.haunt(
    stage.board.misses.filter((miss) => miss.believed),
    Boolean(game.plies[view.played]?.dreamed),
  );
  moveTimeline(view.played);
  caption(game);
  schedule();
}

/** The one line of the kiosk and the phone: the likeliest near-miss on the board, or how the game ended. */
function caption(game) {
  const [likeliest] = stage.board.misses.toSorted((a, b) => b.probability - a.probability);
  const over = view.played === game.plies.length;
  $("caption").textContent = over ? ending(game) : (likeliest?.sentence ?? "");
  $("caption").style.color = `var(--${likeliest && !over ? likeliest.reason : "text"})`;
}

function schedule() {
  clearTimeout(view.timer);
  if (!view.playing) return;
  const ply = currentGame().plies[view.played];
  let pause = !ply ? PAUSE_MS.ending : ply.dreamed ? PAUSE_MS.lucid : PAUSE_MS.opponent;
  if (ply?.misses.length) pause = driftTime(ply.misses) + PAUSE_MS.ghosts;
  // Whoever points at a ghost is reading, so the game waits.
  view.timer = setTimeout(
    () => (stage.pointed ? schedule() : ply ? goTo(view.played + 1) : openNextGame()),
    pause,
  );
}

function setPlaying(playing) {
  view.playing = playing;
  $("autoplay").setAttribute("aria-pressed", playing);
  schedule();
}

function stepTo(played) {
  setPlaying(false);
  goTo(played);
}

function setBelief(shown) {
  $("believed").hidden = $("probe").hidden = !shown;
  $("belief").setAttribute("aria-pressed", shown);
}

const inKiosk = () => document.body.classList.contains("kiosk");

function setKiosk(on) {
  document.body.classList.toggle("kiosk", on);
  if (on) setPlaying(true);
  // A browser grants the full screen only to a click or a key; the kiosk works in a window too.
  if (on && navigator.userActivation?.isActive)
    document.documentElement.requestFullscreen?.().catch(() => {});
  if (!on && document.fullscreenElement) document.exitFullscreen();
}

const KEYS = {
  ArrowLeft: () => stepTo(view.played - 1),
  ArrowRight: () => stepTo(view.played + 1),
  Home: () => stepTo(0),
  End: () => stepTo(Infinity),
  ArrowUp: () => openGame(view.level + 1, view.game),
  ArrowDown: () => openGame(view.level - 1, view.game),
  " ": () => setPlaying(!view.playing),
  n: openNextGame,
  b: () => setBelief($("believed").hidden),
  k: () => setKiosk(!inKiosk()),
  Escape: () => setKiosk(false),
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("autoplay").onclick = KEYS[" "];
$("belief").onclick = KEYS.b;
$("kiosk").onclick = KEYS.k;
$("ply").oninput = () => stepTo(Number($("ply").value));
$("real").ondblclick = KEYS.Escape;
document.onfullscreenchange = () => document.fullscreenElement || setKiosk(false);

/** Start where the address says, as in dream.html?dreaminess=0.75&game=2&ply=30&belief&kiosk. */
function start() {
  const asked = new URLSearchParams(location.search);
  const number = (name, otherwise) =>
    Number.isFinite(parseFloat(asked.get(name))) ? parseFloat(asked.get(name)) : otherwise;
  const gaps = setup.levels.map((level) => Math.abs(level.dreaminess - number("dreaminess", 0.5)));
  openGame(gaps.indexOf(Math.min(...gaps)), Math.round(number("game", 1)) - 1, Math.round(number("ply", 0)));
  setBelief(asked.has("belief"));
  setPlaying(!asked.has("ply") && !stillness.matches);
  if (asked.has("kiosk")) setKiosk(true);
}

start();
