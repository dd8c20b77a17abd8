// Every game is kept in the browser, under its model's name. A tab remembers which one it has open.

const SHELF = "daydream/1/";
const OWN_SHELF = `${SHELF}${setup.table}/`;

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
function shelved(prefix) {
  const keys = (ifAllowed(() => Object.keys(localStorage)) ?? []).filter((key) => key.startsWith(prefix));
  const entries = keys.map((key) => [key, readKey(key)]).filter(([, game]) => game?.plies);
  return entries.sort(([, a], [, b]) => a.keptAt - b.keptAt);
}

const shelf = {
  get: (id) => readKey(OWN_SHELF + id),
  all: () => shelved(OWN_SHELF).map(([, game]) => game),
  isOurs: (game) => (shelf.get(game.id) ?? game).keptMoves === game.keptMoves,
  drop: (game) => ifAllowed(() => shelf.isOurs(game) && localStorage.removeItem(OWN_SHELF + game.id)),

  /** This tab's game, or else the latest of any tab. */
  resume: () => shelf.get(ifAllowed(() => sessionStorage.getItem(OWN_SHELF))) ?? shelf.all().at(-1),

  /** Returns whether the game could be kept. */
  put(game) {
    // If another tab has moved in this game meanwhile, each goes on with its own.
    if (!shelf.isOurs(game)) game.id = newId();
    game.keptMoves = game.plies.map((ply) => ply.move).join(" ");
    game.keptAt = Date.now();
    ifAllowed(() => sessionStorage.setItem(OWN_SHELF, game.id));
    const write = (key, value) => ifAllowed(() => localStorage.setItem(key, JSON.stringify(value)) ?? true);
    const own = OWN_SHELF + game.id;
    if (write(own, game)) return true;
    // The storage is full. Ghosts take most of the room, so the oldest games give up those first.
    const others = shelved(SHELF).filter(([key]) => key !== own);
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
