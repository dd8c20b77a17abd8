// The play page. The game lives here; the server is asked about one list of moves at a time.

const PAUSE_MS = { reply: 350, ghosts: 600, ending: 4000 };

const stage = new Stage();
const mind = new Mind(stage.board, () => guarded(showMind));
const hand = new Hand(stage.board, (moves) => guarded(() => move(moves)), mind);
let forgetting = setup.forgetting;
let dreaminess = setup.dreaminess;
let gamesBegun = 0;
// Replaced by a new game or an undo, which is how work on the old one knows to stop.
let game;

class Abandoned extends Error {}

/** Wait for something, and stop there if the game has been left meanwhile. */
async function during(promise) {
  const mine = game;
  const result = await promise;
  if (game !== mine) throw new Abandoned();
  return result;
}

const pause = (milliseconds) => during(new Promise((resolve) => setTimeout(resolve, milliseconds)));
const movesSoFar = () => game.plies.map((ply) => ply.move);
const personMoves = (position) => game.side === (position.white ? "white" : "black");

function say(text, fault = false) {
  $("status").textContent = text;
  $("status").classList.toggle("fault", fault);
}

async function guarded(work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Abandoned)) say(error.message, true);
  }
}

async function ask(route, request) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`/api/${route}`, {
    method: "POST",
    headers,
    body: JSON.stringify(request),
  }).catch(() => {
    throw new Error("The server does not answer. Start daydream play again, then undo or begin a new game.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function record({ ply, position }) {
  mind.outlive(game.positions.at(-1).board, position.board);
  game.plies.push(ply);
  game.positions.push(position);
}

/** Show the game as it stands, and let the dreamer move until it is the person's turn. */
async function carryOn() {
  for (;;) {
    const position = game.positions.at(-1);
    stage.show(game, game.plies.length);
    mind.draw();
    hand.allow(personMoves(position) && !position.outcome ? position.legal : []);
    $("undo").disabled = !game.positions.slice(0, -1).some(personMoves);
    const capped = game.side === "watch" && game.plies.length >= setup.watch_plies;
    if (position.outcome || capped) {
      say(ending(position.outcome ?? { ending: "ply_cap", result: "*" }));
      if (game.side !== "watch") return;
      await pause(PAUSE_MS.ending);
      return begin("watch");
    }
    if (personMoves(position)) return showMind();
    say(game.side === "watch" ? "It plays itself" : "It dreams…");
    const request = { moves: movesSoFar(), game: game.number, dreaminess, forgetting, edits: mind.edits };
    const asked = ask("reply", request);
    const [reply] = await during(
      Promise.all([asked, pause(PAUSE_MS.reply * (game.side === "watch" ? 2 : 1))]),
    );
    if (reply.ply.misses.length) {
      stage.show({ positions: game.positions, plies: [...game.plies, reply.ply] }, game.plies.length);
      await pause(driftTime(reply.ply.misses) + PAUSE_MS.ghosts);
    }
    record(reply);
  }
}

/** On the person's turn: what the dreamer would play in their place, for as long as its mind is open. */
async function showMind() {
  const position = game.positions.at(-1);
  if (!personMoves(position) || position.outcome) return;
  hand.hold(null);
  if (!mind.open) {
    stage.show(game, game.plies.length);
    return say(position.check === null ? "Your move" : "Your move, and you are in check");
  }
  say("Click a square to edit it. Close its mind to move.");
  const { edits } = mind;
  const { choices } = await during(ask("mind", { moves: movesSoFar(), edits }));
  if (mind.open && mind.edits === edits && game.positions.at(-1) === position) stage.suggest(choices);
}

function begin(side) {
  mind.edits = {};
  game = { side, number: gamesBegun++, positions: [setup.start], plies: [] };
  for (const button of $("sides").children) button.setAttribute("aria-pressed", button.value === side);
  stage.board.orient(side !== "black");
  return carryOn();
}

/** Resolves to the chosen move, or to "" if the choice is dismissed. */
function choosePromotion(moves) {
  const dialog = $("promotion");
  const mover = stage.board.board[moves[0].origin];
  const buttons = moves.map(({ move, promotion }) => {
    const symbol = !promotion ? mover : isWhite(mover) ? promotion.toUpperCase() : promotion;
    const picture = svg("svg", { viewBox: "-50 -50 100 100" }, solidFigure(symbol));
    return html("button", { value: move }, picture, promotion ? setup.pieces[promotion] : "stay a pawn");
  });
  dialog.querySelector("form").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  dialog.onpointerdown = (event) => event.target === dialog && dialog.close();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

async function move(candidates) {
  const chosen = candidates.length > 1 ? await during(choosePromotion(candidates)) : candidates[0].move;
  if (!chosen) return;
  const legal = hand.legal;
  hand.allow([]);
  const asked = ask("move", { moves: movesSoFar(), move: chosen }).catch((error) => {
    hand.allow(legal);
    throw error;
  });
  record(await during(asked));
  await carryOn();
}

function undo() {
  const played = game.positions.slice(0, -1).findLastIndex(personMoves);
  game = { ...game, positions: game.positions.slice(0, played + 1), plies: game.plies.slice(0, played) };
  return carryOn();
}

async function savePgn() {
  const near_misses = game.plies.map((ply) => ply.misses.map((miss) => miss.move));
  const { pgn } = await ask("pgn", { moves: movesSoFar(), side: game.side, near_misses });
  const href = URL.createObjectURL(new Blob([pgn], { type: "application/x-chess-pgn" }));
  html("a", { href, download: "daydream.pgn" }).click();
}

function showAmounts() {
  if (forgetting !== null) $("forgets").textContent = forgetting.toFixed(2);
  $("knob").textContent = dreaminess === null ? setup.sampling : dreaminess.toFixed(2);
}

$("dreaminess").value = dreaminess ?? 0;
$("dreaminess").oninput = () => {
  dreaminess = Number($("dreaminess").value);
  showAmounts();
};
if (forgetting !== null) {
  $("forgetting").value = forgetting;
  $("forgetting").oninput = () => {
    forgetting = Number($("forgetting").value);
    showAmounts();
  };
}
for (const button of $("sides").children) button.onclick = () => guarded(() => begin(button.value));
$("undo").onclick = () => guarded(undo);
$("pgn").onclick = () => guarded(savePgn);
$("typed").onsubmit = (event) => {
  event.preventDefault();
  const typed = event.target.elements.move.value.trim().toLowerCase();
  if (!typed || !hand.legal.length) return;
  event.target.reset();
  guarded(() => move([{ move: typed }]));
};

showAmounts();
guarded(() => begin("white"));
