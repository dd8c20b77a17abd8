"""Says in words how some well-known rule sets differ from chess, for prompts and pages.

A rule set is recognised by its definition and not by its name, since a user may give a name to other rules.
"""

from daydream.game.rules import Rules

_AS_IN_CHESS = "All other rules are those of chess."

# The key is the built-in variant, followed by the options that change it, in alphabetical order.
_DIFFERENCES = {
    # The nine variants of the AlphaZero study.
    ("nocastle",): "Castling is not allowed, for either side, at any time.",
    ("chess", "daydream.castlingAfterMove=10"): (
        "Neither side may castle in its first 10 moves. From move 11 on, castling is allowed as usual."
    ),
    ("chess", "doubleStep=false"): (
        "A pawn never moves two squares, not even from its starting rank. It advances one square at a time."
    ),
    ("chess", "stalemateValue=loss"): (
        "Stalemate is not a draw. The player who stalemates the opponent wins the game."
    ),
    ("torpedo",): (
        "A pawn may advance two squares from any rank, if both squares are empty. "
        "It may then be captured en passant, wherever it is."
    ),
    ("chess", "doubleStepRegionBlack=*7 *6", "doubleStepRegionWhite=*2 *3"): (
        "A pawn may advance two squares from its side's third rank as well as from its second, "
        "if both squares are empty. It may then be captured en passant."
    ),
    ("pawnback",): (
        "A pawn may also move one square straight back onto an empty square, but not behind its side's "
        "second rank. Pawn moves do not reset the count of the fifty-move rule."
    ),
    ("pawnsideways",): "A pawn may also move one square sideways, left or right, onto an empty square.",
    ("chess", "daydream.selfCapture=true"): (
        "A player may also capture their own pieces and pawns, except their own king."
    ),
    # Variants that are built into the engine.
    ("kingofthehill",): "A player also wins by moving their king to one of the squares d4, e4, d5 and e5.",
    ("3check",): "A player also wins by giving check for the third time.",
    ("5check",): "A player also wins by giving check for the fifth time.",
    ("atomic",): (
        "A capture causes an explosion, which removes the capturing piece, the captured piece, and all "
        "pieces other than pawns on the eight squares around them. A player wins by exploding the enemy "
        "king, and may not explode their own. So a king never captures, and kings may touch."
    ),
    ("antichess",): (
        "A player who can capture must do so. The king is an ordinary piece, which may be captured and which "
        "a pawn may promote to, so there is no check and no castling. A player wins by losing all their "
        "pieces, or by having no legal move."
    ),
    ("racingkings",): (
        "There are no pawns, and no move may give check. The first king to reach the eighth rank wins, "
        "but the game is drawn if Black's king gets there in the move after White's."
    ),
    ("horde",): (
        "White has 36 pawns and no king, and its pawns on the first rank may also advance two squares. "
        "White wins by checkmate, and Black by capturing all of White's pieces."
    ),
    ("gardner",): "The board has 5 files and 5 ranks. There is no castling, and no double step for pawns.",
}


def rule_in_words(rules: Rules) -> str | None:
    """Return a few sentences that state a rule set to someone who knows chess, or None if there are none."""
    if rules.is_standard_chess:
        return "The rules are those of standard chess."
    options = sorted(f"{option}={value}" for option, value in rules.definition["options"].items())
    difference = _DIFFERENCES.get((rules.definition["base"], *options))
    return f"{difference} {_AS_IN_CHESS}" if difference else None
