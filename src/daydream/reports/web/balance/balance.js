// The balance page's viewer of sample games. It runs after shared/dom.js and shared/board.js.
// `setup.tiers` holds each tier's board and games, as reports/pages/balance_samples.py describes them.

const RESULT_LABELS = { "1-0": "1–0", "0-1": "0–1", "1/2-1/2": "½–½", "*": "stopped" };

// What the viewer is showing. `ply` is the number of the game's plies that have been played on the board.
const viewer = { tier: null, game: null, ply: 0, board: null };

/** Show a tier's first game. Tiers differ in their boards and pieces, so the board is built anew. */
function showTier(index) {
  viewer.tier = setup.tiers[index];
  $("tier-menu").value = index;

  // A Board reads its geometry from `setup`, and finds the drawings of the pieces in the document by their ids.
  Object.assign(setup, viewer.tier.board);
  $("glyphs-in-use").replaceChildren($(`glyphs-of-tier-${index}`).content.cloneNode(true));
  $("sample-board").style.cssText = `--files: ${setup.files}; --ranks: ${setup.ranks}`;
  viewer.board?.root.remove();
  viewer.board = new Board($("sample-board"));

  const allGamesPgn = viewer.tier.games.map((game) => game.pgn).join("");
  linkToPgn($("save-all"), `${viewer.tier.tier}.pgn`, allGamesPgn);
  showGame(0);
}

/** Show one of the current tier's games, at its start. */
function showGame(index) {
  const game = viewer.tier.games[index];
  viewer.game = game;
  const labels = viewer.tier.games.map((sample) => RESULT_LABELS[sample.result]);
  showChoices($("game-buttons"), labels, index, showGame);
  $("game-caption").textContent = `${game.player}. ${RESULT_LABELS[game.result]}: ${game.ending}.`;
  linkToPgn($("save-game"), `${viewer.tier.tier}-${index + 1}.pgn`, game.pgn);
  $("moves").replaceChildren(...game.plies.map(createMoveButton));
  $("ply-slider").max = game.plies.length;
  showPly(0);
}

/** Show the position after this many plies. A number beyond either end of the game shows that end. */
function showPly(ply) {
  viewer.ply = clamp(ply, viewer.game.plies.length);
  const lastMoveIndex = viewer.ply - 1;
  viewer.board.show(viewer.game.positions[viewer.ply], viewer.game.plies[lastMoveIndex]);
  $("ply-slider").value = viewer.ply;

  const moveList = $("moves");
  const buttons = [...moveList.children];
  buttons.forEach((button, index) => button.setAttribute("aria-current", index === lastMoveIndex));
  // This centres the last move in its list. `scrollIntoView` would move the whole page too.
  const lastMoveTop = buttons[lastMoveIndex]?.offsetTop ?? 0;
  moveList.scrollTop = lastMoveTop - moveList.clientHeight / 2;
}

function stepBack() {
  showPly(viewer.ply - 1);
}

function stepForward() {
  showPly(viewer.ply + 1);
}

/** Return an entry of the move list, such as "12. Nf3". A click on it shows the position after the move. */
function createMoveButton(ply, index) {
  const isWhiteMove = index % 2 === 0;
  const label = isWhiteMove ? `${index / 2 + 1}. ${ply.san}` : ply.san;
  const button = html("button", { tabindex: -1 }, label);
  button.onclick = () => showPly(index + 1);
  return button;
}

/** Make a link download some PGN text, and free the file that it offered before. */
function linkToPgn(link, fileName, pgn) {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([pgn], { type: "application/x-chess-pgn" }));
  link.download = fileName;
}

onKeys({ ArrowLeft: stepBack, ArrowRight: stepForward });
$("step-back").onclick = stepBack;
$("step-forward").onclick = stepForward;
$("ply-slider").oninput = () => showPly(Number($("ply-slider").value));
$("tier-menu").onchange = () => showTier(Number($("tier-menu").value));
for (const link of document.querySelectorAll("[data-sampled-tier]")) {
  link.onclick = () => showTier(Number(link.dataset.sampledTier));
}
showTier(0);
