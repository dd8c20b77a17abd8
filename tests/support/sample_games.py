"""Games for the tests of the import, and the kinds of file that they come in.

Games of chess are played and written by python-chess, so that they do not depend on the code under test.
"""

import io
import random
import struct
import zipfile
from functools import cache

import chess
import chess.pgn
import pyarrow as pa
import pyarrow.parquet as pq

from daydream.game.games import new_game

ZSTD_SKIPPABLE_FRAME_MAGIC = 0x184D2A50


@cache
def random_chess_game(seed, plies=30):
    """Return random UCI moves. A side castles or takes en passant whenever it can, since those are rare."""
    generator = random.Random(seed)
    board = chess.Board()
    while len(board.move_stack) < plies and board.legal_moves:
        legal = list(board.legal_moves)
        rare = [move for move in legal if board.is_castling(move) or board.is_en_passant(move)]
        board.push(generator.choice(rare or legal))
    return [move.uci() for move in board.move_stack]


def random_variant_game(rules, seed, plies):
    """Return random UCI moves under any rule set."""
    generator = random.Random(seed)
    game = new_game(rules)
    while len(game.moves) < plies and game.legal:
        game.push(generator.choice(game.legal))
    return game.moves


def to_pgn(moves, **tags):
    """Return a game of chess as PGN. White wins, unless the tags say otherwise."""
    game = chess.pgn.Game()
    game.add_line(map(chess.Move.from_uci, moves))
    game.headers["Result"] = "1-0"
    for name, value in tags.items():
        game.headers[name] = str(value)
    return f"{game}\n\n"


@cache
def numbered_pgn(count):
    """Return the PGN of distinct games of 12 plies, as bytes. Each game's White tag is its number, from 0."""
    games = [
        to_pgn(random_chess_game(number, 12), White=number, WhiteElo=1500, BlackElo=1500)
        for number in range(count)
    ]
    return "".join(games).encode()


def to_pzstd(text, frame_bytes=4000):
    """Pack bytes as Lichess does: in many zstd frames, each behind a skippable frame that gives its size."""
    packed = []
    for start in range(0, len(text), frame_bytes):
        frame = pa.compress(text[start : start + frame_bytes], "zstd", asbytes=True)
        size = struct.pack("<I", len(frame))
        packed += [struct.pack("<II", ZSTD_SKIPPABLE_FRAME_MAGIC, len(size)), size, frame]
    return b"".join(packed)


def to_zip(members):
    """Return the bytes of a zip file, from each member's content by its name."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def to_parquet(table):
    """Return the bytes of a Parquet file that holds a pyarrow table."""
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return buffer.getvalue()


def moves_of(rows):
    return [row["moves"] for row in rows]


def white_players(rows):
    return [row["white"] for row in rows]
