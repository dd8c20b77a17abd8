"""Games for the import's tests, played and written by python-chess."""

import random
import struct
from functools import cache

import chess
import chess.pgn
import pyarrow as pa

from daydream.game.games import new_game


@cache
def chess_game(seed, plies=30):
    """Random UCI moves that favour the rare kinds."""
    choose, board = random.Random(seed).choice, chess.Board()
    while len(board.move_stack) < plies and (legal := list(board.legal_moves)):
        rare = [move for move in legal if board.is_castling(move) or board.is_en_passant(move)]
        board.push(choose(rare or legal))
    return [move.uci() for move in board.move_stack]


def variant_game(rules, seed, plies):
    choose, game = random.Random(seed).choice, new_game(rules)
    while len(game.moves) < plies and game.legal:
        game.push(choose(game.legal))
    return game.moves


def pgn(moves, **tags):
    game = chess.pgn.Game()
    game.add_line(map(chess.Move.from_uci, moves))
    game.headers.update({"Result": "1-0", **{name: str(value) for name, value in tags.items()}})
    return f"{game}\n\n"


@cache
def dump(count):
    """Distinct games, numbered in their White tags."""
    return "".join(
        pgn(chess_game(n, 12), White=n, WhiteElo=1500, BlackElo=1500) for n in range(count)
    ).encode()


def pzstd(text, frame_bytes=4000):
    """As Lichess packs: many frames, each behind a skippable frame that gives its size."""
    frames = [
        pa.compress(text[at : at + frame_bytes], "zstd", asbytes=True)
        for at in range(0, len(text), frame_bytes)
    ]
    return b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames)


def moves_of(rows):
    return [row["moves"] for row in rows]
