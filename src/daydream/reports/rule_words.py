"""Tells a page's reader how a rule set differs from chess: its rule, its pieces and how it has ended."""

import re
from collections import defaultdict

from daydream.game.games import Game
from daydream.game.pieces import BETZA_BY_OPTION, ORTHODOX_NAMES, MoveVector, declares_piece, parse_betza
from daydream.game.rules import BLACK, WHITE, Piece, Rules, region_words
from daydream.game.variants.definitions import BUILT_IN, PIECE_NAMES_OPTION
from daydream.game.variants.wording import rule_in_words
from daydream.util.text import counted, listed

# The board itself shows what these options do.
_VISIBLE_OPTIONS = ("maxFile", "maxRank", "startFen", PIECE_NAMES_OPTION)
# Daydream knows no options of these built-in variants, but their pages need these few.
_OPTIONS_BY_ENGINE_VARIANT = {
    "racingkings": {"flagRegion": "*8"},
    "atomic": {"blastOnCapture": "true"},
    "nocheckatomic": {"blastOnCapture": "true"},
    "atomar": {"blastOnCapture": "true"},
}
_FAMILIAR_MOVERS = ("queen", "rook", "bishop", "knight", "king")
# These pieces hop or can be blocked, which no move vector can express.
_MOVES_BY_NAME = {
    "cannon": "moves like a rook, but captures only by jumping over exactly one piece",
    "janggi cannon": "moves and captures along a rank or a file, by jumping over exactly one piece",
    "horse": "moves like a knight, but is blocked by a piece straight beside it in that direction",
    "elephant": "moves exactly two squares diagonally, and cannot jump",
    "grasshopper": "moves along a queen’s lines, over the first piece in its way, to the square just beyond",
    "shogi knight": "leaps like a knight, but only to the two squares furthest forward",
    "immobile": "cannot move",
}
# The key says whether the piece may stop on an empty square, and whether it may capture.
_VERB_BY_USE = {(True, True): "moves", (True, False): "moves without capturing", (False, True): "captures"}
_UNLIMITED_REACH = 12
_CHECKS_LEFT = re.compile(r"(\d+)\+(\d+)")  # A FEN's field for the checks that White and Black still need.


def rule_of(rules: Rules) -> str | None:
    """Return a few sentences on how a rule set differs from chess, or None if it is chess."""
    if rules.is_standard_chess:
        return None
    return rule_in_words(rules) or _rule_from_definition(rules)


def _rule_from_definition(rules: Rules) -> str:
    """State what is known of a rule set that has no wording of its own."""
    base = rules.definition["base"]
    grid = rules.grid
    if base == "chess":
        origin = "This rule set is built on chess"
    elif base:
        origin = f"This rule set is built on Fairy-Stockfish’s variant “{base}”"
    else:
        origin = "This rule set is built on no other variant"
    sentences = [f"{origin}, and its board has {grid.files} files and {grid.ranks} ranks."]
    if base in BUILT_IN:
        sentences += _known_differences(rules)
    else:
        sentences.append("That variant may have rules that this page does not state.")
    changes = [
        f"{option} = {value}"
        for option, value in rules.definition["options"].items()
        if option not in _VISIBLE_OPTIONS and not declares_piece(option)
    ]
    if changes:
        sentences.append(f"Its definition sets {listed(changes)}.")
    return " ".join(sentences)


def _known_differences(rules: Rules) -> list[str]:
    sentences = []
    if not rules.flag("castling"):
        sentences.append("There is no castling.")
    if not rules.flag("doubleStep"):
        sentences.append("Pawns have no double step.")
    promotion_ranks = rules.options.get("promotionRegionWhite", "").split()
    if len(promotion_ranks) > 1 and all(word.startswith("*") for word in promotion_ranks):
        verb = "must" if rules.flag("mandatoryPawnPromotion") else "may"
        sentences.append(f"White’s pawns {verb} promote on ranks {listed([r[1:] for r in promotion_ranks])}.")
    if rules.options.get("promotionLimit"):
        sentences.append("A side may have only so many of each piece, which limits promotion.")
    return sentences


def _options(rules: Rules) -> dict[str, str]:
    return _OPTIONS_BY_ENGINE_VARIANT.get(rules.definition["base"], {}) | rules.options


def has_explosions(rules: Rules) -> bool:
    return _options(rules).get("blastOnCapture") == "true"


def goal_squares(rules: Rules, colour: int | None = None) -> list[int]:
    """Return the squares that one side, or either, wins by reaching: the hill in King of the Hill."""
    if colour is None:
        return sorted({*goal_squares(rules, WHITE), *goal_squares(rules, BLACK)})
    options = _options(rules)
    own_option = "flagRegionWhite" if colour == WHITE else "flagRegionBlack"
    words = set(options.get(own_option, options.get("flagRegion", "")).split())
    return [square for square in range(rules.grid.squares) if words & region_words(rules.grid.name(square))]


def cause_of_variant_end(game: Game, result: str) -> str | None:
    """Say what ended a game under a rule that chess lacks, or return None if the board does not tell."""
    rules = game.rules
    sides = {"White": str.upper, "Black": str.lower}
    king = rules.letter("king")
    for side, in_own_case in sides.items():
        if not any(in_own_case(letter) in game.board for letter in rules.pieces):
            return f"{side} has no pieces left"
        if king and in_own_case(king) in rules.start_board and in_own_case(king) not in game.board:
            if has_explosions(rules):
                return f"{side}’s king was blown up"
            if game.legal:  # With no moves left, the king may have gone long ago, as in antichess.
                return f"{side}’s king was captured"

    winner = {"1-0": WHITE, "0-1": BLACK}.get(result)
    if winner is None:
        return None
    side, in_own_case = list(sides.items())[winner]
    checks_left = _CHECKS_LEFT.search(game.fen)
    checks_needed = _CHECKS_LEFT.search(rules.start_fen)
    if checks_left and checks_needed and checks_left[winner + 1] == "0":
        return f"{side} has given {counted(int(checks_needed[winner + 1]), 'check')}"
    runner = _options(rules).get("flagPiece", king)
    for square in goal_squares(rules, winner):
        if runner and game.board[square] == in_own_case(runner):
            return f"{side}’s {rules.pieces[runner.lower()].name} has reached {rules.grid.name(square)}"
    return None


def unusual_piece_moves(rules: Rules) -> dict[str, str]:
    """Return how each piece moves that a chess player would not know, by letter: "moves like a …"."""
    return {
        letter: _moves_in_words(piece, rules.betza_by_piece.get(letter))
        for letter, piece in rules.pieces.items()
        if not _is_orthodox(piece)
    }


def _vectors_of(name: str) -> set[MoveVector]:
    return set(parse_betza(BETZA_BY_OPTION[name]) or ())


def _is_orthodox(piece: Piece) -> bool:
    return piece.name in ORTHODOX_NAMES and set(piece.vectors or ()) == _vectors_of(piece.name)


def _moves_in_words(piece: Piece, betza: str | None) -> str:
    if piece.vectors is None:
        unknown = f"moves as “{betza}” says in Betza’s notation" if betza else "has moves of its own"
        return _MOVES_BY_NAME.get(piece.name, unknown)
    vectors_by_use = defaultdict(set)
    for vector in piece.vectors:
        vectors_by_use[vector.moves, vector.captures].add(vector._replace(moves=True, captures=True))
    clauses = []
    for use, verb in _VERB_BY_USE.items():
        if use in vectors_by_use:
            clauses.append(f"{verb} {' or '.join(_paths_in_words(vectors_by_use[use]))}")
    return ", and ".join(clauses)


def _paths_in_words(vectors: set[MoveVector]) -> list[str]:
    """Describe some vectors, by the chess pieces that have them as far as that goes."""
    phrases = []
    for name in _FAMILIAR_MOVERS:
        if _vectors_of(name) <= vectors:
            phrases.append(f"like a {name}")
            vectors = vectors - _vectors_of(name)
    ups_by_leap = defaultdict(set)
    for right, up, reach, _, _ in sorted(vectors):
        short, long = sorted([abs(right), abs(up)])
        ups_by_leap[long, short, reach].add((up > 0) - (up < 0))
    return phrases + [_leap_in_words(*leap, ups) for leap, ups in ups_by_leap.items()]


def _leap_in_words(long: int, short: int, reach: int, ups: set[int]) -> str:
    """Describe one kind of step. `ups` has 1 if it may go forwards, 0 if sideways, and -1 if backwards."""
    ways = " or ".join(way for up, way in [(1, "forwards"), (-1, "backwards"), (0, "sideways")] if up in ups)
    if short == 0:
        direction = "along a rank or a file" if len(ups) == 3 else ways
    elif short == long:
        direction = "diagonally" if len(ups) == 2 else f"diagonally {ways}"
    else:
        direction = f"one way and {short} the other"
    is_unlimited = reach >= _UNLIMITED_REACH
    if long == 1:
        distance = (
            "any distance" if is_unlimited else "one square" if reach == 1 else f"up to {reach} squares"
        )
        return f"{distance} {direction}"
    leap = f"by a leap of {long} squares {direction}"
    if reach == 1:
        return leap
    return f"{leap}, made {'any number of' if is_unlimited else f'up to {reach}'} times in a line"
