// Choosing a game that ends in a failure, and stepping back from there. The address holds the choice, as in
// exam.html?group=rule_by_rule.pins.avoids&game=2&ply=30.

const stage = new NearMissView();
const view = { group: 0, number: 0, played: 0 };
const cases = () => setup.groups[view.group].cases;
const moveList = setup.groups.length ? new MoveList(goTo) : null;

function openCase(group, number, played = Infinity) {
  Object.assign(view, { group, number });
  const game = cases()[number];
  [...$("groups").children].forEach((button, index) => {
    button.setAttribute("aria-pressed", index === group);
    button.onclick = () => {
      openCase(index, 0);
      showPart("turn");
    };
  });
  showChoices(
    $("cases"),
    cases().map((_, index) => index + 1),
    number,
    (index) => openCase(group, index),
  );
  $("about").textContent = game.about;
  $("group-name").textContent = setup.groups[group].label;
  $("explanation").textContent = setup.groups[group].explanation ?? "";
  stage.board.orient(game.positions.at(-1).white);
  drawTimeline(game.plies);
  goTo(played);
}

function goTo(played) {
  const game = cases()[view.number];
  const last = game.plies.length - 1; // The last turn holds the failure, and has no move.
  view.played = clamp(played, last);
  stage.show(game, view.played);
  const isAtFailure = view.played === last;
  if (isAtFailure && game.legal_move) showLegalMove(game.legal_move);
  $("case-note").textContent = isAtFailure ? (game.note ?? "") : "Step forward to the end to see the failure.";
  moveList.show(game, view.played, last);
  moveTimeline(view.played);
  writeAddress();
}

/** Some failures are about a legal move, which gets an arrow and no ghost. */
function showLegalMove(move) {
  stage.board.showArrows([{ ...move, probability: 1 }]);
  $("ledger").querySelector("h2 span").textContent = `${move.san} (${move.move}) is legal`;
}

function openNextCase() {
  if (view.number + 1 < cases().length) openCase(view.group, view.number + 1);
  else openCase((view.group + 1) % setup.groups.length, 0);
}

function writeAddress() {
  const moment = { group: setup.groups[view.group].key, game: view.number + 1, ply: view.played };
  try {
    history.replaceState(null, "", `?${new URLSearchParams(moment)}`);
  } catch {
    // Some browsers refuse a burst of changes. The next step writes the address again.
  }
}

/** Open the moment in the address. What it leaves out, or has wrong, is the first or the last there is. */
function openAddress() {
  const asked = new URLSearchParams(location.search);
  const number = (name, otherwise) => [parseInt(asked.get(name))].find(Number.isFinite) ?? otherwise;
  const group = Math.max(0, setup.groups.findIndex(({ key }) => key === asked.get("group")));
  const game = clamp(number("game", 1) - 1, setup.groups[group].cases.length - 1);
  openCase(group, game, number("ply", Infinity));
}

const KEYS = {
  ArrowLeft: () => goTo(view.played - 1),
  ArrowRight: () => goTo(view.played + 1),
  n: openNextCase,
};

if (setup.groups.length) {
  onKeys(KEYS);
  followFocusWithHints(() => [
    ["ArrowLeft", "← → step"],
    ["n", "N next game"],
  ]);
  $("back").onclick = KEYS.ArrowLeft;
  $("forward").onclick = KEYS.ArrowRight;
  $("ply").oninput = () => goTo(Number($("ply").value));
  openAddress();
} else stage.board.place(setup.start);
