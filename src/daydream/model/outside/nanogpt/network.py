"""Checks a nanoGPT checkpoint's weights, and puts them in the `transformers` architecture that matches them.

nanoGPT's own network, which Chess-GPT uses, has learned positions and LayerNorm. It is GPT-2. The reference
system's has RoPE and RMSNorm instead. It is Llama with an ungated MLP, which `transformers` calls Arcee.
"""

import logging
import re
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from daydream.model.layers.basic import RMSNorm, Rotary
from daydream.model.outside.nanogpt.files import META_FILE, Checkpoint
from daydream.util.errors import DaydreamError, import_optional

log = logging.getLogger(__name__)

Weights = dict[str, Tensor]

_EMBEDDING = "transformer.wte.weight"
_POSITIONS = "transformer.wpe.weight"
_HEAD = "lm_head.weight"
_LINEAR_LAYERS = ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj")
_KNOWN_MODEL_ARGS = {"n_layer", "n_head", "n_embd", "block_size", "vocab_size", "bias", "dropout"}
_PADDING_MULTIPLE = 8  # A vocabulary that is padded for a GPU's sake is padded to a multiple of this.

# `torch.compile` and `DistributedDataParallel` put these before the name of every weight.
_WRAPPER_PREFIX = re.compile(r"^(?:_orig_mod\.|module\.)+")
# Without flash attention, nanoGPT saves each layer's causal mask. It is no weight, despite its name.
_CAUSAL_MASK = re.compile(r"transformer\.h\.\d+\.attn\.(?:masked_)?bias")
# A network may save the sines, cosines or frequencies of its RoPE, under a name of its own choosing.
_ROPE_TABLE = re.compile(r"(?:.*[._])?(?:cos|sin|inv_freq|freqs|freqs_cis)(?:_cached?)?")
_BLOCK_NUMBER = re.compile(r"transformer\.h\.(\d+)\.")


@dataclass(frozen=True)
class _Architecture:
    """The sizes and the form of a checkpoint's network."""

    layers: int
    heads: int
    width: int
    mlp_width: int
    context: int
    embedding_rows: int
    has_rope: bool
    has_bias: bool


def build_model(checkpoint: Checkpoint, vocabulary_size: int) -> Any:
    """Return a `transformers` model in float32 that computes what the checkpoint's network does."""
    weights = _plain_weights(checkpoint)
    architecture = _read_architecture(checkpoint, weights)
    weights.setdefault(_HEAD, weights[_EMBEDDING])
    _check_shapes(checkpoint, weights, architecture)
    _check_vocabulary_size(checkpoint, architecture.embedding_rows, vocabulary_size)
    if unknown := [str(name) for name in checkpoint.model_args if name not in _KNOWN_MODEL_ARGS]:
        log.warning(
            "%s has model_args that nanoGPT lacks, and they are ignored: %s. "
            "If they change what the network computes, the results will be wrong.",
            checkpoint.path,
            ", ".join(unknown),
        )

    # The rows that pad the vocabulary stand for no character, so they must never be sampled.
    weights[_EMBEDDING] = weights[_EMBEDDING][:vocabulary_size]
    weights[_HEAD] = weights[_HEAD][:vocabulary_size]
    shared_config = {
        "vocab_size": vocabulary_size,
        "tie_word_embeddings": torch.equal(weights[_EMBEDDING], weights[_HEAD]),
        "bos_token_id": None,
        "eos_token_id": None,
    }
    convert = _to_arcee if architecture.has_rope else _to_gpt2
    with torch.random.fork_rng(devices=[]):  # A new model draws random weights, from the caller's generator.
        return convert(weights, architecture, shared_config).eval()


def _plain_weights(checkpoint: Checkpoint) -> Weights:
    """Return the weights in float32, under their names without prefixes. Masks and tables are left out."""
    weights = {}
    for saved_name, weight in checkpoint.weights.items():
        name = _WRAPPER_PREFIX.sub("", str(saved_name))
        if _CAUSAL_MASK.fullmatch(name) or _ROPE_TABLE.fullmatch(name):
            continue
        is_dense = isinstance(weight, Tensor) and weight.layout == torch.strided and not weight.is_meta
        if not is_dense or not weight.is_floating_point():
            raise _foreign_network_error(checkpoint, f"{name} is not a plain tensor of floats")
        weights[name] = weight.detach().float()
        if not weights[name].isfinite().all():
            raise DaydreamError(
                f"{checkpoint.path} has NaN or infinity in {name}. Its training may have diverged, or the "
                "file may be damaged. Give another checkpoint."
            )
    return weights


def _read_architecture(checkpoint: Checkpoint, weights: Weights) -> _Architecture:
    """Take the sizes from `model_args`, and the form from the weights that are present."""

    def size(name: str) -> int:
        value = checkpoint.model_args.get(name)
        if type(value) is not int or value < 1:
            raise _foreign_network_error(checkpoint, f'its model_args give no size for "{name}"')
        return value

    def rows_of(name: str) -> int:
        if name not in weights or weights[name].dim() != 2:
            raise _foreign_network_error(checkpoint, f"it has no matrix {name}")
        return len(weights[name])

    architecture = _Architecture(
        layers=size("n_layer"),
        heads=size("n_head"),
        width=size("n_embd"),
        context=size("block_size"),
        embedding_rows=rows_of(_EMBEDDING),
        mlp_width=rows_of("transformer.h.0.mlp.c_fc.weight"),
        has_rope=_POSITIONS not in weights,
        has_bias="transformer.h.0.mlp.c_fc.bias" in weights,
    )
    blocks = {match[1] for name in weights if (match := _BLOCK_NUMBER.match(name))}
    if len(blocks) != architecture.layers:
        cause = f"its model_args give {architecture.layers} layers, and its weights have {len(blocks)}"
        raise _foreign_network_error(checkpoint, cause)
    # RoPE turns a head's features in pairs, so it needs an even number of them.
    if architecture.width % (architecture.heads * (2 if architecture.has_rope else 1)):
        cause = f"a width of {architecture.width} cannot be shared among {architecture.heads} heads"
        raise _foreign_network_error(checkpoint, cause)
    return architecture


def _expected_shapes(architecture: _Architecture) -> dict[str, tuple[int, ...]]:
    """Return the name and the shape of every weight that a network of this architecture has."""
    width = architecture.width
    norms = ["transformer.ln_f"]
    matrices = {}
    for layer in range(architecture.layers):
        block = f"transformer.h.{layer}"
        norms += [f"{block}.ln_1", f"{block}.ln_2"]
        matrices[f"{block}.attn.c_attn"] = (3 * width, width)
        matrices[f"{block}.attn.c_proj"] = (width, width)
        matrices[f"{block}.mlp.c_fc"] = (architecture.mlp_width, width)
        matrices[f"{block}.mlp.c_proj"] = (width, architecture.mlp_width)

    shapes: dict[str, tuple[int, ...]] = {
        _EMBEDDING: (architecture.embedding_rows, width),
        _HEAD: (architecture.embedding_rows, width),
    }
    if not architecture.has_rope:
        shapes[_POSITIONS] = (architecture.context, width)
    for name in norms:
        shapes[f"{name}.weight"] = (width,)
        if architecture.has_bias and not architecture.has_rope:  # RMSNorm has no bias.
            shapes[f"{name}.bias"] = (width,)
    for name, (outputs, inputs) in matrices.items():
        shapes[f"{name}.weight"] = (outputs, inputs)
        if architecture.has_bias:
            shapes[f"{name}.bias"] = (outputs,)
    return shapes


def _check_shapes(checkpoint: Checkpoint, weights: Weights, architecture: _Architecture) -> None:
    """Refuse a weight that is missing, misshapen or extra. An extra one means some other network."""
    expected = _expected_shapes(architecture)
    for name, shape in expected.items():
        if name not in weights:
            raise _foreign_network_error(checkpoint, f"it lacks the weight {name}")
        if weights[name].shape != shape:
            cause = f"{name} has the shape {list(weights[name].shape)}, and should have {list(shape)}"
            raise _foreign_network_error(checkpoint, cause)
    for name in weights:
        if name not in expected:
            raise _foreign_network_error(checkpoint, f"it has the unknown weight {name}")


def _check_vocabulary_size(checkpoint: Checkpoint, rows: int, vocabulary_size: int) -> None:
    if rows == vocabulary_size:
        return
    mismatch = f"{checkpoint.path} has {rows} tokens, and its {META_FILE} has {vocabulary_size}."
    if rows < vocabulary_size or rows % _PADDING_MULTIPLE:
        raise DaydreamError(f"{mismatch} Give --meta the one that this model was trained with.")
    log.warning(
        "%s The rest are taken for padding. If they are not, give the right file with --meta.", mismatch
    )


def _to_gpt2(weights: Weights, architecture: _Architecture, shared_config: dict[str, Any]) -> Any:
    transformers = import_optional("transformers", "hf")
    config = transformers.GPT2Config(
        n_layer=architecture.layers,
        n_head=architecture.heads,
        n_embd=architecture.width,
        n_inner=architecture.mlp_width,
        n_positions=architecture.context,
        activation_function="gelu",
        **shared_config,
    )
    model = transformers.GPT2LMHeadModel(config)
    # GPT-2 always has biases. Where the checkpoint has none, they are zero.
    state = {
        name: torch.zeros_like(bias) for name, bias in model.named_parameters() if name.endswith(".bias")
    }
    for name, weight in weights.items():
        is_linear = name.removesuffix(".weight").endswith(_LINEAR_LAYERS)
        state[name] = weight.T if is_linear else weight  # GPT-2 stores a matrix as [inputs, outputs].
    model.load_state_dict(state)
    return model


def _to_arcee(weights: Weights, architecture: _Architecture, shared_config: dict[str, Any]) -> Any:
    transformers = import_optional("transformers", "hf")
    config = transformers.ArceeConfig(
        num_hidden_layers=architecture.layers,
        num_attention_heads=architecture.heads,
        hidden_size=architecture.width,
        intermediate_size=architecture.mlp_width,
        max_position_embeddings=architecture.context,
        hidden_act="gelu",
        rms_norm_eps=RMSNorm.EPSILON,
        rope_parameters={"rope_type": "default", "rope_theta": float(Rotary.BASE)},
        attention_bias=architecture.has_bias,
        mlp_bias=architecture.has_bias,
        **shared_config,
    )
    state = {
        "model.embed_tokens.weight": weights[_EMBEDDING],
        "model.norm.weight": weights["transformer.ln_f.weight"],
        "lm_head.weight": weights[_HEAD],
    }
    for layer in range(architecture.layers):
        source = f"transformer.h.{layer}"
        target = f"model.layers.{layer}"
        state[f"{target}.input_layernorm.weight"] = weights[f"{source}.ln_1.weight"]
        state[f"{target}.post_attention_layernorm.weight"] = weights[f"{source}.ln_2.weight"]
        for kind in ("weight", "bias") if architecture.has_bias else ("weight",):
            query, key, value = weights[f"{source}.attn.c_attn.{kind}"].chunk(3)
            state[f"{target}.self_attn.q_proj.{kind}"] = query
            state[f"{target}.self_attn.k_proj.{kind}"] = key
            state[f"{target}.self_attn.v_proj.{kind}"] = value
            state[f"{target}.self_attn.o_proj.{kind}"] = weights[f"{source}.attn.c_proj.{kind}"]
            state[f"{target}.mlp.up_proj.{kind}"] = weights[f"{source}.mlp.c_fc.{kind}"]
            state[f"{target}.mlp.down_proj.{kind}"] = weights[f"{source}.mlp.c_proj.{kind}"]
    model = transformers.ArceeForCausalLM(config)
    model.load_state_dict(state)
    return model


def _foreign_network_error(checkpoint: Checkpoint, cause: str) -> DaydreamError:
    return DaydreamError(
        f"{checkpoint.path} holds neither nanoGPT's network nor the reference's: {cause}. "
        "To examine another network, wrap it in a Python object, and give python:MODULE:OBJECT."
    )
