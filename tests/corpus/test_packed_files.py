"""Archives and Parquet."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daydream.corpus.schema import SCHEMA
from daydream.util.errors import DaydreamError
from daydream.util.parquet import FORMAT_KEY

from support.sample_games import chess_game, dump, moves_of, pzstd

GAMES = [chess_game(n, 12) for n in range(60)]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return buffer.getvalue()


PACKERS = {
    "zst": lambda text: pa.compress(text, "zstd", asbytes=True),
    "pzstd": pzstd,
    "gz": gzip.compress,
    "gz in two members": lambda text: gzip.compress(text[:999]) + gzip.compress(text[999:]),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda text: zipped({"a/g.PGN": text, "README.txt": "Hi", "__MACOSX/a/._g.PGN": b"\0\5\0x"}),
    "zst in zip": lambda text: zipped({"g.pgn.zst": pzstd(text)}),
    "parquet": lambda _: parquet(pa.table({"moves": GAMES})),
}


@pytest.mark.parametrize("packing", PACKERS)
def test_packing_is_known_by_content(read_back, packing):
    rows, report = read_back(PACKERS[packing](dump(60)), name="download")
    assert (moves_of(rows), report.read) == (GAMES, 60)


@pytest.mark.parametrize("packing", PACKERS)
def test_a_cut_archive_is_an_error(read_back, packing):
    whole = PACKERS[packing](dump(60))
    for cut in (30, len(whole) // 2, len(whole) - 9, len(whole) - 1):
        with pytest.raises(DaydreamError, match="cut short"):
            read_back(whole[:cut])


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zip"])
def test_a_damaged_archive_is_an_error(read_back, packing):
    packed = bytearray(PACKERS[packing](dump(60)))
    packed[len(packed) // 2] ^= 0x55
    with pytest.raises(DaydreamError, match="damaged"):
        read_back(bytes(packed))


def test_every_pgn_of_a_zip_is_read(read_back):
    rows, report = read_back(zipped({"1.pgn": dump(60), "2.pgn": "1. e4 *\n1. e5 *".encode("utf-16")}))
    assert moves_of(rows) == [*GAMES, ["e2e4"]]
    assert "2.pgn, game 2 (line 2)" in report.examples[0]


def test_other_archives_say_what_to_do(read_back):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("games.pgn"))
    locked = bytearray(zipped({"g.pgn": dump(60)}))
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    for content in (buffer.getvalue(), b"7z\xbc\xaf\x27\x1c", bytes(locked)):
        with pytest.raises(DaydreamError, match="Unpack it"):
            read_back(content)
    with pytest.raises(DaydreamError, match="Export it as PGN"):
        read_back(b"x", name="mega.cbv")


def test_our_own_parquet_keeps_every_column_but_the_split(read_back):
    row = {
        "moves": GAMES[0], "result": "0-1", "origin": "selfplay", "id": "7", "white": "é", "black": None,
        "white_elo": 1500, "black_elo": None, "date": "2018.01.??", "time_control": "-",
        "termination": "checkmate", "random_plies": 6, "split": "train",
    }  # fmt: skip
    assert read_back(parquet(pa.Table.from_pylist([row], SCHEMA)))[0] == [row | {"split": None}]


def test_a_data_frames_parquet_is_checked_like_any_file(read_back):
    frame = pd.DataFrame(
        {
            "movetext": ["1. e4 {open", None, "1. e5", "1. d4\nd5 1-0", "c2c4"],
            "WhiteElo": [1, 2, 3, 1500, None],
            "UTCDate": pd.to_datetime(["2018-01-02"] * 5),
        }
    )
    rows, report = read_back(frame.to_parquet())
    assert [(row["moves"], row["result"], row["white_elo"], row["date"]) for row in rows] == [
        (["d2d4", "d7d5"], "1-0", 1500, "2018.01.02"),
        (["c2c4"], "*", None, "2018.01.02"),
    ]
    assert report.skipped == {"cut short": 1, "no moves": 1, "illegal move": 1}
    assert "row 3" in report.examples[2]


def test_parquet_that_we_cannot_use(read_back):
    with pytest.raises(DaydreamError, match=r'no column "moves".*only: opening'):
        read_back(parquet(pa.table({"opening": ["Sicilian"]})))
    with pytest.raises(DaydreamError, match="Upgrade"):
        read_back(parquet(pa.table({"moves": GAMES}, metadata={FORMAT_KEY: "99"})))
