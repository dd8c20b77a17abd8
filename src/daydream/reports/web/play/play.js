// The play page's main script. It draws the match, and passes the person's input on to it.

const stage = new NearMissView(onPoint);
const match = new Match(draw, () => pieceMover.isBusy || moveField.isWaiting);
const moveList = new MoveList((played) => look(() => match.view(played)));
const editor = new MemoryEditor(stage.board, match);
const pieceMover = new PieceMover(stage, match, editor, move);
const moveField = new MoveField(match, move);
const savedGames = new SavedGames(match);

function draw() {
  const { game, played, known } = match;
  const live = game.viewed === null;
  if (stage.board.whiteBelow !== game.whiteBelow) stage.board.orient(game.whiteBelow);
  if (live && game.sent) stage.show(withSentMove(game), played + 1, played);
  else stage.show(game, played, match.dreaming ? played : played - 1);
  pieceMover.draw();
  moveField.draw();
  editor.draw();
  savedGames.draw();
  showStatus("state", stateOfPlay());
  drawControls();
  drawKeyHints();
  moveList.show(game, played, known);
  // With a dreamer, the rules make way for its near-misses once the game has begun. The legend has them too.
  if ($("rules")) $("rules").hidden = setup.dreams && (game.plies.length > 0 || editor.open);
  if (editor.open && live && match.awaitsPerson && match.legal)
    runSideRequest(showLikeliestMoves, match.work.signal);
}

/** Whoever picks a ghost is reading, so Watch waits. */
function onPoint() {
  const { game, outcome } = match;
  if (stage.picked && game.side === "watch" && !game.paused && !outcome) match.change({ paused: true });
  showStatus("state", stateOfPlay());
}

/**
 * The person's move is on the board at once. What else it does, such as castling, follows with the answer.
 */
function withSentMove({ positions, plies, sent }) {
  const { board, white } = positions.at(-1);
  const squares = [...board];
  if (!sent.wing) [squares[sent.origin], squares[sent.target]] = [".", board[sent.origin]];
  return {
    positions: [...positions, { board: squares.join(""), white: !white, check: null }],
    plies: [...plies, { ...sent, san: sent.move, dreamed: false, probability: null, misses: NO_MISSES }],
  };
}

function stateOfPlay() {
  const { game, outcome, position } = match;
  if (match.fault) return match.fault;
  if (stage.rewound) return { text: `The board as it was before ${game.plies[match.played - 1].san}` };
  if (game.viewed !== null) {
    const last = game.plies[game.viewed - 1];
    const text = `Looking back at ${last ? `move ${moveNumber(game.viewed - 1)}, ${last.san}` : "the start"}`;
    return { text: outcome ? `${text}. ${ending(outcome)}` : text };
  }
  if (outcome && !match.dreaming)
    return { text: ending(outcome), tone: "over", label: "New game", action: () => begin(game.side) };
  const isFresh = match.lastOwn < 0 && game.plies.length < takeOverPly(game) + 2 && !game.undone?.length;
  const undoable = isFresh && match.gameBefore ? ". Undo brings back the last game" : "";
  if (game.side === "watch") return { text: (game.paused ? "Paused" : "It plays itself") + undoable };
  if (!match.awaitsPerson)
    return { text: game.side === "both" ? "…" : setup.dreams ? "It dreams…" : "It thinks…" };
  if (!match.legal) return { text: "Setting up…" };
  if (editor.open) return { text: "Press a square to edit its memory" };
  const whose = game.side === "both" ? `${sideName(position.white)} to move` : "Your move";
  const text = whose + (position.check === null ? undoable : ", and in check");
  const pass = match.legal.find((each) => each.origin === each.target);
  return pass ? { text, label: "Pass", action: () => move([pass]) } : { text };
}

function drawControls() {
  const { game, played } = match;
  const watching = game.side === "watch";
  for (const button of $("sides").children) button.setAttribute("aria-pressed", button.value === game.side);
  showControl($("autoplay"), watching);
  showControl($("take-over"), watching);
  showControl($("redo"), game.undone?.length > 0);
  $("autoplay").setAttribute("aria-pressed", !game.paused && !match.outcome);
  enableButton($("autoplay"), !match.outcome);
  enableButton($("take-over"), !game.positions[played].outcome);
  enableButton($("back"), played > 0);
  enableButton($("forward"), played < game.plies.length || (watching && !match.outcome));
  enableButton($("last"), game.viewed !== null);
  enableButton($("undo"), match.canTakeBack || Boolean(match.gameBefore));
  $("undo").title = match.canTakeBack ? "Take back your last move" : "Bring back the last game";
  drawSliders();
}

function drawSliders() {
  for (const [name, value] of Object.entries(match.game.knobs)) {
    if (!$(name)) continue;
    $(name).value = value ?? 0;
    $(`${name}-shown`).textContent =
      name === "level" ? `${value} of ${setup.levels}` : (value?.toFixed(2) ?? setup.sampling);
  }
}

/** Show what the dreamer would play in the person's place. */
async function showLikeliestMoves(signal) {
  stage.suggest((await askServer("mind", { moves: match.moves, edits: match.game.edits }, signal)).choices);
}

/** Change what is on the board. A move that the person had begun was meant for another position. */
function look(change) {
  pieceMover.clear();
  moveField.isWaiting = false;
  change();
}

/** Change to another game, in which a press on the board must not go on editing. */
function changeGame(change) {
  editor.setOpen(false);
  showPart("turn");
  look(change);
}

const begin = (side) => changeGame(() => match.begin(side));

function undo() {
  if (match.canTakeBack) look(() => match.takeBack());
  else changeGame(() => match.open(match.gameBefore ?? match.game));
}

async function move(candidates, dragged = false) {
  const { signal } = match.work;
  const mover = match.position.board[candidates[0].origin];
  const sent = candidates.length > 1 ? await choosePromotion(candidates, mover) : candidates[0];
  if (!sent || signal.aborted) return;
  match.change({ sent, viewed: null });
  // A piece that was carried there is there already.
  if (dragged) for (const slide of stage.board.pieces.get(sent.target)?.getAnimations() ?? []) slide.finish();
}

/** Let go of whatever is picked, held or open. */
function letGo() {
  stage.pick(null);
  look(() => editor.open && editor.toggle());
}

function togglePause() {
  if (match.game.side !== "watch" || match.outcome) return;
  stage.pick(null);
  match.change({ paused: !match.game.paused, viewed: null });
}

const KEYS = {
  ArrowLeft: () => look(() => match.view(match.played - 1)),
  ArrowRight: () => look(() => match.step()),
  Home: () => look(() => match.view(0)),
  End: () => look(() => match.view(Infinity)),
  " ": togglePause,
  f: () => match.change({ whiteBelow: !match.game.whiteBelow }),
  Escape: letGo,
};

/** While a game is watched, Space pauses it even on a button, which Enter still presses. */
function isControlsKey(event) {
  const pauses = event.key === " " && match.game.side === "watch" && !event.target.closest("dialog, select");
  return !pauses && keepsKey(event);
}

function keyHints() {
  const { game, outcome } = match;
  const pausing =
    game.side === "watch" && !outcome ? [[" ", game.paused ? "Space plays on" : "Space pauses"]] : [];
  return [...pausing, ["ArrowLeft", "← → step"], ["Home", "Home, End jump"], ["f", "F flips the board"]];
}

onKeys(KEYS, isControlsKey);
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("last").onclick = KEYS.End;
$("autoplay").onclick = KEYS[" "];
$("flip").onclick = KEYS.f;
$("undo").onclick = undo;
$("redo").onclick = () => look(() => match.redo());
$("take-over").onclick = () => changeGame(() => match.takeOver());
$("new-game").onclick = () => begin(match.game.side);
$("games").onchange = () => {
  changeGame(() => match.open(gameStore.get($("games").value) ?? match.game));
  // Whoever chose with the pointer will want the arrows for stepping through the game.
  if (clickedControl === $("games")) $("status").focus({ preventScroll: true });
};
for (const button of $("sides").children)
  button.onclick = () => (button.value === match.game.side ? showPart("turn") : begin(button.value));
for (const slider of document.querySelectorAll(".slider"))
  slider.oninput = () => {
    match.game.knobs[slider.id] = Number(slider.value);
    match.keep();
    drawSliders();
  };

match.game = resumedGame(gameStore.resume() ?? freshGame("white"));
const drawKeyHints = followFocusWithHints(keyHints, isControlsKey);
match.change();
