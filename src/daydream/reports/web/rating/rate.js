// The worst errors and the hardest turns on boards: everyone's, or those of the player in the address.

const FIGURES = {
  worst_errors: (moment) => `${moment.points_lost.toFixed(2)} points lost`,
  hardest_turns: (moment) => `difficulty ${moment.difficulty.toFixed(2)}`,
};

const said = (look, verb, move) =>
  html("span", { class: look }, `${verb} ${move.text} `, html("small", {}, move.value));

function card(moment, figure) {
  const { played, better } = moment;
  const moves = better
    ? [said("played", "Played", played), " ", said("better", "Better", better)]
    : [said("better", "Played", played)];
  const about = html("small", {}, `Game ${moment.game}, against ${moment.opponent} · ${figure}`);
  const caption = html("figcaption", {}, html("h3", {}, moment.mover), " ", about, " ", html("p", {}, ...moves));
  const host = html("figure", { class: "moment" }, caption);
  const board = new Board(host);
  board.orient(moment.white);
  board.show({ board: moment.board, check: null });
  board.offer([better, played].filter(Boolean).map((move) => ({ ...move, probability: 1 })));
  if (better) host.querySelector(`.offers [data-move="${played.move}"]`).classList.add("played");
  return host;
}

function showChosen() {
  const player = setup.players[location.hash.match(/^#player-(\d+)$/)?.[1] - 1];
  for (const [kind, figure] of Object.entries(FIGURES)) {
    const cards = (player ?? setup.everyone)[kind].map((moment) => card(moment, figure(moment)));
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
