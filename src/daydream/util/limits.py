"""Limits on input that several packages share. Each is far above what people bring."""

from daydream.util.errors import DaydreamError

MAX_GAME_PLIES = 20_000  # The longest game that the laws of chess allow has 17,697.


def require_few_plies(plies: int) -> None:
    if plies > MAX_GAME_PLIES:
        raise DaydreamError(
            f"The game has {plies:,} plies, and the limit is {MAX_GAME_PLIES:,}. "
            "If it is several games, split them."
        )
