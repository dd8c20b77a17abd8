"""New rule sets, from the examples of docs/rules.md."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from daydream.balance.piece_moves import MoveSurvey, find_asymmetries
from daydream.cli.rules import rules as command
from daydream.corpus.assemble import assemble
from daydream.corpus.selfplay import write_selfplay
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import run_harness
from daydream.game.rules import Backend, Rules
from daydream.game.variants.definitions import Definition
from daydream.model.tokenizers import make_tokenizer
from daydream.training.train import train
from daydream.util.parquet import read_rows

pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[2] / "docs" / "rules.md").read_text()


def block(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[0]


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """Run `daydream rules` in a folder that has the manual's config."""
    monkeypatch.chdir(tmp_path)
    Path("config").mkdir()
    Path("config/config.yaml").write_text(block("yaml"))

    def draw(name, ini=None):
        Path("config/variants.ini").write_text(ini or block("ini"))
        return CliRunner().invoke(command, [name], catch_exceptions=False).output

    return draw


def test_the_manual_shows_what_the_command_prints(draw):
    assert draw("zebra") == block("text")


def test_zones_left_behind_by_a_taller_board_are_warned_of(draw):
    output = draw("zebra", re.sub(r".*Region.*\n", "", block("ini")))
    assert "promotion zones do not match: White's is rank 8 and Black's is rank 1" in output
    assert "double-step zones do not match: White's is rank 2 and Black's is rank 7" in output


def test_the_command_warns_and_says_who_ends_the_games(draw):
    output = draw("summit", "[summit:kingofthehill]\nstartFen = 4k3/pppppppp/8/8/8/8/PPPPKPPP/8 w - - 0 1")
    assert "on moves, and serves those. The engine ends the games." in output
    assert re.search(r"Warning: White can force a win in 2 moves: e2[def]3 \w+ [def]3[de]4\.", output)


def test_the_engine_is_asked_how_its_own_pieces_move(draw):
    output = draw("shatranj")
    assert "Served by the engine" in output
    assert "promotion zone (^) rank 8, to Q; double-step zone (2) empty" in output
    assert " 6 . * . . . * . ." in output  # the alfil's leap from d4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mobilityRegionWhiteQueen": "*1 *2"}, "moves differ for the queen"),
        ({"startFen": "4k3/8/8/8/8/8/8/R3K3 w - - 0 1"}, "armies do not start alike"),
        ({"startFen": "r3k3/8/8/8/8/8/8/R3K3 w Q - 0 1"}, "castling rights differ"),
        ({"flagRegionWhite": "*8", "flagRegionBlack": "*2"}, "flagRegionWhite does not match"),
        ({"flagRegionWhite": "*8", "flagRegionBlack": "*1"}, None),
        ({"startFen": "3kq3/8/8/8/8/8/8/3QK3 w - - 0 1"}, None),
    ],
)
def test_each_difference_between_the_sides_is_named(rules_of, options, words):
    fen = options.get("startFen", rules_of("chess").start_fen)
    rules = Rules(Definition(name="mine", base="chess", options=options), fen, Backend.GENERATOR_ONLY)
    found = find_asymmetries(MoveSurvey(rules))
    assert [words in text for text in found] == ([True] if words else [])


def test_rules_that_the_engine_lacks_go_from_self_play_to_a_gate_that_names_its_players(
    rules_of, tiny, tmp_path
):
    tier = tiny.tier("self-capture")
    rules = rules_of("self-capture")
    short = tier.training.model_copy(update={"steps": 2, "rollouts": 0, "sparring": 0})

    def files(names):
        return [tmp_path / name for name in names.split()]

    rules.write(tmp_path / "rules.json")
    write_selfplay(rules, tmp_path / "part", range(6), tier.corpus.selfplay, 1, tiny.engine)
    assemble(files("part"), tmp_path / "corpus.parquet", tier.corpus)
    make_tokenizer(tier.tokenizer, rules, tmp_path / "tokenizer.json")
    train(*files("corpus.parquet tokenizer.json rules.json model training/run.json"), tier.model, short, 2)
    run_harness(*files("model games attempts pgn harness"), tier.harness, tiny.engine, 2)
    write_gate("self-capture", *files("games attempts harness gate.json"), tier.gate)
    gate = json.loads((tmp_path / "gate.json").read_text())
    assert (gate["engine"], gate["arbiter"]) == ("Daydream alpha-beta", "Daydream move generator")
    assert gate["clean_completion"]["rate"] == 1
    assert {row["white"] for row in read_rows(tmp_path / "corpus.parquet")} == {"Daydream alpha-beta"}
