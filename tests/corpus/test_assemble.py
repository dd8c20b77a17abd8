import json
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from daydream.corpus.assemble import assemble, write_corpus
from daydream.corpus.schema import SCHEMA, read_raw_inputs, write_games
from daydream.results.corpus import CorpusDescription
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256
from daydream.util.parquet import read_rows, write_rows


def numbered_games(numbers):
    """Assembling replays no moves, so a game's second "move" can be its number."""
    return [{"moves": ["e2e4", str(number)], "result": "*", "origin": "selfplay"} for number in numbers]


def write_part(path, numbers, raw_inputs):
    write_games(path, [pa.Table.from_pylist(numbered_games(numbers), SCHEMA)], raw_inputs)
    return path


@pytest.fixture
def build_corpus(tmp_path):
    """A function that assembles parts, each given as its games' numbers, and returns the corpus's path."""

    def run(*parts, **settings):
        paths = [tmp_path / f"{index}.parquet" for index in range(len(parts))]
        for path, numbers in zip(paths, parts, strict=True):
            write_rows(path, numbered_games(numbers), SCHEMA)
        assemble(paths, tmp_path / "corpus.parquet", CorpusSettings(**settings))
        return tmp_path / "corpus.parquet"

    return run


def numbers_and_splits(corpus):
    return [(int(row["moves"][1]), row["split"]) for row in read_rows(corpus)]


def test_duplicates_are_dropped_and_the_quota_holds(build_corpus, caplog):
    corpus = build_corpus([5, 1, 5], [], [1, 2, 3, 4], games=4)
    assert [number for number, _ in numbers_and_splits(corpus)] == [5, 1, 2, 3]
    assert not caplog.text
    assert len(numbers_and_splits(build_corpus([5, 1, 5], games=4))) == 2
    assert "2 distinct games, short of the 4" in caplog.text


def test_the_bytes_do_not_depend_on_how_the_games_are_cut_into_parts(build_corpus):
    numbers = np.random.default_rng(0).integers(20_000, size=13_000).tolist()
    from_one_part = build_corpus(numbers, games=9000).read_bytes()
    cuts = [0, 1, 350, 4096, 4096, 9001, 13_000]
    parts = [numbers[start:stop] for start, stop in pairwise(cuts)]
    assert build_corpus(*parts, games=9000).read_bytes() == from_one_part


def test_a_games_split_depends_only_on_the_seed_and_its_moves(build_corpus):
    splits = numbers_and_splits(build_corpus(range(2000), validation=0.25))
    assert 440 < sum(split == "validation" for _, split in splits) < 560
    assert numbers_and_splits(build_corpus(range(499, -1, -1), validation=0.25)) == splits[499::-1]
    assert numbers_and_splits(build_corpus(range(2000), validation=0.25, seed=2)) != splits


@pytest.mark.parametrize("validation", [1e-9, 0.5, 1 - 1e-9])
def test_neither_split_is_empty(build_corpus, validation):
    for seed in range(5):
        corpus = build_corpus([1], [2], validation=validation, seed=seed)
        assert {split for _, split in numbers_and_splits(corpus)} == {"train", "validation"}


@pytest.mark.parametrize("numbers", [[], [1, 1]])
def test_fewer_than_two_games_is_an_error(build_corpus, tmp_path, numbers):
    with pytest.raises(DaydreamError, match="needs 2"):
        build_corpus(numbers)
    assert not (tmp_path / "corpus.parquet").exists()


def test_raw_inputs_reach_the_corpus(build_corpus, tmp_path):
    assert read_raw_inputs(build_corpus([1, 2])) == {}
    parts = [write_part(tmp_path / "a", [0], {"a": "0"}), write_part(tmp_path / "b", [1], {"b": "1"})]
    assemble(parts, tmp_path / "c", CorpusSettings())
    assert read_raw_inputs(tmp_path / "c") == {"a": "0", "b": "1"}


def test_corpus_json_describes_the_corpus(tmp_path):
    part = write_part(tmp_path / "part.parquet", [1, 2, 3], {"games.pgn": "abc"})
    corpus = tmp_path / "corpus.parquet"
    about = tmp_path / "corpus.json"
    write_corpus([part], corpus, about, CorpusSettings(source=["games.pgn"], games=None), shared=False)
    expected = {
        "settings": {"source": ["games.pgn"], "games": None},
        "games": 3,
        "sha256": sha256(corpus),
        "raw_inputs": {"games.pgn": "abc"},
    }
    assert json.loads(about.read_text()) == {"format": 1, **expected}
    assert CorpusDescription.read(about).to_dict() == expected
