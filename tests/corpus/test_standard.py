from dataclasses import asdict

import pytest
from click.testing import CliRunner

from daydream.cli.ingest import ingest
from daydream.corpus.standard import CHESS


def test_the_ready_made_chess_has_the_engines_definition_and_start_position(rules_of):
    verified = rules_of("chess")
    assert CHESS.definition == verified.definition
    assert CHESS.start_fen == verified.start_fen


def test_the_ready_made_chess_is_the_chess_that_passes_the_check_against_the_engine(rules_of):
    assert asdict(CHESS) == asdict(rules_of("chess"))


@pytest.mark.parametrize("name", ["chess", "atomic"])
def test_an_import_uses_the_configured_engine(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").mkdir()
    (tmp_path / "config" / "config.yaml").write_text("engine: {path: ./my-engine}")
    (tmp_path / "games.pgn").write_text("1. e4 *")
    result = CliRunner().invoke(ingest, ["games.pgn", "--rules", name, "-o", "out.parquet"])
    assert 'engine.path: "./my-engine" is not a program' in str(result.exception)
