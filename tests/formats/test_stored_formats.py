"""Files that a released Daydream wrote, which every later one must open. A new format adds a folder."""

import json
from pathlib import Path

import pytest

import daydream
from daydream.corpus.schema import read_games
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.model.description import describe_folder
from daydream.model.tokenizers import read_tokenizer
from daydream.results.gate import Gate
from daydream.tracking.local_runs import read_tier_run
from daydream.util.files import read_json

pytestmark = pytest.mark.parametrize(
    "folder",
    sorted((Path(__file__).parents[1] / "stored").glob("*/*/")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)


@pytest.fixture
def expected(folder):
    """What the version that wrote the files made of them."""
    return json.loads((folder / "expected.json").read_text())


def test_the_corpus_opens_and_replays(folder, expected):
    games = [
        moves
        for split in ("train", "validation")
        for moves, _ in read_games(folder / "corpus.parquet", split, 99)
    ]
    assert (len(games), games[0]) == (expected["games"], expected["first_game"])
    rules = Rules.read(folder / "model" / "rules.json")
    assert all(new_game(rules).extend(moves).moves == moves for moves in games)


def test_the_tokenizer_gives_the_same_tokens(folder, expected):
    assert read_tokenizer(folder / "tokenizer.json").encode(expected["text"]).tolist() == expected["tokens"]


def test_the_model_gives_the_same_probabilities(folder, expected):
    dreamer = daydream.load(folder / "model")
    moves = expected["first_game"][:8]
    chances = dreamer.probabilities(moves, list(expected["probabilities"]), dreaminess=0.3)
    assert chances == pytest.approx(list(expected["probabilities"].values()), rel=1e-3)


def test_the_model_keeps_its_hash_and_survives_being_written_again(folder, tmp_path):
    dreamer = daydream.load(folder / "model")
    assert dreamer.hash == read_json(folder / "gate.json")["model_sha256"]
    dreamer.write(tmp_path / "model")
    assert daydream.load(tmp_path / "model").sample([], 20, seed=0) == dreamer.sample([], 20, seed=0)


def test_the_model_says_what_kind_it_is(folder):
    kinds = {"ply": "board model", "nextmove": "next-move model"}
    assert describe_folder(folder / "model").kind == kinds.get(folder.name, "GPT")


def test_the_gate_reads_and_is_ready_to_track(folder, expected):
    assert expected["rate"] in Gate.read(folder / "gate.json").verdict()
    assert f"{read_tier_run(folder).metrics['legal_move_rate']:.1%}" == expected["rate"]
