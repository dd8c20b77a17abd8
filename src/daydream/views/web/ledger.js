// The words for a turn: a list beside the board, and a note on whichever ghost is pointed at.

function footnotes(miss) {
  const tries = miss.count > 1 ? `tried ${miss.count} times` : "";
  const probability = miss.probability === null ? "" : `Probability ${percent(miss.probability)}`;
  return [
    [probability, tries].filter(Boolean).join(", "),
    miss.nearest && `Nearest legal move: ${miss.nearest.move}`,
    miss.legal_plies_ago && `It was legal ${count(miss.legal_plies_ago, "ply", "plies")} ago`,
    miss.believed && "Legal on the board that it believes in",
  ].filter(Boolean);
}

function verdict(ply) {
  if (ply.forced) return "forced: a random legal move";
  return ply.misses.length ? `legal, at attempt ${ply.attempts}` : "legal at the first attempt";
}

/** A board with its ledger. */
class Stage {
  /** `onPoint` hears of the near-miss that is pointed at, or null. */
  constructor(onPoint = () => {}) {
    this.onPoint = onPoint;
    this.board = new Board($("real"), (miss) => this.point(miss));
    this.rows = new Map();
    this.pointed = null;
    // A finger never leaves, so a touch anywhere else ends the pointing.
    addEventListener(
      "pointerdown",
      (event) => event.target.closest(".ghost, .ledger li") || this.point(null),
    );
    addEventListener("scroll", () => this.point(null));
  }

  /** Show a game after `played` plies, with the dreamer's coming turn if it is known, or else its last. */
  show({ positions, plies }, played) {
    this.point(null);
    const turn = plies.findLastIndex((ply, index) => ply.dreamed && index <= played);
    const ply = plies[turn];
    this.board.show(positions[played], plies[played - 1]);
    this.board.haunt(ply && turn >= played - 1 ? ply.misses : NO_MISSES, turn === played);
    this.board.offer([]);
    this.board.remember(plies.slice(0, played).flatMap((earlier) => earlier.misses));
    this.rows = new Map((ply?.misses ?? []).map((miss) => [miss, this.row(miss)]));
    if (!ply) return $("ledger").replaceChildren();
    const misses = ply.attempts - (ply.forced ? 0 : 1);
    $("ledger").replaceChildren(
      html(
        "h2",
        {},
        `Move ${Math.floor(turn / 2) + 1}, ${positions[turn].white ? "White" : "Black"}`,
        html("span", {}, misses ? count(misses, "near-miss", "near-misses") : "lucid"),
      ),
      html("ol", {}, ...this.rows.values()),
    );
    if (ply.move === null) return; // the game stops at this attempt
    $("ledger").append(
      html(
        "p",
        { class: `verdict ${ply.forced ? "forced" : ""} ${turn === played ? "pending" : ""}` },
        html("code", {}, ply.move),
        html("span", {}, verdict(ply)),
        html("small", {}, ply.forced ? "" : percent(ply.probability)),
      ),
    );
  }

  /** Show the moves that the dreamer likes best here, in place of its last turn. */
  suggest(choices) {
    const misses = choices.filter((choice) => !choice.legal);
    this.point(null);
    this.board.haunt(misses, true);
    this.board.offer(choices.filter((choice) => choice.legal));
    this.rows = new Map(misses.map((miss) => [miss, this.row(miss)]));
    const legalRow = ({ move, probability }) =>
      html(
        "li",
        { style: "color: var(--lucid); --glow: 0.4" },
        html("code", {}, move),
        html("span", {}, "legal"),
        html("small", {}, percent(probability)),
      );
    $("ledger").replaceChildren(
      html("h2", {}, "In your place it would play"),
      html("ol", {}, ...choices.map((choice) => this.rows.get(choice) ?? legalRow(choice))),
    );
  }

  row(miss) {
    const row = html(
      "li",
      { tabindex: 0, style: `color: var(--${miss.reason}); --glow: ${miss.glow}` },
      html("code", {}, miss.move),
      html("span", {}, miss.sentence),
      html("small", {}, [miss.count > 1 && `×${miss.count}`, percent(miss.probability)].filter(Boolean).join(" · ")),
    );
    row.onpointerenter = row.onfocus = () => this.point(miss);
    row.onpointerleave = row.onblur = (event) => event.pointerType === "touch" || this.point(null);
    return row;
  }

  point(miss) {
    const tooltip = $("tooltip");
    const onBoard = this.board.point(miss);
    this.pointed = miss;
    this.onPoint(miss);
    for (const [other, row] of this.rows) row.classList.toggle("pointed", other === miss);
    tooltip.hidden = !miss;
    if (!miss) return;
    tooltip.style.color = `var(--${miss.reason})`;
    tooltip.replaceChildren(
      html("b", {}, setup.reasons[miss.reason]),
      html("p", {}, miss.sentence),
      ...footnotes(miss).map((note) => html("small", {}, note)),
    );
    const near = onBoard?.bottom > 0 ? onBoard : this.rows.get(miss).getBoundingClientRect();
    const { width, height } = tooltip.getBoundingClientRect();
    const within = (value, most) => `${Math.max(8, Math.min(value, most - 8))}px`;
    tooltip.style.left = within(near.left + (near.width - width) / 2, innerWidth - width);
    tooltip.style.top = within(near.top > height + 8 ? near.top - height : near.bottom, innerHeight - height);
  }
}

function ending({ ending, result }) {
  const how = ending.replaceAll("_", " ");
  if (result === "*") return ending === "ply_cap" ? "Stopped at the ply cap" : `Stopped: ${how}`;
  const who = { "1-0": "White wins", "0-1": "Black wins" }[result] ?? "Drawn";
  return `${who} by ${how}`;
}
