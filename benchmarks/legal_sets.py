"""Legal-move sets a second on Grand, for the positions of random games."""

from typing import Any

import numpy as np

from benchmarks._shared import CONFIG, per_second, row, rules_of
from daydream._seeds import stream
from daydream.game.engine import Engine
from daydream.game.games import new_game
from daydream.game.jit import kernel
from daydream.game.movegen import generate
from daydream.game.players import random_move
from daydream.game.tables import MAX_MOVES, Record, build_position, build_tables


@kernel
def _count_moves(tables: Record, positions: np.ndarray) -> int:
    moves, total = np.empty(MAX_MOVES, np.int32), 0
    for position in positions:
        total += generate(tables, position, moves)
    return total


def run() -> list[dict[str, Any]]:
    rules, random, fens = rules_of(CONFIG.tier("grand").rules), stream(0, "benchmark"), []
    for _ in range(8):
        game = new_game(rules)
        while len(game.moves) < 128 and not game.outcome():
            fens.append(game.fen)
            game.push(random_move(game, random))
    tables = build_tables(rules)
    positions = np.concatenate([build_position(rules, tables, fen) for fen in fens])
    with Engine(rules.definition) as engine:
        if _count_moves(tables, positions) != sum(len(engine.legal_moves(fen)) for fen in fens):
            raise RuntimeError("The generator and the engine found different moves.")
        theirs = per_second(lambda: len([engine.legal_moves(fen) for fen in fens]))
    ours = per_second(lambda: _count_moves(tables, positions) and len(positions))
    return [row("Legal-move sets, Grand", "sets/s", ours, theirs, "`go perft 1` from a FEN", 100)]
