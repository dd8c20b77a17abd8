// The worst errors and the hardest turns on boards: everyone's, or those of the player in the address.

const FIGURES = {
  worst_errors: (highlight) => `${highlight.points_lost.toFixed(2)} points lost`,
  hardest_turns: (highlight) => `difficulty ${highlight.difficulty.toFixed(2)}`,
};

const moveLabel = (look, verb, move) =>
  html("span", { class: look }, `${verb} ${move.text} `, html("small", {}, move.value));

function card(highlight, figure) {
  const { played, better } = highlight;
  const moves = better
    ? [moveLabel("played", "Played", played), " ", moveLabel("better", "Better", better)]
    : [moveLabel("better", "Played", played)];
  const about = html("small", {}, `Game ${highlight.game}, against ${highlight.opponent} · ${figure}`);
  const caption = html("figcaption", {}, html("h3", {}, highlight.mover), " ", about, " ", html("p", {}, ...moves));
  const host = html("figure", { class: "moment" }, caption);
  const board = new Board(host);
  board.orient(highlight.white);
  board.show({ board: highlight.board, check: null });
  board.showArrows([better, played].filter(Boolean).map((move) => ({ ...move, probability: 1 })));
  if (better) host.querySelector(`.offers [data-move="${played.move}"]`).classList.add("played");
  return host;
}

function showChosen() {
  const player = setup.players[location.hash.match(/^#player-(\d+)$/)?.[1] - 1];
  for (const [kind, figure] of Object.entries(FIGURES)) {
    const cards = (player ?? setup.everyone)[kind].map((highlight) => card(highlight, figure(highlight)));
    $(kind).replaceChildren(...(cards.length ? cards : [html("p", { class: "note" }, "No error was confirmed in the turns that count.")]));
  }
  if (!setup.players.length) return;
  for (const game of document.querySelectorAll("[data-game]"))
    game.hidden = Boolean(player) && !player.games.includes(Number(game.dataset.game));
  $("chosen").hidden = !player;
  if (!player) return;
  $("chosen").querySelector("b").textContent = player.name;
  $("chosen").scrollIntoView();
}

addEventListener("hashchange", showChosen);
showChosen();
