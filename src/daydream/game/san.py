"""Moves as people write them: standard algebraic notation (SAN) on any board, and its looser relatives.

Reading takes two steps. `parse` turns a word into a pattern, which needs no position. `matching_moves` then
finds the legal moves of a position that fit the pattern.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from daydream.game.castling import KINGSIDE, QUEENSIDE, castling_of
from daydream.game.engine.pool import NO_VARIANT_ENDINGS, shared_engine, without_check_counts
from daydream.game.games import Game, new_game
from daydream.game.notation import FILE_LETTERS, Move
from daydream.game.rules import Backend, Rules

# In a pattern, this stands for a file, a rank or a square that the written move does not give.
ANY = -1

# Figurines become letters, dashes become hyphens, and Unicode's variation selectors are dropped.
_TO_ASCII = str.maketrans("♔♕♖♗♘♙♚♛♜♝♞♟–—‑−×", "KQRBNPKQRBNP----x", "\ufe0e\ufe0f")
# Xiangqi's SAN uses these letters, where its FEN gives the same pieces other letters.
_XIANGQI_NAMES = {"h": "horse", "e": "elephant"}

_ANNOTATION_GLYPH = r"[-+#!?=/~†‡±∓⩲⩱∞‼⁇⁈⁉□]"
# A final N marks a novelty, and a final D a diagram.
_ANNOTATION = re.compile(rf"(?:{_ANNOTATION_GLYPH}|e\.?p\.?|[ND]$)*")
_NULL_MOVE = re.compile(r"(--|Z0|0000|@@@@|null)[+!?]*")
_CASTLING = re.compile(r"[O0o]-?[O0o](?P<queenside>-?[O0o])?")
_ORDINARY_MOVE = re.compile(
    r"""
    ([A-Z]?)                            # the piece
    ([a-l]?) (10|[1-9]|)                # the origin's file and rank
    [-x:]?
    ([a-l]) (10|[1-9])                  # the target's file and rank
    (?:[=/]? (?!e\.?p) ([A-Za-z]))?     # the promotion, which the "e" of "e.p." is not
    """,
    re.VERBOSE,
)
_UCI_IN_CAPITALS = re.compile(r"[A-L]\d+-?[A-L]\d+[A-Za-z]?")

# With these options, the engine lets a side pass unless it is in check.
_PASSING_ALLOWED = (
    *NO_VARIANT_ENDINGS,
    ("pass", "true"),
    ("passOnStalemate", "false"),
    ("mustCapture", "false"),
)


class MovePattern(NamedTuple):
    """What a written move says. The position decides which legal moves fit it."""

    piece: str = ""  # a lower-case letter, or "" for any piece
    file: int = ANY  # the origin's file, from 0
    rank: int = ANY  # the origin's rank, from 0
    target: int = ANY
    promotion: str = ""  # a lower-case letter, or "" for no promotion
    wing: int = 0  # 1 for a castling on the kingside, -1 for one on the queenside, and 0 for any other move


def is_null(word: str) -> bool:
    """Tell whether a word writes a null move, such as "--" or "0000"."""
    return bool(_NULL_MOVE.fullmatch(word))


def is_remark(word: str) -> bool:
    """Tell whether a word is an annotation that may stand between moves, such as "!?", "+-" or "e.p."."""
    return not is_null(word) and bool(_ANNOTATION.fullmatch(word.translate(_TO_ASCII)))


def parse(rules: Rules, word: str) -> MovePattern | None:
    """Read a move in SAN, figurine SAN, long algebraic notation or UCI.

    Return None if the word is no move, or names a square or a piece that the rule set lacks.
    """
    word = word.lower() if _UCI_IN_CAPITALS.fullmatch(word) else word.translate(_TO_ASCII)
    match = _CASTLING.match(word) or _ORDINARY_MOVE.match(word)
    if not match or is_null(word) or not _ANNOTATION.fullmatch(word[match.end() :]):
        return None
    if match.re is _CASTLING:
        return MovePattern(_king_letter(rules), wing=QUEENSIDE if match["queenside"] else KINGSIDE)

    piece, file, rank, target_file, target_rank, promotion = (part.lower() for part in match.groups(""))
    if piece in _XIANGQI_NAMES and piece not in rules.pieces:
        name = _XIANGQI_NAMES[piece]
        piece = next((letter for letter, known in rules.pieces.items() if name in known.name), piece)
    # With no piece letter the move is a pawn's, unless it gives the whole origin, as UCI does.
    if not piece and not (file and rank):
        piece = _pawn_letter(rules)
        file = file or target_file

    target = rules.grid.square(target_file, target_rank)
    origin_is_on_board = rules.grid.square(file or "a", rank or "1") is not None
    if target is None or not origin_is_on_board:
        return None
    if any(letter and letter not in rules.pieces for letter in (piece, promotion)):
        return None
    file_index = FILE_LETTERS.index(file) if file else ANY
    rank_index = int(rank) - 1 if rank else ANY
    return MovePattern(piece, file_index, rank_index, target, promotion)


def matching_moves(game: Game, pattern: MovePattern) -> list[str]:
    """Return the legal moves, in UCI, that the pattern may mean."""
    grid = game.rules.grid
    target_name = "" if pattern.wing else grid.name(pattern.target)
    matches = []
    for uci in game.legal:
        if target_name not in uci:  # This cheap test spares parsing most of the moves.
            continue
        move = grid.parse(uci)
        if move and _fits(game, pattern, move):
            matches.append(uci)
    return matches


def _fits(game: Game, pattern: MovePattern, move: Move) -> bool:
    if pattern.wing:
        return castling_side(game, move) == pattern.wing
    rank, file = divmod(move.origin, game.rules.grid.files)
    return (
        move.target == pattern.target
        and move.promotion == pattern.promotion
        and pattern.piece in ("", game.board[move.origin].lower())
        and pattern.file in (ANY, file)
        and pattern.rank in (ANY, rank)
        # "e1g1" is how UCI castles, but "Kg1" is a mistake.
        and (_gives_whole_origin(pattern) or not castling_side(game, move))
    )


def _gives_whole_origin(pattern: MovePattern) -> bool:
    return pattern.file != ANY and pattern.rank != ANY


def castlings_written_otherwise(game: Game, pattern: MovePattern) -> list[str]:
    """Return the legal castlings that other programs would write as the pattern.

    Some programs write "e1h1" where the game has "e1g1", and others do the reverse.
    """
    if not _gives_whole_origin(pattern) or pattern.promotion:
        return []
    grid = game.rules.grid
    origin = pattern.rank * grid.files + pattern.file
    if pattern.piece not in ("", game.board[origin].lower()) or pattern.target == origin:
        return []
    matches = []
    for uci in game.legal:
        move = grid.parse(uci)
        if not move or move.origin != origin:
            continue
        castling = castling_of(game, move)
        if castling and pattern.target in (castling.rook_origin, castling.king_target):
            matches.append(uci)
    return matches


def castling_side(game: Game, move: Move) -> int:
    """Return 1 if the move castles on the kingside, -1 if on the queenside, and 0 if it does not castle.

    An illegal move counts as a castling if it looks like one.
    """
    rules = game.rules
    right, up = rules.grid.offset(move.origin, move.target)
    if up != 0:
        return 0
    if rules.grid.uci(move) in game.legal:
        castling = castling_of(game, move)
        return castling.side if castling else 0
    has_castling = rules.options.get("castling") != "false" and rules.start_fen.split()[2] != "-"
    looks_like_castling = game.board[move.origin].lower() == _king_letter(rules) and abs(right) > 1
    if not (has_castling and looks_like_castling):
        return 0
    return KINGSIDE if right > 0 else QUEENSIDE


def to_san(rules: Rules, moves: Iterable[str]) -> list[str]:
    """Convert a whole game's moves from UCI to SAN."""
    game = new_game(rules)
    return [push_with_san(game, move) for move in moves]


def movetext_of(game: Game, moves: Sequence[str]) -> str:
    """Write UCI moves that go on from a game's position as numbered SAN: "3… Nf6 4. O-O".

    `game` is not changed.
    """
    game = game.copy()
    words = []
    for move in moves:
        number = game.fen.split()[-1]
        if game.white_to_move:
            words.append(f"{number}.")
        elif not words:
            words.append(f"{number}…")
        words.append(push_with_san(game, move))
    return " ".join(words)


def push_with_san(game: Game, move: str) -> str:
    """Play a move that is given in UCI, and return its SAN with any sign of check or checkmate."""
    san = san_of(game, move) if move in game.legal else ""  # `push` refuses an illegal move.
    game.push(move)
    if not _is_check(game):
        return san
    return san + ("+" if game.legal else "#")


def _is_check(game: Game) -> bool:
    """Tell whether the side to move is in check, even where the engine does not report it.

    The engine names no checking piece where a king can be captured, as in atomic. But it still forbids a side
    that is in check to pass, so it is asked whether a pass would be legal.
    """
    if game.in_check or game.rules.backend is not Backend.ENGINE:
        return game.in_check
    if not game.has_own_pieces():
        return False
    legal = shared_engine(game.rules, _PASSING_ALLOWED).legal_moves(without_check_counts(game.fen))
    can_pass = any(move and move.origin == move.target for move in map(game.rules.grid.parse, legal))
    return not can_pass


def san_of(game: Game, uci: str) -> str:
    """Return the shortest SAN of a move that fits no other legal move, with no sign of check.

    The move may be illegal. If it has no such SAN, it is returned as it was given.
    """
    move = game.rules.grid.parse(uci)
    if move is None or not game.board[move.origin].isalpha():
        return uci
    expected_matches = [uci] if uci in game.legal else []
    for san in _san_candidates(game, move):
        pattern = parse(game.rules, san)
        if pattern and matching_moves(game, pattern) == expected_matches:
            return san
    return uci


def _san_candidates(game: Game, move: Move) -> list[str]:
    """Return the ways to write a move in SAN, each of which gives more of its origin than the one before."""
    if side := castling_side(game, move):
        return ["O-O" if side == KINGSIDE else "O-O-O"]
    grid = game.rules.grid
    captures = _is_capture(game, move)
    suffix = grid.name(move.target)
    if captures:
        suffix = f"x{suffix}"
    if move.promotion:
        suffix += f"={move.promotion.upper()}"

    piece = game.board[move.origin].lower()
    origin = grid.name(move.origin)
    file = origin[0]
    rank = origin[1:]
    if piece == _pawn_letter(game.rules):
        right, _ = grid.offset(move.origin, move.target)
        shortest = file + suffix if right != 0 or captures else suffix
        return [shortest, origin + suffix]
    return [piece.upper() + hint + suffix for hint in ("", file, rank, origin)]


def _is_capture(game: Game, move: Move) -> bool:
    """Tell whether a move captures. An illegal pawn move counts as a capture if it looks like one."""
    grid = game.rules.grid
    if game.board[move.target] != ".":
        return game.board[move.target].isalpha() and move.target != move.origin
    if grid.uci(move) not in game.legal:
        right, up = grid.offset(move.origin, move.target)
        return game.board[move.origin].lower() == _pawn_letter(game.rules) and right != 0 and up != 0
    en_passant_field = game.fen.split()[3]
    if grid.name(move.target) not in en_passant_field:
        return False
    # Not every move to the en passant square captures, and in some rule sets not only a pawn's does.
    return game.after(grid.uci(move)).board.count(".") > game.board.count(".")


def _pawn_letter(rules: Rules) -> str:
    return rules.letter("pawn") or "p"


def _king_letter(rules: Rules) -> str:
    return rules.letter("king") or "k"
