// Holds the state of a game. The server keeps none, so every request carries the game's moves.

const PAUSE_MS = { reply: 350, watch: 700, ghosts: 600 };

/**
 * Returns a new game. `side` is the person's: white, black, both or watch.
 * Browsers store games with these keys, so they must not change. `knobs` holds the sliders' values, which carry over
 * from the game `before`, and `givenKnobs` holds the values that the command line gave.
 */
function freshGame(side, before) {
  return {
    id: newId(),
    number: before ? before.number + 1 : 0, // it varies the seed
    before: before?.plies.length ? before.id : before?.before,
    side,
    whiteBelow: side !== "black",
    knobs: { ...(before?.knobs ?? setup.sliders) },
    givenKnobs: setup.sliders,
    edits: {},
    positions: [setup.opening],
    plies: [],
    sent: null, // the person's move, until the server has answered
    viewed: null, // the plies on show, unless that is all of them
    paused: false,
  };
}

/** If the command line now gives other values for the sliders, they replace the stored ones. */
function resumedGame(game) {
  if (JSON.stringify(game.givenKnobs) === JSON.stringify(setup.sliders)) return game;
  return { ...game, knobs: { ...setup.sliders }, givenKnobs: setup.sliders };
}

class Match {
  /** `onChange` is called after every change to what should be on screen. */
  constructor(onChange) {
    // `legal` is for the last position, and null until it is known. `dreaming` holds back the last ply.
    Object.assign(this, { onChange, game: null, legal: null, dreaming: false, work: new AbortController() });
  }

  get position() {
    return this.game.positions.at(-1);
  }

  get moves() {
    return this.game.plies.map((ply) => ply.move);
  }

  get outcome() {
    const capped = this.game.side === "watch" && this.game.plies.length >= setup.watch_plies;
    return this.position.outcome ?? (capped ? { ending: "ply_cap", result: "*" } : null);
  }

  /** The plies that have been shown to be played. */
  get known() {
    return this.game.plies.length - (this.dreaming ? 1 : 0);
  }

  get played() {
    return this.game.viewed ?? this.known;
  }

  get awaitsPerson() {
    return this.isPersons(this.position) && !this.outcome && !this.game.sent && !this.dreaming;
  }

  /** The ply of the person's last move, or -1. */
  get lastOwn() {
    return this.game.positions.slice(0, -1).findLastIndex((position) => this.isPersons(position));
  }

  isPersons(position) {
    return ["both", position.white ? "white" : "black"].includes(this.game.side);
  }

  keep() {
    const keptBefore = this.kept ?? true;
    this.kept = gameStore.put(this.game);
    if (keptBefore && !this.kept)
      showStatus("note", {
        text: "This browser will not keep the game. Save its PGN before you leave.",
        tone: "fault",
      });
  }

  /** Call off whatever is under way, make a change, and go on from there. */
  async change(fields = {}, { once = false } = {}) {
    this.work.abort();
    const { signal } = (this.work = new AbortController());
    Object.assign(this.game, fields);
    this.dreaming = false;
    this.fault = null;
    showStatus("note", null);
    try {
      await this.playUntilPersonsTurn(once, signal);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof RequestRefused)) throw error;
      this.fault = {
        text: error.message,
        tone: "fault",
        label: "Try again",
        action: () => this.change({}, { once }),
      };
      this.onChange();
    }
  }

  /** Let the opponent move until it is the person's turn. With `once`, it moves although it is paused. */
  async playUntilPersonsTurn(once, signal) {
    for (; ; once = false) {
      this.keep();
      this.onChange();
      const { game, moves } = this;
      if (this.outcome) return;
      if (game.sent) this.record(await askServer("move", { moves, move: game.sent.move }, signal));
      else if (!this.isPersons(this.position) && (once || !game.paused)) await this.reply(once, signal);
      else if (this.legal || game.side === "watch") return;
      else this.legal = (await askServer("position", { moves }, signal)).position.legal;
    }
  }

  async reply(atOnce, signal) {
    const { game, moves } = this;
    const request = { moves, game: game.number, ...game.knobs, ...(setup.dreams && { edits: game.edits }) };
    const wait = atOnce ? 0 : game.side === "watch" ? PAUSE_MS.watch : PAUSE_MS.reply;
    const [answer] = await Promise.all([askServer("reply", request, signal), pause(wait, signal)]);
    this.record(answer);
    if (!answer.ply.misses.length || game.viewed !== null) return;
    this.keep();
    this.dreaming = true;
    this.onChange();
    await pause(driftTime(answer.ply.misses) + PAUSE_MS.ghosts, signal);
    this.dreaming = false;
  }

  record({ ply, position: { legal, ...position } }) {
    const { game } = this;
    game.edits = survivingEdits(game.edits, this.position.board, position.board);
    game.plies.push({ ...ply, misses: ply.misses.map(({ belief, ...miss }) => miss) });
    game.positions.push(position);
    game.sent = null;
    this.legal = legal;
  }

  open(game) {
    if (this.game && !this.game.plies.length) gameStore.drop(this.game);
    Object.assign(this, { game, legal: null });
    this.change();
  }

  begin(side) {
    this.open(freshGame(side, this.game));
  }

  /** Show the game after so many plies. Looking back pauses Watch. */
  view(played) {
    const viewed = played < this.game.plies.length ? Math.max(played, 0) : null;
    this.change({ viewed, paused: this.game.paused || this.game.side === "watch" });
  }

  /** At the end of a game that is watched, a step is one more move. */
  step() {
    const asksForMore = this.game.side === "watch" && this.played === this.game.plies.length;
    if (asksForMore) this.change({ paused: true }, { once: true });
    else this.view(this.played + 1);
  }

  cutTo(played, fields) {
    const { positions, plies } = this.game;
    this.legal = null;
    this.change({
      positions: positions.slice(0, played + 1),
      plies: plies.slice(0, played),
      viewed: null,
      ...fields,
    });
  }

  /** Play on from the position on show, for the side to move. The moves after it stay in a game of their own. */
  takeOver() {
    const { played, game } = this;
    const side = game.positions[played].white ? "white" : "black";
    if (played < this.known) Object.assign(game, { before: game.id, id: newId() });
    this.cutTo(played, { side, whiteBelow: side === "white", paused: false });
  }

  /** Take back the person's last move. If there is none, take back the new game. */
  undo() {
    if (this.game.sent) this.change({ sent: null });
    else if (this.lastOwn >= 0) this.cutTo(this.lastOwn);
    else this.open(gameStore.get(this.game.before) ?? this.game);
  }
}
