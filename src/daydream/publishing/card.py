"""The model card of an export: the README.md that the Hugging Face Hub shows, with its metadata."""

from typing import Any

import yaml

from daydream.game.games import new_game
from daydream.model.description import description_sentence
from daydream.model.dreamer import Dreamer
from daydream.model.gpt.network import GPT
from daydream.results.gate import Gate

_CARD = """\
---
{metadata}---

# A Daydream {kind} for `{rules}`

{about}

It has {parameters:,} parameters, and plays on a {files}×{ranks} board, from `{fen}`.
Nothing masks its illegal moves. It is for studying what a small model knows about a board, and was not
trained to win.

## Its gate

{gate}

## Use

With Daydream installed, give this folder, or the model's name on the hub, in place of the dot:

```python
import daydream

dreamer = daydream.load("hf:."{trust})
print(dreamer.attempts(["{opening}"], n=20, seed=0))
```
{further}
## Licence

The model's licence is `{licence}`. The SHA-256 of its weights, in `model/`, is `{hash}`.
"""

_GATE = """\
The model played {games} games against {engine}, at temperature {temperature}.
Of its {turns:,} first attempts, {rate:.2%} were legal (95% interval {low:.2%}–{high:.2%}).
{clean} of the games ended with no technical fault. The number of turns in which every attempt was illegal
was {forced}. It {verdict} its gate, which asks for {required:.1%}. `gate.json` has the protocol."""

_TRANSFORMERS = """
It is also a model of `transformers`, which TransformerLens and nnsight can open. A game is UCI moves with
spaces between them. A move is two tokens: its origin, then its target with any promotion. The model looks
back over {context} tokens. Text that is no move is read as the start of a new game.

```python
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = AutoModelForCausalLM.from_pretrained(".")
game = tokenizer("{opening}", return_tensors="pt")
print(tokenizer.decode(model.generate(**game, max_new_tokens=2)[0], skip_special_tokens=True))
```
"""

_USER_CODE = """
The model has layers of its author's own: {names}. Their code is not in this folder. Get it from the author,
and read it before you give `trust_code=True`.
"""


def model_card(dreamer: Dreamer, gate: Gate | None, name: str, licence: str) -> str:
    rules = dreamer.rules
    settings = dreamer.network.settings
    opening = new_game(rules).legal[-1]
    further = ""
    if isinstance(dreamer.network, GPT):
        further = _TRANSFORMERS.format(context=settings.context, opening=opening)
    elif settings.user_layers:
        further = _USER_CODE.format(names=", ".join(f"`{layer}`" for layer in settings.user_layers))
    return _CARD.format(
        metadata=yaml.safe_dump(_metadata(dreamer, gate, name, licence), sort_keys=False),
        kind=dreamer.description.kind,
        rules=rules.name,
        about=description_sentence(dreamer.description),
        parameters=dreamer.network.size,
        files=rules.grid.files,
        ranks=rules.grid.ranks,
        fen=rules.start_fen,
        gate=_gate_in_words(gate) if gate else "These weights have not been put through the gate.",
        trust=", trust_code=True" if settings.user_layers else "",
        opening=opening,
        further=further,
        licence=licence,
        hash=dreamer.hash,
    )


def _metadata(dreamer: Dreamer, gate: Gate | None, name: str, licence: str) -> dict[str, Any]:
    """Return the card's front matter, in the hub's own keys."""
    kind_tag = dreamer.description.kind.lower().replace(" ", "-")
    metadata: dict[str, Any] = {
        "license": licence,
        "library_name": "daydream",
        "tags": ["chess", "daydream", "interpretability", kind_tag],
    }
    if isinstance(dreamer.network, GPT):
        metadata |= {"library_name": "transformers", "pipeline_tag": "text-generation"}
    if gate:
        result = {
            "task": {"type": "text-generation", "name": "Next move, with no mask"},
            "dataset": {"type": "daydream-gate", "name": f"Daydream's gate on {gate.rules}"},
            "metrics": [
                {"type": "legal_move_rate", "name": "First-try legal", "value": gate.legal_move_rate.rate},
                {"type": "clean_completion", "name": "Clean games", "value": gate.clean_completion.rate},
            ],
        }
        metadata["model-index"] = [{"name": name, "results": [result]}]
    return metadata


def _gate_in_words(gate: Gate) -> str:
    legal = gate.legal_move_rate
    low, high = legal.interval
    return _GATE.format(
        games=gate.clean_completion.games,
        engine=gate.engine,
        temperature=gate.protocol["temperature"],
        turns=legal.count,
        rate=legal.rate,
        low=low,
        high=high,
        clean=gate.clean_completion.clean,
        forced=gate.forced_moves,
        verdict="passed" if gate.passed else "failed",
        required=legal.required,
    )
