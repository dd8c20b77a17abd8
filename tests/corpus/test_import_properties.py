"""Seeded properties of the import, and real games against python-chess."""

import io

import chess
import chess.pgn
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.util.errors import DaydreamError

from support.sample_games import chess_game, moves_of, pgn

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=50)
GAPS = [
    " ",
    "\n",
    "\r\n",
    "\t",
    " $4 ",
    "!? ",
    " {1-0 (} ",
    " ;{\n",
    " (1. d4 {)} (2. c4)) ",
    " 7... ",
    "\xa0",
]
SPLINTERS = [
    b"{",
    b"}",
    b"(",
    b")",
    b"[",
    b'"',
    b"\n",
    b"\\",
    b"\xff",
    b"\xe2\x80",
    b"1-0",
    b"$",
    b'[Event "',
]


@seeded
@given(
    seeds=st.lists(st.integers(0, 30), min_size=1, max_size=3),
    random=st.randoms(use_true_random=True),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
)
def test_decoration_never_changes_a_game(read_back, seeds, random, encoding):
    games, text = [chess_game(seed, 50) for seed in seeds], ""
    for moves in games:
        board, text = chess.Board(), text + '[White "Ö"]' + "\n" * random.randrange(3)
        for move in map(chess.Move.from_uci, moves):
            text += random.choice([board.san, board.lan, board.uci])(move) + random.choice(GAPS)
            board.push(move)
        text += "1-0" + random.choice([" ", "\n", "\n\n\n"])
    rows, report = read_back(text.encode(encoding))
    assert (moves_of(rows), report.read) == (games, len(games))
    assert {row["white"] for row in rows} == {"Ö"}


@settings(seeded, max_examples=120)
@given(
    edits=st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), st.sampled_from(SPLINTERS)), max_size=4)
)
def test_a_mangled_file_gives_legal_games_and_spares_the_next(read_back, edits):
    text = bytearray((pgn(chess_game(1)) + pgn(chess_game(2))).encode())
    for at, length, splinter in edits:
        text[at : at + length] = splinter
    rows, report = read_back(bytes(text) + b"\n" + pgn(chess_game(3)).encode())
    assert rows[-1]["moves"] == chess_game(3)
    assert report.read == len(rows) + report.skipped.total()
    for moves in moves_of(rows):
        board = chess.Board()
        for move in moves:
            board.push_uci(move)


def python_chess_games(text, limit):
    stream = io.StringIO(text.decode("latin-1"), newline=None)
    games = (chess.pgn.read_game(stream) for _ in range(limit))
    return [
        ([move.uci() for move in game.mainline_moves()], game.headers["Result"])
        for game in games
        if game is not None and game.variations
    ]


@pytest.mark.parametrize("name", ["chesscom", "lichess-annotated", "not-utf8", "tournament-crlf"])
def test_real_pgn_forms(read_back, shared_data, name):
    path = shared_data / "pgn_forms" / f"{name}.pgn"
    rows, _ = read_back(path)
    assert [(row["moves"], row["result"]) for row in rows] == python_chess_games(path.read_bytes(), 99)


def test_real_chess960_is_refused(read_back, shared_data):
    with pytest.raises(DaydreamError, match="another variant: 20"):
        read_back(shared_data / "pgn_forms" / "lichess-chess960.pgn")


def test_real_lichess_games(read_back, shared_data):
    in_band = 0
    for name, count in {"monthly-sample": 8558, "league": 8941, "rating-bands": 7600}.items():
        path = shared_data / "lichess" / f"{name}.pgn.zst"
        rows, report = read_back(path)
        assert (report.read, set(report.skipped)) == (count, {"no moves"})
        theirs = python_chess_games(pa.input_stream(path).read(), 100)
        assert [(row["moves"], row["result"]) for row in rows[: len(theirs)]] == theirs
        in_band += sum(
            all(1400 <= (row[key] or 0) <= 1800 for key in ("white_elo", "black_elo")) for row in rows
        )
    assert 6922 - 28 <= in_band <= 6922  # 28 games have no moves


@pytest.mark.parametrize(("name", "rules"), [("micro", "gardner"), ("grand", "grand-12x10")])
def test_every_reference_game_is_legal(read_back, shared_data, name, rules):
    path = shared_data / "reference" / f"{name}-games.txt"
    assert moves_of(read_back(path, rules)[0]) == [line.split() for line in path.read_text().splitlines()]
