// Edits the dreamer's memory on the play page, by taking a piece out of it or planting one in it.

class MemoryEditor {
  constructor(board, match) {
    Object.assign(this, { board, match, tool: null, open: false });
    if (!$("memory-editor")) return;
    this.invitation = $("edit").textContent;
    const letters = Object.keys(setup.pieces);
    const symbols = [...letters.map((letter) => letter.toUpperCase()), ...letters];
    $("plants").style.setProperty("--kinds", letters.length);
    $("plants").append(...symbols.map((symbol) => this.plantButton(symbol)));
    $("take").onclick = () => this.choose(null, $("take"));
    $("edit").onclick = $("done").onclick = () => this.toggle();
    $("restore").onclick = () => this.restore();
  }

  plantButton(symbol) {
    const label = `Plant a ${isWhite(symbol) ? "white" : "black"} ${setup.pieces[symbol.toLowerCase()]}`;
    const button = html("button", { value: symbol, title: label, "aria-label": label }, pieceIcon(symbol));
    button.onclick = () => this.choose(symbol, button);
    return button;
  }

  choose(tool, chosen) {
    this.tool = tool;
    for (const button of $("tools").querySelectorAll("#take, #plants button"))
      button.setAttribute("aria-pressed", button === chosen);
  }

  setOpen(open) {
    if (open === this.open) return;
    this.open = open;
    $("edit").setAttribute("aria-pressed", open);
    $("edit").textContent = open ? "Stop editing" : this.invitation;
    showControl($("tools"), open);
  }

  toggle() {
    this.setOpen(!this.open);
    showPart("turn");
    this.match.change({ viewed: null });
  }

  /** Remove every edit, and offer to put them back. */
  restore() {
    const { edits } = this.match.game;
    this.match.change({ edits: {} });
    const action = () => this.match.change({ edits });
    showStatus("note", { text: "Its memory has no edits now", label: "Put them back", action });
  }

  /** Use the tool on a square. A second use takes the edit back. */
  touch(square) {
    const { game, position } = this.match;
    if (game.viewed !== null) {
      const action = () => this.match.view(Infinity);
      const text = "Only the present position can be edited.";
      return showStatus("note", { text, tone: "fault", label: "Go there", action });
    }
    if (position.board[square] === "*") return;
    const name = setup.squares[square];
    const { [name]: earlier, ...others } = game.edits;
    const trueAlready = (this.tool ?? ".") === position.board[square];
    this.match.change({
      edits: earlier === this.tool || trueAlready ? others : { ...others, [name]: this.tool },
    });
  }

  /** The edits are of the present position, so they are not drawn on an earlier one. */
  draw() {
    const { edits, viewed } = this.match.game;
    const marks = Object.entries(viewed === null ? edits : {}).map(([name, symbol]) =>
      this.board.falseMemory({ square: setup.squares.indexOf(name), symbol: symbol ?? "." }),
    );
    this.board.layers.edits.replaceChildren(...marks);
    this.board.feature(this.board.featured); // it leaves the edited squares to us
    if ($("memory-editor")) enableButton($("restore"), Object.keys(edits).length > 0);
  }
}

/**
 * An edit lasts until a move changes its square. Returns those that outlast a move, and those that it ends.
 */
function splitEdits(edits, before, after) {
  const surviving = {};
  const ended = {};
  for (const [name, symbol] of Object.entries(edits)) {
    const square = setup.squares.indexOf(name);
    (before[square] === after[square] ? surviving : ended)[name] = symbol;
  }
  return { surviving, ended };
}
