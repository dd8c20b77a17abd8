// Helpers that every page's script uses. The server puts the page's data in the element "setup", as JSON.

const $ = (id) => document.getElementById(id);
const setup = JSON.parse($("setup").textContent);
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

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
  if (!reducedMotion.matches) node.animate(keyframes, { fill: "backwards", ...timing });
}

const clamp = (value, most) => Math.max(0, Math.min(value, most));

/** Fill `host` with a button for each label. `choose` is called with the index of the one that is pressed. */
function showChoices(host, labels, chosen, choose) {
  if (host.children.length !== labels.length) host.replaceChildren(...labels.map(() => html("button")));
  [...host.children].forEach((button, index) => {
    button.textContent = labels[index];
    button.setAttribute("aria-pressed", index === chosen);
    button.onclick = () => choose(index);
  });
}

const NAVIGATION_KEYS = /^(Arrow|Home|End|Page)/;
const TEXT_FIELDS = "textarea, input:not([type=range], [type=checkbox], [type=radio])";

// A click leaves the focus on a control, but whoever clicked does not mean to work that control by keys.
let clickedControl = null;
addEventListener(
  "pointerdown",
  ({ target }) =>
    (clickedControl = target.closest("label")?.control ?? target.closest("button, input, select, li")),
  true,
);
// When the whole window loses the focus, the control stays the active element.
addEventListener("focusout", ({ target }) => {
  if (target === clickedControl && target !== document.activeElement) clickedControl = null;
});

/** Whether the focused control, which is `target`, has a use of its own for the key. */
function keepsKey({ target, key }) {
  if (target.closest(`dialog, select, ${TEXT_FIELDS}`)) return true;
  if (target === clickedControl) return false;
  if (target.matches("input")) return NAVIGATION_KEYS.test(key);
  if (target.matches(".ledger li")) return ["ArrowUp", "ArrowDown", "Enter"].includes(key);
  // The focus in a move list is always on the move that is on show, so there is nothing to press.
  return target.matches("button:not(#moves *), summary") && (key === " " || key === "Enter");
}

/** Run the action that is named after each key. `leavesAlone` tells which key events are not the page's. */
function onKeys(actions, leavesAlone = keepsKey) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.defaultPrevented || leavesAlone(event)) return;
    event.preventDefault();
    // A held arrow goes on stepping, but a held switch must not flicker.
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  });
}

/** This sets aria-disabled, because a button with the attribute `disabled` would lose the focus. */
const enableButton = (button, enabled) => button.setAttribute("aria-disabled", !enabled);
addEventListener(
  "click",
  (event) => event.target.closest("[aria-disabled=true]") && event.stopPropagation(),
  true,
);

/** Bring an item into view in its list. `scrollIntoView` would move all that holds the list, too. */
function scrollToItem(item) {
  const list = item.closest(".rows") ?? item.closest("ol");
  const inner = item.getBoundingClientRect();
  const outer = list.getBoundingClientRect();
  // A browser scrolls by whole pixels, so each distance is rounded to the side that shows all of the item.
  const shift = (start, end) =>
    Math.min(Math.floor(inner[start] - outer[start]), Math.max(Math.ceil(inner[end] - outer[end]), 0));
  list.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;

/** Returns "" for null, which is the probability of every move of a model that gives none. */
function percent(share) {
  if (share === null) return "";
  if (share < 0.0001) return "<0.01%";
  return `${(100 * share).toFixed(share >= 0.1 ? 0 : share >= 0.001 ? 1 : 2)}%`;
}
