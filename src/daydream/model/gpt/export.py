"""Saves a GPT as a Hugging Face folder: a `MistralForCausalLM`, its tokenizer and a model card."""

from pathlib import Path
from typing import Any

from torch import Tensor

from daydream.game.games import new_game
from daydream.model.description import description_sentence
from daydream.model.dreamer import Dreamer
from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import RMSNorm, Rotary
from daydream.model.outside.backend import import_optional
from daydream.model.tokenizers import SquareTokenizer
from daydream.results.gate import Gate
from daydream.util.errors import DaydreamError
from daydream.util.files import write_text
from daydream.util.outputs import Outputs

RULES_FILE = "daydream-rules.json"  # It tells `daydream examine` which rule set an exported model plays.
_EXPORTED_FILES = (
    RULES_FILE,
    "README.md",
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
_START_TOKEN = "<s>"
_SPACE_MARK = "▁"  # how a Hugging Face vocabulary writes the space before a word

_MODEL_CARD = """\
---
library_name: transformers
pipeline_tag: text-generation
tags: [chess, daydream]
---

# A Daydream GPT for `{rules}`

{about} It has {parameters:,} parameters, and plays on a {files}×{ranks} board. Nothing masks its illegal
moves: it is for studying what a small model knows about a board, and was not trained to win.
{gate}
A game is UCI moves with spaces between them. A move is two tokens: its origin, then its target with any
promotion. It looks back over {context} tokens. The start position is `{fen}`.

```python
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = AutoModelForCausalLM.from_pretrained(".")
game = tokenizer("{opening}", return_tensors="pt")
print(tokenizer.decode(model.generate(**game, max_new_tokens=2)[0], skip_special_tokens=True))
```

The SHA-256 of the Daydream weights is `{hash}`.
"""


def export(dreamer: Dreamer, out: Path, gate_file: Path | None = None, force: bool = False) -> None:
    """Write a GPT to the folder `out`, for `transformers` to load.

    If `gate_file` is this model's gate.json, the card gives its legal rate. A folder that holds anything but
    an earlier export is refused, unless `force` is set.
    """
    network = dreamer.network
    if not isinstance(network, GPT):
        reason = "reads characters" if network.needs_full_pass else f"is a {dreamer.description.kind}"
        raise DaydreamError(
            f"Only a GPT that reads squares can be exported, and this model {reason}. "
            "Give one such as results/micro-gpt/model."
        )
    has_visible_files = out.is_dir() and any(out.glob("[!.]*"))
    is_earlier_export = (out / RULES_FILE).is_file()
    if has_visible_files and not is_earlier_export and not force:
        raise DaydreamError(f"{out} exists and is no earlier export. Give -o a new folder, or give --force.")
    with Outputs("export", out, _EXPORTED_FILES, force) as outputs:
        _to_hf_model(network).save_pretrained(outputs.scratch)
        _to_hf_tokenizer(network.tokenizer).save_pretrained(outputs.scratch)
        gate = Gate.read(gate_file) if gate_file and gate_file.is_file() else None
        write_text(outputs.scratch / "README.md", _model_card(dreamer, gate))
        dreamer.rules.write(outputs.scratch / RULES_FILE)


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
    """
    tokenizers = import_optional("tokenizers", "hf")
    words = [_START_TOKEN]
    for word in tokenizer.vocabulary[1:]:
        is_target = word.endswith(" ")
        words.append(word.strip() if is_target else _SPACE_MARK + word)
    token_by_word = {word: token for token, word in enumerate(words)}
    converted = tokenizers.Tokenizer(tokenizers.models.WordLevel(token_by_word))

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
        pad_token=_START_TOKEN,
        padding_side="left",
        model_input_names=["input_ids", "attention_mask"],
    )


def _model_card(dreamer: Dreamer, gate: Gate | None) -> str:
    rules = dreamer.rules
    gate_paragraph = ""
    if gate and gate.model_sha256 == dreamer.hash:
        legal = gate.legal_move_rate
        low, high = legal.interval
        gate_paragraph = (
            f"\nAgainst {gate.engine}, at temperature {gate.protocol['temperature']}, {legal.rate:.1%} of "
            f"{legal.count:,} first attempts were legal (95% interval {low:.1%}–{high:.1%}).\n"
        )
    return _MODEL_CARD.format(
        rules=rules.name,
        about=description_sentence(dreamer.description),
        parameters=dreamer.network.size,
        files=rules.grid.files,
        ranks=rules.grid.ranks,
        gate=gate_paragraph,
        context=dreamer.network.settings.context,
        fen=rules.start_fen,
        opening=new_game(rules).legal[-1],
        hash=dreamer.hash,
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
