// Choosing a game that ends in an illegal attempt, and stepping back from there.

const stage = new NearMissView();
const view = { group: 0, number: 0, played: 0 };
const cases = () => setup.groups[view.group].cases;

function openCase(group, number) {
  Object.assign(view, { group, number });
  const game = cases()[number];
  [...$("groups").children].forEach((button, index) => {
    button.setAttribute("aria-pressed", index === group);
    button.onclick = () => openCase(index, 0);
  });
  showChoices(
    $("cases"),
    cases().map((_, index) => index + 1),
    number,
    (index) => openCase(group, index),
  );
  $("about").textContent = game.about;
  stage.board.orient(game.positions.at(-1).white);
  drawTimeline(game.plies);
  goTo(Infinity);
}

function goTo(played) {
  const game = cases()[view.number];
  view.played = clamp(played, game.plies.length - 1);
  stage.show(game, view.played);
  moveTimeline(view.played);
}

function openNextCase() {
  if (view.number + 1 < cases().length) openCase(view.group, view.number + 1);
  else openCase((view.group + 1) % setup.groups.length, 0);
}

const KEYS = {
  ArrowLeft: () => goTo(view.played - 1),
  ArrowRight: () => goTo(view.played + 1),
  n: openNextCase,
};

if (setup.groups.length) {
  onKeys(KEYS);
  $("back").onclick = KEYS.ArrowLeft;
  $("forward").onclick = KEYS.ArrowRight;
  $("ply").oninput = () => goTo(Number($("ply").value));
  openCase(0, 0);
} else stage.board.place(setup.start);
