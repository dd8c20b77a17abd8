// The play page's one line of news. Trouble outranks a passing note, and that outranks the state of the game.

const news = { trouble: null, note: null, state: null };

/** Hide a control without losing the focus that it has. */
function showControl(control, shown) {
  if (!shown && control.contains(document.activeElement)) $("undo").focus({ preventScroll: true });
  control.hidden = !shown;
}

/** `item` is null, or has `text`, and perhaps a `tone` and a button's `label` and `action`. */
function say(rank, item) {
  news[rank] = item;
  const { text = "", tone = "", label, action } = news.trouble ?? news.note ?? news.state ?? {};
  const line = $("status").querySelector("p");
  if (line.textContent !== text) line.textContent = text; // or a screen reader would say it again
  $("status").dataset.tone = tone;
  showControl($("remedy"), Boolean(action));
  $("remedy").textContent = label ?? "";
  $("remedy").onclick = action;
}
