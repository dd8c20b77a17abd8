"""Whole files of games: randomly decorated or damaged ones, and real ones against python-chess."""

import io

import chess
import chess.pgn
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.util.errors import DaydreamError

from support.sample_games import moves_of, random_chess_game, to_pgn

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=50)
# Any of these may stand between two moves.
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
# These are the bytes that are likeliest to mislead the lexer.
MISLEADING_BYTES = [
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
def test_decoration_never_changes_a_game(import_content, seeds, random, encoding):
    games = [random_chess_game(seed, 50) for seed in seeds]
    text = ""
    for moves in games:
        board = chess.Board()
        text += '[White "Ö"]' + "\n" * random.randrange(3)
        for move in map(chess.Move.from_uci, moves):
            notation = random.choice([board.san, board.lan, board.uci])
            text += notation(move) + random.choice(GAPS)
            board.push(move)
        text += "1-0" + random.choice([" ", "\n", "\n\n\n"])
    rows, report = import_content(text.encode(encoding))
    assert moves_of(rows) == games
    assert report.read == len(games)
    assert {row["white"] for row in rows} == {"Ö"}


@settings(seeded, max_examples=120)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 600), st.integers(0, 9), st.sampled_from(MISLEADING_BYTES)), max_size=4
    )
)
def test_a_damaged_file_gives_only_legal_games_and_spares_the_next_game(import_content, edits):
    text = bytearray((to_pgn(random_chess_game(1)) + to_pgn(random_chess_game(2))).encode())
    for start, length, replacement in edits:
        text[start : start + length] = replacement
    rows, report = import_content(bytes(text) + b"\n" + to_pgn(random_chess_game(3)).encode())
    assert rows[-1]["moves"] == random_chess_game(3)
    assert report.read == len(rows) + report.skipped.total()
    for moves in moves_of(rows):
        board = chess.Board()
        for move in moves:
            board.push_uci(move)


def python_chess_games(text, limit):
    """Return the moves and the result of each game that has moves, among the first `limit`."""
    stream = io.StringIO(text.decode("latin-1"), newline=None)
    games = (chess.pgn.read_game(stream) for _ in range(limit))
    return [
        ([move.uci() for move in game.mainline_moves()], game.headers["Result"])
        for game in games
        if game is not None and game.variations
    ]


@pytest.mark.parametrize("name", ["chesscom", "lichess-annotated", "not-utf8", "tournament-crlf"])
def test_real_pgn_is_read_as_python_chess_reads_it(import_content, shared_data, name):
    path = shared_data / "pgn_forms" / f"{name}.pgn"
    rows, _ = import_content(path)
    assert [(row["moves"], row["result"]) for row in rows] == python_chess_games(path.read_bytes(), 99)


def test_real_chess960_is_refused(import_content, shared_data):
    with pytest.raises(DaydreamError, match="another variant: 20"):
        import_content(shared_data / "pgn_forms" / "lichess-chess960.pgn")


def is_rated_1400_to_1800(row):
    return all(1400 <= (row[column] or 0) <= 1800 for column in ("white_elo", "black_elo"))


def test_real_lichess_games_are_read_as_python_chess_reads_them(import_content, shared_data):
    in_rating_band = 0
    for name, game_count in {"monthly-sample": 8558, "league": 8941, "rating-bands": 7600}.items():
        path = shared_data / "lichess" / f"{name}.pgn.zst"
        rows, report = import_content(path)
        assert report.read == game_count
        assert set(report.skipped) == {"no moves"}
        expected = python_chess_games(pa.input_stream(path).read(), 100)
        assert [(row["moves"], row["result"]) for row in rows[: len(expected)]] == expected
        in_rating_band += sum(map(is_rated_1400_to_1800, rows))
    assert 6922 - 28 <= in_rating_band <= 6922  # 28 games have no moves.


@pytest.mark.parametrize(("name", "rules"), [("micro", "gardner"), ("grand", "grand-12x10")])
def test_every_reference_game_is_legal(import_content, shared_data, name, rules):
    path = shared_data / "reference" / f"{name}-games.txt"
    rows, _ = import_content(path, rules)
    assert moves_of(rows) == [line.split() for line in path.read_text().splitlines()]
