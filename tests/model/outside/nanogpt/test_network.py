"""A loaded checkpoint gives the logits of the network that saved it, and any other network is refused."""

import pytest
import torch

from daydream import DaydreamError
from daydream.model.outside.huggingface.loading import has_plain_kv_cache, load_local_model
from daydream.settings import OutsideSettings

from support.small_models import REFERENCE_CHARACTERS as CHARACTERS
from support.small_models import save_nanogpt, untrained_nanogpt

TOKENS = torch.randint(len(CHARACTERS), (2, 64), generator=torch.Generator().manual_seed(0))
both_forms = pytest.mark.parametrize("rope", [None, "halves"], ids=["Chess-GPT", "reference"])


def load(path):
    return load_local_model(OutsideSettings(model=f"nanogpt:{path}")).model


def assert_same_logits(path, network):
    expected = network(TOKENS)[..., : len(CHARACTERS)]
    torch.testing.assert_close(load(path)(input_ids=TOKENS).logits, expected, atol=1e-4, rtol=0)


@both_forms
@pytest.mark.parametrize("bias", [False, True], ids=["no bias", "bias"])
def test_the_logits_are_the_networks_own(tmp_path, rope, bias):
    network = untrained_nanogpt(CHARACTERS, rope=rope, bias=bias)
    path = save_nanogpt(tmp_path, network, CHARACTERS)
    assert_same_logits(path, network)
    assert has_plain_kv_cache(load(path))


@both_forms
def test_prefixes_masks_and_rope_tables_are_passed_over(tmp_path, rope):
    network = untrained_nanogpt(CHARACTERS, rope=rope, bias=True)
    buffers = {f"transformer.h.{layer}.attn.bias": torch.ones(1, 1, 64, 64).tril() for layer in range(2)}
    if rope:
        buffers["transformer.h.0.attn.rope_cos"] = torch.ones(64, 8)
    weights = {f"_orig_mod.{name}": weight for name, weight in (network.state_dict() | buffers).items()}
    assert_same_logits(save_nanogpt(tmp_path, network, CHARACTERS, model=weights), network)


@both_forms
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_run_in_full_precision(tmp_path, rope, dtype):
    network = untrained_nanogpt(CHARACTERS, rope=rope).to(dtype)
    assert_same_logits(save_nanogpt(tmp_path, network, CHARACTERS), network.float())


@both_forms
def test_a_padded_vocabulary_loses_its_padding(tmp_path, rope, caplog):
    network = untrained_nanogpt(CHARACTERS, rope=rope, vocab_size=64)
    assert_same_logits(save_nanogpt(tmp_path, network, CHARACTERS), network)
    assert "taken for padding" in caplog.text


@both_forms
def test_the_head_may_be_left_out_or_be_untied(tmp_path, rope):
    network = untrained_nanogpt(CHARACTERS, rope=rope)
    weights = {name: weight for name, weight in network.state_dict().items() if name != "lm_head.weight"}
    assert_same_logits(save_nanogpt(tmp_path, network, CHARACTERS, model=weights), network)
    network.lm_head.weight = torch.nn.Parameter(torch.randn_like(network.lm_head.weight))
    assert_same_logits(save_nanogpt(tmp_path, network, CHARACTERS), network)


def test_torchs_older_format_is_read(tmp_path):
    network = untrained_nanogpt(CHARACTERS)
    path = save_nanogpt(tmp_path, network, CHARACTERS)
    torch.save(torch.load(path), path, _use_new_zipfile_serialization=False)
    assert_same_logits(path, network)


def test_model_args_that_nanogpt_lacks_are_warned_of(tmp_path, caplog):
    network = untrained_nanogpt(CHARACTERS, rope="halves")
    load(save_nanogpt(tmp_path, network, CHARACTERS))
    assert not caplog.records
    load(save_nanogpt(tmp_path, network, CHARACTERS, model_args=network.model_args | {"softcap": 30}))
    assert "ignored: softcap" in caplog.text


@pytest.mark.parametrize(
    ("changed_weights", "changed_args", "message"),
    [
        (
            {"transformer.h.1.mlp.c_gate.weight": torch.ones(1)},
            {},
            "unknown weight transformer.h.1.mlp.c_gate",
        ),
        ({"transformer.ln_f.bias": torch.ones(32)}, {}, "unknown weight transformer.ln_f.bias"),
        ({"transformer.ln_f.weight": None}, {}, "lacks the weight transformer.ln_f.weight"),
        ({"transformer.wte.weight": None}, {}, "no matrix transformer.wte.weight"),
        ({"transformer.ln_f.weight": torch.ones(32, dtype=torch.int8)}, {}, "not a plain tensor of floats"),
        ({"transformer.ln_f.weight": torch.full([32], torch.nan)}, {}, "may have diverged"),
        ({}, {"n_layer": 10**9}, "1000000000 layers, and its weights have 2"),
        ({}, {"n_embd": 64}, r"has the shape \[21, 32\], and should have \[21, 64\]"),
        ({}, {"n_head": 3}, "cannot be shared among 3 heads"),
        ({}, {"n_head": "2"}, 'no size for "n_head"'),
    ],
)
def test_another_network_is_refused(tmp_path, changed_weights, changed_args, message):
    network = untrained_nanogpt(CHARACTERS, rope="halves")
    weights = network.state_dict() | changed_weights
    weights = {name: weight for name, weight in weights.items() if weight is not None}
    path = save_nanogpt(
        tmp_path, network, CHARACTERS, model=weights, model_args=network.model_args | changed_args
    )
    with pytest.raises(DaydreamError, match=message):
        load(path)


@pytest.mark.parametrize("rows", [16, 27])
def test_another_models_meta_is_refused(tmp_path, rows):
    path = save_nanogpt(tmp_path, untrained_nanogpt(CHARACTERS, vocab_size=rows), CHARACTERS)
    with pytest.raises(DaydreamError, match=rf"has {rows} tokens, and its meta\.pkl has 21\. Give --meta"):
        load(path)
