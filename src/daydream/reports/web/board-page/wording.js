// Puts turns, near-misses and endings into words.

const sideName = (white) => (white ? "White" : "Black");
// A game from a set-up position has a `first_ply` of its own, which is odd if Black moves first.
const moveNumber = (ply, firstPly = 2 * setup.first_move) => Math.floor((firstPly + ply) / 2);

/** Whether the attempt was made on a belief of its own. The play page stores only that there was one. */
const hasOwnBelief = (miss) => Boolean(miss.belief || miss.hadBelief || miss.memories.length);

/** Counts a turn's illegal attempts, and also the rows of its list if some attempts were repeats. */
function nearMisses({ misses }) {
  const attempts = misses.reduce((sum, miss) => sum + miss.count, 0);
  const all = count(attempts, "near-miss", "near-misses");
  return attempts === misses.length ? all : `${all} (${misses.length} different)`;
}

/**
 * Splits a near-miss's sentence into the rule that it breaks and the false memory behind it, if it has one.
 */
function sentenceParts({ sentence, memories }) {
  const start = memories.length ? sentence.lastIndexOf("; it ") : -1;
  if (start < 0) return { rule: sentence, memory: "" };
  return { rule: sentence.slice(0, start), memory: sentence.slice(start) };
}

/** Explains those words and figures that a list of these near-misses uses. */
function glossOf(misses) {
  const sentences = [];
  const hasProbabilities = misses.some((miss) => miss.probability !== null);
  if (misses.some(hasOwnBelief)) {
    sentences.push("A belief is the board as it remembers it. Under forgetting, each attempt has its own.");
    sentences.push("A percentage is an attempt’s chance on its own belief, so the sum may pass 100.");
  } else if (hasProbabilities) sentences.push("A percentage is the chance that it attempts that move.");
  const repeated = misses.find((miss) => miss.count > 1);
  if (repeated) sentences.push(`×${repeated.count} marks a move that it attempted ${repeated.count} times.`);
  if (misses.some((miss) => miss.memories.length || miss.legal_plies_ago))
    sentences.push("A ply is one side’s move.");
  return sentences.join(" ");
}

function footnotes(miss) {
  const tries = miss.count > 1 ? `tried ${miss.count} times` : "";
  const probability = miss.probability === null ? "" : `Probability ${percent(miss.probability)}`;
  const whose = miss.legal_for ? `, for ${miss.legal_for}` : "";
  return [
    [probability, tries].filter(Boolean).join(", "),
    miss.nearest && `Nearest legal move: ${miss.nearest.move}`,
    miss.legal_plies_ago && `It was legal ${count(miss.legal_plies_ago, "ply", "plies")} ago${whose}`,
    miss.believed && "Legal on the board that it believed in",
  ].filter(Boolean);
}

/** Any ending may be decisive, or drawn, in some rule set. Only the result says which. */
function ending({ ending, result, cause }) {
  if (ending === "ply_cap") return "Stopped at the limit on a game’s length";
  const how = ending === "fifty_moves" ? "the move limit" : ending.replaceAll("_", " ");
  if (result === "*") return `Stopped: ${how}`;
  const winner = { "1-0": "White", "0-1": "Black" }[result];
  const who = winner ? `${winner} wins` : "Drawn";
  if (ending === "forfeit") return `${who} by forfeit: none of the model’s attempts was legal`;
  if (ending === "variant_end")
    return cause ? `${who}: ${cause}` : `${who} under the rules of ${setup.rules}`;
  if (Boolean(winner) === (ending === "checkmate")) return `${who} by ${how}`;
  return `${who}: that is how ${setup.rules} scores ${how}`;
}
