"""Checks by a deeper search which moves were errors, before any is shown as one.

The analysis sometimes says that a sound move loses a pawn. Such false errors average out in a rating, but not
in a claim about one move of a named player.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from daydream.game.engine import uci as engine_scores
from daydream.game.engine.pool import EnginePool
from daydream.game.engine.uci import Engine
from daydream.game.rules import Rules
from daydream.rating.analysis.analyst import MATE
from daydream.rating.analysis.exclusions import DECIDED, eligible
from daydream.rating.analysis.schema import AnalysisRow, played_loss
from daydream.settings import EngineSettings
from daydream.util.cache import disk_cache
from daydream.util.files import fingerprint, sha256
from daydream.util.progress import Progress

SUSPECT_LOSS = 80  # A move is searched again if the analysis has it lose this many centipawns.
# Each depth, and the loss that a move must show there to be searched at the next. The last confirms an error.
STAGES = ((8, 60), (10, 100), (12, 150), (14, 150))
CONFIRMING_DEPTH, CONFIRMING_LOSS = STAGES[-1]


class ErrorCheck(NamedTuple):
    """What the deepest search that a move needed has found. Values are centipawns for the mover."""

    played_value: int
    best_move: str
    best_value: int
    is_error: bool


Checks = dict[tuple[int, int], ErrorCheck]  # By game and ply.


def check_errors(
    analysis: pa.Table, games: Collection[int], rules: Rules, settings: EngineSettings, threads: int
) -> Checks:
    """Search each suspect move of these games' eligible turns. Answers are kept in the user's cache."""
    rows = (row for batch in eligible(analysis).to_batches(1024) for row in batch.to_pylist())
    suspects = [row for row in rows if row["game"] in games and played_loss(row) >= SUSPECT_LOSS]
    if not suspects:
        return {}
    code = sha256(Path(__file__))

    def check(engine: Engine, row: AnalysisRow) -> ErrorCheck:
        key = fingerprint([code, engine.version, row["fen"], row["played"]])
        return ErrorCheck(*disk_cache(key, lambda: check_move(engine, row["fen"], row["played"])))

    checks = {}
    with (
        EnginePool(lambda: Engine(rules.definition, settings), min(threads, len(suspects))) as pool,
        Progress("Checking errors", len(suspects), "moves") as progress,
    ):
        for row, found in zip(suspects, pool.map(check, suspects), strict=True):
            checks[row["game"], row["ply"]] = found
            progress.update()
    return checks


def check_move(engine: Engine, fen: str, played: str) -> ErrorCheck:
    """Search a move ever deeper, until it is cleared or is confirmed as an error."""
    engine.new_game()
    for depth, min_loss in STAGES:
        [best] = engine.search(fen, [], depth)
        line = best if best.move == played else engine.search_move(fen, played, depth)
        found = ErrorCheck(_centipawns(line.score), best.move, _centipawns(best.score), is_error=False)
        # A move that is still clearly winning, or a choice between lost moves, is no error worth showing.
        is_decided = found.played_value > DECIDED or found.best_value < -DECIDED
        if is_decided or found.best_value - found.played_value < min_loss:
            return found
    return found._replace(is_error=True)


def _centipawns(score: int) -> int:
    """Convert the engine's own score to the centipawns of the analysis, where a mate is worth `MATE`."""
    plies_to_mate = engine_scores.MATE - abs(score)
    if plies_to_mate > 1000:
        return engine_scores.to_centipawns(score)
    value = MATE - (plies_to_mate + 1) // 2
    return value if score > 0 else -value
