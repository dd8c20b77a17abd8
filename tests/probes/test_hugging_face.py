"""A Hugging Face model is probed and edited as our own GPT is. Its export is the oracle."""

import numpy as np
import pytest

import daydream
from daydream.game.games import GeneratorGame
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.sampling import PLAIN
from daydream.probes.subjects import open_to_probe
from daydream.settings import BUNDLED_ENGINE, OutsideSettings

MOVES = ["b2b3", "a4b3", "a2b3"]


def inspected(folder, rules, **settings):
    OutsideDreamer.connect(OutsideSettings(**settings), rules, folder).write(folder / "model")
    return open_to_probe(folder / "model", BUNDLED_ENGINE)


def test_an_exports_layers_and_steering_are_those_of_the_original(built, exported, tmp_path):
    ours = daydream.load(built("micro-gpt"))
    theirs = inspected(tmp_path, ours.rules, model=f"hf:{exported}")
    for name, [layer] in theirs.activations([MOVES]).items():
        np.testing.assert_allclose(layer, ours.activations([MOVES])[name][0], atol=1e-4)
    control = theirs.untrained(seed=0).activations([MOVES])["layer.1"][0]
    assert not np.allclose(control, theirs.activations([MOVES])["layer.1"][0], atol=0.1)

    def scores_of(dreamer):
        [scores] = dreamer.decode_state(MOVES).score([0], [["c4b3"]], PLAIN)
        return scores

    plain = scores_of(theirs)
    vectors = {1: np.linspace(-3, 3, 32)}
    with theirs.steering(vectors), ours.steering(vectors):
        steered = scores_of(theirs)
        # Their score also counts the probability that the move ends there, with an origin or a new game.
        after_move = ours.module(ours.encode([[*MOVES, "c4b3"]])).log_probs[-1].exp()
        expected = scores_of(ours) * after_move[: 1 + ours.rules.grid.squares].sum().item()
    assert not np.allclose(steered, plain, rtol=0.05)
    np.testing.assert_allclose(steered, expected, rtol=1e-3)
    np.testing.assert_allclose(scores_of(theirs), plain, rtol=1e-4)  # No steered key or value was kept.


def test_a_model_that_reads_pgn_is_read_at_each_prompt_and_judged_on_the_edited_board(
    small_model, rules_of, tmp_path
):
    rules = rules_of("chess")
    dreamer = inspected(
        tmp_path, rules, model=f"hf:{small_model}", notation="pgn", template="{side}: {moves}"
    )
    game = ["e2e4", "e7e5", "g1f3"]
    [whole] = dreamer.activations([game])["layer.3"]
    for ply in range(4):
        [prefix] = dreamer.activations([game[:ply]])["layer.3"]
        np.testing.assert_allclose(whole[ply], prefix[-1], atol=1e-3)

    state = dreamer.decode_state(game)
    state.judge_in(GeneratorGame(rules, "r1bqkbnr/pppp1ppp/8/4p3/4P3/5N2/PPPP1PPP/RNBQKB1R b KQkq - 1 2"))
    [[rook_to_b8]] = state.score([0], [["a8b8"]], PLAIN)
    assert rook_to_b8 == pytest.approx(
        dreamer.backend.score([dreamer.decode_state(["e2e4", "e7e5", "g1f3"]).prompt(0)], [["Rb8"]])[0][0],
        rel=1e-3,
    )
