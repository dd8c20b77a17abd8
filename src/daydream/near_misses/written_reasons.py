"""Finds why a written answer is not a legal move.

Such an answer may hold no move at all. It may also be in SAN, which need not say where the piece starts, so
that the move which the writer meant has to be guessed.
"""

from typing import NamedTuple

from daydream.game import san
from daydream.game.games import Game
from daydream.game.notation import FILE_LETTERS, Move
from daydream.near_misses.answers import WrittenAnswer, legal_meanings, normalise_uci, read_answer
from daydream.near_misses.castling_reasons import CANNOT_CASTLE, castling_fault, castling_moves
from daydream.near_misses.faults import Fault
from daydream.near_misses.position import is_own_piece, own_symbol
from daydream.near_misses.reasons import REASONS, find_fault
from daydream.util.text import printable

_MAX_QUOTED_CHARS = 40
_NON_MOVE_SENTENCES = {
    "result": "{} is a result, not a move",
    "resignation": "{} resigns",
    "prose": "{} is prose, not a move",
    "no_move": "{} holds no move",
    "several_moves": "{} holds more than one move",
}


class WrittenFault(NamedTuple):
    """Why a written answer is not a legal move, and which move it probably meant."""

    fault: Fault
    # This is in UCI, or None if no origin can be told. For an ambiguous answer it is the first legal meaning.
    meant_move: str | None = None


def find_written_fault(game: Game, written: WrittenAnswer) -> WrittenFault:
    """Say what is wrong with an answer. It must not mean exactly one legal move in the current position."""
    answer = read_answer(game, written)
    if answer.non_move:
        return WrittenFault(_non_move_fault(answer.non_move, answer.text))

    word = answer.text if written.in_san else normalise_uci(answer.text)
    pattern = san.parse(game.rules, word) if written.in_san else None
    if pattern is None:
        if game.rules.grid.parse(word):
            return WrittenFault(find_fault(game, word), word)
        expected = "move" if written.in_san else "UCI move"
        return WrittenFault(Fault("malformed", f"{_quote(word)} is not a {expected} on this board"))
    if pattern.wing:
        return _written_castling_fault(game, is_kingside=pattern.wing > 0)
    meanings = legal_meanings(game, word, written.in_san)
    if len(meanings) > 1:
        return WrittenFault(Fault("ambiguous", f"{word} could be {' or '.join(meanings)}"), meanings[0])
    return _fault_of_likeliest_piece(game, pattern)


def _non_move_fault(reason: str, text: str) -> Fault:
    if not text:
        return Fault(reason, "the answer is empty")
    return Fault(reason, _NON_MOVE_SENTENCES[reason].format(_quote(text)))


def _quote(text: str) -> str:
    """Return a text as one short line in quotation marks, safe to print."""
    line = printable(" ".join(text.split()))
    if len(line) > _MAX_QUOTED_CHARS:
        line = line[: _MAX_QUOTED_CHARS - 1] + "…"
    return f'"{line}"'


def _written_castling_fault(game: Game, is_kingside: bool) -> WrittenFault:
    """Say why "O-O" or "O-O-O" is illegal."""
    for (origin, target), king in castling_moves(game.rules).items():
        if king.isupper() == game.white_to_move and (target > origin) == is_kingside:
            if game.board[origin] != king:
                return WrittenFault(Fault("castling", "the king has moved, so it cannot castle"))
            move = Move(origin, target)
            return WrittenFault(castling_fault(game, move), game.rules.grid.uci(move))
    return WrittenFault(CANNOT_CASTLE)


def _fault_of_likeliest_piece(game: Game, pattern: san.MovePattern) -> WrittenFault:
    """Of the pieces that a SAN move could mean, choose the one whose move keeps the most rules."""
    grid = game.rules.grid
    origins = _possible_origins(game, pattern)
    if not origins:
        return WrittenFault(_no_such_piece_fault(game, pattern))
    moves = {origin: Move(origin, pattern.target, pattern.promotion) for origin in origins}
    faults = {origin: _san_move_fault(game, move, pattern) for origin, move in moves.items()}

    def plausibility(origin: int) -> tuple[int, bool, int]:
        rules_kept = REASONS.index(faults[origin].reason)
        right, up = grid.offset(origin, pattern.target)
        # Ties go to the nearest piece. A piece that already stands on the target counts as the farthest.
        distance = max(abs(right), abs(up)) or grid.squares
        return rules_kept, _lacks_only_a_victim(faults[origin]), -distance

    origin = max(origins, key=plausibility)
    fault = faults[origin]
    if fault.reason == "wrong_shape" and len(origins) > 1 and not _lacks_only_a_victim(fault):
        piece_name = game.rules.pieces[pattern.piece].name
        fault = Fault("wrong_shape", f"no {piece_name} can reach {grid.name(pattern.target)}")
    return WrittenFault(fault, grid.uci(moves[origin]))


def _lacks_only_a_victim(fault: Fault) -> bool:
    """Tell a "wrong_shape" such as "the pawn on e2 has nothing to capture on d3" from the other kinds."""
    return "capture" in fault.sentence


def _possible_origins(game: Game, pattern: san.MovePattern) -> list[int]:
    """Return the squares from which a SAN move could be meant to start."""
    grid = game.rules.grid
    fitting_squares = [
        square
        for square in range(grid.squares)
        if pattern.file in (san.ANY, square % grid.files) and pattern.rank in (san.ANY, square // grid.files)
    ]
    symbol = own_symbol(game, pattern.piece)
    origins = [square for square in fitting_squares if game.board[square] == symbol]
    if origins or len(fitting_squares) != 1:
        return origins
    # The answer names its origin in full. That square is judged, unless the answer also names a piece and
    # the mover has a different one there.
    names_wrong_piece = pattern.piece and is_own_piece(game, fitting_squares[0])
    return [] if names_wrong_piece else fitting_squares


def _san_move_fault(game: Game, move: Move, pattern: san.MovePattern) -> Fault:
    """Say why `move` is illegal when it is written as `pattern`."""
    grid = game.rules.grid
    uci = grid.uci(move)
    # The answer means no legal move. So if this one is legal, it is castling that was written as "Kg1".
    fault = Fault("castling", "") if uci in game.legal else find_fault(game, uci)
    # SAN writes castling as "O-O", so an answer that names the king means an ordinary king move.
    if fault.reason == "castling" and pattern.piece:
        sentence = f"the king on {grid.name(move.origin)} has no move to {grid.name(move.target)}"
        return Fault("wrong_shape", sentence)
    return fault


def _no_such_piece_fault(game: Game, pattern: san.MovePattern) -> Fault:
    file = "" if pattern.file == san.ANY else FILE_LETTERS[pattern.file]
    rank = "" if pattern.rank == san.ANY else str(pattern.rank + 1)
    if file and rank:
        where = f" on {file}{rank}"
    elif file:
        where = f" on the {file}-file"
    elif rank:
        where = f" on rank {rank}"
    else:
        where = ""
    side = "White" if game.white_to_move else "Black"
    piece = game.rules.pieces.get(pattern.piece)
    piece_name = piece.name if piece else "pawn"
    return Fault("no_such_piece", f"{side} has no {piece_name}{where}")
