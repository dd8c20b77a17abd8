"""Fine-tuning, and layers and losses from a user's own file."""

import json
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import daydream
from daydream.corpus.schema import read_games
from daydream.game.games import new_game
from daydream.model.tokenizers import build_tokenizer, write_tokenizer
from daydream.results.training import TrainingRun
from daydream.training.seen_positions import seen_in_training
from daydream.training.train import train
from daydream.util.user_code import TRUSTED_CODE

TESTS = Path(__file__).parents[1]
MOVES = ["b2b3", "a4b3", "a2b3"]
WITH_MIXER = {"layers": ["recurrence", "python:idea:Mixer"]}


@pytest.fixture
def trained(built, tiny, rules_of, tmp_path, monkeypatch):
    """Train a tiny tier with some settings changed, beside idea.py, and return the folder of the model."""
    shutil.copy(TESTS / "support" / "idea.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv(TRUSTED_CODE, raising=False)

    def run(name, out="out", start=None, model=None, rules=None, **training):
        tier = tiny.tier(name)
        folder = tmp_path / out
        rule_set = rules_of(rules or tier.rules)
        rule_set.write(folder / "rules.json")
        write_tokenizer(build_tokenizer(tier.tokenizer, rule_set), folder / "tokenizer.json")
        inputs = built(name) / "corpus.parquet", folder / "tokenizer.json", folder / "rules.json"
        settings = tier.training.model_copy(update={"steps": 10, "keep_checkpoints": 0} | training)
        shape = tier.model.model_copy(update=model)
        train(*inputs, folder / "model", folder / "training/run.json", shape, settings, 1, start=start)
        return folder / "model"

    yield run
    sys.modules.pop("idea", None)


def validation_loss(model):
    return TrainingRun.read(model.parent / "training/run.json").history[-1].validation_loss


@pytest.mark.parametrize("name", ["micro", "micro-nextmove", "micro-gpt", "micro-reference"])
def test_fine_tuning_goes_on_from_the_given_weights(trained, built, name):
    start = daydream.load(built(name))
    model = trained(name, start=built(name), learning_rate=1e-6)
    tuned = daydream.load(model)
    assert tuned.hash != start.hash == tuned.metadata["started_from"]["sha256"]
    assert tuned.description == start.description
    np.testing.assert_allclose(tuned.hidden_states(MOVES), start.hidden_states(MOVES), atol=0.01)


def test_the_exam_knows_the_positions_of_every_training_behind_a_model(trained, built, tmp_path):
    def seen(model):
        return seen_in_training(daydream.load(model), built("micro") / "corpus.parquet", threads=1)

    first = trained("micro", "first", seed=1)
    tuned = trained("micro", "tuned", start=first, seed=2)
    from_first, from_both = seen(first), seen(tuned)
    from_last = seen(trained("micro", "afresh", seed=2))
    rules = daydream.load(first).rules
    only_in_first = []
    for seed in range(300):
        game, choices = new_game(rules), random.Random(seed)
        while len(game.moves) < 4 and game.legal:
            game.push(choices.choice(game.legal))
        if game in from_first and game not in from_last:
            only_in_first.append(game)
    assert only_in_first
    assert all(game in from_both for game in only_in_first)
    assert from_both.is_complete

    changed = daydream.load(first)
    with torch.no_grad():
        next(changed.module.parameters()).add_(0.01)
    changed.save(tmp_path / "changed")
    assert not seen(tmp_path / "changed").is_complete
    assert not seen(trained("micro", "after-change", start=tmp_path / "changed")).is_complete

    stored = json.loads((first / "model.json").read_text())
    (first / "model.json").write_text(json.dumps(stored | {"corpus_sha256": "of another corpus"}))
    partly_known = seen(trained("micro", "other-corpus", start=first, seed=2))
    assert (partly_known.plies, partly_known.is_complete) == (from_last.plies, False)


def test_a_model_that_began_as_a_board_model_does_not_claim_the_next_move_alone(trained, built, tiny):
    shape = tiny.tier("micro").model.model_dump()
    description = daydream.load(trained("micro-nextmove", start=built("micro"), model=shape)).description
    assert description.kind == "next-move model"
    assert description.taught.startswith("the next move (also earlier, as a board model,")


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_an_earlier_format_is_fine_tuned_on_the_next_move(trained, version):
    stored = TESTS / "stored" / f"format-{version}" / "ply"
    shape = daydream.load(stored).network.settings.model_dump()
    barely = trained("micro-nextmove", "barely", stored, shape, learning_rate=1e-9)
    tuned = trained("micro-nextmove", "tuned", stored, shape, steps=20, learning_rate=0.003)
    assert validation_loss(tuned) < validation_loss(barely)
    assert daydream.load(tuned).network.version == version
    with pytest.raises(daydream.DaydreamError, match="Set family: nextmove"):
        trained("micro", "board", stored, shape)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("micro", {"model": {"width": 16}}, "Set model: {width: 32}"),
        ("micro-gpt", {}, "is a board model. Set family: board"),
        ("micro", {"rules": "chess"}, "plays gardner, whose board or pieces are not those of chess"),
    ],
)
def test_a_start_that_does_not_fit_is_refused_with_the_setting_to_change(
    trained, built, name, changes, message
):
    with pytest.raises(daydream.DaydreamError, match=message):
        trained(name, start=built("micro"), **changes)


@pytest.mark.parametrize("name", ["micro", "micro-reference"])
def test_a_users_layer_is_trained_and_plays_a_ply_at_a_time(trained, name):
    dreamer = daydream.load(trained(name, model=WITH_MIXER), trust_code=True)
    layer = dreamer.module.blocks[1].mixer.user_layer
    initial = dreamer.untrained(seed=1).module.blocks[1].mixer.user_layer
    assert not torch.equal(layer.convolution.weight, initial.convolution.weight)
    assert torch.equal(layer.fc.weight, initial.fc.weight)  # It is frozen.
    assert dreamer.description.kind != "GPT"

    state = dreamer.decode_state()
    for move in MOVES:
        state.advance([0], [move])
    [stepwise] = state.score([0], [["c4b3", "b4b3"]], dreamer.sampling(1))
    assert stepwise == pytest.approx(dreamer.probabilities(MOVES, ["c4b3", "b4b3"]), rel=1e-3)


def test_a_stored_model_never_runs_its_code_unasked(trained, tmp_path, caplog):
    model = trained("micro", model=WITH_MIXER)
    del sys.modules["idea"]
    with (tmp_path / "idea.py").open("a") as source:
        source.write("open('it ran', 'w').close()\n")
    with pytest.raises(daydream.DaydreamError, match=r"would run the Python code python:idea:Mixer"):
        daydream.load(model)
    with pytest.raises(daydream.DaydreamError, match="would run"):
        trained("micro", "tuned", start=model)
    assert not (tmp_path / "it ran").exists()
    daydream.load(model, trust_code=True)
    assert (tmp_path / "it ran").exists()
    assert "python:idea:Mixer has changed" in caplog.text


@pytest.mark.parametrize("name", ["micro", "micro-nextmove", "micro-gpt", "micro-reference"])
def test_an_extra_loss_shapes_the_model_which_then_needs_no_code(trained, built, name):
    games = [moves for moves, _ in read_games(built(name) / "corpus.parquet", "validation", 3)]
    plain = daydream.load(trained(name, "plain"))
    shaped = daydream.load(trained(name, "shaped", extra_loss="python:idea:loss"))
    sizes = [np.square(np.concatenate(each.activations(games)["layer.1"])).mean() for each in (shaped, plain)]
    assert sizes[0] < 0.8 * sizes[1]
    assert "python:idea:loss" in shaped.description.taught and "only" not in shaped.description.taught


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"layers": ["python:idea:Peeking"]}}, "depends on later positions"),
        ({"model": {"layers": ["python:idea:Pooling"]}}, "depends on later positions"),
        ({"model": {"layers": ["python:idea:Missing"]}}, "from idea import Missing"),
        ({"model": {"layers": ["python:idea:loss"]}}, r"made as Layer\(width\)"),
        ({"extra_loss": "python:idea:detached_loss"}, "has no gradient"),
        ({"extra_loss": "python:idea:Mixer"}, r"called as loss\(module, games\)"),
    ],
)
def test_a_faulty_idea_is_refused(trained, changes, message):
    with pytest.raises(daydream.DaydreamError, match=message):
        trained("micro", **changes)
