const $ = (id) => document.getElementById(id);
const setup = JSON.parse($("setup").textContent);
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

// Children go in by append, never as markup, so that text stays text.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function animate(node, keyframes, timing) {
  if (!stillness.matches) node.animate(keyframes, { fill: "backwards", ...timing });
}

const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

function percent(share) {
  if (share < 0.0001) return "<0.01%";
  return `${(100 * share).toFixed(share >= 0.1 ? 0 : share >= 0.001 ? 1 : 2)}%`;
}
