// Draws one board as SVG. Positions, plies and near-misses arrive in the shapes that serializer.py gives
// them.
// A "ghost" is the dim piece that shows a near-miss, and its "trail" is the curved arrow behind it.

const NO_MISSES = [];
const SQUARE = 100;
const MARGIN = 35;
const MAX_THREADS = 260;
const DRIFT_MS = 1100;
const GHOST_REACH = 40;
const TRAIL_REACH = 9;
// The real pieces lie over the ghosts, so that no glow can hide one.
const LAYERS = "squares veil goals afterimage marks walls ghosts pieces edits memories offers hints".split(
  " ",
);

const translate = ({ x, y }) => `translate(${x}px, ${y}px)`;
const isWhite = (symbol) => symbol !== symbol.toLowerCase();
const isPieceSymbol = (symbol) => /[a-z]/i.test(symbol);
const glyph = (symbol, look) => svg("use", { href: `#glyph-${symbol.toLowerCase()}`, class: look });
const solidGlyph = (symbol) => glyph(symbol, isWhite(symbol) ? "white" : "black");
const rememberedGlyph = (symbol) => glyph(symbol, `remembered ${isWhite(symbol) ? "as-white" : "as-black"}`);
const pieceIcon = (symbol) =>
  svg("svg", { viewBox: "-50 -50 100 100", "aria-hidden": true }, solidGlyph(symbol));
const stagger = (misses) => Math.min(220, 1300 / misses.length);

/** The near-miss that stands for its turn while none is pointed at: the likeliest that has a false memory. */
function leadingMiss(misses) {
  const likeliestFirst = misses.toSorted((a, b) => b.probability - a.probability);
  return likeliestFirst.find((miss) => miss.memories.length) ?? likeliestFirst[0] ?? null;
}

/** Milliseconds until every ghost of a turn has arrived. */
const driftTime = (misses) => (misses.length ? DRIFT_MS + stagger(misses) * (misses.length - 1) : 0);

/** Returns a curve between two points, as a function of 0 to 1. Only near-misses have a `bend`. */
function curvedPath(from, to, bend) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  return (t) => {
    const swell = 4 * t * (1 - t) * bend;
    return { x: from.x + dx * t - dy * swell, y: from.y + dy * t + dx * swell };
  };
}

const samples = (curve, end = 1) => Array.from({ length: 17 }, (_, step) => curve((end * step) / 16));
const polyline = (points) => `M${points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ")}`;

/** Returns the offset and size of one of `crowd` ghosts on a square. A piece there keeps the middle. */
function ghostPlacement(index, crowd, occupied) {
  if (crowd === 1 && !occupied) return { x: 0, y: 0, size: 1 };
  const angle = -0.7 + (2 * Math.PI * index) / crowd;
  const radius = crowd > 3 ? 33 : occupied ? 28 : 23;
  return { x: radius * Math.cos(angle), y: radius * Math.sin(angle), size: crowd > 3 ? 0.55 : 0.75 };
}

/** Returns the outline of an arrow that widens along the points. */
function arrow(points, width) {
  const beside = (index, distance, ahead = 0) => {
    const [a, b] = [points[Math.max(index - 1, 0)], points[Math.max(index, 1)]];
    const angle = Math.atan2(b.y - a.y, b.x - a.x);
    const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    return {
      x: points[index].x - distance * sin + ahead * cos,
      y: points[index].y + distance * cos + ahead * sin,
    };
  };
  const last = points.length - 1;
  const side = (sign) => points.map((_, index) => beside(index, (sign * width * index) / last));
  const head = [beside(last, 2.6 * width, -3), beside(last, 0, 5 * width), beside(last, -2.6 * width, -3)];
  return `${polyline([...side(1), ...head, ...side(-1).reverse()])}Z`;
}

class Board {
  /** `onPoint` is called with the near-miss under the pointer, or with null. */
  constructor(host, onPoint = () => {}) {
    const [width, height] = [setup.files * SQUARE, setup.ranks * SQUARE];
    this.root = svg("svg", {
      class: "board",
      role: "img",
      "aria-label": host.querySelector("figcaption").textContent,
      viewBox: `${-MARGIN} ${-MARGIN} ${width + 2 * MARGIN} ${height + 2 * MARGIN}`,
    });
    this.layers = {};
    for (const name of LAYERS) {
      this.layers[name] = this.root.appendChild(svg("g", { class: name }));
    }
    this.ghosts = new Map(); // by near-miss: its node, where it stands, its size, and points along its trail
    this.pieces = new Map();
    this.root.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") onPoint(this.ghostAt(event) ?? this.trailAt(event));
    });
    this.root.addEventListener("pointerleave", () => onPoint(null));
    host.querySelector("figcaption").after(this.root);
    this.orient(true);
  }

  centre(square) {
    const [file, rank] = [square % setup.files, Math.floor(square / setup.files)];
    const [column, row] = this.whiteBelow ? [file, setup.ranks - 1 - rank] : [setup.files - 1 - file, rank];
    return { x: (column + 0.5) * SQUARE, y: (row + 0.5) * SQUARE };
  }

  pointAt(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
  }

  /** The square under the pointer, or -1. */
  squareAt(event) {
    const at = this.pointAt(event);
    return setup.squares.findIndex((_, square) => {
      const { x, y } = this.centre(square);
      return Math.max(Math.abs(at.x - x), Math.abs(at.y - y)) <= SQUARE / 2;
    });
  }

  /** The near-miss whose ghost stands nearest the pointer, or null. A finger reaches its whole square. */
  ghostAt(event) {
    const at = this.pointAt(event);
    const touched = event.pointerType === "touch" && this.squareAt(event);
    return this.nearestGhost((miss, { spot, size }) => {
      const distance = Math.hypot(at.x - spot.x, at.y - spot.y);
      return miss.target === touched || distance < GHOST_REACH * size ** 2 ? distance : Infinity;
    });
  }

  trailAt(event) {
    const at = this.pointAt(event);
    return this.nearestGhost((_, { track }) => {
      const distance = Math.min(...track.map(({ x, y }) => Math.hypot(at.x - x, at.y - y)));
      return distance < TRAIL_REACH ? distance : Infinity;
    });
  }

  nearestGhost(distanceTo) {
    // Ghosts are out of the way while a piece is held.
    if (this.root.classList.contains("holding")) return null;
    const distances = [...this.ghosts].map(([miss, ghost]) => distanceTo(miss, ghost));
    const least = Math.min(...distances);
    return least < Infinity ? [...this.ghosts.keys()][distances.indexOf(least)] : null;
  }

  tile(square, look, inset = 0) {
    const { x, y } = this.centre(square);
    const side = SQUARE - 2 * inset;
    return svg("rect", { x: x - side / 2, y: y - side / 2, width: side, height: side, class: look });
  }

  line(origin, target, look) {
    const [from, to] = [this.centre(origin), this.centre(target)];
    return svg("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y, class: look });
  }

  /** Turn the board and clear it. */
  orient(whiteBelow) {
    this.whiteBelow = whiteBelow;
    this.board = "";
    this.misses = NO_MISSES;
    this.featured = null; // the near-miss whose belief is on show
    this.ghosts.clear();
    for (const layer of Object.values(this.layers)) layer.replaceChildren();
    const [width, height] = [setup.files * SQUARE, setup.ranks * SQUARE];
    const label = (text, x, y) => svg("text", { x, y, dy: ".35em", class: "coordinate" }, text);
    const drawn = [svg("rect", { x: -5, y: -5, width: width + 10, height: height + 10, class: "frame" })];
    setup.squares.forEach((name, square) => {
      const [file, rank] = [square % setup.files, Math.floor(square / setup.files)];
      const tile = this.tile(square, (file + rank) % 2 ? "light" : "dark");
      tile.dataset.square = name;
      drawn.push(tile);
      if (rank === 0) drawn.push(label(name[0], this.centre(square).x, height + 21));
      if (file === 0) drawn.push(label(name.slice(1), -21, this.centre(square).y));
    });
    this.layers.squares.append(...drawn);
    this.layers.veil.append(svg("rect", { width, height }));
    this.layers.goals.append(...(setup.goals ?? []).map((square) => this.goal(square)));
  }

  /** Returns the frame and the flag of a square that wins the game for the piece that reaches it. */
  goal(square) {
    const mark = svg("use", { href: "#goal", ...this.centre(square), class: "goal" });
    mark.dataset.goal = setup.squares[square];
    return mark;
  }

  /** Set out the pieces. One that has left a square and turned up on another slides there. */
  place(board) {
    const before = this.board;
    if (board === before) return;
    const left = [...before].flatMap((symbol, square) => (symbol === board[square] ? [] : [square]));
    this.board = board;
    this.pieces.clear();
    [...board].forEach((symbol, square) => {
      if (!isPieceSymbol(symbol)) return;
      const here = translate(this.centre(square));
      const piece = svg("g", { style: `transform: ${here}`, "data-piece": symbol + setup.squares[square] });
      piece.append(solidGlyph(symbol));
      this.pieces.set(square, piece);
      if (symbol === before[square]) return;
      const source = left.findIndex((other) => before[other] === symbol);
      if (source < 0) return animate(piece, { opacity: [0, 1] }, { duration: 400 });
      const there = translate(this.centre(left.splice(source, 1)[0]));
      animate(piece, { transform: [there, here] }, { duration: 260, easing: "cubic-bezier(.2, .9, .2, 1)" });
    });
    this.layers.pieces.replaceChildren(...this.pieces.values());
    const wall = (square) =>
      svg("use", { href: "#wall", ...this.centre(square), "data-wall": setup.squares[square] });
    this.layers.walls.replaceChildren(
      ...[...board].flatMap((symbol, square) => (symbol === "*" ? [wall(square)] : [])),
    );
  }

  /** Show a position, and the ply that led to it if there is one. */
  show(position, ply) {
    this.place(position.board);
    const marks = [];
    if (position.check !== null) marks.push(this.halo("forced", 62, this.centre(position.check)));
    if (ply?.move) {
      const look = ply.forced ? "forced" : ply.dreamed ? "lucid" : "played";
      const target = this.tile(ply.target, `mark target ${look}`, 2);
      marks.push(this.tile(ply.origin, `mark ${look}`, 2), target);
      if (ply.forced) marks.push(this.line(ply.origin, ply.target, "shove"));
      if (look === "lucid") marks.push(this.focus(ply.target));
      marks.push(...(ply.exploded ?? []).map((square) => this.blast(square)));
    }
    this.layers.marks.replaceChildren(...marks);
  }

  /** Returns the burst on a square whose piece was blown up. */
  blast(square) {
    return svg("use", { href: "#blast", ...this.centre(square), "data-blast": setup.squares[square] });
  }

  halo(colour, r, { x, y } = { x: 0, y: 0 }) {
    return svg("circle", { cx: x, cy: y, r, fill: `url(#halo-${colour})` });
  }

  /** Returns the halo that shrinks onto the target of a legal move. */
  focus(square) {
    const light = this.halo("lucid", 70);
    animate(
      light,
      { transform: ["scale(2.6)", "scale(1)"], opacity: [0, 1] },
      { duration: 380, easing: "ease-out" },
    );
    return svg("g", { style: `transform: ${translate(this.centre(square))}` }, light);
  }

  /** Show a believed board: faint where it is unsure, and marked where it differs from the real one. */
  showBelief({ board: remembered, certainty }, real) {
    // A wall that has stood from the start is a part of the board, and no matter of belief.
    const isFixed = (square) => real[square] === "*" && setup.start[square] === "*";
    const board = [...remembered].map((symbol, square) => (isFixed(square) ? "*" : symbol)).join("");
    this.isBelieved = true;
    this.place(board);
    for (const [square, piece] of this.pieces) {
      piece.style.opacity = 0.25 + (0.75 * (certainty?.[square] ?? 9)) / 9;
      const draw = board[square] === real[square] ? solidGlyph : rememberedGlyph;
      piece.replaceChildren(draw(board[square]));
    }
    const wrong = [...board].flatMap((symbol, square) => (symbol === real[square] ? [] : [square]));
    this.layers.marks.replaceChildren(...wrong.map((square) => this.tile(square, "mark mistaken", 3)));
  }

  /** Show a turn's near-misses: drifting in if the turn is still going on, and fading if it is over. */
  showNearMisses(misses, dreaming) {
    this.root.classList.toggle("dreaming", dreaming && misses.length > 0);
    this.feature(leadingMiss(misses));
    if (misses === this.misses) return;
    this.misses = misses;
    this.ghosts.clear();
    const drawn = misses.filter((miss) => miss.origin !== null);
    drawn.forEach((miss, index) => {
      const crowd = drawn.filter((other) => other.target === miss.target);
      const room = ghostPlacement(crowd.indexOf(miss), crowd.length, this.board[miss.target] !== ".");
      this.ghosts.set(miss, this.ghost(miss, room, dreaming ? index * stagger(misses) : null));
    });
    this.layers.ghosts.replaceChildren(...[...this.ghosts.values()].map(({ node }) => node));
  }

  /** Draw the false memories that one near-miss rests on. Another's belong to another belief. */
  feature(miss) {
    this.featured = miss;
    const edited = (square) => this.layers.edits.querySelector(`[data-memory$="${setup.squares[square]}"]`);
    const wrong = (miss?.memories ?? []).filter(
      ({ square, symbol }) => symbol !== this.board[square] && !edited(square),
    );
    this.layers.memories.replaceChildren(...wrong.map((memory) => this.falseMemory(memory)));
  }

  /**
   * Returns a dashed frame with what the dreamer believes. Beside a real piece, that is small and in a
   * corner.
   */
  falseMemory({ square, symbol }) {
    const believed = isPieceSymbol(symbol)
      ? rememberedGlyph(symbol)
      : svg("use", symbol === "*" ? { href: "#wall", opacity: 0.5 } : { href: "#nothing", class: "nothing" });
    const isOccupied = this.board[square] !== ".";
    const content = isOccupied
      ? svg("g", { class: "corner" }, svg("circle", { class: "badge", r: 50 }), believed)
      : believed;
    return svg(
      "g",
      { class: "memory", "data-memory": symbol + setup.squares[square] },
      this.tile(square, "fog", 4),
      svg("g", { style: `transform: ${translate(this.centre(square))}` }, content),
    );
  }

  /** Draw a straight arrow for each legal move. The likelier the move, the wider its arrow. */
  showArrows(moves) {
    const arrows = moves.map(({ move, origin, target, probability }) => {
      const shaft = samples(curvedPath(this.centre(origin), this.centre(target), 0), 0.85);
      return svg("path", { d: arrow(shaft, 2 + 7 * Math.sqrt(probability)), "data-move": move });
    });
    this.layers.offers.replaceChildren(...arrows);
  }

  ghost(miss, room, delay) {
    const [from, to] = [this.centre(miss.origin), this.centre(miss.target)];
    to.x += room.x;
    to.y += room.y;
    const curve = curvedPath(from, to, miss.bend);
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    const shaft = samples(curve, Math.max(0.3, 1 - (48 * room.size) / length));
    const trail = svg("path", { class: "trail", d: length > 40 ? arrow(shaft, 1.6 + 1.8 * miss.glow) : "" });
    const piece =
      this.isBelieved && isPieceSymbol(this.board[miss.origin]) ? this.board[miss.origin] : miss.piece;
    const shape = (look) => (piece ? glyph(piece, look) : svg("circle", { class: look, r: 15 }));
    const body = svg(
      "g",
      { style: `transform: ${translate(to)}` },
      this.halo(miss.reason, 88 * room.size),
      svg("g", { class: "adrift", style: `scale: ${room.size}` }, shape("aura"), shape("shape")),
    );
    const style = `color: var(--${miss.reason}); --glow: ${miss.glow}; --phase: ${-(miss.origin + miss.target) % 7}s`;
    const node = svg("g", { class: "ghost", style, "data-move": miss.move }, trail, body);
    if (delay !== null) {
      const timing = { duration: DRIFT_MS, delay, easing: "cubic-bezier(.3, 0, .2, 1)" };
      animate(body, { transform: samples(curve).map(translate), opacity: [0, 1, 1] }, timing);
      animate(trail, { opacity: [0, 0, 0.75] }, timing);
    }
    const steps = Math.ceil(length / TRAIL_REACH);
    const track = Array.from({ length: steps }, (_, step) => curve(0.4 + (0.6 * step) / steps));
    return { node, spot: to, size: room.size, track };
  }

  /** Draw earlier near-misses as thin lines, with the oldest faintest. */
  showThreads(misses) {
    const kept = misses.filter((miss) => miss.origin !== null).slice(-MAX_THREADS);
    const threads = kept.map((miss, index) => {
      const d = polyline(samples(curvedPath(this.centre(miss.origin), this.centre(miss.target), miss.bend)));
      const opacity = 0.34 * miss.glow * (1 - (kept.length - index) / MAX_THREADS) + 0.03;
      return svg("path", { d, opacity, style: `color: var(--${miss.reason})` });
    });
    this.layers.afterimage.replaceChildren(...threads);
  }

  /** Dim every ghost but this one, if it is on this board. */
  dimOthers(miss) {
    const ghost = this.ghosts.get(miss);
    this.root.classList.toggle("pointing", Boolean(ghost));
    for (const other of this.ghosts.values()) other.node.classList.toggle("pointed", other === ghost);
    return ghost;
  }

  /** Single out one ghost and its nearest legal move. */
  point(miss) {
    const ghost = this.dimOthers(miss);
    this.feature(this.misses.includes(miss) ? miss : leadingMiss(this.misses));
    this.layers.hints.querySelector(".nearest")?.remove();
    if (ghost && miss.nearest)
      this.layers.hints.append(this.line(miss.nearest.origin, miss.nearest.target, "nearest"));
  }
}
