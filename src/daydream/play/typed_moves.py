"""A move as a person types it: SAN or UCI, in either case, with or without its number, dashes and spaces."""

from daydream.game import san
from daydream.game.games import Game
from daydream.near_misses.answers import Written, read_answer
from daydream.near_misses.written_reasons import find_written_fault
from daydream.util.errors import DaydreamError

_QUOTED = 24  # characters


def read_typed(game: Game, text: str) -> list[str]:
    """The one legal move that `text` means. If it names no piece to promote to, every move that it may be."""
    reading = read_answer(game, Written(text, True))
    quoted = text if len(text) <= _QUOTED else text[: _QUOTED - 1] + "…"
    if reading.non_move == "several_moves":
        raise DaydreamError(f'"{quoted}" holds more than one move. Type the one that you mean.')
    word = reading.text
    # As typed comes first, so "bc4" is a pawn's capture where there is one, and a bishop's move otherwise.
    readings = {
        spelling: pattern
        for spelling in (word, word.lower(), word.capitalize())
        if (pattern := san.parse(game.rules, spelling))
    }
    for spelling, pattern in readings.items():
        letters = [pattern.promotion] if pattern.promotion else ["", *game.rules.pieces]
        found = [
            move
            for letter in letters
            for move in san.matching_moves(game, pattern._replace(promotion=letter))
        ]
        found = found or san.castlings_spelt_otherwise(game, pattern)
        ends = {move[:2] for move in map(game.rules.grid.parse, found) if move}
        if len(ends) == 1:
            return sorted(set(found))
        if ends:
            choices = dict.fromkeys(san.san_of(game, move).partition("=")[0] for move in found)
            raise DaydreamError(f"{spelling} could be {' or '.join(choices)}. Type the one that you mean.")
    for spelling in readings:
        (_, sentence), _ = find_written_fault(game, Written(spelling, True))
        raise DaydreamError(f"{spelling} is not legal: {sentence}.")
    example = game.legal[len(game.legal) // 2]
    raise DaydreamError(
        f'"{quoted}" is not a move. Type one such as {san.san_of(game, example)} or {example}.'
    )
