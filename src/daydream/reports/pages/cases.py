"""Describes games that end in a failure, for the pages of the exam and of `daydream explain`."""

from collections.abc import Sequence

from daydream.evaluation.turns import Attempt
from daydream.game.rules import Rules
from daydream.game.san import san_of
from daydream.near_misses.answers import WrittenAnswer
from daydream.reports.serializer import GameSerializer, PageData


def describe_case(
    rules: Rules,
    moves: Sequence[str],
    attempt: str,
    written: WrittenAnswer | None,
    about: str,
    fen: str | None = None,
) -> PageData:
    """Describe a game of legal `moves`, followed by a turn that has only `attempt`.

    That attempt is usually illegal. A legal one is described under "legal_move", and is not played.
    """
    serializer = GameSerializer(rules, fen=fen)
    move_number = int(serializer.game.fen.split()[-1])
    first_ply = 2 * move_number + (0 if serializer.game.white_to_move else 1)
    positions = []
    plies = []
    for move in moves:
        positions.append(serializer.position())
        plies.append(serializer.play(move))
    is_legal = attempt in serializer.game.legal
    legal_move = None
    if is_legal:
        legal_move = serializer.move_squares(attempt) | {"san": san_of(serializer.game, attempt)}
    last_turn = serializer.turn_without_move([Attempt(attempt, is_legal, probability=None, written=written)])
    return {
        "about": about,
        "legal_move": legal_move,
        "first_ply": first_ply,
        "positions": [*positions, serializer.position()],
        "plies": [*plies, last_turn],
    }
