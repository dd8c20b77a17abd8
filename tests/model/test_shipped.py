"""The models that come with the package."""

import shutil

import pytest
from click.testing import CliRunner

import daydream
from daydream.cli import daydream as command
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import run_harness
from daydream.model.folders import PRETRAINED_FOLDER, PRETRAINED_NAMES
from daydream.results.gate import Gate
from daydream.settings import EngineSettings, TrainingSettings
from daydream.settings.loading import load_config, read_yaml
from daydream.util.files import read_json


def settings_of(name):
    written = read_yaml(PRETRAINED_FOLDER / name / "config" / "config.yaml")
    return load_config(written).tier(name)


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
def test_a_card_is_of_its_model_and_of_todays_recipe(name):
    release = PRETRAINED_FOLDER / name
    dreamer = daydream.load(name)
    default = load_config().tier(name)
    card = (release / "README.md").read_text()
    gate = read_json(release / "gate.json")
    assert gate["model_sha256"] == read_json(release / "provenance.json")["model_sha256"] == dreamer.hash
    assert Gate(**gate).verdict() in card
    assert f"{dreamer.description.kind} of {dreamer.network.size:,} parameters" in card
    assert f'daydream.load("{name}")' in card

    settings = settings_of(name)
    assert dreamer.network.settings == settings.model == default.model
    assert TrainingSettings(**dreamer.metadata["training"]) == default.training
    assert (settings.harness, settings.gate) == (default.harness, default.gate)
    default_corpus = load_config().tier(load_config().corpus_owner(name)).corpus
    assert ("| A rebuild |" in card) == (settings.corpus != default_corpus)
    assert ("built into its network" in card) == name.endswith("nextmove")


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
@pytest.mark.slow
def test_a_model_plays_as_its_card_says(name, tmp_path):
    settings = settings_of(name)
    promised = read_json(PRETRAINED_FOLDER / name / "gate.json")
    games, attempts, pgn, about, out = (tmp_path / file for file in "abcde")
    run_harness(
        PRETRAINED_FOLDER / name / "model", games, attempts, pgn, about, settings.harness, EngineSettings(), 1
    )
    write_gate(name, games, attempts, about, out, settings.gate)
    gate = read_json(out)
    assert gate["passed"]
    assert gate["protocol"] == promised["protocol"]
    # Another kind of CPU may round a sum otherwise, and so play some other games.
    low, high = promised["legal_move_rate"]["interval"]
    assert low <= gate["legal_move_rate"]["rate"] <= high


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
def test_a_model_is_small_and_names_no_path(name):
    files = [file for file in (PRETRAINED_FOLDER / name).rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) < 2_000_000
    words = [word for file in files if file.suffix != ".safetensors" for word in file.read_text().split()]
    assert not [word for word in words if word.lstrip("\"'").startswith(("/", "~"))]


def test_a_name_works_in_any_folder_and_a_model_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert daydream.load("Grand").rules.name == "grand-12x10"
    (tmp_path / "grand").mkdir()
    assert daydream.load("grand").rules.name == "grand-12x10"
    shutil.copytree(PRETRAINED_FOLDER / "micro" / "model", tmp_path / "grand" / "model")
    assert daydream.load("grand").rules.name == "gardner"
    (tmp_path / "grand" / "model" / "model.json").unlink()
    with pytest.raises(daydream.DaydreamError, match="grand is not a model"):
        daydream.load("grand")
    with pytest.raises(
        daydream.DaydreamError, match=r"Give a folder like .*, or one of micro, regular, grand"
    ):
        daydream.load("mikro")


@pytest.mark.slow
def test_the_commands_take_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in ("dream micro --plies 2", "animate micro --plies 1", "examine micro --games 1 -o micro"):
        result = CliRunner().invoke(command, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert (tmp_path / "dream.gif").is_file()
    assert read_json(tmp_path / "micro" / "gate.json")["model_sha256"] == daydream.load("micro").hash
