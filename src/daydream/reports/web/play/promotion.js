// The dialog in which the person chooses what a pawn promotes to.

const PROMOTION_ORDER = ["queen", "amazon", "chancellor", "archbishop", "rook", "bishop", "knight"];

/** Resolves to the chosen move, or to undefined if the choice is dismissed. */
function choosePromotion(moves, mover) {
  const rank = ({ promotion }) => {
    const known = PROMOTION_ORDER.indexOf(setup.pieces[promotion]);
    return known >= 0 ? known : PROMOTION_ORDER.length + (promotion ? 0 : 1);
  };
  const buttons = moves
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ move, promotion }) => {
      const symbol = !promotion ? mover : isWhite(mover) ? promotion.toUpperCase() : promotion;
      const name = promotion ? setup.pieces[promotion] : `stay a ${setup.pieces[mover.toLowerCase()]}`;
      return html("button", { value: move }, pieceIcon(symbol), name);
    });
  const dialog = $("promotion");
  dialog.querySelector("form").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  dialog.onpointerdown = (event) => event.target === dialog && dialog.close();
  return new Promise(
    (resolve) => (dialog.onclose = () => resolve(moves.find(({ move }) => move === dialog.returnValue))),
  );
}
