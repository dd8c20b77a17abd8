// dream.html: choosing a game, stepping through it, autoplay and the kiosk.

const PAUSE_MS = { opponent: 750, lucid: 650, ghosts: 1100, ending: 4000 };

const stage = new Stage(showBelief);
const believed = new Board($("believed"));
const WAYS = ["forgetting", "dreaminess", "temperature"].filter((way) =>
  setup.levels.some((level) => level.way === way),
);
const view = { way: WAYS[0], level: 0, game: 0, played: 0, playing: false, timer: null };
const levels = () => setup.levels.filter((level) => level.way === view.way);
const currentGame = () => levels()[view.level].games[view.game];

/** At the level that is nearest to the amount. */
function openWay(way, amount, number, played = 0) {
  view.way = way;
  const gaps = levels().map((level) => Math.abs(level.amount - amount));
  openGame(gaps.indexOf(Math.min(...gaps)), number, played);
}

function openGame(level, number, played = 0) {
  view.level = clamp(level, levels().length - 1);
  const { games, rate, amount } = levels()[view.level];
  view.game = clamp(number, games.length - 1);
  const game = currentGame();
  if ($("ways"))
    offer(
      $("ways"),
      WAYS.map((way) => way[0].toUpperCase() + way.slice(1)),
      WAYS.indexOf(view.way),
      (index) => openWay(WAYS[index], amount, view.game),
    );
  offer(
    $("levels"),
    levels().map((each) => each.amount),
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
  view.believed = null;
  drawTimeline(game.plies);
  goTo(played);
}

/** The next game of this level, or the first of the next, for ever. */
function openNextGame() {
  if (view.game + 1 < levels()[view.level].games.length) openGame(view.level, view.game + 1);
  else openGame((view.level + 1) % levels().length, 0);
}

function goTo(played) {
  const game = currentGame();
  view.played = clamp(played, game.plies.length);
  stage.show(game, view.played);
  moveTimeline(view.played);
  caption(game);
  schedule();
}

/** Under forgetting each attempt has a belief of its own: show that of the ghost pointed at, or the first. */
function showBelief(pointed) {
  const position = currentGame().positions[view.played];
  if (!position.belief) return;
  const misses = currentGame().plies[view.played]?.misses ?? NO_MISSES;
  const board = (misses.includes(pointed) ? pointed : misses[0])?.belief ?? null;
  if (view.believed?.position === position && view.believed.board === board) return;
  view.believed = { position, board };
  const shown = misses.filter((miss) => miss.believed && miss.belief === board);
  believed.believe(board ? { board } : position.belief, position.board);
  believed.haunt(shown, true);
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

function setBelief(wanted) {
  const shown = wanted && !$("belief").hidden;
  $("believed").hidden = !shown;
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

onKeys(KEYS);
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("autoplay").onclick = KEYS[" "];
$("belief").onclick = KEYS.b;
$("kiosk").onclick = KEYS.k;
$("ply").oninput = () => stepTo(Number($("ply").value));
$("real").ondblclick = KEYS.Escape;
document.onfullscreenchange = () => document.fullscreenElement || setKiosk(false);

/** Start where the address says, as in dream.html?forgetting=0.75&game=2&ply=30&belief&kiosk. */
function start() {
  const asked = new URLSearchParams(location.search);
  const number = (name, otherwise) =>
    Number.isFinite(parseFloat(asked.get(name))) ? parseFloat(asked.get(name)) : otherwise;
  const way = WAYS.find((each) => asked.has(each)) ?? WAYS[0];
  openWay(way, number(way, 0.5), Math.round(number("game", 1)) - 1, Math.round(number("ply", 0)));
  setBelief(asked.has("belief"));
  setPlaying(!asked.has("ply") && !stillness.matches);
  if (asked.has("kiosk")) setKiosk(true);
}

start();
