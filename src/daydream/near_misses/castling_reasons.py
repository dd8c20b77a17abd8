"""Recognises an attempt to castle, and says why it is illegal."""

from functools import lru_cache

from daydream.game.games import Game
from daydream.game.notation import FILE_LETTERS, Move, read_placement
from daydream.game.rules import Rules
from daydream.near_misses.faults import Fault, describe_piece
from daydream.near_misses.position import EMPTY_SQUARE, colour_of_symbol, find_attacker

CANNOT_CASTLE = Fault("castling", "the king cannot castle here")


@lru_cache(maxsize=32)
def castling_moves(rules: Rules) -> dict[tuple[int, int], str]:
    """Return the origin and target of each UCI move that castles, with the symbol of its king."""
    king_letter = rules.letter("king")
    if not king_letter or not _has_castling(rules):
        return {}
    start_board = read_placement(rules.start_fen)[1]
    moves = {}
    for king in (king_letter.upper(), king_letter):
        if king in start_board:
            home = start_board.index(king)
            for target in _castling_targets(rules, start_board, home):
                moves[home, target] = king
    return moves


def targets_rook_at_home(game: Game, move: Move) -> bool:
    """Return whether a move ends on a rook's starting square, and such a rook stands there."""
    at_start = read_placement(game.rules.start_fen)[1][move.target]
    return game.board[move.target] == at_start and at_start.lower() == game.rules.letter("rook")


def castling_fault(game: Game, move: Move) -> Fault:
    """Say why one of the `castling_moves` is illegal. The king must stand on the move's origin."""
    rules = game.rules
    king = game.board[move.origin]
    is_kingside = move.target > move.origin
    step = 1 if is_kingside else -1
    fen_fields = game.fen.split()

    white_right = "K" if is_kingside else "Q"
    right = white_right if king.isupper() else white_right.lower()
    if right not in fen_fields[2]:
        side = "kingside" if is_kingside else "queenside"
        return Fault("castling", f"the king has no right to castle {side} any more")

    move_number = int(fen_fields[-1])
    banned_moves = int(rules.options.get("daydream.castlingAfterMove", 0))
    if move_number <= banned_moves:
        return Fault("castling", f"the king cannot castle in the first {banned_moves} moves")

    rank_start = move.origin - move.origin % rules.grid.files
    past_the_edge = rank_start + rules.grid.files if is_kingside else rank_start - 1
    towards_edge = range(move.origin + step, past_the_edge, step)
    occupied = [square for square in towards_edge if game.board[square] != EMPTY_SQUARE]
    if len(occupied) > 1:  # The outermost piece is the rook.
        return Fault("castling", f"the king cannot castle past {describe_piece(game, occupied[0])}")

    if game.in_check:
        return Fault("castling", "the king cannot castle out of check")
    for square in range(move.origin + step, move.target + step, step):
        attacker = find_attacker(rules, game.board, square, colour_of_symbol(king))
        if attacker is not None:
            attack = f"{describe_piece(game, attacker)} attacks {rules.grid.name(square)}"
            return Fault("castling", f"the king cannot castle while {attack}")
    return CANNOT_CASTLE


def _has_castling(rules: Rules) -> bool:
    if "castling" in rules.options:
        return rules.flag("castling")
    # The options of a variant that is built into the engine are unknown, but its starting rights are known.
    return rules.start_fen.split()[2] != "-"


def _castling_targets(rules: Rules, start_board: str, home: int) -> list[int]:
    """Return the target squares, as UCI writes them, of the king that starts on `home`. Kingside is first."""
    files = rules.grid.files
    rank_start = home - home % files
    rook = rules.letter("rook").upper() if start_board[home].isupper() else rules.letter("rook")
    # For each side: the option that gives the file on which the king lands, its default, and the corner.
    sides = [
        ("castlingKingsideFile", str(files - 1), rank_start + files - 1),
        ("castlingQueensideFile", "c", rank_start),
    ]
    targets = []
    for option, default_file, corner in sides:
        landing = rank_start + _file_index(rules.options.get(option, default_file))
        distance = abs(landing - home)
        if distance > 1:
            targets.append(landing)
        elif distance == 1:
            # This would read as an ordinary king move, so UCI writes it as the king taking its own rook.
            corner_to_king = range(corner, home, 1 if corner < home else -1)
            rook_squares = [square for square in corner_to_king if start_board[square] == rook]
            targets += rook_squares[:1]
    return targets


def _file_index(file: str) -> int:
    """Return the index of a file, which an option gives as a letter or as a number counted from 1."""
    return int(file) - 1 if file.isdigit() else FILE_LETTERS.index(file)
