// Every game is kept in the browser, under its model's name. A tab remembers which one it has open.
// Nothing is removed to make room. A game that does not fit stays in `unstored`, and the page says so.

const STORAGE_PREFIX = "daydream/1/";
const MODEL_PREFIX = `${STORAGE_PREFIX}${setup.table}/`;

const newId = () => `${Date.now()}-${Math.random().toString(36).slice(2)}`;
const movesOf = (game) => game.plies.map((ply) => ply.move);

/** Whether a game holds anything that somebody did. */
const holdsWork = (game) =>
  game.plies.length + (game.undone?.length ?? 0) + Object.keys(game.edits).length > 0;

/** A browser that is set to keep nothing throws at the mere mention of its storage. */
function ifAllowed(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

const readKey = (key) => ifAllowed(() => JSON.parse(localStorage.getItem(key)));

/** Returns the games of every model that was played at this address, by their keys. */
function storedGames() {
  const keys = (ifAllowed(() => Object.keys(localStorage)) ?? []).filter((key) =>
    key.startsWith(STORAGE_PREFIX),
  );
  return new Map(keys.map((key) => [key, readKey(key)]).filter(([, game]) => game?.plies));
}

const gameStore = {
  unstored: new Map(), // by key, the games that last only as long as this page

  keyOf: (game) => MODEL_PREFIX + game.id,
  get: (id) => gameStore.unstored.get(MODEL_PREFIX + id) ?? readKey(MODEL_PREFIX + id),
  isOurs: (game) => (readKey(gameStore.keyOf(game)) ?? game).keptMoves === game.keptMoves,
  isAllowed: () => ifAllowed(() => localStorage.length) !== null,

  /** Keys and games of every model, the least recently changed first. */
  entries: () =>
    [...new Map([...storedGames(), ...gameStore.unstored])].sort(([, a], [, b]) => a.keptAt - b.keptAt),

  /** This model's games, in the same order. */
  all: () => gameStore.entries().flatMap(([key, game]) => (key.startsWith(MODEL_PREFIX) ? [game] : [])),

  /** This tab's game, or else the latest of any tab. */
  resume: () =>
    gameStore.get(ifAllowed(() => sessionStorage.getItem(MODEL_PREFIX))) ?? gameStore.all().at(-1),

  remove(key) {
    gameStore.unstored.delete(key);
    ifAllowed(() => localStorage.removeItem(key));
  },

  /** Remove a game, unless another tab has played on in it. */
  drop(game) {
    if (gameStore.isOurs(game)) gameStore.remove(gameStore.keyOf(game));
  },

  put(game) {
    gameStore.unstored.delete(gameStore.keyOf(game));
    // If another tab has moved in this game meanwhile, each goes on with its own.
    if (!gameStore.isOurs(game)) game.id = newId();
    game.keptAt = Date.now();
    ifAllowed(() => sessionStorage.setItem(MODEL_PREFIX, game.id));
    const keptMoves = movesOf(game).join(" ");
    try {
      localStorage.setItem(gameStore.keyOf(game), JSON.stringify({ ...game, keptMoves }));
      game.keptMoves = keptMoves;
    } catch {
      gameStore.unstored.set(gameStore.keyOf(game), game);
    }
  },
};
