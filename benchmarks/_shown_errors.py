"""Checks the errors that `daydream rate` shows against Stockfish at depth 14.

Run it as `python -m benchmarks._shown_errors GAMES.pgn STOCKFISH`. An error *holds* if Stockfish finds that
it loses half a pawn or more.
"""

import json
import subprocess
import sys
from pathlib import Path

import chess
import chess.engine

from daydream.corpus.standard import CHESS
from daydream.rating.input_games import read_games

LIMIT = chess.engine.Limit(depth=14)
MIN_LOSS = 50  # centipawns


def loss(stockfish: chess.engine.SimpleEngine, moves: list[str], ply: int) -> int:
    """Return how many centipawns the move of this ply is worse than Stockfish's best."""
    board = chess.Board()
    for move in moves[:ply]:
        board.push_uci(move)
    played = chess.Move.from_uci(moves[ply])
    best = stockfish.analyse(board, LIMIT, game=object())
    own = best if best["pv"][0] == played else stockfish.analyse(board, LIMIT, root_moves=[played])
    return best["score"].relative.score(mate_score=9999) - own["score"].relative.score(mate_score=9999)


def main(file: str, program: str) -> None:
    command = [sys.executable, "-m", "daydream", "rate", file, "--by-player", "--json"]
    rated = json.loads(subprocess.check_output(command))
    games = [game["moves"] for game in read_games(Path(file), CHESS)]
    shown = {
        "Worst errors": {
            (error["game"], error["ply"]) for row in rated["players"] for error in row["worst_errors"]
        },
        "Marks on the curves": {
            (curve["game"], error["ply"]) for curve in rated["curves"] for error in curve["confirmed_errors"]
        },
    }
    with chess.engine.SimpleEngine.popen_uci(program) as stockfish:
        places = sorted(set().union(*shown.values()))
        losses = {(game, ply): loss(stockfish, games[game - 1], ply) for game, ply in places}
    for name, places in shown.items():
        print(f"{name}: {sum(losses[place] >= MIN_LOSS for place in places)} of {len(places)} hold.")


if __name__ == "__main__":
    main(*sys.argv[1:])
