"""Names come out as they were written, or the import says that they may not have."""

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

WESTERN = ["Müller", "Ibáñez", "Ö", "é", "Bacrot, É.", "Þröstur", "O’Neil", "Šaric"]
FORMATS = {
    "pgn": '[White "{}"]\n\n1. e4 e5 *\n\n',
    "csv": 'white,moves\n"{}",e4 e5\n',
    "json": '{{"white": "{}", "moves": "e4 e5"}}\n',
}


def written(kind, *names):
    return "".join(FORMATS[kind].format(name) for name in names)


def whites(rows):
    return [row["white"] for row in rows]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_the_usual_encodings_need_no_option(read_back, caplog, kind, encoding):
    assert whites(read_back(written(kind, *WESTERN).encode(encoding))[0]) == WESTERN
    assert caplog.text.count("--encoding") == (encoding == "cp1252")


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("block", [1001, None])
def test_the_first_accent_may_come_late(read_back, monkeypatch, kind, encoding, block):
    text = written(kind, *["Ada"] * 200, "Hübner").encode(encoding)
    # With no block size given, a block ends within the accent.
    monkeypatch.setattr(unpack, "BLOCK", block or text.index("ü".encode(encoding)) + 1)
    assert whites(read_back(text)[0]) == ["Ada"] * 200 + ["Hübner"]


@pytest.mark.parametrize("block", [1001, 1 << 20])
def test_a_file_in_two_encodings_is_refused(read_back, monkeypatch, block):
    monkeypatch.setattr(unpack, "BLOCK", block)
    text = written("pgn", *["Müller"] * 200).encode() + written("pgn", "Hübner").encode("cp1252")
    with pytest.raises(DaydreamError, match="joined from files in several encodings"):
        read_back(text)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("name", "encoding"), [("Таль", "cp1251"), ("Dvořák", "cp1250"), ("表", "shift_jis")]
)
def test_another_code_page_is_read_when_named_and_never_in_silence(read_back, caplog, kind, name, encoding):
    text = written(kind, name).encode(encoding)
    assert whites(read_back(text, encoding=encoding)[0]) == [name]
    assert "--encoding" not in caplog.text
    if encoding == "cp1251":
        with pytest.raises(DaydreamError, match=r"neither Unicode nor Windows-1252.*--encoding"):
            read_back(text)
    if encoding == "cp1250":  # Nothing tells it from Windows-1252, so the reading is shown.
        (garbled,) = whites(read_back(text)[0])
        assert garbled in caplog.text
        assert "--encoding" in caplog.text


def test_an_escaped_quote_is_no_sign_of_another_encoding(read_back, caplog):
    assert whites(read_back(written("pgn", 'José \\"Pepe\\"', 'O\\"Neil'))[0]) == ['José "Pepe"', 'O"Neil']
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_table_gives_the_same_results_in_windows_1252(read_back):
    text = "Weiß;Schwarz;Ergebnis;Züge\nAda;Ben;1-0;1. e4 e5\nCy;Di;½-½;1.\xa0d4 d5\n"
    for encoding in ("utf-8", "cp1252"):
        assert [row["result"] for row in read_back(text.encode(encoding))[0]] == ["1-0", "1/2-1/2"]


def test_a_wrong_encoding_is_an_error(read_back):
    with pytest.raises(DaydreamError, match=r"games.pgn is not all in utf-8.*--encoding"):
        read_back(written("pgn", "Müller").encode("cp1252"), encoding="utf-8")


def test_the_command_and_a_tier_take_an_encoding(tmp_path, rules_of):
    path, out = tmp_path / "games.pgn", tmp_path / "out.parquet"
    path.write_text(written("pgn", "Таль"), encoding="cp1251")
    CliRunner().invoke(ingest, [str(path), "-o", str(out), "--encoding", "Windows-1251"])
    assert pq.read_table(out)["white"].to_pylist() == ["Таль"]
    out.unlink()
    import_files([path], out, rules_of("chess"), CorpusSettings(source=[str(path)], encoding="cp1251"))
    assert pq.read_table(out)["white"].to_pylist() == ["Таль"]


@pytest.mark.parametrize("name", ["cyrilic", "base64", ""])
def test_a_name_that_is_no_encoding_is_refused(name):
    done = CliRunner().invoke(ingest, ["games.pgn", "-o", "out.parquet", "--encoding", name])
    assert (done.exit_code, "is not an encoding" in done.output) == (2, True)
    with pytest.raises(ValidationError, match="is not an encoding"):
        CorpusSettings(encoding=name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_small_file_reads_the_same_from_any_editor(tmp_path, encoding):
    text = "steps: 5\n" * 30_000 + "# “Ibáñez”\n"
    (tmp_path / "config.yaml").write_text(text, encoding=encoding)
    assert read_text(tmp_path / "config.yaml") == text
