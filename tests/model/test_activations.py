import gc
import pickle
import weakref

import chess
import numpy as np
import pytest

import daydream
from daydream import DaydreamError
from daydream.corpus.schema import read_games
from daydream.model import activations

pytestmark = pytest.mark.slow


def games_of(tier, count):
    games = read_games(tier / "corpus.parquet", "train", count)
    return [moves[: 3 * number] for number, (moves, _) in enumerate(games)]


@pytest.mark.parametrize("name", ["micro", "micro-gpt", "micro-reference"])
def test_batches_give_each_position_what_it_has_alone(built, monkeypatch, name):
    monkeypatch.setattr(activations, "MAX_BATCH_POSITIONS", 70)
    monkeypatch.setattr(activations, "MAX_CACHED_BYTES", 0)
    dreamer = daydream.load(built(name))
    games = games_of(built(name), 14)
    named = dreamer.activations(games)
    for number in np.random.default_rng(0).permutation(14):
        moves = games[number]
        assert {len(arrays[number]) for arrays in named.values()} == {len(moves) + 1}
        for ply in (0, len(moves) // 2, len(moves)):
            for layer, state in enumerate(dreamer.hidden_states(moves[:ply])[:, -1]):
                np.testing.assert_allclose(named[f"layer.{layer}"][number][ply], state, atol=2e-3, rtol=1e-3)
    assert [len(array) for array in named["layer.0"][-2:]] == [len(moves) + 1 for moves in games[-2:]]
    assert len(np.concatenate(named["layer.1"])) == sum(map(len, games)) + 14


def test_the_gates_are_those_that_change_the_memory(built):
    named = daydream.load(built("micro")).activations(games_of(built("micro"), 5))
    parts = ["memory", "query", "erase", "write"]
    others = {"layer.0", "layer.1", "layer.2", "layer.2.attention", "memory", "head.squares", "head.summary"}
    assert set(named) == others | {f"layer.1.{part}" for part in parts}
    memory, _, erase, write = (named[f"layer.1.{part}"][4] for part in parts)
    assert memory.shape == (13, 25, 8)
    # What is left after the old is kept must be one vector, written to each slot by its gate.
    added = memory[1:] - memory[:-1] * ((1 - erase) * (1 - write))[1:, :, None]
    written = np.einsum("psc,ps->pc", added, write[1:]) / (write[1:] ** 2).sum(1, keepdims=True)
    np.testing.assert_allclose(added, write[1:, :, None] * written[:, None], atol=1e-3)


def test_memory_does_not_grow_with_the_games(built, monkeypatch):
    monkeypatch.setattr(activations, "MAX_CACHED_BYTES", 1 << 20)
    dreamer = daydream.load(built("micro"))
    arrays = dreamer.activations(games_of(built("micro"), 10) * 1000)["memory"]
    read = sum(array.nbytes for array in arrays)
    cache = arrays._read.__self__
    kept = cache.nbytes
    assert (len(arrays), kept < read / 8) == (10_000, True)


def test_activations_are_freed_as_soon_as_they_are_dropped(built):
    named = daydream.load(built("micro")).activations([["b2b3"]])
    assert len(named["memory"][0]) == len(named["head.summary"][0]) == 2
    cache = weakref.ref(named["memory"]._read.__self__)
    gc.disable()
    try:
        del named
        assert cache() is None
    finally:
        gc.enable()


def test_a_dreamer_that_has_been_used_can_be_sent_to_another_process(built):
    dreamer = daydream.load(built("micro"))
    drawn = dreamer.sample(["b2b3"], 9, seed=1, forgetting=0.5)
    assert pickle.loads(pickle.dumps(dreamer)).sample(["b2b3"], 9, seed=1, forgetting=0.5) == drawn


def test_boards_are_python_chesss(built):
    special = "e2e4 a7a6 e4e5 d7d5 e5d6 a6a5 d6c7 a5a4 c7b8n"
    games = [*games_of(built("regular"), 14), special.split()]
    for moves, placements in zip(games, daydream.boards(games), strict=True):
        board = chess.Board()
        assert placements == [
            board.board_fen(),
            *(board.push_uci(move) and board.board_fen() for move in moves),
        ]
    rules = daydream.load(built("micro")).rules
    assert daydream.boards([[]], rules) == daydream.boards([""], "gardner") == [["rnbqk/ppppp/5/PPPPP/RNBQK"]]


def test_bad_games_are_refused_at_once(built):
    dreamer = daydream.load(built("micro"))
    assert all(len(arrays) == 0 for arrays in dreamer.activations([]).values())
    for ask, games, message in [
        (
            dreamer.activations,
            [["a2a3"], ["e7e5"]],
            r'games\[1\]: "e7e5" is no move at ply 0 of this gardner',
        ),
        (dreamer.activations, ["a2a3", "b4b3"], "That is one game"),
        (daydream.boards, "e2e4 e7e5", "That is one game"),
        (daydream.boards, [["e2e4"], ["e2e4", "e2e4"]], r'games\[1\]: "e2e4" is not legal at ply 1'),
    ]:
        with pytest.raises(DaydreamError, match=message):
            ask(games)
