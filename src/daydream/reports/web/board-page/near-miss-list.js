// Lists a turn's near-misses beside the board, and shows a tooltip for the ghost that is pointed at.

/** The line for a move that was played, or is about to be. */
function playedMoveLine(ply, pending) {
  const how = ply.misses.length ? `legal, at attempt ${ply.attempts}` : "legal at the first attempt";
  const forced = "forced: no attempt was legal, so this is a random move";
  const words = !ply.dreamed ? "was played" : ply.forced ? forced : how;
  const look = !ply.dreamed ? "" : ply.forced ? "forced" : "lucid";
  return html(
    "p",
    { class: `verdict ${look} ${pending ? "pending" : ""}` },
    html("code", {}, ply.san),
    html("span", {}, pending ? `comes next; ${words}` : words),
    html("small", {}, percent(ply.probability)),
  );
}

/** The rows of a list, which scroll together with the paragraph that explains them. */
function scrollingRows(rows, gloss) {
  const list = html("div", { class: "rows" }, html("ol", {}, ...rows));
  // The keyboard scrolls a list by its rows. If none of them takes the focus, the list itself must.
  if (list.querySelector("li") && !list.querySelector("li[tabindex]")) list.tabIndex = 0;
  if (gloss) list.append(html("p", { class: "gloss" }, gloss));
  return list;
}

/** A board and its list of near-misses. A near-miss is "pointed at" while it is hovered over or picked. */
class NearMissView {
  /** `onPoint` is called with the near-miss that is pointed at, or with null. */
  constructor(onPoint = () => {}) {
    Object.assign(this, { onPoint, rows: new Map(), pointed: null, picked: null, earlier: null });
    this.board = this.attach($("real"));
    // A click on nothing lets go of the pick. One on a control does not, since the control may act on the
    // pick.
    const keepsPick = ".board, .ledger, a, button, input, label, select";
    addEventListener("click", (event) => event.target.closest(keepsPick) || this.pick(null), true);
    addEventListener("scroll", () => ($("tooltip").hidden = true));
  }

  /** Returns a new board in `host`, whose ghosts are linked to the rows of this list. */
  attach(host) {
    const board = new Board(host, (miss) => this.hover(miss, board));
    board.root.onpointerdown = (event) =>
      event.button === 0 && this.pressGhost(board.ghostAt(event) ?? board.trailAt(event), event);
    return board;
  }

  /** Show a game after `played` plies, with the ghosts of one turn: the coming one, or the one just over. */
  show({ positions, plies, first_ply: firstPly }, played, turn = played) {
    const ply = plies[turn]?.dreamed ? plies[turn] : null;
    const scene = (index) => () => this.board.show(positions[index], plies[index - 1]);
    this.list(ply?.misses ?? NO_MISSES, scene(played), ply && turn < played ? scene(turn) : null);
    this.board.showNearMisses(ply?.misses ?? NO_MISSES, turn === played);
    this.board.showArrows([]);
    this.board.showThreads(plies.slice(0, played).flatMap((earlier) => earlier.misses));

    const heading = (index, note) =>
      html(
        "h2",
        {},
        `Move ${moveNumber(index, firstPly)}, ${sideName(positions[index].white)}`,
        html("span", {}, note),
      );
    const last = plies[played - 1];
    if (ply) {
      const tried = turn < played ? `${nearMisses(ply)}, before ${ply.san}` : nearMisses(ply);
      $("ledger").replaceChildren(
        heading(turn, ply.misses.length ? tried : "no near-miss"),
        ...(ply.misses.some(hasOwnBelief) ? [html("p", { class: "whose" })] : []),
        scrollingRows(this.rows.values(), glossOf(ply.misses)),
      );
      // A turn with no move is the last of its game.
      if (ply.move !== null) $("ledger").append(playedMoveLine(ply, turn === played));
    } else if (last) {
      const note = last.misses.length ? `step back for its ${nearMisses(last)}` : "the last move";
      $("ledger").replaceChildren(heading(played - 1, note));
      if (last.move !== null) $("ledger").append(playedMoveLine(last, false));
    } else
      $("ledger").replaceChildren(html("h2", {}, "The start", html("span", {}, "no move has been made")));
    this.pick(this.rows.has(this.picked) ? this.picked : null);
    const featured = $("ledger").querySelector(".featured");
    if (featured) scrollToItem(featured);
  }

  /**
   * `present` draws the position on show, and `earlier` the one that the misses were tried in, if it is past.
   */
  list(misses, present, earlier) {
    Object.assign(this, { present, earlier, rewound: false });
    this.rows = new Map(misses.map((miss) => [miss, this.row(miss)]));
    present();
  }

  /** Show the moves that the dreamer likes best here, in place of its last turn. */
  suggest(choices) {
    const misses = choices.filter((choice) => !choice.legal);
    this.list(misses, this.present, null);
    this.board.showNearMisses(misses, true);
    this.board.showArrows(choices.filter((choice) => choice.legal));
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
      scrollingRows(choices.map((choice) => this.rows.get(choice) ?? legalRow(choice))),
    );
    this.pick(null);
  }

  row(miss) {
    const { rule, memory } = sentenceParts(miss);
    const row = html(
      "li",
      { tabindex: 0, style: `color: var(--${miss.reason}); --glow: ${miss.glow}` },
      html("code", {}, miss.move),
      html("span", {}, rule, html("em", {}, memory)),
      html(
        "small",
        {},
        [miss.count > 1 && `×${miss.count}`, percent(miss.probability)].filter(Boolean).join(" · "),
      ),
      html("p", { class: "notes" }, [setup.reasons[miss.reason], ...footnotes(miss)].join(" · ")),
    );
    // "pointerenter" would also fire for a pointer at rest, whenever the list changes under it.
    row.onpointermove = (event) => event.pointerType === "touch" || this.hover(miss, null);
    row.onpointerleave = () => this.hover(null, null);
    row.onclick = () => this.pick(this.picked === miss ? null : miss);
    row.onfocus = () => row.matches(":focus-visible") && this.pick(miss);
    row.onkeydown = (event) => this.onRowKey(miss, event);
    return row;
  }

  /** Move through the list with the keyboard. */
  onRowKey(miss, event) {
    if (!keepsKey(event)) return;
    const misses = [...this.rows.keys()];
    const there = misses.indexOf(miss) + { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    event.preventDefault();
    const next = misses[clamp(there, misses.length - 1)];
    this.rows.get(next).focus({ preventScroll: true });
    this.pick(next);
  }

  /**
   * A press on the board. A finger is too broad for a crowd, so each further tap picks the square's next
   * ghost.
   */
  pressGhost(miss, event) {
    const crowd = [...this.rows.keys()].filter((other) => miss && other.target === miss.target);
    const again =
      miss && miss === this.tapped && event.pointerType === "touch" && crowd.includes(this.picked);
    this.pick(again ? crowd[(crowd.indexOf(this.picked) + 1) % crowd.length] : miss);
    this.tapped = miss;
    if (miss) showPart("turn");
  }

  pick(miss) {
    this.picked = miss;
    this.tapped = null;
    for (const [other, row] of this.rows) row.classList.toggle("picked", other === miss);
    $("tooltip").hidden = true;
    this.rewind(Boolean(miss && this.earlier));
    this.point(miss);
    if (miss) scrollToItem(this.rows.get(miss));
  }

  /** `board` is the one under the pointer, or null for the list. */
  hover(miss, board) {
    if (!miss) $("tooltip").hidden = true;
    if ((miss ?? this.picked) === this.pointed) return;
    this.point(miss ?? this.picked);
    if (!miss) return;
    if (board) scrollToItem(this.rows.get(miss));
    const ghost = (board ?? this.board).ghosts.get(miss)?.node;
    this.showTooltip(miss, (ghost ?? this.rows.get(miss)).getBoundingClientRect());
  }

  /** Show the position in which the near-miss was tried, since its reason is about that position. */
  rewind(rewound) {
    if (rewound !== this.rewound) (rewound ? this.earlier : this.present)();
    this.rewound = rewound;
  }

  point(miss) {
    this.pointed = miss;
    this.board.point(miss);
    const { featured } = this.board;
    const whose = $("ledger").querySelector(".whose");
    if (featured) whose?.replaceChildren("On show: the belief behind ", html("code", {}, featured.move));
    for (const [other, row] of this.rows) {
      row.classList.toggle("pointed", other === miss);
      row.classList.toggle("featured", Boolean(whose) && other === featured);
    }
    this.onPoint(miss);
  }

  showTooltip(miss, near) {
    const tooltip = $("tooltip");
    tooltip.hidden = false;
    tooltip.style.color = `var(--${miss.reason})`;
    tooltip.replaceChildren(
      html("b", {}, setup.reasons[miss.reason]),
      html("p", {}, miss.sentence),
      ...footnotes(miss).map((note) => html("small", {}, note)),
    );
    const { width, height } = tooltip.getBoundingClientRect();
    const within = (value, most) => `${Math.max(8, Math.min(value, most - 8))}px`;
    tooltip.style.left = within(near.left + (near.width - width) / 2, innerWidth - width);
    tooltip.style.top = within(near.top > height + 8 ? near.top - height : near.bottom, innerHeight - height);
  }
}
