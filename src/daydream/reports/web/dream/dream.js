// The dream page's main script. It chooses a game, steps through it, and plays it automatically.
// A "level" is one dream mode, such as forgetting, at one amount. The data calls a dream mode a "way".

const PAUSE_MS = { opponent: 750, lucid: 650, ghosts: 1100, ending: 4000 };
const DREAM_MODES = ["forgetting", "dreaminess", "temperature"].filter((way) =>
  setup.levels.some((level) => level.way === way),
);

const stage = new NearMissView(onPoint);
const believed = new BelievedBoard(stage);
const moveList = new MoveList(showMove);
// `wanted` is the ply that the reader went to. `played` is less while a shorter game is on show.
const view = { way: DREAM_MODES[0], level: 0, game: 0, wanted: 0, played: 0, playing: false, timer: null };
const lastLevelByWay = {};
const levels = (way = view.way) => setup.levels.filter((level) => level.way === way);
const currentGame = () => levels()[view.level].games[view.game];

const currentAddress = () => ({
  way: view.way,
  amount: levels()[view.level].amount,
  game: view.game + 1,
  ply: view.played,
  ghost: stage.board.misses.indexOf(stage.picked) + 1,
  belief: !$("believed").hidden,
  kiosk: inKiosk(),
});

function nearestLevel(way, amount) {
  const gaps = levels(way).map((level) => Math.abs(level.amount - amount));
  return gaps.indexOf(Math.min(...gaps));
}

/** The game after this one in its level, or the first of the next level, for ever. */
function nextGame() {
  if (view.game + 1 < levels()[view.level].games.length) return { game: view.game + 1, wanted: 0 };
  return { level: (view.level + 1) % levels().length, game: 0, wanted: 0 };
}

function openGame(change) {
  Object.assign(view, change);
  lastLevelByWay[view.way] = view.level;
  const { games, legal_in_words: legal, summary, amount } = levels()[view.level];
  view.game = clamp(view.game, games.length - 1);
  const game = currentGame();
  const ways = DREAM_MODES.map((way) => way[0].toUpperCase() + way.slice(1));
  const chooseWay = (index) => {
    const way = DREAM_MODES[index];
    choose({ way, level: lastLevelByWay[way] ?? nearestLevel(way, amount) });
  };
  if ($("ways")) showChoices($("ways"), ways, DREAM_MODES.indexOf(view.way), chooseWay);
  showChoices(
    $("levels"),
    levels().map((each) => each.amount),
    view.level,
    chooseLevel,
  );
  showChoices(
    $("games"),
    games.map((_, index) => index + 1),
    view.game,
    (index) => choose({ game: index, wanted: 0 }),
  );
  $("rate").textContent = `${legal} legal first try`;
  $("level-summary").textContent = summary;
  for (const note of document.querySelectorAll("[data-way]")) note.hidden = note.dataset.way !== view.way;
  $("about").textContent = `It plays ${sideName(game.dreamer_white)}. ${ending(game)}`;
  stage.board.orient(game.dreamer_white);
  believed.orient(game.dreamer_white);
  drawTimeline(game.plies);
  draw();
}

/**
 * Open the game that the reader chose, with an entry in the browser's history, unless it is already shown.
 */
function choose(change) {
  if (["way", "level", "game"].every((key) => (change[key] ?? view[key]) === view[key])) return;
  openGame(change);
  writeAddress(currentAddress(), true);
}

const chooseLevel = (level) => choose({ level: clamp(level, levels().length - 1) });

/** The move list marks the move whose ghosts are on show, or else the last that was played. */
function draw() {
  const game = currentGame();
  view.played = clamp(view.wanted, game.plies.length);
  stage.show(game, view.played);
  moveList.show(game, view.played + (stage.board.misses.length ? 1 : 0));
  moveTimeline(view.played);
  const over = view.played === game.plies.length;
  if (over) $("ledger").append(html("p", { class: "result" }, ending(game)));
  const { featured } = stage.board;
  const caption = featured ? `${featured.move}: ${featured.sentence}` : "";
  $("caption").textContent = over ? ending(game) : caption;
  $("caption").style.color = `var(--${featured?.reason ?? "text"})`;
  schedule();
}

function goTo(ply) {
  view.wanted = clamp(ply, currentGame().plies.length);
  draw();
}

function onPoint(miss) {
  believed.show(currentGame(), view.played, stage.board.featured, miss);
  if (stage.picked) setPlaying(false);
}

function schedule() {
  clearTimeout(view.timer);
  if (!view.playing) return;
  const ply = currentGame().plies[view.played];
  let pause = !ply ? PAUSE_MS.ending : ply.dreamed ? PAUSE_MS.lucid : PAUSE_MS.opponent;
  if (ply?.misses.length) pause = driftTime(ply.misses) + PAUSE_MS.ghosts;
  view.timer = setTimeout(() => {
    if (stage.pointed) return schedule(); // whoever points at a ghost is reading, so the game waits
    if (ply) goTo(view.played + 1);
    else openGame(nextGame());
    writeAddress(currentAddress());
  }, pause);
}

/** The kiosk has no button to start it again, so nothing stops it. */
function setPlaying(playing) {
  view.playing = playing || inKiosk();
  if (playing) stage.pick(null);
  $("autoplay").setAttribute("aria-pressed", view.playing);
  schedule();
}

function stepTo(played) {
  setPlaying(false);
  goTo(played);
  writeAddress(currentAddress());
}

/** Show the last of the first `plies` moves: with its ghosts if it has any, and else after it was played. */
function showMove(plies) {
  const game = currentGame();
  stepTo(game.plies[plies - 1].misses.length ? plies - 1 : plies);
  moveList.show(game, plies);
}

function showBelief(wanted) {
  const shown = wanted && !$("belief").hidden;
  $("believed").hidden = !shown;
  $("belief").setAttribute("aria-pressed", shown);
}

function toggleBelief() {
  showBelief($("believed").hidden);
  writeAddress(currentAddress());
}

function setKiosk(on) {
  showKiosk(on);
  if (on) setPlaying(true);
  writeAddress(currentAddress());
}

function followAddress() {
  const { way, amount = 0.5, game = 1, ply, ghost, belief, kiosk } = readAddress(DREAM_MODES);
  showBelief(belief);
  showKiosk(kiosk);
  openGame({
    way,
    level: nearestLevel(way, amount),
    game: Math.round(game) - 1,
    wanted: Math.round(ply ?? 0),
  });
  setPlaying(ply === undefined && !reducedMotion.matches);
  stage.pick(kiosk ? null : (stage.board.misses[ghost - 1] ?? null));
  writeAddress(currentAddress());
}

const KEYS = {
  ArrowLeft: () => stepTo(view.played - 1),
  ArrowRight: () => stepTo(view.played + 1),
  Home: () => stepTo(0),
  End: () => stepTo(Infinity),
  ArrowUp: () => chooseLevel(view.level + 1),
  ArrowDown: () => chooseLevel(view.level - 1),
  " ": () => setPlaying(!view.playing),
  n: () => choose(nextGame()),
  b: toggleBelief,
  k: () => setKiosk(!inKiosk()),
  Escape: () => (inKiosk() ? setKiosk(false) : stage.pick(null)),
};

const KEY_HINTS = [
  ["ArrowLeft", "← → step"],
  [" ", "Space plays or pauses"],
  ["ArrowUp", "↑ ↓ amount"],
  ["n", "N next game"],
];

// A passer-by's key must not change what the kiosk shows.
onKeys(KEYS, (event) => (inKiosk() ? !["Escape", "k", "K"].includes(event.key) : keepsKey(event)));
followFocusWithHints(() => KEY_HINTS);
// A click or a key may have picked a ghost, or let go of one.
for (const type of ["click", "keyup"]) addEventListener(type, () => writeAddress(currentAddress()));
onLeavingKiosk(() => setKiosk(false));
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("autoplay").onclick = KEYS[" "];
$("belief").onclick = KEYS.b;
$("kiosk").onclick = KEYS.k;
$("link").onclick = () => copyAddress(currentAddress(), $("link"));
$("ply").oninput = () => stepTo(Number($("ply").value));
addEventListener("popstate", followAddress);
followAddress();
