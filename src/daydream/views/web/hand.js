// Moving a piece by two clicks or by a drag. While the dreamer's mind is open, a click edits that instead.

class Hand {
  /** `onMove` gets the legal moves between the two chosen squares: several if there is a promotion to choose. */
  constructor(board, onMove, mind) {
    Object.assign(this, { board, onMove, mind, legal: [], held: null, dragged: null });
    board.root.onpointerdown = (event) => this.press(event);
    board.root.onpointermove = (event) => this.drag(event);
    board.root.onpointerup = (event) => this.release(this.squareAt(event));
    board.root.onpointercancel = () => this.release(null);
    // The click that follows a tap would land on the promotion dialog that the tap has just opened.
    board.root.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  }

  allow(legal) {
    this.legal = legal;
    // On a touch screen a drag would otherwise scroll the page.
    this.board.root.style.touchAction = legal.length ? "none" : "";
    this.hold(null);
  }

  pointAt(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(
      this.board.root.getScreenCTM().inverse(),
    );
  }

  squareAt(event) {
    const at = this.pointAt(event);
    return setup.squares.findIndex((_, square) => {
      const { x, y } = this.board.centre(square);
      return Math.max(Math.abs(at.x - x), Math.abs(at.y - y)) <= SQUARE / 2;
    });
  }

  hold(square) {
    const moves = this.legal.filter((move) => move.origin === square);
    this.held = moves.length ? square : null;
    const hints = [...new Set(moves.map((move) => move.target))].map((target) => {
      const { x, y } = this.board.centre(target);
      const capture = this.board.board[target] !== ".";
      return svg("circle", {
        cx: x,
        cy: y,
        r: capture ? 44 : 10,
        class: capture ? "reachable capture" : "reachable",
      });
    });
    if (moves.length) hints.push(this.board.tile(square, "mark chosen"));
    this.board.layers.hints.replaceChildren(...hints);
    this.board.root.classList.toggle("holding", moves.length > 0);
  }

  /** Move the held piece to `target` if it may go there. */
  put(target) {
    const moves = this.legal.filter((move) => move.origin === this.held && move.target === target);
    if (!moves.length) return false;
    this.hold(null);
    this.onMove(moves);
    return true;
  }

  press(event) {
    const square = this.squareAt(event);
    if (this.mind.open) return event.button === 0 && square >= 0 && this.mind.touch(square);
    if (event.button !== 0 || this.put(square)) return;
    this.hold(square === this.held ? null : square);
    if (this.held === null) return;
    const piece = this.board.pieces.get(square);
    this.dragged = { piece, home: piece.style.transform };
    piece.parentNode.append(piece);
    this.board.root.setPointerCapture(event.pointerId);
  }

  drag(event) {
    if (this.dragged) this.dragged.piece.style.transform = translate(this.pointAt(event));
  }

  release(square) {
    if (!this.dragged) return;
    this.dragged.piece.style.transform = this.dragged.home;
    this.dragged = null;
    this.put(square);
  }
}
