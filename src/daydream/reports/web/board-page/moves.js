// The move list. Choosing a move shows the position after it.

class MoveList {
  /** `onChoose` gets the number of plies to show. */
  constructor(onChoose) {
    Object.assign(this, { onChoose, plies: [], buttons: [] });
    new ResizeObserver(() => this.reveal()).observe($("moves")); // as when a phone is turned
  }

  reveal() {
    const current = this.buttons.find((button) => button.tabIndex === 0);
    if (current) scrollToItem(current.parentNode);
  }

  /** List the first `known` plies, and mark the last of the first `played`. */
  show({ plies, first_ply: firstPly }, played, known = plies.length) {
    const hadFocus = $("moves").contains(document.activeElement);
    const listed = plies.slice(0, known);
    if (listed.length !== this.plies.length || listed.some((ply, index) => ply !== this.plies[index])) {
      this.plies = listed;
      this.buttons = listed.map((ply, index) => this.button(ply, index));
      const rows = [];
      this.buttons.forEach((button, index) => {
        const isWhites = ((firstPly ?? 0) + index) % 2 === 0;
        if (isWhites || !index) rows.push(html("li", {}, html("small", {}, moveNumber(index, firstPly))));
        if (!isWhites && !index) rows[0].append(html("small", {}, "…"));
        rows.at(-1).append(button);
      });
      $("moves").replaceChildren(...rows);
    }
    const current = this.buttons[Math.max(played - 1, 0)];
    this.buttons.forEach((button, index) => {
      button.setAttribute("aria-current", index === played - 1);
      button.tabIndex = button === current ? 0 : -1; // one stop for the Tab key, however long the game
    });
    this.reveal();
    if (hadFocus) current?.focus({ preventScroll: true });
  }

  button(ply, index) {
    const dot = (miss) => html("i", { style: `background: var(--${miss.reason})` });
    const name = ply.san ?? "no move";
    const title = ply.misses.length ? `${name}, after ${nearMisses(ply)}` : name;
    const button = html(
      "button",
      { title, "aria-label": title, class: ply.forced ? "forced" : "" },
      name,
      ...ply.misses.slice(0, 4).map(dot),
    );
    button.onclick = () => this.onChoose(index + 1);
    return button;
  }
}
