// The address of a moment, as in dream.html?forgetting=0.75&game=2&ply=30&ghost=3&belief&kiosk.

const RETRY_MS = 500;
let addressTimer;

/** What the address leaves out, or spells wrongly, is undefined. */
function readAddress(ways) {
  const asked = new URLSearchParams(location.search);
  const number = (name) => [parseFloat(asked.get(name))].find(Number.isFinite);
  const flag = (name) => asked.has(name) && !/^(0|false|no|off)$/i.test(asked.get(name));
  const way = ways.find((each) => asked.has(each)) ?? ways[0];
  return {
    way,
    amount: number(way),
    game: number("game"),
    ply: number("ply"),
    ghost: number("ghost"),
    belief: flag("belief"),
    kiosk: flag("kiosk"),
  };
}

function addressOf({ way, amount, game, ply, ghost, belief, kiosk }) {
  const optional = [ghost && `ghost=${ghost}`, belief && "belief", kiosk && "kiosk"].filter(Boolean);
  const parts = [`${way}=${amount}`, `game=${game}`, `ply=${ply}`, ...optional];
  return new URL(`?${parts.join("&")}`, location).href;
}

/** With `entry`, Back will return to the address that this one follows. */
function writeAddress(moment, entry = false) {
  clearTimeout(addressTimer);
  const address = addressOf(moment);
  if (address === location.href) return;
  try {
    history[entry ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // Some browsers refuse a burst of changes with an error, and others in silence.
  }
  if (address !== location.href) addressTimer = setTimeout(() => writeAddress(moment), RETRY_MS);
}

async function copyAddress(moment, button) {
  try {
    await navigator.clipboard.writeText(addressOf(moment));
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy link"), 1500);
  } catch {
    prompt("Copy this address:", addressOf(moment)); // a page that is served without HTTPS has no clipboard
  }
}
