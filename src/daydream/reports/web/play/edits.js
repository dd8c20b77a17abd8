// Edits the dreamer's memory on the play page, by taking a piece out of it or planting one in it.

class MemoryEditor {
  /** `onEdit` is called with the new edits, and `onToggle` when the editor is opened or closed. */
  constructor(board, onEdit, onToggle) {
    Object.assign(this, { board, onEdit, onToggle, edits: {}, tool: null, open: false });
    if (!$("memory-editor")) return;
    this.invitation = $("edit").textContent;
    const letters = Object.keys(setup.pieces);
    const symbols = [...letters.map((letter) => letter.toUpperCase()), ...letters];
    $("plants").style.setProperty("--kinds", letters.length);
    $("plants").append(...symbols.map((symbol) => this.plantButton(symbol)));
    $("take").onclick = () => this.choose(null, $("take"));
    $("edit").onclick = $("done").onclick = () => this.toggle();
    $("restore").onclick = () => onEdit({});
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

  toggle() {
    this.open = !this.open;
    $("edit").setAttribute("aria-pressed", this.open);
    $("edit").textContent = this.open ? "Stop editing" : this.invitation;
    showControl($("tools"), this.open);
    this.onToggle();
  }

  /** Use the tool on a square. A second use takes the edit back. */
  touch(square) {
    if (this.board.board[square] === "*") return;
    const name = setup.squares[square];
    const { [name]: earlier, ...others } = this.edits;
    const trueAlready = (this.tool ?? ".") === this.board.board[square];
    this.onEdit(earlier === this.tool || trueAlready ? others : { ...others, [name]: this.tool });
  }

  draw(edits) {
    this.edits = edits;
    const marks = Object.entries(this.edits).map(([name, symbol]) =>
      this.board.falseMemory({ square: setup.squares.indexOf(name), symbol: symbol ?? "." }),
    );
    this.board.layers.edits.replaceChildren(...marks);
    this.board.showFalseMemories(this.board.misses); // it leaves the edited squares to us
    if ($("memory-editor")) enableButton($("restore"), marks.length > 0);
  }
}

/** An edit lasts until a move changes its square. */
function survivingEdits(edits, before, after) {
  const untouched = ([name]) => before[setup.squares.indexOf(name)] === after[setup.squares.indexOf(name)];
  return Object.fromEntries(Object.entries(edits).filter(untouched));
}
