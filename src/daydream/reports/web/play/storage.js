// Every game is kept in the browser, under its model's name. A tab remembers which one it has open.

const STORAGE_PREFIX = "daydream/1/";
const MODEL_PREFIX = `${STORAGE_PREFIX}${setup.table}/`;

const newId = () => `${Date.now()}-${Math.random().toString(36).slice(2)}`;
const withoutGhosts = (game) => ({ ...game, plies: game.plies.map((ply) => ({ ...ply, misses: [] })) });

/** A browser that is set to keep nothing throws at the mere mention of its storage. */
function ifAllowed(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

const readKey = (key) => ifAllowed(() => JSON.parse(localStorage.getItem(key)));

/** Keys and games, the least recently changed first. */
function storedGames(prefix) {
  const keys = (ifAllowed(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(prefix));
  const entries = keys.map((key) => [key, readKey(key)]).filter(([, game]) => game?.plies);
  return entries.sort(([, a], [, b]) => a.keptAt - b.keptAt);
}

const gameStore = {
  get: (id) => readKey(MODEL_PREFIX + id),
  all: () => storedGames(MODEL_PREFIX).map(([, game]) => game),
  isOurs: (game) => (gameStore.get(game.id) ?? game).keptMoves === game.keptMoves,
  drop: (game) => ifAllowed(() => gameStore.isOurs(game) && localStorage.removeItem(MODEL_PREFIX + game.id)),

  /** This tab's game, or else the latest of any tab. */
  resume: () => gameStore.get(ifAllowed(() => sessionStorage.getItem(MODEL_PREFIX))) ?? gameStore.all().at(-1),

  /** Returns whether the game could be kept. */
  put(game) {
    // If another tab has moved in this game meanwhile, each goes on with its own.
    if (!gameStore.isOurs(game)) game.id = newId();
    game.keptMoves = game.plies.map((ply) => ply.move).join(" ");
    game.keptAt = Date.now();
    ifAllowed(() => sessionStorage.setItem(MODEL_PREFIX, game.id));
    const write = (key, value) => ifAllowed(() => localStorage.setItem(key, JSON.stringify(value)) ?? true);
    const own = MODEL_PREFIX + game.id;
    if (write(own, game)) return true;
    // The storage is full. Ghosts take most of the room, so the oldest games give up those first.
    const others = storedGames(STORAGE_PREFIX).filter(([key]) => key !== own);
    for (const [key, other] of others) if (write(key, withoutGhosts(other)) && write(own, game)) return true;
    const lean = withoutGhosts(game);
    if (write(own, lean)) return true;
    for (const [key] of others) {
      localStorage.removeItem(key);
      if (write(own, lean)) return true;
    }
    return false;
  },
};
