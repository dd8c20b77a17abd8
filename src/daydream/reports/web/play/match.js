// Holds the state of a game. The server keeps none, so every request carries the game's moves.

const PAUSE_MS = { reply: 350, watch: 700, ghosts: 600 };

/**
 * Returns a new game. `side` is the person's: white, black, both or watch.
 * Browsers store games with these keys, so they must not change. `knobs` holds the sliders' values, which
 * carry over from the game `before`, and `givenKnobs` holds the values that the command line gave. Games that
 * an earlier release stored lack `takenOverAt` and `undone`.
 */
function freshGame(side, before) {
  return {
    id: newId(),
    number: before ? before.number + 1 : 0, // it varies the seed
    before: before && holdsWork(before) ? before.id : before?.before,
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
    takenOverAt: 0, // the plies that were watched before the person took a side
    undone: [], // for each Undo since the last move, what it took back
  };
}

/** If the command line now gives other values for the sliders, they replace the stored ones. */
function resumedGame(game) {
  if (JSON.stringify(game.givenKnobs) === JSON.stringify(setup.sliders)) return game;
  return { ...game, knobs: { ...setup.sliders }, givenKnobs: setup.sliders };
}

/** The plies that were watched. A game that does not record them shows them by the dreamer's moves. */
function takeOverPly({ takenOverAt, side, plies, positions }) {
  const wasDreamedForPerson = (ply, index) =>
    ply.dreamed && side === (positions[index].white ? "white" : "black");
  if (takenOverAt !== undefined) return takenOverAt;
  const lastWatched = plies.findLastIndex(wasDreamedForPerson);
  return lastWatched < 0 ? 0 : lastWatched + 2;
}

class Match {
  /**
   * `onChange` is called after every change to what should be on screen.
   * `isPersonMoving` tells whether the person has begun a move, which drifting ghosts must not hold up.
   */
  constructor(onChange, isPersonMoving) {
    Object.assign(this, { onChange, isPersonMoving, game: null, work: new AbortController() });
    this.legal = null; // the moves in the last position, once they are known
    this.dreaming = false; // whether the last ply is held back while its ghosts drift
  }

  get position() {
    return this.game.positions.at(-1);
  }

  get moves() {
    return movesOf(this.game);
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

  /** Whether the person's next move is White's, or null if they have no next move. */
  get personIsWhite() {
    const { side, sent } = this.game;
    if (side === "watch" || this.outcome) return null;
    return side === "both" ? this.position.white !== Boolean(sent) : side === "white";
  }

  /** The ply of the person's last move, or -1. */
  get lastOwn() {
    const last = this.game.positions.slice(0, -1).findLastIndex((position) => this.isPersons(position));
    return last >= takeOverPly(this.game) ? last : -1;
  }

  isPersons(position) {
    return ["both", position.white ? "white" : "black"].includes(this.game.side);
  }

  keep() {
    gameStore.put(this.game);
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
    if (!answer.ply.misses.length || game.viewed !== null || this.isPersonMoving()) return;
    this.keep();
    this.dreaming = true;
    this.onChange();
    await pause(driftTime(answer.ply.misses) + PAUSE_MS.ghosts, signal);
    this.dreaming = false;
  }

  record({ ply, position: { legal, ...position } }) {
    const { game } = this;
    const { surviving, ended } = splitEdits(game.edits, this.position.board, position.board);
    const misses = ply.misses.map(({ belief, ...miss }) => ({ ...miss, hadBelief: Boolean(belief) }));
    game.edits = surviving;
    game.undone = [];
    game.plies.push({ ...ply, misses, endedEdits: ended });
    game.positions.push(position);
    game.sent = null;
    this.legal = legal;
  }

  open(game) {
    if (!holdsWork(this.game)) gameStore.drop(this.game);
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

  /**
   * Returns the fields of the game as it was after so many plies. The edits that later moves ended are back.
   */
  fieldsAfter(played) {
    const { positions, plies, edits } = this.game;
    const ended = plies.slice(played).map((ply) => ply.endedEdits);
    return {
      positions: positions.slice(0, played + 1),
      plies: plies.slice(0, played),
      edits: Object.assign({}, edits, ...ended.reverse()),
      viewed: null,
    };
  }

  /** Play on from the position on show, for the side to move. The watched game stays as a game of its own. */
  takeOver() {
    const { played } = this;
    const side = this.game.positions[played].white ? "white" : "black";
    this.game.paused = true;
    this.keep();
    const { id, before } = freshGame(side, this.game);
    const fields = { id, before, side, whiteBelow: side === "white", paused: false, takenOverAt: played };
    this.open({ ...structuredClone(this.game), ...this.fieldsAfter(played), ...fields });
  }

  /** The game that was on the board before this one, if it is still kept. */
  get gameBefore() {
    return this.game.before ? gameStore.get(this.game.before) : null;
  }

  get canTakeBack() {
    return Boolean(this.game.sent) || this.lastOwn >= 0;
  }

  /** Take back the person's last move and the reply. */
  takeBack() {
    const { game, lastOwn } = this;
    if (game.sent) return this.change({ sent: null });
    const takenBack = { plies: game.plies.slice(lastOwn), positions: game.positions.slice(lastOwn + 1) };
    this.legal = null;
    this.change({ ...this.fieldsAfter(lastOwn), undone: [...(game.undone ?? []), takenBack] });
  }

  /** Put back what the last Undo took. */
  redo() {
    const { game } = this;
    const undone = game.undone.slice(0, -1);
    const { plies, positions } = game.undone.at(-1);
    plies.forEach((ply, index) => {
      game.edits = splitEdits(game.edits, this.position.board, positions[index].board).surviving;
      game.plies.push(ply);
      game.positions.push(positions[index]);
    });
    this.legal = null;
    this.change({ undone, viewed: null });
  }
}
