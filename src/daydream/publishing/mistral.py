"""Converts a GPT for `transformers`: to a `MistralForCausalLM`, and its tokenizer."""

from pathlib import Path
from typing import Any

from torch import Tensor

from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import RMSNorm, Rotary
from daydream.model.tokenizers import SquareTokenizer
from daydream.util.errors import import_optional

TRANSFORMERS_FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
_START_TOKEN = "<s>"
_SPACE_MARK = "▁"  # how a Hugging Face vocabulary writes the space before a word


def write_for_transformers(network: GPT, folder: Path) -> None:
    _to_hf_model(network).save_pretrained(folder)
    _to_hf_tokenizer(network.tokenizer).save_pretrained(folder)


def _to_hf_model(network: GPT) -> Any:
    """Return a `MistralForCausalLM` with this GPT's weights, which samples as the gate does by default."""
    transformers = import_optional("transformers", "hf")
    transformers.logging.disable_progress_bar()
    model = transformers.MistralForCausalLM(transformers.MistralConfig(**mistral_config(network)))
    model.load_state_dict(mistral_weights(network))
    model.generation_config.update(do_sample=True, temperature=0.9, top_k=0)
    return model


def _to_hf_tokenizer(tokenizer: SquareTokenizer) -> Any:
    """Return a Hugging Face tokenizer that gives the same token numbers as ours.

    Our vocabulary has the space after a target. This one has it before an origin, as other models do.
    TransformerLens needs an unknown token and a last one. The network has no spare row for them, so the start
    token serves as both, as it does in GPT-2.
    """
    tokenizers = import_optional("tokenizers", "hf")
    words = [_START_TOKEN]
    for word in tokenizer.vocabulary[1:]:
        is_target = word.endswith(" ")
        words.append(word.strip() if is_target else _SPACE_MARK + word)
    token_by_word = {word: token for token, word in enumerate(words)}
    converted = tokenizers.Tokenizer(tokenizers.models.WordLevel(token_by_word, unk_token=_START_TOKEN))

    # The text is split into moves, each move gets the space mark, and then its origin is split off.
    pre_tokenizers = tokenizers.pre_tokenizers
    converted.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.WhitespaceSplit(),
            pre_tokenizers.Metaspace(_SPACE_MARK),
            pre_tokenizers.Split(tokenizers.Regex(rf"{_SPACE_MARK}[a-l]\d+"), "isolated"),
        ]
    )
    converted.post_processor = tokenizers.processors.TemplateProcessing(
        f"{_START_TOKEN} $A", special_tokens=[(_START_TOKEN, tokenizer.START)]
    )
    converted.decoder = tokenizers.decoders.Metaspace(_SPACE_MARK)
    return import_optional("transformers", "hf").PreTrainedTokenizerFast(
        tokenizer_object=converted,
        bos_token=_START_TOKEN,
        eos_token=_START_TOKEN,
        unk_token=_START_TOKEN,
        pad_token=_START_TOKEN,
        padding_side="left",
        model_input_names=["input_ids", "attention_mask"],
    )


def mistral_config(network: GPT) -> dict[str, Any]:
    """Return the arguments of the `MistralConfig` that has this GPT's architecture."""
    settings = network.settings
    return {
        "vocab_size": len(network.tokenizer.vocabulary),
        "hidden_size": settings.width,
        "intermediate_size": settings.mlp_ratio * settings.width,
        "num_hidden_layers": len(settings.layers),
        "num_attention_heads": settings.heads,
        "num_key_value_heads": settings.heads,
        "sliding_window": settings.context,
        "rms_norm_eps": RMSNorm.EPSILON,
        "rope_theta": float(Rotary.BASE),
        "bos_token_id": network.tokenizer.START,
        "eos_token_id": None,
    }


def mistral_weights(network: GPT) -> dict[str, Tensor]:
    """Return this GPT's weights as the state dict of a `MistralForCausalLM`."""
    network_weights = network.state_dict()
    weights = {
        "model.embed_tokens.weight": network_weights["embedding.rows"],
        "model.norm.weight": network_weights["norm.gain"],
        "lm_head.weight": network_weights["unembedding"],
    }
    for index, block in enumerate(network.blocks):
        block_weights = block.state_dict()
        query, key = block_weights["query_key.weight"].chunk(2)
        layer = {
            "input_layernorm": block_weights["attention_norm.gain"],
            "self_attn.q_proj": query,
            "self_attn.k_proj": key,
            "self_attn.v_proj": block_weights["value.weight"],
            "self_attn.o_proj": block_weights["attention_out.weight"],
            "post_attention_layernorm": block_weights["mlp_norm.gain"],
            "mlp.gate_proj": block_weights["gate.weight"],
            "mlp.up_proj": block_weights["up.weight"],
            "mlp.down_proj": block_weights["mlp_out.weight"],
        }
        weights |= {f"model.layers.{index}.{name}.weight": weight for name, weight in layer.items()}
    return weights
