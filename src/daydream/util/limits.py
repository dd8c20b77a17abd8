"""The limit on a game's length, which every package that accepts games applies."""

from daydream.util.errors import DaydreamError

MAX_GAME_PLIES = 20_000  # The longest game that the laws of chess allow has 17,697 plies.


def require_few_plies(plies: int) -> None:
    """Raise DaydreamError if a game of this many plies is too long."""
    if plies > MAX_GAME_PLIES:
        raise DaydreamError(
            f"The game has {plies:,} plies, and the limit is {MAX_GAME_PLIES:,}. "
            "If it is several games, split them."
        )
