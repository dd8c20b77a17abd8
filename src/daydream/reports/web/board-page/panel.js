// The panel beside the board scrolls by itself, so that the board never leaves the screen. Tabs lead to its
// parts.

function showPart(id) {
  $("panel").scrollBy(0, $(id).getBoundingClientRect().top - $("panel").getBoundingClientRect().top);
}

function markPart() {
  const { top, height } = $("panel").getBoundingClientRect();
  const tabs = [...$("parts").children];
  const reached = (tab) =>
    $("panel").scrollTop > 0 && $(tab.value).getBoundingClientRect().top < top + height / 2;
  const current = tabs.findLast(reached) ?? tabs[0];
  for (const tab of tabs) tab.setAttribute("aria-current", tab === current);
}

for (const tab of $("parts").children) tab.onclick = () => showPart(tab.value);
$("panel").onscroll = markPart;
markPart();
