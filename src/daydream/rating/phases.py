"""The phases of a game of chess, which can be rated apart."""

import numpy as np

from daydream.rating.turns import Turns

LAST_OPENING_MOVE = 15
MAX_ENDGAME_PIECES = 6  # Pawns and kings do not count.


def phase_masks(turns: Turns) -> dict[str, np.ndarray]:
    """Return for each phase a mask of its turns. Every turn is in exactly one phase."""
    assert turns.pieces is not None
    is_endgame = turns.pieces <= MAX_ENDGAME_PIECES
    is_early = turns.ply < 2 * LAST_OPENING_MOVE
    return {"opening": is_early & ~is_endgame, "middlegame": ~is_early & ~is_endgame, "endgame": is_endgame}
