"""The format of the lab's games, between the jobs that play them and the job that counts them."""

from typing import Any

import pyarrow as pa
from numpy.random import Generator

from daydream._seeds import stream
from daydream._tables import versioned
from daydream.game.games import Outcome
from daydream.game.rules import Rules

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


def game_row(number: int, moves: list[str], outcome: Outcome, **about: Any) -> dict[str, Any]:
    return {"game": number, "moves": moves, **outcome._asdict(), **about}
