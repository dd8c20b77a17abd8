"""A GPT as a Hugging Face folder: a `MistralForCausalLM`, its tokenizer and a card."""

from pathlib import Path
from typing import Any

from torch import Tensor

from daydream.game.games import new_game
from daydream.model.description import sentence
from daydream.model.dreamer import Dreamer
from daydream.model.gpt.network import GPT
from daydream.model.layers.basic import Norm, Rotary
from daydream.model.outside.backend import optional
from daydream.model.tokenizers import SquareTokenizer
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json_if_there, write_text
from daydream.util.outputs import Outputs

START = "<s>"
SPACE = "▁"
RULES = "daydream-rules.json"  # in an exported folder, for `daydream examine`
_FILES = (
    RULES,
    "README.md",
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)

CARD = """\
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
    """The card gives the legal rate of `gate_file`, if that is this model's."""
    network = dreamer.network
    if not isinstance(network, GPT):
        which = "reads characters" if network.needs_full_pass else f"is a {dreamer.description['kind']}"
        raise DaydreamError(
            f"Only a GPT that reads squares can be exported, and this model {which}. "
            "Give one such as results/micro-gpt/model."
        )
    is_others = out.is_dir() and not (out / RULES).is_file() and any(out.glob("[!.]*"))
    if is_others and not force:
        raise DaydreamError(f"{out} exists and is no earlier export. Give -o a new folder, or give --force.")
    with Outputs("export", out, _FILES, force) as outputs:
        transformers = optional("transformers", "hf")
        transformers.logging.disable_progress_bar()
        model = transformers.MistralForCausalLM(transformers.MistralConfig(**mistral_config(network)))
        model.load_state_dict(mistral_weights(network))
        model.generation_config.update(do_sample=True, temperature=0.9, top_k=0)
        model.save_pretrained(outputs.scratch)
        _tokenizer(network.tokenizer).save_pretrained(outputs.scratch)
        gate = read_json_if_there(gate_file) if gate_file else {}
        write_text(outputs.scratch / "README.md", _card(dreamer, gate))
        dreamer.rules.write(outputs.scratch / RULES)


def _tokenizer(ours: SquareTokenizer) -> Any:
    """The same numbers. The space goes before an origin and not after a target, as other models have it."""
    tokenizers = optional("tokenizers", "hf")
    split = tokenizers.pre_tokenizers
    words = [START, *(word.strip() if word.endswith(" ") else SPACE + word for word in ours.vocabulary[1:])]
    theirs = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: token for token, word in enumerate(words)})
    )
    origin = split.Split(tokenizers.Regex(rf"{SPACE}[a-l]\d+"), "isolated")
    theirs.pre_tokenizer = split.Sequence([split.WhitespaceSplit(), split.Metaspace(SPACE), origin])
    theirs.post_processor = tokenizers.processors.TemplateProcessing(
        f"{START} $A", special_tokens=[(START, ours.START)]
    )
    theirs.decoder = tokenizers.decoders.Metaspace(SPACE)
    return optional("transformers", "hf").PreTrainedTokenizerFast(
        tokenizer_object=theirs,
        bos_token=START,
        pad_token=START,
        padding_side="left",
        model_input_names=["input_ids", "attention_mask"],
    )


def _card(dreamer: Dreamer, gate: dict[str, Any]) -> str:
    rules, measured = dreamer.rules, ""
    if gate.get("model_sha256") == dreamer.hash:
        rate = gate["legal_move_rate"]
        low, high = rate["interval"]
        measured = (
            f"\nAgainst {gate['engine']}, at temperature {gate['protocol']['temperature']}, "
            f"{rate['rate']:.1%} of "
            f"{rate['moves']:,} first attempts were legal (95% interval {low:.1%}–{high:.1%}).\n"
        )
    return CARD.format(
        rules=rules.name,
        about=sentence(dreamer.description),
        parameters=dreamer.network.size,
        files=rules.grid.files,
        ranks=rules.grid.ranks,
        gate=measured,
        context=dreamer.network.settings.context,
        fen=rules.start_fen,
        opening=new_game(rules).legal[-1],
        hash=dreamer.hash,
    )


def mistral_config(network: GPT) -> dict[str, Any]:
    settings = network.settings
    return {
        "vocab_size": len(network.tokenizer.vocabulary),
        "hidden_size": settings.width,
        "intermediate_size": settings.mlp_ratio * settings.width,
        "num_hidden_layers": len(settings.layers),
        "num_attention_heads": settings.heads,
        "num_key_value_heads": settings.heads,
        "sliding_window": settings.context,
        "rms_norm_eps": Norm.EPSILON,
        "rope_theta": float(Rotary.BASE),
        "bos_token_id": network.tokenizer.START,
        "eos_token_id": None,
    }


def mistral_weights(network: GPT) -> dict[str, Tensor]:
    ours = network.state_dict()
    weights = {
        "model.embed_tokens.weight": ours["embedding.rows"],
        "model.norm.weight": ours["norm.gain"],
        "lm_head.weight": ours["unembedding"],
    }
    for index, block in enumerate(network.blocks):
        own = block.state_dict()
        query, key = own["query_key.weight"].chunk(2)
        layer = {
            "input_layernorm": own["attention_norm.gain"],
            "self_attn.q_proj": query,
            "self_attn.k_proj": key,
            "self_attn.v_proj": own["value.weight"],
            "self_attn.o_proj": own["attention_out.weight"],
            "post_attention_layernorm": own["mlp_norm.gain"],
            "mlp.gate_proj": own["gate.weight"],
            "mlp.up_proj": own["up.weight"],
            "mlp.down_proj": own["mlp_out.weight"],
        }
        weights |= {f"model.layers.{index}.{name}.weight": weight for name, weight in layer.items()}
    return weights
