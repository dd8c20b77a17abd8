// The field in which the person types a move.

class MoveField {
  /** `onMove` gets the legal moves that the text means: several if there is a promotion to choose. */
  constructor(match, onMove) {
    // `isWaiting` is true while a move that was entered before the person's turn waits for it.
    Object.assign(this, { match, onMove, field: $("typed").elements.move, isWaiting: false });
    $("typed").onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    this.field.oninput = () => {
      this.isWaiting = false;
      showStatus("note", null);
    };
    this.field.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      this.isWaiting = false;
      $("status").focus({ preventScroll: true });
    };
  }

  /** Follow a change to the game. */
  draw() {
    showControl(this.field, this.match.game.side !== "watch");
    if (!this.isWaiting || !this.match.awaitsPerson) return;
    this.isWaiting = false;
    queueMicrotask(() => this.submit());
  }

  /**
   * A move that is typed while ghosts still drift cuts them short. One that is refused stays, to be
   * corrected.
   */
  submit() {
    const { match, field } = this;
    if (!field.value.trim()) return;
    if (match.dreaming) match.change();
    if (match.outcome) return showStatus("note", { text: "The game is over.", tone: "fault" });
    this.isWaiting = !match.awaitsPerson;
    if (this.isWaiting) return;
    field.select();
    runSideRequest(async (signal) => {
      const { moves } = await askServer("read", { moves: match.moves, text: field.value }, signal);
      field.value = "";
      await this.onMove(moves);
    }, match.work.signal);
  }
}
