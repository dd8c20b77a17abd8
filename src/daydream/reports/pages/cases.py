"""Games that end in an illegal attempt, for the pages of the exam and of `daydream explain`."""

from collections.abc import Sequence

from daydream.evaluation.turns import Attempt
from daydream.game.rules import Rules
from daydream.near_misses.answers import Written
from daydream.reports.scenes import GameSerializer, Scene


def case(
    rules: Rules,
    moves: Sequence[str],
    attempt: str,
    written: Written | None,
    about: str,
    fen: str | None = None,
) -> Scene:
    """Its last ply is a turn in which no move was played."""
    narrator = GameSerializer(rules, fen=fen)
    first_ply = 2 * int(narrator.game.fen.split()[-1]) + (not narrator.game.white_to_move)
    positions, plies = [], []
    for move in moves:
        positions.append(narrator.position())
        plies.append(narrator.play(move))
    miss = narrator.miss(Attempt(attempt, False, None, written=written))
    turn = {"move": None, "dreamed": True, "forced": True, "attempts": 1, "misses": [miss]}
    return {
        "about": about,
        "first_ply": first_ply,
        "positions": [*positions, narrator.position()],
        "plies": [*plies, turn],
    }
