// Lists the browser's games, saves them as PGN, and removes those that have been saved.

const SIDES = { white: "White", black: "Black", both: "Two players", watch: "Watched" };

function gameLabel({ id, side, plies, positions, takenOverAt }) {
  const begun = new Date(parseInt(id)).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
  });
  const length = count(Math.ceil(plies.length / 2), "move", "moves");
  const parts = [SIDES[side], takenOverAt && "taken over", length, positions.at(-1).outcome?.result, begun];
  return parts.filter(Boolean).join(" · ");
}

/**
 * The server knows only its own model's rules, so another model's game is written here, with its moves alone.
 */
function plainPgn({ plies, positions }) {
  const result = positions.at(-1).outcome?.result ?? "*";
  const moves = plies.map((ply, index) => (index % 2 ? `${ply.san}\n` : `${index / 2 + 1}. ${ply.san} `));
  return `[Event "Daydream"]\n[Result "${result}"]\n\n${moves.join("")}${result}\n\n`;
}

async function pgnOf(key, game, signal) {
  if (!key.startsWith(MODEL_PREFIX)) return plainPgn(game);
  const request = {
    moves: movesOf(game),
    side: game.side,
    near_misses: game.plies.map((ply) => ply.misses.map((miss) => miss.move)),
    forced: game.plies.flatMap((ply, index) => (ply.forced ? [index] : [])),
    taken_over_at: takeOverPly(game),
  };
  return (await askServer("pgn", request, signal)).pgn;
}

class SavedGames {
  constructor(match) {
    // `saved` has the moves that each game had when it was saved, by its key.
    Object.assign(this, { match, saved: new Map(), listedFor: null });
    $("pgn").onclick = () => this.save([[gameStore.keyOf(match.game), match.game]]);
    $("manage").onclick = $("make-room").onclick = () => this.openDialog();
    $("save-all").onclick = () => this.save(this.entries());
    $("remove-saved").onclick = () => this.removeSaved();
    addEventListener("beforeunload", (event) => {
      if (this.unstored().some((entry) => !this.isSaved(entry))) event.preventDefault();
    });
  }

  entries() {
    return gameStore.entries().filter(([, game]) => holdsWork(game));
  }

  unstored() {
    return [...gameStore.unstored].filter(([, game]) => holdsWork(game));
  }

  isSaved([key, game]) {
    return this.saved.get(key) === movesOf(game).join(" ");
  }

  /** The games that may be removed: those that were saved as they stand, and are not on the board. */
  removable() {
    return this.entries().filter(
      (entry) => this.isSaved(entry) && entry[0] !== gameStore.keyOf(this.match.game),
    );
  }

  /** Download the games as one file. */
  async save(entries) {
    const snapshots = structuredClone(entries); // a game may go on while the server answers
    await runSideRequest(async (signal) => {
      const texts = [];
      for (const [key, game] of snapshots) texts.push(await pgnOf(key, game, signal));
      const href = URL.createObjectURL(new Blob(texts, { type: "application/x-chess-pgn" }));
      html("a", { href, download: "daydream.pgn" }).click();
      for (const [key, game] of snapshots) this.saved.set(key, movesOf(game).join(" "));
    }, new AbortController().signal);
    if ($("stored").open) this.drawDialog();
  }

  removeSaved() {
    for (const [key] of this.removable()) gameStore.remove(key);
    for (const game of [...gameStore.unstored.values(), this.match.game]) gameStore.put(game);
    this.listedFor = null;
    this.match.onChange();
    this.drawDialog();
  }

  /** Draw the list to choose a game from, and the warning that the storage has failed. */
  draw() {
    const { game } = this.match;
    if (this.listedFor !== game.id) {
      this.listedFor = game.id;
      const games = [game, ...gameStore.all().filter((other) => other.id !== game.id && holdsWork(other))];
      games.sort((a, b) => b.id.localeCompare(a.id));
      $("games").replaceChildren(...games.map((each) => html("option", { value: each.id }, gameLabel(each))));
      $("games").value = game.id;
    }
    $("games").selectedOptions[0].textContent = gameLabel(game);

    const isAtRisk = this.unstored().length > 0 || gameStore.unstored.has(gameStore.keyOf(game));
    showControl($("storage-warning"), isAtRisk);
    const warning = gameStore.isAllowed()
      ? "This browser’s storage is full, so new moves are not kept. Your earlier games are safe."
      : "This browser will not keep the game. Save it before you leave.";
    showText($("storage-warning").querySelector("p"), isAtRisk ? warning : "");
  }

  openDialog() {
    this.drawDialog();
    $("stored").showModal();
  }

  drawDialog() {
    const row = (entry) => {
      const [key, game] = entry;
      const notes = [
        !key.startsWith(MODEL_PREFIX) && "another model’s",
        key === gameStore.keyOf(this.match.game) && "on the board",
        gameStore.unstored.has(key) && "not kept",
        this.isSaved(entry) && "saved",
      ];
      const button = html("button", { type: "button", "aria-label": `Save ${gameLabel(game)}` }, "Save");
      button.onclick = () => this.save([entry]);
      const label = html("span", {}, gameLabel(game), html("small", {}, notes.filter(Boolean).join(" · ")));
      return html("li", {}, label, button);
    };
    const list = $("stored").querySelector("ul");
    if (list.contains(document.activeElement)) $("save-all").focus();
    list.replaceChildren(...this.entries().toReversed().map(row));
    const removable = this.removable().length;
    $("remove-saved").textContent = removable
      ? `Remove ${count(removable, "saved game", "saved games")}`
      : "Remove saved games";
    enableButton($("remove-saved"), removable > 0);
    enableButton($("save-all"), list.children.length > 0);
  }
}
