// Moving a piece by two clicks or by a drag. A press on a ghost only asks for its reason.
// A move that is made before the person's turn is a "premove". It waits, and is played when the turn comes.

const DRAG_AFTER = 40; // of a square's 100, so that an unsteady tap is still a tap

class PieceMover {
  /**
   * `onMove` gets the legal moves between the two chosen squares: several if there is a promotion to choose.
   */
  constructor(stage, match, editor, onMove) {
    const { board } = stage;
    Object.assign(this, { stage, board, match, editor, onMove, held: null, pressed: null, premove: null });
    board.root.onpointerdown = (event) => event.button === 0 && this.press(event);
    board.root.onpointermove = (event) => this.drag(event);
    board.root.onpointerup = (event) => this.release(board.squareAt(event));
    board.root.onpointercancel = () => this.release(-1);
    // The click that follows a tap would land on the promotion dialog that the tap has just opened.
    board.root.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  }

  /** The person's legal moves, or null while it is not their turn. */
  get legal() {
    return this.match.awaitsPerson ? this.match.legal : null;
  }

  get isBusy() {
    return this.held !== null || this.premove !== null;
  }

  isOwn(square) {
    const symbol = this.board.board[square] ?? ".";
    return isPieceSymbol(symbol) && isWhite(symbol) === this.match.personIsWhite;
  }

  /** The legal moves of the piece on a square. A pass has a button of its own. */
  movesFrom(origin) {
    return (this.legal ?? []).filter((move) => move.origin === origin && move.target !== origin);
  }

  /**
   * Follow a change to the game. A piece that is being held stays in the hand, unless it has been captured.
   */
  draw() {
    // On a touch screen a drag would otherwise scroll the page.
    this.board.root.style.touchAction = this.match.personIsWhite === null ? "" : "none";
    if (this.match.personIsWhite === null) this.premove = null;
    if (this.held !== null && !this.isOwn(this.held)) this.pressed = null;
    this.hold(this.held);
    this.carry();
    if (this.premove && this.legal) queueMicrotask(() => this.playPremove());
  }

  /** Put down the held piece, and take back the premove. */
  clear() {
    this.premove = null;
    this.release(-1);
    this.hold(null);
  }

  hold(square) {
    this.held = this.isOwn(square) ? square : null;
    const hints = [...new Set(this.movesFrom(this.held).map((move) => move.target))].map((target) => {
      const { x, y } = this.board.centre(target);
      const capture = this.board.board[target] !== ".";
      const look = capture ? "reachable capture" : "reachable";
      return svg("circle", {
        cx: x,
        cy: y,
        r: capture ? 44 : 12,
        class: look,
        "data-target": setup.squares[target],
      });
    });
    if (this.held !== null) hints.push(this.board.tile(square, "mark chosen"));
    for (const end of Object.values(this.premove ?? {})) hints.push(this.board.tile(end, "mark premove", 4));
    const layer = this.board.layers.hints;
    layer.replaceChildren(...layer.querySelectorAll(".nearest"), ...hints);
    this.board.root.classList.toggle("holding", this.held !== null);
  }

  /**
   * Returns the legal moves that take a piece from `origin` to `target`. A king that is put on its rook
   * castles.
   */
  movesBetween(origin, target) {
    const own = this.movesFrom(origin);
    const direct = own.filter((move) => move.target === target);
    if (direct.length || !this.isRookBeside(origin, target)) return direct;
    return own.filter((move) => move.wing === Math.sign(target - origin));
  }

  isRookBeside(origin, square) {
    const rankOf = (each) => Math.floor(each / setup.files);
    const isRook = setup.pieces[this.board.board[square].toLowerCase()] === "rook";
    return isRook && this.isOwn(square) && rankOf(square) === rankOf(origin);
  }

  /** Move the held piece to `target`, now or as a premove. Returns whether it did. */
  put(target, dragged = false) {
    const origin = this.held;
    if (origin === null || target < 0 || target === origin) return false;
    if (!this.legal) {
      // A click on another of one's pieces picks that one up. A drag onto it expects to recapture there.
      if (this.isOwn(target) && !dragged) return false;
      this.premove = { origin, target };
      this.hold(null);
      return true;
    }
    const moves = this.movesBetween(origin, target);
    if (!moves.length) return false;
    this.hold(null);
    this.onMove(moves, dragged);
    return true;
  }

  playPremove() {
    if (!this.premove || !this.legal) return;
    const { origin, target } = this.premove;
    const moves = this.movesBetween(origin, target);
    this.clear();
    if (moves.length) return this.onMove(moves);
    const text = `Your move from ${setup.squares[origin]} to ${setup.squares[target]} is not legal now.`;
    showStatus("note", { text, tone: "fault" });
  }

  /** Take up one of the person's pieces. That ends any looking back, and any drifting of ghosts. */
  grab(square) {
    const symbol = this.board.board[square];
    if (this.match.dreaming || this.match.game.viewed !== null) this.match.change({ viewed: null });
    const isStillThere = this.board.board[square] === symbol;
    this.hold(isStillThere ? square : null);
    if (isStillThere) return;
    this.pressed = null;
    const text = `This is the present position, where that piece is no longer on ${setup.squares[square]}.`;
    showStatus("note", { text, tone: "fault" });
  }

  press(event) {
    const square = this.board.squareAt(event);
    if (this.editor.open) return square >= 0 && this.editor.touch(square);
    this.premove = null;
    if (this.put(square)) return;
    const movable = this.isOwn(square);
    const ghost = this.board.ghostAt(event) ?? (movable ? null : this.board.trailAt(event));
    // A second tap goes through the ghost, to the piece that it stands on.
    const asks = ghost && !(movable && ghost === this.stage.picked);
    this.stage.pressGhost(asks ? ghost : null, event);
    showStatus("note", asks ? null : this.pieceNote(square));
    if (movable) {
      this.pressed = { square, at: this.board.pointAt(event), carriedTo: null };
      this.board.root.setPointerCapture(event.pointerId);
    }
    if (movable && !asks && square !== this.held) this.grab(square);
    else this.hold(null);
  }

  /** Returns a note for the status line that names an unusual piece and its moves, or null. */
  pieceNote(square) {
    const letter = this.board.board[square]?.toLowerCase();
    const moves = setup.piece_moves[letter];
    return moves ? { text: `The ${setup.pieces[letter]} ${moves}` } : null;
  }

  drag(event) {
    const { pressed } = this;
    if (!pressed) return;
    const at = this.board.pointAt(event);
    if (!pressed.carriedTo) {
      const distance = Math.hypot(at.x - pressed.at.x, at.y - pressed.at.y);
      if (distance < (this.held === null ? DRAG_AFTER : DRAG_AFTER / 5)) return;
      this.stage.pick(null);
      this.grab(pressed.square);
    }
    pressed.carriedTo = at;
    this.carry();
  }

  /** Draw the dragged piece under the pointer, and over the other pieces. */
  carry() {
    if (!this.pressed?.carriedTo) return;
    const piece = this.board.pieces.get(this.pressed.square);
    if (piece.nextSibling) piece.parentNode.append(piece);
    piece.style.transform = translate(this.pressed.carriedTo);
  }

  release(target) {
    const { square, carriedTo } = this.pressed ?? {};
    this.pressed = null;
    if (!carriedTo) return;
    this.board.pieces.get(square).style.transform = translate(this.board.centre(square));
    this.put(target, true);
  }
}
