"""Names come out as they were written, or the import says that they may not have."""

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from pydantic import ValidationError

from daydream._errors import DaydreamError
from daydream._files import read_text
from daydream.cli.ingest import ingest
from daydream.corpus import unpack
from daydream.corpus.files import import_files
from daydream.settings import CorpusSettings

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
def test_a_joined_file_may_change_its_encoding_late(read_back, monkeypatch, kind):
    monkeypatch.setattr(unpack, "BLOCK", 1001)
    text = written(kind, *["Таль"] * 200).encode() + written(kind, "Hübner").encode("cp1252")
    assert whites(read_back(text)[0]) == ["Таль"] * 200 + ["Hübner"]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    ("name", "encoding"), [("Таль", "cp1251"), ("Dvořák", "cp1250"), ("表", "shift_jis")]
)
def test_another_code_page_is_read_when_named_and_never_in_silence(read_back, caplog, kind, name, encoding):
    text = written(kind, name).encode(encoding)
    assert whites(read_back(text, encoding=encoding)[0]) == [name]
    assert "--encoding" not in caplog.text
    if encoding != "shift_jis":  # its second byte here is a backslash, which breaks the quotes
        (garbled,) = whites(read_back(text)[0])
        assert f'gives "{garbled}"' in caplog.text
        assert "--encoding" in caplog.text


def test_a_wrong_encoding_is_an_error(read_back):
    with pytest.raises(DaydreamError, match=r"games.pgn is not in utf-8.*--encoding"):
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
