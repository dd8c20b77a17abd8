"""The format of the lab's games, between the jobs that play them and the job that counts them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.random import Generator

from daydream.game.games import Outcome
from daydream.game.rules import Rules
from daydream.settings import BalanceSettings
from daydream.util.parquet import read_rows, versioned
from daydream.util.seeds import stream

Row = dict[str, Any]
OPENING_PLIES = 20
SCHEMA = versioned(
    [
        ("game", pa.int32()),
        ("moves", pa.list_(pa.string())),
        ("result", pa.string()),
        ("ending", pa.string()),
        ("opening_entropy", pa.float64()),  # nats, summed over the opening's plies
        ("kind", pa.string()),  # alphabeta, engine or alphazero
        ("player", pa.string()),
        ("nodes", pa.int64()),
        ("depth", pa.float64()),  # the median over the game's moves; null for alphazero
    ]
)


def game_stream(rules: Rules, nodes: int, seed: int, number: int) -> Generator:
    """Rule sets and budgets get different streams, because comparing them assumes independent games."""
    return stream(seed, f"balance {rules.name}", nodes, number)


def rungs(games: range, settings: BalanceSettings) -> Iterator[tuple[int, range]]:
    """Each budget of the ladder, with the numbers of its games that go with these `games` at the lowest.

    Every rung costs about the same, and the rungs keep their proportions wherever play stops.
    """
    for multiple in (1, *settings.ladder):
        if numbers := range(games.start // multiple, games.stop // multiple):
            yield settings.nodes * multiple, numbers


def game_row(number: int, moves: list[str], outcome: Outcome, **about: Any) -> Row:
    return {"game": number, "moves": moves, **outcome._asdict(), **about}


def read_games(shards: Iterable[Path]) -> list[Row]:
    return [row for path in shards for row in read_rows(path)]


def distinct(games: Iterable[Row]) -> list[Row]:
    """A game that was played twice is no new evidence."""
    return list({tuple(row["moves"]): row for row in games}.values())
