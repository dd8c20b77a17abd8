// The play page's main script. It draws the match, and passes the person's input on to it.

const SIDES = { white: "White", black: "Black", both: "Two players", watch: "Watch" };

const stage = new NearMissView(onPoint);
const match = new Match(draw);
const moveList = new MoveList((played) => match.view(played));
const editor = new MemoryEditor(stage.board, (edits) => match.change({ edits }), onEditorToggled);
const pieceMover = new PieceMover(stage, editor, move);
let listedFor = null; // the game that was open when the others were last listed

/** Run a request that is no move. `signal` cancels it, and a refusal is shown as a note. */
async function runSideRequest(work, signal = match.work.signal) {
  try {
    await work(signal);
  } catch (error) {
    if (error instanceof RequestRefused) showStatus("note", { text: error.message, tone: "fault" });
    else if (!signal.aborted) throw error;
  }
}

function draw() {
  const { game, played, known } = match;
  const live = game.viewed === null;
  if (stage.board.whiteBelow !== game.whiteBelow) stage.board.orient(game.whiteBelow);
  pieceMover.allow(live && match.awaitsPerson ? (match.legal ?? []) : []);
  if (live && game.sent) stage.show(withSentMove(game), played + 1, played);
  else stage.show(game, played, match.dreaming ? played : played - 1);
  editor.draw(live ? game.edits : {});
  showStatus("state", stateOfPlay());
  drawControls();
  moveList.show(game, played, known);
  if (editor.open && live && match.awaitsPerson && match.legal) runSideRequest(showLikeliestMoves);
}

/** Whoever picks a ghost is reading, so Watch waits. */
function onPoint() {
  const { game, outcome } = match;
  if (stage.picked && game.side === "watch" && !game.paused && !outcome) match.change({ paused: true });
  showStatus("state", stateOfPlay());
}

/** The person's move is on the board at once. What else it does, such as castling, follows with the answer. */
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
    const text = `Looking back: ply ${game.viewed} of ${game.plies.length}`;
    return { text: outcome ? `${text}. ${ending(outcome)}` : text };
  }
  if (outcome && !match.dreaming)
    return { text: ending(outcome), tone: "over", label: "New game", action: () => begin(game.side) };
  const undoable =
    match.lastOwn < 0 && game.plies.length < 2 && game.before ? ". Undo brings back the last game" : "";
  if (game.side === "watch") return { text: (game.paused ? "Paused" : "It plays itself") + undoable };
  if (!match.awaitsPerson)
    return { text: game.side === "both" ? "…" : setup.dreams ? "It dreams…" : "It thinks…" };
  if (!match.legal) return { text: "Setting up…" };
  if (editor.open) return { text: "Press a square to edit what it remembers there" };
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
  showControl($("typed").elements.move, !watching);
  $("autoplay").setAttribute("aria-pressed", !game.paused && !match.outcome);
  enableButton($("autoplay"), !match.outcome);
  enableButton($("take-over"), !game.positions[played].outcome);
  enableButton($("back"), played > 0);
  enableButton($("forward"), played < game.plies.length || (watching && !match.outcome));
  enableButton($("last"), game.viewed !== null);
  const takesMove = game.sent || match.lastOwn >= 0;
  enableButton($("undo"), Boolean(takesMove || game.before));
  $("undo").title = takesMove ? "Take back your last move" : "Bring back the last game";
  drawSliders();
  drawGames();
}

function drawSliders() {
  for (const [name, value] of Object.entries(match.game.knobs)) {
    if (!$(name)) continue;
    $(name).value = value ?? 0;
    $(`${name}-shown`).textContent =
      name === "level" ? `${value} of ${setup.levels}` : (value?.toFixed(2) ?? setup.sampling);
  }
}

function drawGames() {
  const option = ({ id, side, plies, positions }) => {
    const begun = new Date(parseInt(id)).toLocaleString([], {
      month: "short",
      day: "numeric",
      hour: "2-digit",
      minute: "2-digit",
    });
    const parts = [SIDES[side], count(plies.length, "ply", "plies"), positions.at(-1).outcome?.result, begun];
    return html("option", { value: id }, parts.filter(Boolean).join(" · "));
  };
  const { game } = match;
  if (listedFor !== game.id) {
    listedFor = game.id;
    const games = [game, ...gameStore.all().filter((other) => other.id !== game.id && other.plies.length)];
    $("games").replaceChildren(...games.sort((a, b) => b.id.localeCompare(a.id)).map(option));
    $("games").value = game.id;
  }
  $("games").selectedOptions[0].textContent = option(game).textContent;
}

/** Show what the dreamer would play in the person's place. */
async function showLikeliestMoves(signal) {
  stage.suggest((await askServer("mind", { moves: match.moves, edits: match.game.edits }, signal)).choices);
}

function onEditorToggled() {
  showPart("turn");
  match.change({ viewed: null });
}

function begin(side) {
  showPart("turn");
  match.begin(side);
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

/** A move that is typed while ghosts still drift cuts them short. One that is refused stays, to be corrected. */
function submitTyped(event) {
  event.preventDefault();
  const field = event.target.elements.move;
  if (!field.value.trim()) return;
  if (match.dreaming) match.change();
  if (!match.awaitsPerson)
    return showStatus("note", {
      text: match.outcome ? "The game is over." : "It is not your move yet.",
      tone: "fault",
    });
  field.select();
  runSideRequest(async (signal) => {
    const { moves } = await askServer("read", { moves: match.moves, text: field.value }, signal);
    field.value = "";
    await move(moves);
  });
}

async function savePgn(signal) {
  const { plies, side } = match.game;
  const near_misses = plies.map((ply) => ply.misses.map((miss) => miss.move));
  const { pgn } = await askServer("pgn", { moves: match.moves, side, near_misses }, signal);
  const href = URL.createObjectURL(new Blob([pgn], { type: "application/x-chess-pgn" }));
  html("a", { href, download: "daydream.pgn" }).click();
}

function clearSelection() {
  stage.pick(null);
  pieceMover.hold(null);
}

function togglePause() {
  if (match.game.side !== "watch") return;
  clearSelection();
  match.change({ paused: !match.game.paused, viewed: null });
}

const KEYS = {
  ArrowLeft: () => match.view(match.played - 1),
  ArrowRight: () => match.step(),
  Home: () => match.view(0),
  End: () => match.view(Infinity),
  " ": togglePause,
  f: () => match.change({ whiteBelow: !match.game.whiteBelow }),
  Escape: clearSelection,
};

onKeys(KEYS);
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("last").onclick = KEYS.End;
$("autoplay").onclick = KEYS[" "];
$("flip").onclick = KEYS.f;
$("undo").onclick = () => match.undo();
$("take-over").onclick = () => match.takeOver();
$("pgn").onclick = () => runSideRequest(savePgn, new AbortController().signal);
$("games").onchange = () => match.open(gameStore.get($("games").value) ?? match.game);
$("typed").onsubmit = submitTyped;
$("typed").oninput = () => showStatus("note", null);
for (const button of $("sides").children) button.onclick = () => begin(button.value);
for (const slider of document.querySelectorAll(".slider"))
  slider.oninput = () => {
    match.game.knobs[slider.id] = Number(slider.value);
    match.keep();
    drawSliders();
  };

match.open(resumedGame(gameStore.resume() ?? freshGame("white")));
