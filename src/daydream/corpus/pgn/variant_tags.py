"""Whether a game's Variant and FEN tags are those of the rule set."""

import re

import numpy as np

from daydream.corpus.pgn.tags import Tags
from daydream.game.notation import FILE_LETTERS, read_placement
from daydream.game.rules import Rules

# Other people's names for the engine's variants, where more than case, spacing and the word "chess" differs.
_ENGINE_NAMES = {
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


def is_other_variant(tags: Tags, rules: Rules) -> np.ndarray:
    names = {_plain(rules.name), "fromposition"}
    if not rules.definition["options"]:
        names.add(_plain(rules.definition["base"]))
    return tags.test("variant", lambda name: _plain(name) not in names)


def is_set_up(tags: Tags, rules: Rules) -> np.ndarray:
    return tags.test("fen", lambda fen: not _is_start(fen.split(), rules.start_fen.split()))


def _plain(name: str) -> str:
    squeezed = re.sub(r"[\W_]", "", name.lower())
    short = squeezed.removesuffix("chess").removeprefix("chess") or squeezed
    return _ENGINE_NAMES.get(short, short)


def _is_start(fen: list[str], start: list[str]) -> bool:
    if fen == ["startpos"]:
        return True
    if fen[:2] != start[: min(2, len(fen))]:
        return False
    # A rule set without castling has no use for the rights that a FEN gives.
    if len(fen) > 2 and start[2] != "-" and _rooks(fen[2], start[0]) != _rooks(start[2], start[0]):
        return False
    # Three-check counts the checks that remain as "3+3", or those that were given as "+0+0".
    return all(field in (*start[3:], "+0+0") for field in fen[3:] if "+" in field)


def _rooks(rights: str, placement: str) -> set[str]:
    """Castling rights by the rooks' files, as Shredder-FEN has them: "KQkq" is "HAha" on the usual start."""
    grid, board = read_placement(placement)
    files: dict[str, str] = {}
    for king, queen, rook in ("KQR", "kqr"):
        first = board.find(king) // grid.files * grid.files
        rank = board[first : first + grid.files]
        letters = FILE_LETTERS.upper() if king.isupper() else FILE_LETTERS
        if rook in rank:
            files |= {king: letters[rank.rindex(rook)], queen: letters[rank.index(rook)]}
    return {files.get(right, right) for right in rights}
