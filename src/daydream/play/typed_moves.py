"""Reads a move as a person types it: SAN or UCI, in either case, perhaps with a number, dashes or spaces."""

from daydream.game import san
from daydream.game.games import Game
from daydream.near_misses.answers import WrittenAnswer, read_answer
from daydream.near_misses.written_reasons import find_written_fault
from daydream.util.errors import DaydreamError

_MAX_QUOTED_CHARACTERS = 24


def read_typed(game: Game, text: str) -> list[str]:
    """Return the one legal move that `text` means, or every promotion if it names no piece to promote to."""
    reading = read_answer(game, WrittenAnswer(text, True))
    quoted = text if len(text) <= _MAX_QUOTED_CHARACTERS else text[: _MAX_QUOTED_CHARACTERS - 1] + "…"
    if reading.non_move == "several_moves":
        raise DaydreamError(f'"{quoted}" holds more than one move. Type the one that you mean.')

    # The case as typed is tried first. So "bc4" is a pawn's capture if there is one, and else a bishop's
    # move.
    spellings = (reading.text, reading.text.lower(), reading.text.capitalize())
    patterns = {spelling: pattern for spelling in spellings if (pattern := san.parse(game.rules, spelling))}
    for spelling, pattern in patterns.items():
        promotions = [pattern.promotion] if pattern.promotion else ["", *game.rules.pieces]
        moves = [
            move
            for letter in promotions
            for move in san.matching_moves(game, pattern._replace(promotion=letter))
        ]
        moves = moves or san.castlings_written_otherwise(game, pattern)
        square_pairs = {(move.origin, move.target) for move in map(game.rules.grid.parse, moves) if move}
        if len(square_pairs) == 1:
            return sorted(set(moves))
        if square_pairs:
            choices = dict.fromkeys(san.san_of(game, move).partition("=")[0] for move in moves)
            raise DaydreamError(f"{spelling} could be {' or '.join(choices)}. Type the one that you mean.")

    if patterns:
        spelling = next(iter(patterns))
        fault, _ = find_written_fault(game, WrittenAnswer(spelling, True))
        raise DaydreamError(f"{spelling} is not legal: {fault.sentence}.")
    example = game.legal[len(game.legal) // 2]
    raise DaydreamError(
        f'"{quoted}" is not a move. Type one such as {san.san_of(game, example)} or {example}.'
    )
