// Editing the dreamer's mind on the play page: take a piece out, or plant one.

class Mind {
  /** `onChange` hears of every edit, and of the editor being opened or closed. */
  constructor(board, onChange) {
    Object.assign(this, { board, onChange, edits: {}, tool: null, open: false });
    if (!$("mind")) return;
    this.invitation = $("edit").textContent;
    const letters = Object.keys(setup.pieces);
    const symbols = [...letters.map((letter) => letter.toUpperCase()), ...letters];
    $("plants").style.setProperty("--kinds", letters.length);
    $("plants").append(...symbols.map((symbol) => this.plantButton(symbol)));
    $("take").onclick = () => this.choose(null, $("take"));
    $("edit").onclick = () => this.toggle();
    $("restore").onclick = () => this.change({});
  }

  plantButton(symbol) {
    const label = `Plant a ${isWhite(symbol) ? "white" : "black"} ${setup.pieces[symbol.toLowerCase()]}`;
    const picture = svg("svg", { viewBox: "-50 -50 100 100" }, solidFigure(symbol));
    const button = html("button", { value: symbol, title: label, "aria-label": label }, picture);
    button.onclick = () => this.choose(symbol, button);
    return button;
  }

  choose(tool, chosen) {
    this.tool = tool;
    for (const button of $("tools").querySelectorAll("button"))
      button.setAttribute("aria-pressed", button === chosen);
  }

  toggle() {
    this.open = !this.open;
    $("edit").setAttribute("aria-pressed", this.open);
    $("edit").textContent = this.open ? "Close its mind" : this.invitation;
    $("tools").hidden = !this.open;
    this.onChange();
  }

  /** Use the tool on a square. A second use takes the edit back. */
  touch(square) {
    const name = setup.squares[square];
    const { [name]: earlier, ...others } = this.edits;
    const trueAlready = (this.tool ?? ".") === this.board.board[square];
    this.change(earlier === this.tool || trueAlready ? others : { ...others, [name]: this.tool });
  }

  change(edits) {
    this.edits = edits;
    this.draw();
    this.onChange();
  }

  /** An edit lasts until a move changes its square. */
  outlive(before, after) {
    const untouched = ([name]) => before[setup.squares.indexOf(name)] === after[setup.squares.indexOf(name)];
    this.edits = Object.fromEntries(Object.entries(this.edits).filter(untouched));
  }

  draw() {
    const marks = Object.entries(this.edits).map(([name, symbol]) =>
      this.board.falseMemory({ square: setup.squares.indexOf(name), symbol: symbol ?? "." }),
    );
    this.board.layers.edits.replaceChildren(...marks);
    this.board.misremember(this.board.misses ?? NO_MISSES); // it leaves the edited squares to us
    if ($("mind")) $("restore").disabled = !marks.length;
  }
}
