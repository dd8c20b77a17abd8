"""Moves as people write them: SAN on any board, and its looser relatives."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from daydream.game.castling import castling_of
from daydream.game.engine.pool import ENDLESS, shared_engine, uncounted
from daydream.game.games import Game, new_game
from daydream.game.notation import FILE_LETTERS, Move
from daydream.game.rules import Backend, Rules

ANY = -1
_MAY_PASS = (*ENDLESS, ("pass", "true"), ("passOnStalemate", "false"), ("mustCapture", "false"))
_PLAIN = str.maketrans("♔♕♖♗♘♙♚♛♜♝♞♟–—‑−×", "KQRBNPKQRBNP----x", "\ufe0e\ufe0f")
_SYNONYMS = {"h": "horse", "e": "elephant"}  # xiangqi's SAN and its FEN give these different letters
_GLYPHS = r"[-+#!?=/~†‡±∓⩲⩱∞‼⁇⁈⁉□]"
_REMARK = re.compile(rf"(?:{_GLYPHS}|e\.?p\.?|[ND]$)*")
_NULL = re.compile(r"(--|Z0|0000|@@@@|null)[+!?]*")
_CASTLING = re.compile(r"[O0o]-?[O0o](-?[O0o])?")
_MOVE = re.compile(
    r"([A-Z]?)([a-l]?)(10|[1-9]|)[-x:]?([a-l])(10|[1-9])(?:[=/]?(?!e\.?p)([A-Za-z]))?",
)
_CAPITAL_UCI = re.compile(r"[A-L]\d+-?[A-L]\d+[A-Za-z]?")


class Pattern(NamedTuple):
    """What a written move says. The position decides which legal moves fit it."""

    piece: str = ""  # a lower-case letter; empty for any piece
    file: int = ANY  # of the origin
    rank: int = ANY
    target: int = ANY
    promotion: str = ""
    wing: int = 0  # castling: 1 towards the last file, -1 towards the first


def is_null(word: str) -> bool:
    return bool(_NULL.fullmatch(word))


def is_remark(word: str) -> bool:
    """True for what may stand between moves and is none, such as "!?", "+-" and "e.p."."""
    return not is_null(word) and bool(_REMARK.fullmatch(word.translate(_PLAIN)))


def parse(rules: Rules, word: str) -> Pattern | None:
    """Read SAN, figurines, long algebraic or UCI. None if `word` is no move of this board and army."""
    word = word.lower() if _CAPITAL_UCI.fullmatch(word) else word.translate(_PLAIN)
    match = _CASTLING.match(word) or _MOVE.match(word)
    if not match or is_null(word) or not _REMARK.fullmatch(word[match.end() :]):
        return None
    if match.re is _CASTLING:
        return Pattern(_king(rules), wing=-1 if match[1] else 1)
    piece, file, rank, target_file, target_rank, promotion = (part.lower() for part in match.groups(""))
    if piece in _SYNONYMS and piece not in rules.pieces:
        piece = next((own for own, kind in rules.pieces.items() if _SYNONYMS[piece] in kind.name), piece)
    if not piece and not (file and rank):
        piece, file = _pawn(rules), file or target_file
    target = rules.grid.square(target_file, target_rank)
    if target is None or rules.grid.square(file or "a", rank or "1") is None:
        return None
    if any(letter and letter not in rules.pieces for letter in (piece, promotion)):
        return None
    return Pattern(
        piece, FILE_LETTERS.index(file) if file else ANY, int(rank) - 1 if rank else ANY, target, promotion
    )


def matching_moves(game: Game, pattern: Pattern) -> list[str]:
    """The legal moves that `pattern` may mean."""
    grid = game.rules.grid
    target = "" if pattern.wing else grid.name(pattern.target)
    near = ((text, grid.parse(text)) for text in game.legal if target in text)
    return [text for text, move in near if move and _fits(game, pattern, move)]


def castlings_spelt_otherwise(game: Game, pattern: Pattern) -> list[str]:
    """The castlings that other programs would write as `pattern`: "e1h1" for "e1g1", or the reverse."""
    if ANY in (pattern.file, pattern.rank) or pattern.promotion:
        return []
    origin = pattern.rank * game.rules.grid.files + pattern.file
    if pattern.piece not in ("", game.board[origin].lower()) or pattern.target == origin:
        return []
    moves = ((text, game.rules.grid.parse(text)) for text in game.legal)
    castlings = {text: castling_of(game, move) for text, move in moves if move and move.origin == origin}
    return [
        text for text, found in castlings.items() if found and pattern.target in (found.rook, found.landing)
    ]


def to_san(rules: Rules, moves: Iterable[str]) -> list[str]:
    """A game's UCI moves in SAN."""
    game = new_game(rules)
    return [push_spelt(game, move) for move in moves]


def push_spelt(game: Game, move: str) -> str:
    """Make a UCI move, and return its SAN."""
    word = san_of(game, move) if move in game.legal else ""
    game.push(move)
    return word + ("" if not _is_check(game) else "+" if game.legal else "#")


def _is_check(game: Game) -> bool:
    """The engine names no checker where a king can be taken, as in atomic. But check forbids a pass."""
    if game.in_check or game.rules.backend is not Backend.ENGINE:
        return game.in_check
    if not any(map(str.isupper if game.white_to_move else str.islower, game.board)):
        return False
    legal = shared_engine(game.rules, _MAY_PASS).legal_moves(uncounted(game.fen))
    return not any(move and move.origin == move.target for move in map(game.rules.grid.parse, legal))


def _pawn(rules: Rules) -> str:
    return rules.letter("pawn") or "p"


def _king(rules: Rules) -> str:
    return rules.letter("king") or "k"


def castling_side(game: Game, move: Move) -> int:
    """As in `Pattern`. An illegal move counts as castling if it looks like it."""
    rules = game.rules
    right, up = rules.grid.offset(move.origin, move.target)
    if up:
        return 0
    if rules.grid.uci(move) in game.legal:
        castling = castling_of(game, move)
        return castling.wing if castling else 0
    has_castling = rules.options.get("castling") != "false" and rules.start_fen.split()[2] != "-"
    looks_so = game.board[move.origin].lower() == _king(rules) and abs(right) > 1
    return right // abs(right) if has_castling and looks_so else 0


def _captures(game: Game, move: Move) -> bool:
    grid = game.rules.grid
    if game.board[move.target] != ".":
        return game.board[move.target].isalpha() and move.target != move.origin
    if grid.uci(move) not in game.legal:
        is_pawn = game.board[move.origin].lower() == _pawn(game.rules)
        return is_pawn and all(grid.offset(move.origin, move.target))
    # Not every move to the en passant square takes, and not only a pawn's may.
    if grid.name(move.target) not in game.fen.split()[3]:
        return False
    return game.copy().extend([grid.uci(move)]).board.count(".") > game.board.count(".")


def _fits(game: Game, pattern: Pattern, move: Move) -> bool:
    if pattern.wing:
        return castling_side(game, move) == pattern.wing
    rank, file = divmod(move.origin, game.rules.grid.files)
    return (
        (move.target, move.promotion) == (pattern.target, pattern.promotion)
        and pattern.piece in ("", game.board[move.origin].lower())
        and pattern.file in (ANY, file)
        and pattern.rank in (ANY, rank)
        # "Kg1" is a slip, where "e1g1" is how UCI castles.
        and (ANY not in (pattern.file, pattern.rank) or not castling_side(game, move))
    )


def san_of(game: Game, text: str) -> str:
    """The shortest spelling that fits no other legal move, with no sign of check. `text` may be illegal."""
    rules, move = game.rules, game.rules.grid.parse(text)
    if move is None or not game.board[move.origin].isalpha():
        return text
    piece, origin = game.board[move.origin].lower(), rules.grid.name(move.origin)
    right = rules.grid.offset(move.origin, move.target)[0]
    captures = _captures(game, move)
    tail = "x" * captures + rules.grid.name(move.target)
    tail += f"={move.promotion.upper()}" if move.promotion else ""
    if wing := castling_side(game, move):
        words = ["O-O" if wing > 0 else "O-O-O"]
    elif piece == _pawn(rules):
        words = [origin[0] * bool(right or captures) + tail, origin + tail]
    else:
        words = [piece.upper() + hint + tail for hint in ("", origin[0], origin[1:], origin)]
    alone = [text] if text in game.legal else []
    for word in words:
        if (pattern := parse(rules, word)) and matching_moves(game, pattern) == alone:
            return word
    return text
