// Moving a piece by two clicks or by a drag. A press on a ghost only asks for its reason.

const DRAG_AFTER = 40; // of a square's 100, so that an unsteady tap is still a tap
const PROMOTION_ORDER = ["queen", "amazon", "chancellor", "archbishop", "rook", "bishop", "knight"];

class PieceMover {
  /** `onMove` gets the legal moves between the two chosen squares: several if there is a promotion to choose. */
  constructor(stage, editor, onMove) {
    const { board } = stage;
    Object.assign(this, { stage, board, editor, onMove, legal: [], held: null, pressed: null });
    board.root.onpointerdown = (event) => event.button === 0 && this.press(event);
    board.root.onpointermove = (event) => this.drag(event);
    board.root.onpointerup = (event) => this.release(board.squareAt(event));
    board.root.onpointercancel = () => this.release(null);
    // The click that follows a tap would land on the promotion dialog that the tap has just opened.
    board.root.addEventListener("touchend", (event) => event.cancelable && event.preventDefault());
  }

  allow(legal) {
    this.release(null);
    this.legal = legal.filter((move) => move.origin !== move.target);
    // On a touch screen a drag would otherwise scroll the page.
    this.board.root.style.touchAction = legal.length ? "none" : "";
    this.hold(null);
  }

  hold(square) {
    const moves = this.legal.filter((move) => move.origin === square);
    this.held = moves.length ? square : null;
    const hints = [...new Set(moves.map((move) => move.target))].map((target) => {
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
    if (moves.length) hints.push(this.board.tile(square, "mark chosen"));
    this.board.layers.hints.replaceChildren(...hints);
    this.board.root.classList.toggle("holding", moves.length > 0);
  }

  /** Move the held piece to `target` if it may go there. A king that is put on its rook castles. */
  put(target, dragged = false) {
    const own = this.legal.filter((move) => move.origin === this.held);
    let moves = own.filter((move) => move.target === target);
    if (!moves.length && this.isRookBeside(target))
      moves = own.filter((move) => move.wing === Math.sign(target - this.held));
    if (!moves.length) return false;
    this.hold(null);
    this.onMove(moves, dragged);
    return true;
  }

  isRookBeside(square) {
    const [piece, held] = [this.board.board[square], this.board.board[this.held]];
    if (!piece || !held || Math.floor(square / setup.files) !== Math.floor(this.held / setup.files))
      return false;
    return setup.pieces[piece.toLowerCase()] === "rook" && isWhite(piece) === isWhite(held);
  }

  press(event) {
    const square = this.board.squareAt(event);
    if (this.editor.open) return square >= 0 && this.editor.touch(square);
    if (this.put(square)) return;
    const movable = this.legal.some((move) => move.origin === square);
    const ghost = this.board.ghostAt(event) ?? (movable ? null : this.board.trailAt(event));
    // A second tap goes through the ghost, to the piece that it stands on.
    const asks = ghost && !(movable && ghost === this.stage.picked);
    this.stage.pressGhost(asks ? ghost : null, event);
    if (!asks) this.hold(square === this.held ? null : square);
    if (!movable) return;
    this.pressed = { square, at: this.board.pointAt(event), piece: null };
    this.board.root.setPointerCapture(event.pointerId);
  }

  drag(event) {
    const { pressed } = this;
    if (!pressed) return;
    const at = this.board.pointAt(event);
    if (!pressed.piece) {
      if (
        Math.hypot(at.x - pressed.at.x, at.y - pressed.at.y) <
        (this.held === null ? DRAG_AFTER : DRAG_AFTER / 5)
      )
        return;
      this.stage.pick(null);
      this.hold(pressed.square);
      pressed.piece = this.board.pieces.get(pressed.square);
      pressed.piece.parentNode.append(pressed.piece);
    }
    pressed.piece.style.transform = translate(at);
  }

  release(target) {
    const { piece, square } = this.pressed ?? {};
    this.pressed = null;
    if (!piece) return;
    piece.style.transform = translate(this.board.centre(square));
    this.put(target, true);
  }
}

/** Resolves to the chosen move, or to undefined if the choice is dismissed. */
function choosePromotion(moves, mover) {
  const rank = ({ promotion }) => {
    const known = PROMOTION_ORDER.indexOf(setup.pieces[promotion]);
    return known >= 0 ? known : PROMOTION_ORDER.length + (promotion ? 0 : 1);
  };
  const buttons = moves
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ move, promotion }) => {
      const symbol = !promotion ? mover : isWhite(mover) ? promotion.toUpperCase() : promotion;
      const name = promotion ? setup.pieces[promotion] : `stay a ${setup.pieces[mover.toLowerCase()]}`;
      return html("button", { value: move }, pieceIcon(symbol), name);
    });
  const dialog = $("promotion");
  dialog.querySelector("form").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  dialog.onpointerdown = (event) => event.target === dialog && dialog.close();
  return new Promise(
    (resolve) => (dialog.onclose = () => resolve(moves.find(({ move }) => move === dialog.returnValue))),
  );
}
