"""The dreamer that a training begins with: one with random weights, or a finished model to fine-tune."""

from pathlib import Path
from typing import Any

from daydream.game.rules import Rules
from daydream.model.dreamer import Dreamer
from daydream.model.layers.user_layer import UserMixer
from daydream.model.tokenizers import Tokenizer
from daydream.results.model import EarlierModel, ModelFile
from daydream.settings import BUNDLED_ENGINE, ModelSettings, TrainingSettings
from daydream.settings.families import family_of
from daydream.training.history import history_of
from daydream.util.errors import DaydreamError
from daydream.util.user_code import module_of, source_hash

_SETTING = "training.start_from"


def first_dreamer(
    rules: Rules, tokenizer: Tokenizer, model: ModelSettings, settings: TrainingSettings, start: Path | None
) -> Dreamer:
    """Return the dreamer before the first step. `start` is the folder of the model to fine-tune, if any.

    Its metadata has the keys of model.json that are known by now.
    """
    if start:
        dreamer = _fine_tuned(Dreamer.open(start, BUNDLED_ENGINE), rules, tokenizer, model, settings)
    else:
        dreamer = Dreamer.new(rules, tokenizer, model, settings.seed)
    for module in dreamer.network.modules():
        if isinstance(module, UserMixer):
            module.check_is_causal()

    dreamer.metadata["training"] = settings.model_dump()
    if user_code := [*model.user_layers, *filter(None, [settings.extra_loss])]:
        dreamer.metadata["user_code"] = {name: source_hash(module_of(name)) for name in user_code}
    return dreamer


def _fine_tuned(
    earlier: Dreamer, rules: Rules, tokenizer: Tokenizer, model: ModelSettings, settings: TrainingSettings
) -> Dreamer:
    """Return a dreamer of the tier's rules and settings, with the weights of an earlier one."""
    _check_same_tokens(earlier, rules, tokenizer)
    _check_same_shape(earlier, model)
    is_earlier_format = earlier.tokenizer.kind == "ply" and earlier.network.version < ModelFile.FORMAT
    if is_earlier_format and not settings.next_move_only:
        raise DaydreamError(
            f"The model of {_SETTING} is of format {earlier.network.version}, whose head can be taught only "
            "the next move. Set family: nextmove."
        )
    network = earlier.network.uninitialised(model, tokenizer, rules.piece_type_count)
    network.load_state_dict(earlier.network.state_dict())
    started_from = EarlierModel(sha256=earlier.hash, dreamer=earlier.description, history=history_of(earlier))
    return Dreamer(rules, tokenizer, network, {"started_from": started_from.to_dict()})


def _check_same_tokens(earlier: Dreamer, rules: Rules, tokenizer: Tokenizer) -> None:
    if earlier.tokenizer.kind != tokenizer.kind:
        is_next_move = bool((earlier.metadata.get("training") or {}).get("next_move_only"))
        raise DaydreamError(
            f"The model of {_SETTING} is a {earlier.description.kind}. "
            f"Set family: {family_of(earlier.tokenizer.kind, is_next_move)}."
        )
    if earlier.tokenizer != tokenizer or list(earlier.rules.pieces) != list(rules.pieces):
        raise DaydreamError(
            f"The model of {_SETTING} plays {earlier.rules.name}, whose board or pieces are not those of "
            f"{rules.name}. Set rules: {earlier.rules.name}, or start from another model."
        )


def _check_same_shape(earlier: Dreamer, model: ModelSettings) -> None:
    # No weight depends on the context. The earlier formats have no shared gates, whatever the setting says.
    free = {"context"} if earlier.network.version == ModelFile.FORMAT else {"context", "shared_gates"}
    wanted: dict[str, Any] = earlier.network.settings.model_dump(exclude=free)
    differing = {key: value for key, value in wanted.items() if getattr(model, key) != value}
    if differing:
        listed = ", ".join(f"{key}: {value}".replace("'", "") for key, value in differing.items())
        raise DaydreamError(
            f"The model of {_SETTING} has another shape than the tier. Set model: {{{listed}}}."
        )
