// The board that the dreamer believes in. It shows one belief at a time, and its captions say whose.

const legalAsBelieved = (misses) => `${misses.filter((miss) => miss.believed).length} of ${misses.length}`;

class BelievedBoard {
  constructor(stage) {
    this.board = stage.attach($("believed"));
  }

  orient(whiteBelow) {
    this.board.orient(whiteBelow);
    this.position = null;
  }

  /**
   * Under forgetting each attempt has a belief of its own, and this shows that of the `featured` near-miss.
   */
  show(game, played, featured, pointed) {
    const position = game.positions[played];
    if (!position.belief) return;
    const misses = game.plies[played]?.misses ?? NO_MISSES;
    const owner = featured?.belief ? featured : null;
    if (position !== this.position || owner !== this.owner) {
      Object.assign(this, { position, owner });
      const legal = (owner ? [owner] : misses).filter((miss) => miss.believed);
      this.board.showBelief(owner ? { board: owner.belief } : position.belief, position.board);
      this.board.showNearMisses(legal, true);
      const caption = owner ? `Its belief behind ${owner.move}` : "Its belief, with no forgetting";
      $("believed").querySelector("figcaption").textContent = caption;
      this.board.root.setAttribute("aria-label", caption);
      $("belief-story").textContent = this.story(owner, position);
      $("belief-counts").textContent = this.counts(misses, game);
    }
    this.board.dimOthers(pointed);
  }

  /** Says what is wrong with the belief on show. */
  story(owner, position) {
    if (owner?.believed)
      return `${owner.move} is legal on this belief:${sentenceParts(owner).memory.slice(1)}.`;
    // The engine cannot judge a move on a believed board.
    if (owner && setup.by_generator) return `${owner.move} is illegal on this belief too.`;
    const wrong = [...this.board.board].filter((symbol, square) => symbol !== position.board[square]);
    if (!wrong.length) return "This belief has every square right.";
    return `This belief has ${count(wrong.length, "square", "squares")} wrong, outlined in blue.`;
  }

  counts(misses, game) {
    const all = game.plies.flatMap((ply) => ply.misses);
    if (!setup.by_generator || !all.length) return "";
    const where = all.some((miss) => miss.belief) ? "each on its own belief" : "on the belief of their turn";
    const turn = misses.length ? `${legalAsBelieved(misses)} in this turn, ` : "";
    return `Different near-misses that are legal, ${where}: ${turn}${legalAsBelieved(all)} in this game.`;
  }
}
