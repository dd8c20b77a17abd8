import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream import DaydreamError
from daydream.game.notation import Move
from daydream.model.board.network import BoardNetwork
from daydream.model.dreamer import Dreamer
from daydream.model.layers.basic import Embedding
from daydream.model.layers.packing import PackedBatch
from daydream.model.layers.recurrence import chunked_scan, scan
from daydream.model.tokenizers import PlyTokenizer, build_tokenizer, read_tokenizer, write_tokenizer
from daydream.settings import ModelSettings
from daydream.settings.loading import load_config
from daydream.training.optimizer import orthogonalise

CPU = torch.device("cpu")
REFERENCE = {"micro": (0.79, 15), "regular": (2.66, 21), "grand": (4.73, 27)}


def network_of(name, rules_of):
    tier = load_config().tier(name)
    rules = rules_of(tier.rules)
    tokenizer = build_tokenizer(tier.tokenizer, rules)
    return Dreamer.new(rules, tokenizer, tier.model).network, tokenizer


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_tiers_have_the_published_sizes_and_ours_fit_in_2_mb(name, rules_of):
    reference, tokenizer = network_of(f"{name}-reference", rules_of)
    assert (round(reference.size / 1e6, 2), len(tokenizer.vocabulary)) == REFERENCE[name]
    ours, _ = network_of(name, rules_of)
    assert 4 * ours.size < 1_990_000
    assert not [key for key in ours.state_dict() if "bias" in key]


def plain_scan(query, keep, write, value, initial, layout):
    memories = []
    recalls = []
    for memory, start, end in zip(initial, layout.offsets, layout.offsets[1:], strict=False):
        for t in range(start, end):
            recalls.append(memory @ query[t])
            memory = memory * keep[t] + torch.outer(recalls[-1] + value[t], write[t])
            memories.append(memory)
    return torch.stack(memories), torch.stack(recalls)


@pytest.mark.parametrize("fast_scan", [scan, chunked_scan], ids=["cpu", "gpu"])
def test_a_scan_matches_the_plain_rule_forwards_and_backwards(fast_scan):
    random = torch.Generator().manual_seed(0)
    layout = PackedBatch(np.array([5, 1, 74]), CPU)
    query, keep, write = torch.rand(3, 80, 7, generator=random)
    value = torch.randn(80, 4, generator=random)
    initial = torch.randn(3, 4, 7, generator=random)
    inputs = [
        part.requires_grad_()
        for part in (query.softmax(1), keep * (1 - write), write.clone(), value, initial)
    ]
    weights = [torch.randn(shape, generator=random) for shape in [(80, 4, 7), (80, 4)]]
    results = []
    for function in (fast_scan, plain_scan):
        outputs = function(*inputs, layout)
        results.append([*outputs, *torch.autograd.grad(outputs, inputs, weights)])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


def test_the_embedding_matches_torchs():
    table = Embedding(6, 4)
    tokens = torch.tensor([[0, 5], [5, 5], [2, 0]])
    torch.nn.init.normal_(table.rows)
    ours = table(tokens)
    theirs = torch.nn.functional.embedding(tokens, table.rows).sum(1)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), table.rows) for x in (ours, theirs)))


@pytest.mark.parametrize("layers", [["attention"] * 2, ["recurrence"] * 2, ["recurrence", "attention"]])
@torch.no_grad()
def test_advancing_from_a_saved_state_equals_one_pass_even_past_the_context(layers):
    model = ModelSettings(layers=layers, width=16, heads=2, context=16)
    network = BoardNetwork.untrained(model, PlyTokenizer(5, 5, "q"), piece_types=6)
    tokens = torch.randint(25, (2, 40, 3), generator=torch.Generator().manual_seed(0)) % torch.tensor(
        [25, 25, 2]
    )
    whole = network.run_layers(tokens.flatten(0, 1), PackedBatch(np.array([40, 40]), CPU)).hidden.unflatten(
        0, (2, 40)
    )
    state = None
    for ply in range(40):
        step = network.run_layers(tokens[:, ply], PackedBatch(np.array([1, 1]), CPU, start=ply), state)
        state = step.state
        torch.testing.assert_close(step.hidden, whole[:, ply], rtol=1e-3, atol=1e-4)


def test_games_in_one_flat_batch_do_not_see_each_other():
    model = ModelSettings(layers=["recurrence", "attention"], width=16, heads=2)
    network = BoardNetwork.untrained(model, PlyTokenizer(5, 5, ""), piece_types=6)
    lengths = [7, 2, 11]
    tokens = torch.randint(25, (20, 3), generator=torch.Generator().manual_seed(0)) * torch.tensor([1, 1, 0])
    together = network.run_layers(tokens, PackedBatch(np.array(lengths), CPU)).hidden
    apart = [
        network.run_layers(game, PackedBatch(np.array([len(game)]), CPU)).hidden
        for game in tokens.split(lengths)
    ]
    torch.testing.assert_close(together, torch.cat(apart), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muons_update_is_near_the_nearest_orthogonal_matrix(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - u @ v, 2) < 0.35


@pytest.mark.parametrize("name", ["gardner", "chess", "grand-12x10"])
@settings(derandomize=True, deadline=None, max_examples=40)
@given(data=st.data())
def test_any_move_possible_or_not_survives_every_tokenizer(rules_of, name, data):
    rules = rules_of(name)
    square = st.integers(0, rules.grid.squares - 1)
    move = st.builds(Move, square, square, st.sampled_from(["", *rules.promotions])).map(rules.grid.uci)
    moves = data.draw(st.lists(move, max_size=12))
    ply, character = (build_tokenizer(kind, rules) for kind in ("ply", "character"))
    assert ply.encode(moves).shape == (len(moves), 3)
    assert ply.decode(ply.encode(moves).tolist()) == moves
    square = build_tokenizer("square", rules)
    assert [square.decode_attempt(*pair) for pair in square.encode(moves).reshape(-1, 2)] == moves
    assert character.decode(character.encode(" ".join(moves) + "\n")).split() == moves


@pytest.mark.parametrize(
    ("kind", "text"), [("ply", ["e2e6"]), ("ply", ["a2a3k"]), ("square", ["e2e6"]), ("character", "e2é4")]
)
def test_a_stored_tokenizer_refuses_what_its_board_lacks(rules_of, tmp_path, kind, text):
    write_tokenizer(build_tokenizer(kind, rules_of("gardner")), tmp_path / "tokenizer.json")
    with pytest.raises(DaydreamError, match="UCI"):
        read_tokenizer(tmp_path / "tokenizer.json").encode(text)
