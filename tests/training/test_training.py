import json
from collections import Counter

import chess
import numpy as np
import pytest
import torch

import daydream
from daydream import DaydreamError
from daydream.corpus.assemble import assemble
from daydream.corpus.schema import read_games
from daydream.corpus.selfplay import play_shard
from daydream.evaluation.heldout import measure_heldout
from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.movegen.piece_codes import symbols_by_code
from daydream.game.players import EnginePlayer
from daydream.model.tokenizers import build_tokenizer, write_tokenizer
from daydream.settings import TrainingSettings
from daydream.settings.loading import load_config
from daydream.training import train as training
from daydream.training.data.dataset import GameDataset
from daydream.training.data.synthetic_games import ROLLOUT, play_synthetic_game
from daydream.training.objectives.board_labels import compute_labels, replay_batch
from daydream.util.seeds import stream

pytestmark = pytest.mark.slow

OPENINGS = ["a2a3", "b2b3", "c2c3", "d2d3", "e2e3", "b1a3", "b1c3"]


@pytest.fixture
def train(built, tiny, tmp_path):
    """Train a tiny tier's model again, in a new folder. Returns the weights."""

    def run(name="micro", threads=1, **changes):
        tier = tiny.tier(name)
        inputs = [built(name) / f for f in ("corpus.parquet", "tokenizer.json", "rules.json")]
        training.train(
            *inputs,
            tmp_path / "model",
            tmp_path / "training" / "run.json",
            tier.model,
            tier.training.model_copy(update=changes),
            threads,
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


@pytest.mark.parametrize("name", ["micro", "micro-nextmove", "micro-gpt", "micro-reference"])
def test_a_resumed_run_ends_with_the_same_weights(built, train, interrupted, caplog, name):
    caplog.set_level("INFO")
    interrupted(name, checkpoint_every=20)
    assert train(name, checkpoint_every=20) == weights(built(name))
    assert "Resuming from step 40" in caplog.text


def test_kept_checkpoints_are_models_and_a_resumed_run_has_them_all(built, train, interrupted, tmp_path):
    interrupted("micro-gpt")
    train("micro-gpt")
    kept = [
        {
            int(folder.name): daydream.load(folder).hash
            for folder in (root / "model" / "checkpoints").iterdir()
        }
        for root in (tmp_path, built("micro-gpt"))
    ]
    assert kept[0] == kept[1]
    assert (sorted(kept[0]), len(set(kept[0].values()))) == ([0, 15, 30], 3)
    assert train("micro-gpt", keep_checkpoints=0) == weights(built("micro-gpt"))
    assert not (tmp_path / "model" / "checkpoints").exists()
    assert not list((tmp_path / "training").glob("kept-*"))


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


@pytest.mark.parametrize(
    "name", ["micro", "regular", "grand", "micro-nextmove", "micro-gpt", "micro-reference"]
)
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
    tier = tiny.tier(name)
    corpus = built(name) / "corpus.parquet"
    rules = rules_of(tier.rules)
    tokenizer = build_tokenizer("ply", rules)
    dataset = GameDataset(corpus, rules, 80, TrainingSettings(rollouts=0, sparring=0.7), tmp_path)
    games = dataset.draw(3000, stream(0, "test"))
    replayed = replay_batch(games, dataset)
    labels = compute_labels(replayed, np.arange(3000), dataset)
    unseen = {tuple(moves[:6]) for moves, _ in read_games(corpus, "validation", 100)}
    known = [moves for moves, _ in read_games(corpus, "train", 100)]
    at = 0
    for length in games.lengths:
        game = new_game(rules)
        moves = tokenizer.decode(games.moves[at : at + length].tolist())
        assert tuple(moves[:6]) not in unseen
        assert not games.from_corpus[at] or any(moves == whole[:length] for whole in known)
        for row, move in enumerate(moves, at):
            labelled = labels.legal_moves[row][labels.is_move[row]]
            assert sorted(tokenizer.decode(labelled.tolist())) == sorted(game.legal)
            assert "".join(symbols_by_code(rules)[code + 1] for code in labels.boards[row]) == game.board
            assert labels.checks[row] == game.in_check
            assert row == at or replayed.moved_pieces[row] == labels.boards[row, games.moves[row - 1, 1]]
            if name == "regular":
                board = chess.Board(game.fen)
                assert labels.double_checks[row] == (len(board.checkers()) > 1)
                board.remove_piece_at(board.king(board.turn))
                attacked = [board.is_attacked_by(not board.turn, square) for square in chess.SQUARES]
                assert labels.attacks[row].tolist() == attacked
            game.push(move)
        at += length
    assert at == 3000
    assert games.from_corpus.mean() == pytest.approx(0.3)
    assert labels.checks[~games.from_corpus].mean() > 1.5 * labels.checks[games.from_corpus].mean()


def test_rollouts_have_their_share_and_are_long_even_when_it_is_small(built, rules_of, tmp_path, monkeypatch):
    played = []

    def play_and_note(tables, start, opening, style, *rest):
        played.append((style == ROLLOUT, play_synthetic_game(tables, start, opening, style, *rest)))
        return played[-1][1]

    monkeypatch.setattr("daydream.training.data.dataset.play_synthetic_game", play_and_note)
    settings = TrainingSettings(rollouts=0.1, sparring=0.5)
    dataset = GameDataset(built("regular") / "corpus.parquet", rules_of("chess"), 160, settings, tmp_path)
    for batch in range(300):
        dataset.draw(400, stream(0, "test", batch))
    rollouts = [length for rollout, length in played if rollout]
    assert sum(rollouts) / (300 * 400) == pytest.approx(0.1, abs=0.03)
    assert max(rollouts) == 160


def test_drills_are_legal_games_that_are_rich_in_the_rare_rules(built, rules_of, tmp_path):
    rules = rules_of("chess")
    corpus = built("regular") / "corpus.parquet"
    tokenizer = build_tokenizer("ply", rules)

    def met(drills):
        dataset = GameDataset(corpus, rules, 160, TrainingSettings(sparring=0.8, drills=drills), tmp_path)
        games = dataset.draw(20_000, stream(0, "test"))
        found = Counter()
        for moves in np.split(games.moves, np.cumsum(games.lengths)[:-1]):
            board = chess.Board()
            for move in tokenizer.decode(moves.tolist()):
                found["double check"] += len(board.checkers()) > 1
                found["en passant"] += board.has_legal_en_passant()
                heedless = board.copy(stack=False)
                heedless.set_castling_fen("KQkq")
                castlings = [len(list(each.generate_castling_moves())) for each in (board, heedless)]
                found["lost right"] += castlings[0] < castlings[1]
                board.push_uci(move)
        return found

    without = met(0)
    drilled = met(1)
    assert len(drilled) == 3
    for rule, count in drilled.items():
        assert count > 30 + 2 * without[rule], rule


@pytest.mark.parametrize(
    "changes",
    [{"legal_sets": 0}, {"legal_mass": 0, "boards": 0}, {"rollouts": 0, "sparring": 0, "optimizer": "adamw"}],
    ids=str,
)
def test_a_recipe_without_an_ingredient_still_learns(train, tmp_path, changes):
    train(**changes)
    assert sum(daydream.load(tmp_path / "model").probabilities([], OPENINGS)) > 0.3


@pytest.mark.parametrize(
    ("tokenizer", "layers"), [("ply", ["attention"]), ("character", ["recurrence", "attention"])]
)
def test_any_layers_train_under_a_released_tokenizer(built, tiny, tmp_path, tokenizer, layers):
    name = "micro" if tokenizer == "ply" else "micro-reference"
    tier = tiny.tier(name)
    inputs = [built(name) / file for file in ("corpus.parquet", "tokenizer.json", "rules.json")]
    training.train(
        *inputs,
        tmp_path / "model",
        tmp_path / "training" / "run.json",
        tier.model.model_copy(update={"layers": layers}),
        tier.training,
        1,
    )
    first, *_, last = json.loads((tmp_path / "training" / "run.json").read_text())["history"]
    assert last["train_loss"] < 0.9 * first["train_loss"]
    assert len(daydream.load(tmp_path / "model").sample(["a2a3"], 3)) == 3


def test_a_short_run_of_the_shipped_recipe_learns_the_rules_and_some_taste(rules_of, tmp_path):
    tier = load_config().tier("micro")
    rules = rules_of(tier.rules)
    settings = tier.corpus.model_copy(update={"games": 600, "validation": 0.25})
    selfplay = settings.selfplay.model_copy(update={"depth": 2, "max_plies": 40})
    with Engine(rules.definition) as engine:
        play_shard(rules, EnginePlayer(engine, 2), tmp_path / "part.parquet", range(600), selfplay, 1)
    inputs = [tmp_path / file for file in ("corpus.parquet", "tokenizer.json", "rules.json")]
    assemble([tmp_path / "part.parquet"], inputs[0], settings)
    write_tokenizer(build_tokenizer("ply", rules), inputs[1])
    rules.write(inputs[2])
    short = tier.training.model_copy(update={"steps": 300, "batch": 512, "micro_batches": 1})
    training.train(*inputs, tmp_path / "model", tmp_path / "training" / "run.json", tier.model, short, 1)
    measure_heldout(tmp_path / "model", inputs[0], tmp_path / "heldout.json")
    heldout = json.loads((tmp_path / "heldout.json").read_text())
    assert heldout["legal_rate"]["sampled"] > 0.88
    assert {"forgetting", "slots"} <= daydream.load(tmp_path / "model").metadata.keys()
    assert heldout["move_match"]["model"] > 1.5 * heldout["move_match"]["uniform"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", ["micro", "micro-nextmove"])
def test_a_model_trained_on_cuda_opens_on_the_cpu(train, tmp_path, name):
    train(name, device="cuda", threads=2)
    assert (
        sum(daydream.load(tmp_path / "model").probabilities([], ["a2a3", "b2b3", "c2c3", "d2d3", "e2e3"]))
        > 0.3
    )
