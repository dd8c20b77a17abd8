// The whole game at a glance: a column for each of the dreamer's turns, a mark for each attempt.

const SHORTEST_SCALE = 10;

function drawTimeline(plies) {
  const height = Math.max(SHORTEST_SCALE, ...plies.map((ply) => ply.attempts)) + 2;
  const width = Math.min(0.9, plies.length / 110 + 0.12);
  const columns = plies.map((ply, index) => {
    const mark = (level, colour, opacity = 1) =>
      svg("rect", {
        x: index + 0.5 - width / 2,
        y: height - level - 1,
        width,
        height: 0.72,
        opacity,
        fill: `var(--${colour})`,
      });
    const tries = ply.misses.flatMap((miss) => Array(miss.count).fill(miss));
    return svg(
      "g",
      {},
      ply.dreamed ? mark(0, ply.forced ? "forced" : "lucid") : mark(0, "muted", 0.4),
      ...tries.map((miss, level) => mark(level + 1.5, miss.reason, 0.85)),
    );
  });
  $("score").setAttribute("viewBox", `0 0 ${plies.length + 1} ${height}`);
  $("score").replaceChildren(...columns, svg("line", { y1: 0, y2: height }));
  $("ply").max = plies.length;
  const timeline = $("score").parentNode;
  timeline.onpointerdown = scrubTimeline;
  timeline.onpointermove = (event) => timeline.hasPointerCapture(event.pointerId) && scrubTimeline(event);
}

/** A slider's own track is inset by its thumb, so the pointer is read against the columns instead. */
function scrubTimeline(event) {
  if (event.buttons !== 1) return;
  event.currentTarget.setPointerCapture(event.pointerId);
  const { left, width } = $("score").getBoundingClientRect();
  const before = $("ply").value;
  $("ply").value = Math.floor(((event.clientX - left) / width) * (Number($("ply").max) + 1));
  if ($("ply").value !== before || event.type === "pointerdown") $("ply").dispatchEvent(new Event("input"));
}

function moveTimeline(played) {
  const columns = [...$("score").children];
  fill(columns.pop(), { x1: played + 0.5, x2: played + 0.5 }, []);
  columns.forEach((column, index) => column.classList.toggle("ahead", index > played));
  $("ply").value = played;
}
