// The sample games. One board serves every rule set, so choosing a set swaps its geometry and its drawings.

const view = { set: null, game: null, played: 0, board: null };
const RESULTS = { "1-0": "1–0", "0-1": "0–1", "1/2-1/2": "½–½", "*": "stopped" };

function openSet(index) {
  view.set = setup.sets[index];
  $("sets").value = index;
  Object.assign(setup, view.set.board);
  $("drawings").replaceChildren($(`army-${index}`).content.cloneNode(true));
  $("sample").style.cssText = `--files: ${setup.files}; --ranks: ${setup.ranks}`;
  view.board?.root.remove();
  view.board = new Board($("sample"));
  const pgn = view.set.games.map((game) => game.pgn).join("");
  offerFile($("save-all"), `${view.set.tier}.pgn`, pgn);
  openGame(0);
}

function openGame(index) {
  const game = view.set.games[index];
  view.game = game;
  const labels = view.set.games.map((each) => RESULTS[each.result]);
  offer($("games"), labels, index, openGame);
  $("about").textContent = `${game.player}. ${RESULTS[game.result]}: ${game.ending}.`;
  offerFile($("save"), `${view.set.tier}-${index + 1}.pgn`, game.pgn);
  $("moves").replaceChildren(...game.plies.map(moveButton));
  $("ply").max = game.plies.length;
  goTo(0);
}

function moveButton(ply, index) {
  const number = index % 2 ? "" : `${index / 2 + 1}. `;
  const button = html("button", { tabindex: -1 }, number + ply.san);
  button.onclick = () => goTo(index + 1);
  return button;
}

function offerFile(link, name, text) {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-chess-pgn" }));
  link.download = name;
}

function goTo(played) {
  view.played = clamp(played, view.game.plies.length);
  view.board.show(view.game.positions[view.played], view.game.plies[view.played - 1]);
  $("ply").value = view.played;
  const list = $("moves");
  [...list.children].forEach((button, index) => button.setAttribute("aria-current", index + 1 === view.played));
  // scrollIntoView would move the whole page too.
  list.scrollTop = (list.children[view.played - 1]?.offsetTop ?? 0) - list.clientHeight / 2;
}

const KEYS = {
  ArrowLeft: () => goTo(view.played - 1),
  ArrowRight: () => goTo(view.played + 1),
};

onKeys(KEYS);
$("back").onclick = KEYS.ArrowLeft;
$("forward").onclick = KEYS.ArrowRight;
$("ply").oninput = () => goTo(Number($("ply").value));
$("sets").onchange = () => openSet(Number($("sets").value));
for (const link of document.querySelectorAll("[data-set]")) link.onclick = () => openSet(Number(link.dataset.set));
openSet(0);
