"""The format of the lab's games, between the jobs that play them and the job that counts them.

A *shard* is a Parquet file that holds the games of one job, with a row for each game.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from daydream.game.games import DRAW
from daydream.results.balance import PlayerKind
from daydream.results.outcomes import ResultTally
from daydream.util.parquet import read_rows, versioned, write_rows

OPENING_PLIES = 20  # the plies that count as a game's opening
VALUE_FOR_WHITE = {"1-0": 1, DRAW: 0, "0-1": -1}  # by the result of a game that ended by the rules

_SCHEMA = versioned(
    [
        ("game", pa.int32()),
        ("moves", pa.list_(pa.string())),
        ("result", pa.string()),
        ("ending", pa.string()),
        ("opening_entropy", pa.float64()),
        ("kind", pa.string()),
        ("player", pa.string()),
        ("nodes", pa.int64()),
        ("depth", pa.float64()),
    ]
)


class BalanceGame(NamedTuple):
    """One row of a shard."""

    game: int  # the game's number among those at its budget
    moves: list[str]
    result: str  # "1-0", "0-1", "1/2-1/2", or "*" for a game that was stopped at the ply cap
    ending: str
    opening_entropy: float  # in nats, summed over the opening's plies
    kind: PlayerKind
    player: str  # the player's name
    nodes: int  # the search budget for a move
    depth: float | None  # the median over the moves that were searched, or None if no search gave a depth


def write_shard(path: Path, games: Iterable[BalanceGame]) -> None:
    write_rows(path, [game._asdict() for game in games], _SCHEMA)


def read_shards(paths: Iterable[Path]) -> list[BalanceGame]:
    return [BalanceGame(**row) for path in paths for row in read_rows(path)]


def distinct_games(games: Iterable[BalanceGame]) -> list[BalanceGame]:
    """Keep one game for each sequence of moves, because a game that was played twice is no new evidence."""
    by_moves = {tuple(game.moves): game for game in games}
    return list(by_moves.values())


def tally_results(games: Iterable[BalanceGame]) -> ResultTally:
    """Count White's results in the distinct games that ended by the rules."""
    counts = Counter(game.result for game in distinct_games(games))
    return ResultTally(wins=counts["1-0"], draws=counts[DRAW], losses=counts["0-1"])
