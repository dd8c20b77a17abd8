"""Tells from a game's Variant and FEN tags whether it belongs to the rule set that is being imported."""

import re

import numpy as np

from daydream.corpus.pgn.tags import GameTags
from daydream.game.notation import FILE_LETTERS, read_placement
from daydream.game.rules import Rules

# Other programs' names for the engine's variants, where more than case, spacing and the word "chess" differs.
_ENGINE_NAME_BY_SYNONYM = {
    **dict.fromkeys(("standard", "normal", "classical", "orthodox", "regular", "odds"), "chess"),
    **dict.fromkeys(("threecheck", "threechecks", "3checks"), "3check"),
    **dict.fromkeys(("fivecheck", "fivechecks", "5checks"), "5check"),
    **dict.fromkeys(("960", "fischerrandom", "freestyle"), "fischerandom"),
    **dict.fromkeys(("koth", "kingofhill"), "kingofthehill"),
    **dict.fromkeys(("racing", "race"), "racingkings"),
    "losing": "anti",
    "nocastling": "nocastle",
    "sidewayspawns": "pawnsideways",
    "backwardspawns": "pawnback",
    "minichess": "gardner",
}
# These are indices into the fields of a FEN.
_PLACEMENT = 0
_SIDE_TO_MOVE = 1
_CASTLING_RIGHTS = 2


def is_other_variant(tags: GameTags, rules: Rules) -> np.ndarray:
    """Return for each game whether its Variant tag names another rule set."""
    # Lichess's "From Position" names no rules. The FEN tag decides about such a game.
    accepted = {_normalize_variant_name(rules.name), "fromposition"}
    if not rules.definition["options"]:
        accepted.add(_normalize_variant_name(rules.definition["base"]))
    return tags.satisfies("variant", lambda name: _normalize_variant_name(name) not in accepted)


def has_set_up_position(tags: GameTags, rules: Rules) -> np.ndarray:
    """Return for each game whether its FEN tag differs from the rule set's start position."""
    return tags.satisfies("fen", lambda fen: not _is_start_position(fen, rules.start_fen))


def _normalize_variant_name(name: str) -> str:
    """Return one spelling for all the names of a variant, such as "3check" for "Three-check Chess"."""
    squeezed = re.sub(r"[\W_]", "", name.lower())
    short_name = squeezed.removesuffix("chess").removeprefix("chess") or squeezed
    return _ENGINE_NAME_BY_SYNONYM.get(short_name, short_name)


def _is_start_position(fen: str, start_fen: str) -> bool:
    """Return whether a FEN gives the start position. It may leave out fields at its end."""
    fields = fen.split()
    start_fields = start_fen.split()
    if fields == ["startpos"]:
        return True
    placement_and_side = fields[: _SIDE_TO_MOVE + 1]
    if placement_and_side != start_fields[: len(placement_and_side)]:
        return False
    # A rule set without castling has no use for the rights that a FEN gives.
    if len(fields) > _CASTLING_RIGHTS and start_fields[_CASTLING_RIGHTS] != "-":
        placement = start_fields[_PLACEMENT]
        rights = _rights_by_file(fields[_CASTLING_RIGHTS], placement)
        if rights != _rights_by_file(start_fields[_CASTLING_RIGHTS], placement):
            return False
    # Three-check counts the checks that remain as "3+3", or those that were given as "+0+0".
    check_counts = [field for field in fields[_CASTLING_RIGHTS + 1 :] if "+" in field]
    return all(count == "+0+0" or count in start_fields[_CASTLING_RIGHTS + 1 :] for count in check_counts)


def _rights_by_file(rights: str, placement: str) -> set[str]:
    """Return castling rights as their rooks' files, as in Shredder-FEN. "KQkq" is "HAha" in chess."""
    grid, board = read_placement(placement)
    file_by_right: dict[str, str] = {}
    for king, queen, rook in ("KQR", "kqr"):
        rank_start = board.find(king) // grid.files * grid.files
        back_rank = board[rank_start : rank_start + grid.files]
        file_letters = FILE_LETTERS.upper() if king.isupper() else FILE_LETTERS
        if rook in back_rank:
            # FEN names each right by the letter of the king or of the queen, for the side of the board.
            file_by_right[king] = file_letters[back_rank.rindex(rook)]
            file_by_right[queen] = file_letters[back_rank.index(rook)]
    return {file_by_right.get(right, right) for right in rights}
