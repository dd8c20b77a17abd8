"""Why a written answer is no legal move. It may be SAN, which leaves the origin unsaid, or no move at all."""

from daydream.game import san
from daydream.game.games import Game
from daydream.game.notation import FILE_LETTERS, Move
from daydream.near_misses.answers import Reading, Written, as_uci, meanings, read_answer
from daydream.near_misses.phrases import Fault
from daydream.near_misses.reasons import REASONS, castling_fault, find_fault
from daydream.results.gate import NON_MOVES
from daydream.util.text import printable

WRITTEN_REASONS = ("no_such_piece", "ambiguous", *NON_MOVES)
Judged = tuple[Fault, str | None]  # with the move in UCI, where its origin can be told

_LONGEST = 40  # characters of an answer that a sentence quotes
_NON_MOVE_SENTENCES = {
    "result": "{} is a result, not a move",
    "resignation": "{} resigns",
    "prose": "{} is prose, not a move",
    "no_move": "{} holds no move",
    "several_moves": "{} holds more than one move",
}


def find_written_fault(game: Game, written: Written) -> Judged:
    """`written` must mean no legal move, or several."""
    reading = read_answer(game, written)
    if reading.non_move:
        return _non_move(reading.non_move, reading), None
    word = reading.text if written.in_san else as_uci(reading.text)
    pattern = san.parse(game.rules, word) if written.in_san else None
    if pattern is None:
        if game.rules.grid.parse(word):
            return find_fault(game, word), word
        kind = "move" if written.in_san else "UCI move"
        return ("malformed", f"{_quoted(word)} is not a {kind} on this board"), None
    if pattern.wing:
        return castling_fault(game, pattern.wing)
    if len(found := meanings(game, word, written.in_san)) > 1:
        return ("ambiguous", f"{word} could be {' or '.join(found)}"), found[0]
    return _likeliest_meant(game, pattern)


def _non_move(reason: str, reading: Reading) -> Fault:
    if not reading.text:
        return reason, "the answer is empty"
    return reason, _NON_MOVE_SENTENCES[reason].format(_quoted(reading.text))


def _quoted(text: str) -> str:
    line = printable(" ".join(text.split()))
    return f'"{line if len(line) <= _LONGEST else line[: _LONGEST - 1] + "…"}"'


def _likeliest_meant(game: Game, pattern: san.Pattern) -> Judged:
    """Of the pieces that fit, the one that keeps the most rules before it breaks one."""
    grid = game.rules.grid
    named = [
        square
        for square in range(grid.squares)
        if pattern.file in (san.ANY, square % grid.files) and pattern.rank in (san.ANY, square // grid.files)
    ]
    symbol = pattern.piece.upper() if game.white_to_move else pattern.piece
    origins = [square for square in named if game.board[square] == symbol]
    if not origins and len(named) == 1:
        [square] = named
        there = game.board[square]
        if not pattern.piece or not there.isalpha() or there.isupper() != game.white_to_move:
            origins = named
    if not origins:
        return _no_such_piece(game, pattern), None

    def progress(origin: int) -> tuple[int, bool, int]:
        reason, sentence = faults[origin]
        # The target is all that is wrong where a pawn has nothing to capture.
        return (
            REASONS.index(reason),
            "capture" in sentence,
            -max(map(abs, grid.offset(origin, pattern.target))) or -grid.squares,
        )

    moves = {origin: Move(origin, pattern.target, pattern.promotion) for origin in origins}
    faults = {origin: _fault(game, move, pattern) for origin, move in moves.items()}
    origin = max(origins, key=progress)
    reason, sentence = faults[origin]
    if reason == "wrong_shape" and len(origins) > 1 and "capture" not in sentence:
        sentence = f"no {game.rules.pieces[pattern.piece].name} can reach {grid.name(pattern.target)}"
    return (reason, sentence), grid.uci(moves[origin])


def _fault(game: Game, move: Move, pattern: san.Pattern) -> Fault:
    grid = game.rules.grid
    text = grid.uci(move)
    fault = ("castling", "") if text in game.legal else find_fault(game, text)
    if fault[0] == "castling" and pattern.piece:  # SAN would have said O-O
        return "wrong_shape", f"the king on {grid.name(move.origin)} has no move to {grid.name(move.target)}"
    return fault


def _no_such_piece(game: Game, pattern: san.Pattern) -> Fault:
    piece = game.rules.pieces.get(pattern.piece)
    file = "" if pattern.file == san.ANY else FILE_LETTERS[pattern.file]
    rank = "" if pattern.rank == san.ANY else str(pattern.rank + 1)
    where = (
        f" on {file}{rank}"
        if file and rank
        else f" on the {file}-file"
        if file
        else f" on rank {rank}" * bool(rank)
    )
    side = "White" if game.white_to_move else "Black"
    return "no_such_piece", f"{side} has no {piece.name if piece else 'pawn'}{where}"
