import json

import numpy as np
import pytest
import torch

import daydream
from daydream import DaydreamError
from daydream._seeds import stream
from daydream.corpus.schema import read_games
from daydream.game.games import new_game
from daydream.game.tables import symbols
from daydream.model import training
from daydream.model.batches import PlySupply
from daydream.model.tokenizers import build_tokenizer
from daydream.model.trainer import choose_device


@pytest.fixture
def train(built, tiny, tmp_path):
    """Train a tiny tier's model again, in a new folder. Returns the weights."""

    def run(name="micro", threads=1, **changes):
        tier, inputs = (
            tiny.tier(name),
            [built(name) / f for f in ("corpus.parquet", "tokenizer.json", "rules.json")],
        )
        training.train(
            *inputs, tmp_path / "model", tier.model, tier.training.model_copy(update=changes), threads
        )
        return (tmp_path / "model" / "weights.safetensors").read_bytes()

    return run


@pytest.fixture
def interrupted(built, train, monkeypatch, tmp_path):
    """Stop training just after its second checkpoint. Returns the checkpoints, oldest first."""

    def run(name="micro", **changes):
        built(name)
        write = training.write_checkpoint

        def write_then_stop(folder, key, checkpoint):
            write(folder, key, checkpoint)
            if len(checkpoint.history) == 2:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(training, "write_checkpoint", write_then_stop)
            train(name, **changes)
        assert not (tmp_path / "model").exists()
        return sorted((tmp_path / "training").glob("checkpoint-*"))

    return run


def weights(folder):
    return (folder / "model" / "weights.safetensors").read_bytes()


@pytest.mark.parametrize("name", ["micro", "micro-reference"])
def test_a_resumed_run_ends_with_the_same_weights(built, train, interrupted, caplog, name):
    caplog.set_level("INFO")
    interrupted(name, checkpoint_every=20)
    assert train(name, checkpoint_every=20) == weights(built(name))
    assert "Resuming from step 40" in caplog.text


@pytest.mark.parametrize(
    "damage", [lambda data: data[:1000], lambda data: data[:-9] + b"123456789"], ids=["cut", "flipped"]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(built, train, interrupted, caplog, damage):
    caplog.set_level("INFO")
    newest = interrupted()[-1]
    newest.write_bytes(damage(newest.read_bytes()))
    assert train() == weights(built("micro"))
    assert "is damaged" in caplog.text
    assert "Resuming from step 20" in caplog.text


def test_a_checkpoint_from_other_settings_is_neither_used_nor_lost(built, train, interrupted, caplog):
    others = interrupted(learning_rate=0.003)
    assert train() == weights(built("micro"))
    assert "other settings" in caplog.text
    assert all(path.exists() for path in others)


def test_two_threads_give_the_weights_of_one_and_another_seed_does_not(built, train):
    assert train(threads=2) == weights(built("micro")) != train(seed=2)


def test_a_loss_that_becomes_nan_stops_training_and_writes_no_model(train, tmp_path):
    with pytest.raises(DaydreamError, match=r"became (nan|inf).*learning_rate"):
        train(learning_rate=1e30)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("name", ["micro", "regular", "grand", "micro-reference"])
def test_training_lowers_the_loss_on_unseen_games(built, train, tmp_path, name):
    train(name, steps=1, learning_rate=1e-9)
    untrained, trained = (
        json.loads((folder / "training" / "run.json").read_text())["history"][-1]
        for folder in (tmp_path, built(name))
    )
    assert trained["validation_loss"] < untrained["validation_loss"] - 0.5


@pytest.mark.parametrize("name", ["regular", "grand"])
def test_batches_are_legal_games_with_true_labels_and_none_starts_from_validation(
    built, tiny, rules_of, tmp_path, name
):
    tier, corpus = tiny.tier(name), built(name) / "corpus.parquet"
    rules = rules_of(tier.rules)
    tokenizer = build_tokenizer("ply", rules)
    batch = PlySupply(corpus, rules, tokenizer, 80, tier.training, tmp_path).batch(3000, stream(0, "test"))
    unseen = {tuple(moves[:6]) for moves, _ in read_games(corpus, "validation", 100)}
    known = [moves for moves, _ in read_games(corpus, "train", 100)]
    at = 0
    for length in batch.lengths:
        game, moves = new_game(rules), tokenizer.decode(batch.targets[at : at + length].tolist())
        assert tuple(moves[:6]) not in unseen
        assert not batch.labels.imitated[at] or any(moves == whole[:length] for whole in known)
        assert (batch.inputs[at + 1 : at + length] == batch.targets[at : at + length - 1]).all()
        for row, move in enumerate(moves, at):
            pairs = np.argwhere(np.unpackbits(batch.labels.legal[row], axis=1, bitorder="little"))
            assert set(map(tuple, pairs.tolist())) == {rules.grid.parse(legal)[:2] for legal in game.legal}
            assert "".join(symbols(rules)[code + 1] for code in batch.labels.boards[row]) == game.board
            assert batch.labels.checks[row] == game.in_check
            game.push(move)
        at += length
    assert at == 3000
    assert batch.labels.imitated.mean() == pytest.approx(
        1 - tier.training.rollouts - tier.training.sparring, abs=0.05
    )
    assert (
        batch.labels.checks[~batch.labels.imitated].mean()
        > 1.5 * batch.labels.checks[batch.labels.imitated].mean()
    )


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto").type == chosen
    if not cuda:
        with pytest.raises(DaydreamError, match="finds none"):
            choose_device("cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_model_trained_on_cuda_opens_on_the_cpu(train, tmp_path):
    train(device="cuda", threads=2)
    assert (
        sum(daydream.load(tmp_path / "model").probabilities([], ["a2a3", "b2b3", "c2c3", "d2d3", "e2e3"]))
        > 0.3
    )
