"""A chess tier under two published protocols, judged by python-chess.

python -m benchmarks.protocols results/regular
"""

import argparse
from pathlib import Path

import chess
import numpy as np

import daydream
from daydream._seeds import stream
from daydream.corpus.schema import read_games
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS, Sampling

GAMES = 200
PLIES = 255
ITEMS = 1500


def random_games(dreamer: Dreamer) -> str:
    """PAWN's: is the greedy move legal, all along uniformly random games?"""
    random = stream(0, "random games")
    boards = [chess.Board() for _ in range(GAMES)]
    cursor = dreamer.cursor(games=GAMES)
    legal = []
    for _ in range(PLIES):
        drawn = cursor.draw(range(len(boards)), np.zeros((len(boards), 1, UNIFORMS)), Sampling(0))
        for board, (draw,) in zip(boards, drawn, strict=True):
            moves = list(board.legal_moves)
            legal.append(draw.move in {move.uci() for move in moves})
            board.push(moves[random.integers(len(moves))])
        kept = [row for row, board in enumerate(boards) if not board.is_game_over()]
        boards = [boards[row] for row in kept]
        cursor.advance(kept, [board.peek().uci() for board in boards])
    return f"Greedy move legal in random games: {sum(legal):,}/{len(legal):,} = {np.mean(legal):.2%}"


def state_tracking(dreamer: Dreamer, corpus: Path) -> str:
    """BIG-bench's: given an unseen game and any origin that may move, is the likeliest target legal?"""
    random = stream(0, "state tracking")
    games = read_games(corpus, "validation", ITEMS)
    right = []
    while len(right) < ITEMS:
        moves, _ = games[random.integers(len(games))]
        moves = moves[: random.integers(len(moves))]
        board = chess.Board()
        for move in moves:
            board.push_uci(move)
        castling = {move.from_square for move in board.legal_moves if board.is_castling(move)}
        origins = (
            {move.from_square for move in board.legal_moves} - castling - set(chess.SquareSet(board.pawns))
        )
        if origins:
            origin = chess.square_name(random.choice(sorted(origins)))
            candidates = [origin + target for target in chess.SQUARE_NAMES]
            named = candidates[np.argmax(dreamer.probabilities(moves, candidates))]
            right.append(named in {move.uci() for move in board.legal_moves})
    return f"Legal target for a given origin: {sum(right):,}/{ITEMS:,} = {np.mean(right):.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.protocols", description=__doc__)
    parser.add_argument("tier", type=Path, help="a built tier's folder")
    folder = parser.parse_args().tier
    dreamer = daydream.load(folder)
    if dreamer.rules.name != "chess":
        parser.error(f"{folder} plays {dreamer.rules.name}. These protocols are for standard chess.")
    print(random_games(dreamer))
    print(state_tracking(dreamer, folder / "corpus.parquet"))


if __name__ == "__main__":
    main()
