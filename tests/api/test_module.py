"""The network in a researcher's hands: `module`, hooks, `intervene` and `save`, for every kind of model."""

import random
from pathlib import Path

import chess
import numpy as np
import pytest
import torch
from scipy.stats import mannwhitneyu

import daydream
from daydream.game.games import new_game

STORED = Path(__file__).parents[1] / "stored"
TRAINED = ["micro", "micro-nextmove", "micro-gpt", "micro-reference"]
KINDS = [*TRAINED, "format-1/ply", "format-2/ply"]


@pytest.fixture
def dreamer(request, built):
    return daydream.load(STORED / request.param if "/" in request.param else built(request.param))


def for_each(kinds):
    return pytest.mark.parametrize("dreamer", kinds, indirect=True)


def game_of(dreamer, choice=0, plies=3):
    game = new_game(dreamer.rules)
    for _ in range(plies):
        game.push(game.legal[choice])
    return game.moves, game.legal


def holders_of_weights(module):
    return {name: each for name, each in module.named_modules() if name and list(each.parameters(False))}


@for_each(KINDS)
def test_the_module_gives_the_dreamers_own_probabilities_and_a_gradient(dreamer):
    games = [game_of(dreamer)[0], [], game_of(dreamer, -1, 2)[0]]
    encoded = dreamer.encode(games)
    output = dreamer.module(encoded)
    assert isinstance(dreamer.module, torch.nn.Module)
    assert output.log_probs.shape == (sum(encoded.lengths), len(dreamer.module.vocabulary))
    np.testing.assert_allclose(output.log_probs.detach().logsumexp(1), 0, atol=1e-4)
    expected = [
        dreamer.probabilities(game[:ply], [game[ply]])[0] for game in games for ply in range(len(game))
    ]
    # A character model's attempt may also end with a newline, which `probabilities` counts.
    tolerance = 0.2 if dreamer.tokenizer.kind == "character" else 1e-3
    assert output.move_log_probs.exp().tolist() == pytest.approx(expected, rel=tolerance)
    output.move_log_probs.sum().backward()
    assert dreamer.module.embedding.rows.grad.any()


@for_each(KINDS)
def test_hooks_fire_on_every_submodule_with_weights_and_keep_what_they_saw(dreamer):
    moves, legal = game_of(dreamer)
    holders = holders_of_weights(dreamer.module)
    seen = []
    for name, module in holders.items():
        module.register_forward_hook(
            lambda _module, _inputs, out, name=name: seen.append(
                (name, out, out.clone() if torch.is_tensor(out) else None)
            )
        )
    dreamer.module(dreamer.encode([moves]))
    assert {name for name, _, _ in seen} == holders.keys()
    assert all(torch.equal(out, copy) for _, out, copy in seen if copy is not None)
    seen.clear()
    dreamer.probabilities(moves, legal)
    assert {name for name, _, _ in seen} == holders.keys() - {"board_head"}  # No move is chosen through it.


@for_each(KINDS)
def test_an_ablation_by_a_hook_changes_sampling_as_it_changes_the_module(dreamer):
    moves, [move, *_] = game_of(dreamer)
    [before] = dreamer.probabilities(moves, [move])
    for name, module in holders_of_weights(dreamer.module).items():
        if not isinstance(module, torch.nn.Linear) and name != "embedding":
            continue
        with module.register_forward_hook(lambda _module, _inputs, out: 0.5 * out):
            [sampled] = dreamer.probabilities(moves, [move])
            direct = dreamer.module(dreamer.encode([[*moves, move]])).move_log_probs[-1].exp().item()
        if dreamer.tokenizer.kind != "character":
            assert sampled == pytest.approx(direct, rel=1e-3), name
        if name == "embedding":
            assert sampled != before


@for_each(TRAINED)
def test_nnsight_reads_and_replaces_a_layer(dreamer):
    from nnsight import NNsight

    encoded = dreamer.encode([game_of(dreamer)[0]])
    with dreamer.module.norm.register_forward_hook(lambda _module, _inputs, out: 0 * out):
        expected = dreamer.module(encoded).log_probs
    model = NNsight(dreamer.module)
    with model.trace(encoded):
        embedded = model.embedding.output.save()
        model.norm.output = 0 * model.norm.output
        ablated = model.output.log_probs.save()
    np.testing.assert_allclose(embedded[0].detach(), dreamer.hidden_states([])[0, 0], atol=1e-6)
    torch.testing.assert_close(ablated, expected)


@for_each(KINDS)
def test_every_named_activation_can_be_replaced_in_every_method(dreamer):
    moves, legal = game_of(dreamer)
    plain = dreamer.probabilities(moves, legal)
    for name, [before] in dreamer.activations([moves]).items():
        assert len(before) == len(moves) + 1
        with dreamer.intervene({name: lambda x: x}):
            assert dreamer.probabilities(moves, legal) == pytest.approx(plain, rel=1e-3), name
        with dreamer.intervene({name: lambda x: 0.5 * x + 0.1 * x * x}):
            halved = dreamer.activations([moves, []])[name]
            changed = dreamer.probabilities(moves, legal)
            [attempt] = dreamer.attempts(moves, n=1, temperature=1, seed=0)
            [exact, _] = dreamer.probabilities(moves, [attempt.move, legal[0]])
            assert exact == pytest.approx(attempt.probability, rel=1e-3)
            assert dreamer.score([moves])["illegal_mass"].iloc[-1] == pytest.approx(
                1 - sum(changed), abs=1e-5
            )
            direct = dreamer.module(dreamer.encode([[], [*moves, legal[0]]])).move_log_probs[-1].exp().item()
        np.testing.assert_allclose(
            halved[0], 0.5 * before + 0.1 * before**2, rtol=1e-4, atol=1e-5
        )  # It is read after the block.
        if dreamer.tokenizer.kind != "character":
            assert direct == pytest.approx(changed[0], rel=1e-3), name
        assert changed != plain, name
    assert dreamer.probabilities(moves, legal) == plain


def test_patching_carries_one_games_board_into_another():
    dreamer = daydream.load("regular-nextmove")
    source = "e4 e5 Nf3 Nc6 a3 a6"
    target = "d4 d5 Nc3 Nf6 a3 a6"
    board = chess.Board()
    for move in source.split():
        board.push_san(move)
    legal = list(board.legal_moves)
    [memory] = dreamer.activations([source])["memory"]
    with dreamer.intervene({"memory": lambda _: memory}):
        assert dreamer.belief(target) == daydream.boards([source])[0][-1]
        patched = sum(dreamer.probabilities(target, legal))
    assert patched > 0.9 > 0.7 > sum(dreamer.probabilities(target, legal))


def test_steering_a_gpt_reaches_every_token():
    dreamer = daydream.load("regular-gpt")
    offset = torch.linspace(-2, 2, 96)
    with dreamer.module.blocks[1].register_forward_hook(lambda _module, _inputs, out: out + offset):
        expected = dreamer.probabilities("e4 e5", ["g1f3", "b1c3"])
    with (
        dreamer.intervene({"layer.2": lambda x: x + offset / 2}),
        dreamer.intervene({"layer.2": lambda x: x + offset / 2}),
    ):
        assert dreamer.probabilities("e4 e5", ["g1f3", "b1c3"]) == pytest.approx(expected, rel=1e-3)


@for_each(["format-2/ply"])
def test_an_intervention_leaves_no_trace_in_a_calibration(dreamer):
    moves, legal = game_of(dreamer)
    fresh = daydream.load(STORED / "format-2/ply")
    for each in (dreamer, fresh):
        each.metadata.pop("slots", None)
    with dreamer.intervene({"layer.0": lambda x: 0 * x}):
        dreamer.sample(moves, edits={"a1": None})
    assert dreamer.probabilities(moves, legal, edits={"a1": None}) == fresh.probabilities(
        moves, legal, edits={"a1": None}
    )


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"layer.9": abs}, 'no activation "layer.9"'),
        ({"layer.1": 3}, "a function for each name"),
        ({"layer.1": lambda x: None}, "returned None"),
        ({"layer.1": lambda x: x[-1]}, r"given the shape \[2, 48\], and returned \[48\]"),
    ],
)
def test_a_bad_intervention_is_refused_and_does_not_last(functions, message):
    dreamer = daydream.load("micro")
    before = dreamer.probabilities("b3", ["a4b3"])
    with pytest.raises(daydream.DaydreamError, match=message), dreamer.intervene(functions):
        dreamer.sample("b3")
    assert dreamer.probabilities("b3", ["a4b3"]) == before


def test_activations_are_those_of_the_network_as_it_was_when_they_were_asked_for():
    dreamer = daydream.load("micro")
    plain = dreamer.activations(["b3 axb3"])
    with dreamer.module.embedding.register_forward_hook(lambda _module, _inputs, out: 0 * out):
        ablated = dreamer.activations(["b3 axb3"])
        assert plain["layer.0"][0].any()
    assert not ablated["layer.0"][0].any()
    unread = dreamer.activations(["b3 axb3"])
    dreamer.module.embedding.rows.data.zero_()
    np.testing.assert_array_equal(unread["head.summary"][0], plain["head.summary"][0])


def test_a_set_up_position_takes_an_intervention_and_keeps_no_trace_of_a_hook():
    dreamer = daydream.load("micro")
    fen = "4k/5/5/P4/4K w - - 0 1"
    with dreamer.module.blocks[0].mixer.table.register_forward_hook(lambda _module, _inputs, out: 0 * out):
        dreamer.sample([], fen=fen)
    assert dreamer.probabilities([], ["a2a3"], fen=fen) == daydream.load("micro").probabilities(
        [], ["a2a3"], fen=fen
    )
    with dreamer.intervene(dict.fromkeys(["layer.1.memory", "layer.2.memory"], lambda x: 0 * x)):
        assert dreamer.belief([], fen=fen) == "5/5/5/5/5"


def test_the_module_takes_only_its_own_dreamers_encoding():
    for games in (["e2e4"], daydream.load("regular-gpt").encode(["e4 e5"])):
        with pytest.raises(daydream.DaydreamError, match="its own dreamer encodes"):
            daydream.load("regular").module(games)


def test_a_gate_is_not_played_under_an_intervention(tmp_path):
    dreamer = daydream.load("micro")
    with dreamer.intervene({"layer.1": abs}), pytest.raises(daydream.DaydreamError, match="intervention"):
        daydream.examine(dreamer, tmp_path / "out")


def test_the_heads_summary_tells_whether_the_mover_is_in_check():
    chooser = random.Random(0)
    games = []
    checks = []
    for _ in range(40):
        board = chess.Board()
        checks.append(False)
        while board.ply() < 100 and any(board.legal_moves):
            board.push(chooser.choice(list(board.legal_moves)))
            checks.append(board.is_check())
        games.append(board)
    features = np.concatenate(daydream.load("regular").activations(games)["head.summary"])
    checks = np.array(checks)
    half = len(checks) // 2
    scores = features[half:] @ np.linalg.lstsq(features[:half], checks[:half])[0]
    in_check = scores[checks[half:]]
    others = scores[~checks[half:]]
    assert mannwhitneyu(in_check, others).statistic / len(in_check) / len(others) > 0.99


@for_each(KINDS)
def test_a_saved_model_opens_with_the_changes_to_its_weights(dreamer, tmp_path):
    moves, legal = game_of(dreamer)
    dreamer.save(tmp_path / "saved")
    assert daydream.load(tmp_path / "saved").hash == dreamer.hash
    assert daydream.load(tmp_path / "saved").description == dreamer.description
    before = dreamer.probabilities(moves, legal)
    dreamer.module(dreamer.encode([[*moves, legal[0]]])).move_log_probs[-1].backward()
    torch.optim.SGD(dreamer.module.parameters(), 1e-3, maximize=True).step()
    dreamer.save(tmp_path / "saved")
    opened = daydream.load(tmp_path / "saved")
    assert opened.probabilities(moves, legal) == dreamer.probabilities(moves, legal)
    assert opened.probabilities(moves, legal)[0] > before[0]
    assert "changes to its weights" in opened.description.taught


def test_beliefs_and_set_ups_follow_a_change_to_the_weights(tmp_path):
    def readings(dreamer):
        fen = "1k3/5/1q3/5/R3K w - - 0 1"
        return (
            dreamer.belief(["b2b3"]),
            dreamer.probabilities([], ["a1a2"], fen=fen),
            dreamer.probabilities(["b2b3"], ["a4b3"], edits={"b3": "Q"}),
        )

    dreamer = daydream.load("micro-nextmove")
    before = readings(dreamer)
    random_numbers = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for weight in dreamer.module.parameters():
            weight += 0.05 * torch.randn(weight.shape, generator=random_numbers)
    dreamer.save(tmp_path / "changed")
    assert readings(dreamer) == readings(daydream.load(tmp_path / "changed")) != before


def test_saving_replaces_no_other_model(tmp_path):
    daydream.load("micro").write(tmp_path / "trained")
    with pytest.raises(daydream.DaydreamError, match="force=True"):
        daydream.load("micro-nextmove").save(tmp_path / "trained")
    assert daydream.load(tmp_path / "trained").hash == daydream.load("micro").hash
    daydream.load("micro").save(tmp_path / "tier" / "model")
    for folder, message in (
        ("tier", "would open in place of this one"),
        ("tier/model/model.json/x", "directory"),
    ):
        with pytest.raises(daydream.DaydreamError, match=message):
            daydream.load("micro").save(tmp_path / folder, force=True)
