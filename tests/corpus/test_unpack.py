import bz2
import gzip
import io
import lzma
import tarfile

import pyarrow as pa
import pytest

from daydream.util.errors import DaydreamError

from support.sample_games import moves_of, numbered_pgn, random_chess_game, to_parquet, to_pzstd, to_zip

PGN = numbered_pgn(60)
GAMES = [random_chess_game(number, 12) for number in range(60)]
PACKED_FILES = {
    "zst": pa.compress(PGN, "zstd", asbytes=True),
    "pzstd": to_pzstd(PGN),
    "gz": gzip.compress(PGN),
    "gz in two members": gzip.compress(PGN[:999]) + gzip.compress(PGN[999:]),
    "bz2": bz2.compress(PGN),
    "xz": lzma.compress(PGN),
    "zip": to_zip({"a/g.PGN": PGN, "README.txt": "Hi", "__MACOSX/a/._g.PGN": b"\0\5\0x"}),
    "zst in zip": to_zip({"g.pgn.zst": to_pzstd(PGN)}),
    "parquet": to_parquet(pa.table({"moves": GAMES})),
}


@pytest.mark.parametrize("packing", PACKED_FILES)
def test_packing_is_recognised_by_content(import_content, packing):
    rows, report = import_content(PACKED_FILES[packing], name="download")
    assert moves_of(rows) == GAMES
    assert report.read == 60


@pytest.mark.parametrize("packing", PACKED_FILES)
def test_an_archive_that_is_cut_short_is_an_error(import_content, packing):
    whole = PACKED_FILES[packing]
    for length in (30, len(whole) // 2, len(whole) - 9, len(whole) - 1):
        with pytest.raises(DaydreamError, match="cut short"):
            import_content(whole[:length])


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zip"])
def test_a_damaged_archive_is_an_error(import_content, packing):
    packed = bytearray(PACKED_FILES[packing])
    packed[len(packed) // 2] ^= 0x55
    with pytest.raises(DaydreamError, match="damaged"):
        import_content(bytes(packed))


def test_every_pgn_of_a_zip_is_read(import_content):
    rows, report = import_content(to_zip({"1.pgn": PGN, "2.pgn": "1. e4 *\n1. e5 *".encode("utf-16")}))
    assert moves_of(rows) == [*GAMES, ["e2e4"]]
    assert "2.pgn, game 2 (line 2)" in report.examples[0]


def tar_archive():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("games.pgn"))
    return buffer.getvalue()


def zip_marked_as_encrypted():
    archive = bytearray(to_zip({"g.pgn": PGN}))
    flags_offset = archive.rindex(b"PK\1\2") + 8  # in the member's entry of the central directory
    archive[flags_offset] |= 1
    return bytes(archive)


def test_an_archive_that_cannot_be_read_says_what_to_do(import_content):
    seven_zip = b"7z\xbc\xaf\x27\x1c"
    for content in (tar_archive(), seven_zip, zip_marked_as_encrypted()):
        with pytest.raises(DaydreamError, match="Unpack it"):
            import_content(content)
    with pytest.raises(DaydreamError, match="Export it as PGN"):
        import_content(b"x", name="mega.cbv")
