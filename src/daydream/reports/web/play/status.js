// The play page's status line. It shows trouble with the server, or else a passing note, or else the game's
// state.

const statusByRank = { trouble: null, note: null, state: null };

/** Hide a control. If it has the focus, that goes to the status line, where no key does any harm. */
function showControl(control, shown) {
  if (!shown && control.contains(document.activeElement)) $("status").focus({ preventScroll: true });
  control.hidden = !shown;
}

/** A screen reader would say the text again if it were written again. */
function showText(line, text) {
  if (line.textContent !== text) line.textContent = text;
}

/** `item` is null, or has `text`, and perhaps a `tone` and a button's `label` and `action`. */
function showStatus(rank, item) {
  statusByRank[rank] = item;
  const {
    text = "",
    tone = "",
    label,
    action,
  } = statusByRank.trouble ?? statusByRank.note ?? statusByRank.state ?? {};
  showText($("status").querySelector("p"), text);
  $("status").dataset.tone = tone;
  showControl($("remedy"), Boolean(action));
  $("remedy").textContent = label ?? "";
  $("remedy").onclick = action;
}
