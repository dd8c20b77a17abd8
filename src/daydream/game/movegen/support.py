"""Tells from a rule set's options whether the move generator can play it."""

import re

from daydream.game.pieces import BETZA_BY_OPTION
from daydream.game.rules import Rules
from daydream.game.variants.definitions import BUILT_IN, OWN_OPTIONS, PIECE_NAMES_OPTION

_SUPPORTED_OPTIONS = {
    *BUILT_IN["chess"],
    *BETZA_BY_OPTION,
    *OWN_OPTIONS,
    PIECE_NAMES_OPTION,
    "maxFile",
    "maxRank",
    "pieceToCharTable",
    "variantTemplate",
}
_SUPPORTED_OPTION_FAMILIES = re.compile(r"(customPiece|mobilityRegion|pieceValue)\w+")
# These options end a game, and never make a move legal or illegal while it lasts.
_ENDING_OPTION = re.compile(
    r"flag\w+|(white|black)Flag|connect\w+|collinearN|checkCounting|castlingWins|adjudicateFullBoard"
    r"|extinction(Value|Claim|PieceTypes|PieceCount|OpponentPieceCount)|checkmateValue|stalematePieceCount"
    r"|shatarMateRule|materialCounting|countingRule|chasingRule|nFoldValue\w*"
    r"|(perpetualCheck|moveRepetition)Illegal"
)


def variant_ending_options(rules: Rules) -> list[str]:
    """Return the rule set's options that end a game in a way that only the engine knows."""
    return [option for option in rules.options if _ENDING_OPTION.fullmatch(option)]


def why_unsupported(rules: Rules) -> str | None:
    """Return a clause that says why the generator cannot list this rule set's moves, or None if it can."""
    base = rules.definition["base"]
    if base not in BUILT_IN:
        return f'it builds on the engine\'s "{base}"'
    for option in rules.options:
        if not _is_supported(option):
            return f'it uses the option "{option}"'
    for piece in rules.pieces.values():
        if piece.vectors is None:
            return f"{piece.name} is no plain leaper or rider"
    board = rules.start_board
    if "*" in board:
        return "it has walls"
    king = rules.letter("king")
    if not king or board.count(king) != 1 or board.count(king.upper()) != 1:
        return "a side has no king, or several"
    return None


def _is_supported(option: str) -> bool:
    patterns = (_ENDING_OPTION, _SUPPORTED_OPTION_FAMILIES)
    return option in _SUPPORTED_OPTIONS or any(pattern.fullmatch(option) for pattern in patterns)
