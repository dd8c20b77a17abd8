"""Encodings: players' names come out as they were written, or the import says that they may not have."""

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pydantic import ValidationError

from daydream.cli.ingest import ingest
from daydream.corpus import unpack
from daydream.corpus.local_files import import_files
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import read_text

from support.sample_games import white_players

WESTERN_NAMES = ["Müller", "Ibáñez", "Ö", "é", "Bacrot, É.", "Þröstur", "O’Neil", "Šaric"]
GAME_TEMPLATES = {
    "pgn": '[White "{}"]\n\n1. e4 e5 *\n\n',
    "csv": 'white,moves\n"{}",e4 e5\n',
    "json": '{{"white": "{}", "moves": "e4 e5"}}\n',
}


def games_of_players(file_format, *names):
    """Return a file's text, with one game for each name, which is that of the White player."""
    return "".join(GAME_TEMPLATES[file_format].format(name) for name in names)


@pytest.mark.parametrize("file_format", GAME_TEMPLATES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_the_usual_encodings_need_no_option(import_content, caplog, file_format, encoding):
    rows, _ = import_content(games_of_players(file_format, *WESTERN_NAMES).encode(encoding))
    assert white_players(rows) == WESTERN_NAMES
    assert caplog.text.count("--encoding") == (1 if encoding == "cp1252" else 0)


@pytest.mark.parametrize("file_format", GAME_TEMPLATES)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("block_bytes", [1001, None])
def test_the_first_accent_may_come_late(import_content, monkeypatch, file_format, encoding, block_bytes):
    text = games_of_players(file_format, *["Ada"] * 200, "Hübner").encode(encoding)
    if block_bytes is None:  # The first block then ends after the accent's first byte.
        block_bytes = text.index("ü".encode(encoding)) + 1
    monkeypatch.setattr(unpack, "_BLOCK_BYTES", block_bytes)
    assert white_players(import_content(text)[0]) == ["Ada"] * 200 + ["Hübner"]


@pytest.mark.parametrize("block_bytes", [1001, 1 << 20])
def test_a_file_in_two_encodings_is_refused(import_content, monkeypatch, block_bytes):
    monkeypatch.setattr(unpack, "_BLOCK_BYTES", block_bytes)
    text = games_of_players("pgn", *["Müller"] * 200).encode("utf-8")
    text += games_of_players("pgn", "Hübner").encode("cp1252")
    with pytest.raises(DaydreamError, match="joined from files in several encodings"):
        import_content(text)


@pytest.mark.parametrize("file_format", GAME_TEMPLATES)
@pytest.mark.parametrize(
    ("name", "encoding"), [("Таль", "cp1251"), ("Dvořák", "cp1250"), ("表", "shift_jis")]
)
def test_another_code_page_is_read_when_named_and_never_misread_silently(
    import_content, caplog, file_format, name, encoding
):
    text = games_of_players(file_format, name).encode(encoding)
    assert white_players(import_content(text, encoding=encoding)[0]) == [name]
    assert "--encoding" not in caplog.text
    if encoding == "cp1251":
        with pytest.raises(DaydreamError, match=r"neither Unicode nor Windows-1252.*--encoding"):
            import_content(text)
    if encoding == "cp1250":  # Nothing tells it from Windows-1252, so the reading is shown.
        (garbled,) = white_players(import_content(text)[0])
        assert garbled in caplog.text
        assert "--encoding" in caplog.text


def test_an_escaped_quote_is_no_sign_of_another_encoding(import_content, caplog):
    rows, _ = import_content(games_of_players("pgn", 'José \\"Pepe\\"', 'O\\"Neil'))
    assert white_players(rows) == ['José "Pepe"', 'O"Neil']
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_table_gives_the_same_results_in_windows_1252(import_content):
    text = "Weiß;Schwarz;Ergebnis;Züge\nAda;Ben;1-0;1. e4 e5\nCy;Di;½-½;1.\xa0d4 d5\n"
    for encoding in ("utf-8", "cp1252"):
        rows, _ = import_content(text.encode(encoding))
        assert [row["result"] for row in rows] == ["1-0", "1/2-1/2"]


def test_a_wrong_encoding_is_an_error(import_content):
    with pytest.raises(DaydreamError, match=r"games.pgn is not all in utf-8.*--encoding"):
        import_content(games_of_players("pgn", "Müller").encode("cp1252"), encoding="utf-8")


def test_the_command_and_a_tier_take_an_encoding(tmp_path, rules_of):
    path = tmp_path / "games.pgn"
    out = tmp_path / "out.parquet"
    path.write_text(games_of_players("pgn", "Таль"), encoding="cp1251")
    CliRunner().invoke(ingest, [str(path), "-o", str(out), "--encoding", "Windows-1251"])
    assert pq.read_table(out)["white"].to_pylist() == ["Таль"]
    out.unlink()
    import_files([path], out, rules_of("chess"), CorpusSettings(source=[str(path)], encoding="cp1251"))
    assert pq.read_table(out)["white"].to_pylist() == ["Таль"]


@pytest.mark.parametrize("name", ["cyrilic", "base64", ""])
def test_a_name_that_is_no_encoding_is_refused(name):
    result = CliRunner().invoke(ingest, ["games.pgn", "-o", "out.parquet", "--encoding", name])
    assert result.exit_code == 2
    assert "is not an encoding" in result.output
    with pytest.raises(ValidationError, match="is not an encoding"):
        CorpusSettings(encoding=name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_small_file_reads_the_same_from_any_editor(tmp_path, encoding):
    text = "steps: 5\n" * 30_000 + "# “Ibáñez”\n"
    (tmp_path / "config.yaml").write_text(text, encoding=encoding)
    assert read_text(tmp_path / "config.yaml") == text
