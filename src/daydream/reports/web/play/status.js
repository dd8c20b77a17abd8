// The play page's status line. It shows trouble with the server, or else a passing note, or else the game's state.

const statusByRank = { trouble: null, note: null, state: null };

/** Hide a control without losing the focus that it has. */
function showControl(control, shown) {
  if (!shown && control.contains(document.activeElement)) $("undo").focus({ preventScroll: true });
  control.hidden = !shown;
}

/** `item` is null, or has `text`, and perhaps a `tone` and a button's `label` and `action`. */
function showStatus(rank, item) {
  statusByRank[rank] = item;
  const { text = "", tone = "", label, action } = statusByRank.trouble ?? statusByRank.note ?? statusByRank.state ?? {};
  const line = $("status").querySelector("p");
  if (line.textContent !== text) line.textContent = text; // or a screen reader would say it again
  $("status").dataset.tone = tone;
  showControl($("remedy"), Boolean(action));
  $("remedy").textContent = label ?? "";
  $("remedy").onclick = action;
}
