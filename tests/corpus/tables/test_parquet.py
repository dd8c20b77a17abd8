import pandas as pd
import pyarrow as pa
import pytest

from daydream.corpus.schema import SCHEMA
from daydream.util.errors import DaydreamError
from daydream.util.parquet import FORMAT_KEY

from support.sample_games import random_chess_game, to_parquet

MOVES = random_chess_game(0, 12)


def test_our_own_parquet_keeps_every_column_but_the_split(import_content):
    row = {
        "moves": MOVES,
        "result": "0-1",
        "origin": "selfplay",
        "id": "7",
        "white": "é",
        "black": None,
        "white_elo": 1500,
        "black_elo": None,
        "date": "2018.01.??",
        "time_control": "-",
        "termination": "checkmate",
        "random_plies": 6,
        "split": "train",
    }
    rows, _ = import_content(to_parquet(pa.Table.from_pylist([row], SCHEMA)))
    assert rows == [row | {"split": None}]


def test_a_data_frames_parquet_is_checked_like_any_file(import_content):
    frame = pd.DataFrame(
        {
            "movetext": ["1. e4 {open", None, "1. e5", "1. d4\nd5 1-0", "c2c4"],
            "WhiteElo": [1, 2, 3, 1500, None],
            "UTCDate": pd.to_datetime(["2018-01-02"] * 5),
        }
    )
    rows, report = import_content(frame.to_parquet())
    assert [(row["moves"], row["result"], row["white_elo"], row["date"]) for row in rows] == [
        (["d2d4", "d7d5"], "1-0", 1500, "2018.01.02"),
        (["c2c4"], "*", None, "2018.01.02"),
    ]
    assert report.skipped == {"cut short": 1, "no moves": 1, "illegal move": 1}
    assert "row 3" in report.examples[2]


def test_parquet_without_moves_is_refused(import_content):
    with pytest.raises(DaydreamError, match=r'no column "moves".*only: opening'):
        import_content(to_parquet(pa.table({"opening": ["Sicilian"]})))


def test_parquet_from_a_later_release_is_refused(import_content):
    with pytest.raises(DaydreamError, match="Upgrade"):
        import_content(to_parquet(pa.table({"moves": [MOVES]}, metadata={FORMAT_KEY: "99"})))
