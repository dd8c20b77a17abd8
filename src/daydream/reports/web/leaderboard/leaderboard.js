// Opens a group of failures in a dialog, one at a time. The address names the failure, as in #failure-3-12.

let shown = null; // the numbers of the group and of the failure in it, both counted from 0

function openFailure(groupNumber, number) {
  const group = setup.groups[groupNumber];
  const failure = group?.failures[number];
  if (!failure) return;
  shown = { groupNumber, number };
  drawFailure(group.board, failure);
  $("failure-title").textContent = group.title;
  const leftOut = group.count > group.failures.length ? ` (a sample of ${group.count})` : "";
  $("place").textContent = `${number + 1} of ${group.failures.length}${leftOut}`;
  $("verdict").replaceChildren(html("code", {}, failure.miss.move), `: ${failure.miss.sentence}.`);
  $("reply").textContent = failure.reply;
  $("movetext").textContent = failure.movetext || "No move has been made.";
  $("fen").textContent = failure.fen;
  $("words").scrollTop = 0;
  enableButton($("previous"), number > 0);
  enableButton($("next"), number + 1 < group.failures.length);
  if (!$("failure").open) $("failure").showModal();
  history.replaceState(null, "", `#failure-${groupNumber + 1}-${number + 1}`);
}

/** The models of one page may play on different boards, so each failure brings its own geometry and pieces. */
function drawFailure(boardNumber, { position, last_move: lastMove, miss }) {
  Object.assign(setup, setup.boards[boardNumber]);
  const ghost = miss.origin === null ? "" : " The dim piece shows the attempt.";
  const caption = `${position.white ? "White" : "Black"} is to move.${ghost}`;
  const figure = html("figure", { style: `--files: ${setup.files}` }, html("figcaption", {}, caption));
  const glyphs = document.querySelectorAll(".glyph-set")[boardNumber].content.cloneNode(true);
  $("diagram").replaceChildren(glyphs, figure);
  const board = new Board(figure);
  board.orient(position.white);
  board.show(position, lastMove);
  board.showNearMisses([miss], true);
}

function openAddress() {
  const [, group, number] = location.hash.match(/^#failure-(\d+)-(\d+)$/) ?? [];
  if (group) openFailure(group - 1, number - 1);
}

const step = (by) => shown && openFailure(shown.groupNumber, shown.number + by);

for (const button of document.querySelectorAll("[data-group]"))
  button.onclick = () => openFailure(Number(button.dataset.group), 0);
$("previous").onclick = () => step(-1);
$("next").onclick = () => step(1);
$("close").onclick = () => $("failure").close();
$("failure").onclose = () => {
  shown = null;
  history.replaceState(null, "", location.pathname + location.search);
};
onKeys({ ArrowLeft: () => step(-1), ArrowRight: () => step(1) }, () => !shown);
addEventListener("hashchange", openAddress);
openAddress();
