import numpy as np

from daydream.corpus.duplicates import GameHashSet


def test_the_hash_set_agrees_with_pythons_set():
    random = np.random.default_rng(0)
    hash_set = GameHashSet()
    python_set = set()
    for size in random.integers(200, size=100):
        hashes = random.integers(5000, size=size).astype(np.uint64)
        expected = []
        for game_hash in hashes.tolist():
            expected.append(game_hash not in python_set)
            python_set.add(game_hash)
        assert hash_set.add(hashes).tolist() == expected
