from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from daydream.corpus.assemble import assemble, raw_inputs
from daydream.corpus.duplicates import Seen
from daydream.corpus.schema import SCHEMA, write_games
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.parquet import read_rows, write_rows


def rows(numbers):
    return [{"moves": ["e2e4", str(n)], "result": "*", "origin": "selfplay"} for n in numbers]


@pytest.fixture
def build(tmp_path):
    def run(*parts, **settings):
        paths = [tmp_path / f"{n}.parquet" for n in range(len(parts))]
        for path, numbers in zip(paths, parts, strict=True):
            write_rows(path, rows(numbers), SCHEMA)
        assemble(paths, tmp_path / "corpus.parquet", CorpusSettings(**settings))
        return tmp_path / "corpus.parquet"

    return run


def sides(corpus):
    return [(int(row["moves"][1]), row["split"]) for row in read_rows(corpus)]


def test_duplicates_go_and_the_quota_holds(build, caplog):
    assert [n for n, _ in sides(build([5, 1, 5], [], [1, 2, 3, 4], games=4))] == [5, 1, 2, 3]
    assert not caplog.text
    assert len(sides(build([5, 1, 5], games=4))) == 2
    assert "2 distinct games, short of the 4" in caplog.text


def test_bytes_do_not_depend_on_the_cuts(build):
    numbers = np.random.default_rng(0).integers(20_000, size=13_000).tolist()
    whole = build(numbers, games=9000).read_bytes()
    cuts = [0, 1, 350, 4096, 4096, 9001, 13_000]
    assert build(*(numbers[a:b] for a, b in pairwise(cuts)), games=9000).read_bytes() == whole


def test_a_games_side_depends_on_the_seed_and_its_moves(build):
    split = sides(build(range(2000), validation=0.25))
    assert 440 < sum(side == "validation" for _, side in split) < 560
    assert sides(build(range(499, -1, -1), validation=0.25)) == split[499::-1]
    assert sides(build(range(2000), validation=0.25, seed=2)) != split


@pytest.mark.parametrize("validation", [1e-9, 0.5, 1 - 1e-9])
def test_neither_side_is_empty(build, validation):
    for seed in range(5):
        corpus = build([1], [2], validation=validation, seed=seed)
        assert {side for _, side in sides(corpus)} == {"train", "validation"}


@pytest.mark.parametrize("numbers", [[], [1, 1]])
def test_fewer_than_two_games_is_an_error(build, tmp_path, numbers):
    with pytest.raises(DaydreamError, match="needs 2"):
        build(numbers)
    assert not (tmp_path / "corpus.parquet").exists()


def test_raw_inputs_reach_the_corpus(build, tmp_path):
    assert raw_inputs(build([1, 2])) == {}
    for n, name in enumerate("ab"):
        write_games(tmp_path / name, [pa.Table.from_pylist(rows([n]), SCHEMA)], {name: str(n)})
    assemble([tmp_path / "a", tmp_path / "b"], tmp_path / "c", CorpusSettings())
    assert raw_inputs(tmp_path / "c") == {"a": "0", "b": "1"}


def test_seen_agrees_with_a_set():
    random, seen, plain = np.random.default_rng(0), Seen(), set()
    for size in random.integers(200, size=100):
        keys = random.integers(5000, size=size).astype(np.uint64)
        assert seen.add(keys).tolist() == [key not in plain and not plain.add(key) for key in keys.tolist()]
