"""The two tables that record the harness's games: games.parquet and attempts.parquet.

They stand apart from the harness so that the gate can read them without loading torch.
"""

from pathlib import Path
from typing import NotRequired, TypedDict, cast

import pyarrow as pa

from daydream.util.parquet import read_rows, versioned


class HarnessGameRow(TypedDict):
    """A row of games.parquet."""

    game: int  # The game's number, from 0.
    moves: list[str]
    dreamer_white: bool
    ending: str
    result: str
    forced_plies: list[int]  # The plies at which every attempt was illegal, so that a random move was played.
    fault: str | None  # How the engine failed, or None for a clean game.


GAMES_SCHEMA = versioned(
    [
        ("game", pa.int32()),
        ("moves", pa.list_(pa.string())),
        ("dreamer_white", pa.bool_()),
        ("ending", pa.string()),
        ("result", pa.string()),
        ("forced_plies", pa.list_(pa.int32())),
        ("fault", pa.string()),
    ]
)


class HarnessAttemptRow(TypedDict):
    """A row of attempts.parquet, which holds every attempt, legal or not. A missing key is stored as null."""

    game: int
    ply: int  # It is counted from 0.
    attempt: int  # The attempt's number within its turn, from 1.
    move: str
    legal: bool
    probability: float | None
    written: str | None  # An outside model's answer, without the text around it.
    reply: NotRequired[str | None]  # All that an outside model wrote. Earlier releases did not keep it.

    # Only an illegal attempt has these.
    reason: NotRequired[str]
    sentence: NotRequired[str]
    nearest: NotRequired[str | None]  # The legal move that is most like the attempt.
    legal_plies_ago: NotRequired[int | None]  # How long ago the same move was last legal in this game.

    # If the dreamer has beliefs, an illegal attempt has these. Under forgetting, every attempt does.
    belief: NotRequired[str]  # The board that the dreamer believed in, as the first field of a FEN.
    legal_as_believed: NotRequired[bool]


ATTEMPTS_SCHEMA = versioned(
    [
        ("game", pa.int32()),
        ("ply", pa.int32()),
        ("attempt", pa.int32()),
        ("move", pa.string()),
        ("legal", pa.bool_()),
        ("probability", pa.float64()),
        ("reason", pa.string()),
        ("sentence", pa.string()),
        ("nearest", pa.string()),
        ("legal_plies_ago", pa.int32()),
        ("belief", pa.string()),
        ("legal_as_believed", pa.bool_()),
        ("written", pa.string()),
        ("reply", pa.string()),
    ]
)


def read_game_rows(path: Path) -> list[HarnessGameRow]:
    return cast(list[HarnessGameRow], read_rows(path))


def read_attempt_rows(path: Path) -> list[HarnessAttemptRow]:
    return cast(list[HarnessAttemptRow], read_rows(path))
