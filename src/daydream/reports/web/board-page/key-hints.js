// The line that says what the keys do. It follows the focus, because a focused control keeps some keys.

/** What the keys do in the control that has the focus, if they do anything of their own there. */
function hintsOfControl(target, leavesAlone) {
  const keeps = (key) => leavesAlone({ target, key });
  if (target.matches(TEXT_FIELDS)) return ["Enter plays the move", "Esc leaves this field"];
  if (target.matches("select")) return ["↑ ↓ choose from this list", "Tab leaves it"];
  if (target.matches("input") && keeps("ArrowLeft")) return ["← → move this slider"];
  if (target.matches("li") && keeps("ArrowDown")) return ["↑ ↓ go through this list"];
  return target.matches("button") && keeps("Enter") ? ["Enter presses this button"] : [];
}

/**
 * Keep the line true, and return a function that draws it again.
 * `hints` returns pairs of a key and the words for it. `leavesAlone` is the one that `onKeys` was given.
 */
function followFocusWithHints(hints, leavesAlone = keepsKey) {
  const draw = () => {
    const target = document.activeElement;
    const working = hints().filter(([key]) => !leavesAlone({ target, key }));
    const all = [...hintsOfControl(target, leavesAlone), ...working.map(([, words]) => words)];
    document.querySelector(".keys").textContent = all.join(" · ");
  };
  for (const type of ["focusin", "focusout", "pointerup"]) addEventListener(type, draw);
  draw();
  return draw;
}
