"""Compares the ways to analyse games, by their cost and by their agreement with Stockfish at depth 14.

The figures are for the played move's loss, capped at five pawns, in the turns that are eligible by both the
analyst and Stockfish. A *false error* is a loss of a pawn or more that Stockfish puts under half a pawn.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import chess
import chess.engine
import numpy as np
import psutil

from benchmarks._shared import CONFIG, rules_of
from daydream.rating.analysis.analyst import MATE, Analyst
from daydream.rating.analysis.engines import find_stockfish
from daydream.rating.analysis.exclusions import DECIDED, PLIES, is_eligible
from daydream.rating.analysis.fixed_depth import FixedDepthAnalyst
from daydream.rating.analysis.methods import analyst_for
from daydream.rating.analysis.schema import AnalysisMethod, AnalysisRow, played_loss
from daydream.rating.calibration.sample import is_usable
from daydream.rating.input_games import read_games
from daydream.settings.rating import calibration_path
from daydream.util.cache import disk_cache
from daydream.util.files import fingerprint

REFERENCE = chess.engine.Limit(depth=14)
MAX_LOSS = 500  # centipawns


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks._analysts", description=__doc__)
    parser.add_argument("games", type=Path, help="rated games that no analyst was tuned on")
    parser.add_argument("--count", type=int, default=100, help="how many of them to use")
    arguments = parser.parse_args()
    rules = rules_of("chess")
    usable = [game["moves"] for game in read_games(arguments.games, rules) if is_usable(game)]
    games = sorted(usable, key=fingerprint)[: arguments.count]
    with chess.engine.SimpleEngine.popen_uci(find_stockfish()) as stockfish:
        reference = [cached_reference_losses(stockfish, moves) for moves in games]

    def shipped(name: str | None) -> Analyst:
        return analyst_for(AnalysisMethod.of_calibration(calibration_path(name)), rules, CONFIG.engine)

    analysts = [
        FixedDepthAnalyst(rules, 4, CONFIG.engine),
        FixedDepthAnalyst(rules, 6, CONFIG.engine),
        shipped(None),
        shipped("stockfish"),
    ]
    # The analysts take turns, so that a change in the machine's load falls on all of them alike.
    timed = [[timed_analysis(analyst, moves) for analyst in analysts] for moves in games]
    print("| Analyst | Turns | Correlation | Errors | False errors | CPU-seconds a game |")
    for analyst, results in zip(analysts, zip(*timed, strict=True), strict=True):
        analysis = [rows for rows, _ in results]
        seconds = np.mean([seconds for _, seconds in results])
        print(f"| {analyst.method} | {agreement(analysis, reference, played_loss)} | {seconds:.2f} |")
        if analyst.method.nodes:
            print(f"| Its table alone | {agreement(analysis, reference, table_loss)} | |")
        analyst.engine.close()


def cached_reference_losses(stockfish: chess.engine.SimpleEngine, moves: list[str]) -> dict[int, int]:
    key = fingerprint(["reference losses", stockfish.id["name"], REFERENCE.depth, moves])
    return dict(disk_cache(key, lambda: list(reference_losses(stockfish, moves).items())))


def reference_losses(stockfish: chess.engine.SimpleEngine, moves: list[str]) -> dict[int, int]:
    """Return the loss of each move that was played in an undecided position, by ply."""
    game = object()  # With a new one, python-chess clears the engine's hash table.

    def search(limit: chess.engine.Limit, only: chess.Move | None = None) -> tuple[chess.Move, int]:
        found = stockfish.analyse(board, limit, game=game, root_moves=[only] if only else None)
        return found["pv"][0], found["score"].relative.score(mate_score=MATE)

    losses = {}
    board = chess.Board()
    for ply, played in enumerate(map(chess.Move.from_uci, moves[: PLIES.stop])):
        if ply in PLIES and abs(search(chess.engine.Limit(depth=8))[1]) <= 2 * DECIDED:
            best, value = search(REFERENCE)
            if abs(value) <= DECIDED:
                losses[ply] = 0 if best == played else value - search(REFERENCE, played)[1]
        board.push(played)
    return losses


def timed_analysis(analyst: Analyst, moves: list[str]) -> tuple[list[AnalysisRow], float]:
    """Return a game's analysis, and the CPU time that this process and its engines spent on it."""
    engines = psutil.Process().children()

    def clock() -> float:
        return time.process_time() + sum(sum(engine.cpu_times()[:2]) for engine in engines)

    start = clock()
    rows = analyst.analyse(0, moves)
    return rows, clock() - start


def table_loss(row: AnalysisRow) -> int:
    return played_loss(row | {"checked_loss": None})


def agreement(
    analysis: list[list[AnalysisRow]], reference: list[dict[int, int]], loss: Callable[[AnalysisRow], int]
) -> str:
    """Return the table's cells from "Turns" to "False errors"."""
    pairs = [
        (loss(row), losses[row["ply"]])
        for rows, losses in zip(analysis, reference, strict=True)
        for row in rows
        if is_eligible(row) and row["ply"] in losses
    ]
    own, true = np.clip(pairs, 0, MAX_LOSS).T
    errors = own >= 100
    false_share = np.mean(true[errors] < 50)
    return f"{len(own):,} | {np.corrcoef(own, true)[0, 1]:.3f} | {errors.sum()} | {false_share:.1%}"


if __name__ == "__main__":
    main()
