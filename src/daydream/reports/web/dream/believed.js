// The board that the dreamer believes in, with the near-misses that are legal on it.

const likeliest = (misses) => misses.toSorted((a, b) => b.probability - a.probability)[0];

class BelievedBoard {
  constructor(stage) {
    this.board = stage.attach($("believed"));
  }

  orient(whiteBelow) {
    this.board.orient(whiteBelow);
    this.position = null;
  }

  /** Under forgetting each attempt has a belief of its own: show that of the ghost pointed at, or the likeliest. */
  show(game, played, pointed) {
    const position = game.positions[played];
    if (!position.belief) return;
    const misses = game.plies[played]?.misses ?? NO_MISSES;
    const own = (pointed ?? likeliest(misses))?.belief ?? null;
    if (position !== this.position || own !== this.own) {
      Object.assign(this, { position, own });
      const legal = misses.filter((miss) => miss.believed && miss.belief === own);
      this.board.showBelief(own ? { board: own } : position.belief, position.board);
      this.board.showNearMisses(legal, true);
      $("tally").textContent = this.tally(game, misses);
    }
    this.board.dimOthers(pointed);
  }

  tally(game, misses) {
    const marks = "Outlined squares are wrong, and faint pieces unsure.";
    const all = game.plies.flatMap((ply) => ply.misses);
    if (!setup.by_generator || !all.length) return marks; // the engine cannot judge a believed board
    const share = (some) => `${some.filter((miss) => miss.believed).length} of ${some.length}`;
    const turn = misses.length ? `${share(misses)} in this turn, ` : "";
    return `${marks} Ghosts that are legal as it believed: ${turn}${share(all)} in this game.`;
  }
}
