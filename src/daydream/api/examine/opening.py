"""Finds the model that a user asks to examine, and checks the options that go with it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from daydream.api.dreamer import load_dreamer
from daydream.game.rules import Rules
from daydream.game.variants.verification import load_rules
from daydream.model.dreamer import Dreamer
from daydream.model.folders import pretrained_folder
from daydream.model.hub import find_export, is_local, latest_hub_revision
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.nanogpt.files import default_notation, is_checkpoint
from daydream.model.outside.python_backend import ObjectBackend, name_of
from daydream.publishing.export import RULES_FILE
from daydream.settings import EngineSettings, OutsideSettings, Settings
from daydream.settings.outside import OUTSIDE_MODEL_NAME
from daydream.util.errors import DaydreamError, suggest

Section = TypeVar("Section", bound=Settings)


class OutsideModel(NamedTuple):
    """An outside model that has been named, but not yet loaded or sent any request."""

    settings: OutsideSettings
    rules: Rules
    python_object: Any = None  # The model itself, if the user passed an object and not a name.

    def connect(self, folder: Path) -> OutsideDreamer:
        """Load the model. An endpoint's answers will be saved in `folder`."""
        if self.python_object is None:
            return OutsideDreamer.connect(self.settings, self.rules, folder)
        backend = ObjectBackend(self.python_object, name_of(self.python_object))
        return OutsideDreamer(self.rules, self.settings, backend)


def find_model(
    model: Any, rules: str | Rules | None, options: dict[str, Any], engine: EngineSettings
) -> Dreamer | OutsideModel:
    """Return the model that `daydream.examine` is given. `options` are settings of `outside`."""
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if name and (pretrained_folder(name) or _is_export_that_only_we_load(name)):
        model = load_dreamer(name)
    elif name and is_checkpoint(Path(name)):
        name = f"nanogpt:{name}"
    if isinstance(model, Dreamer) or (name is not None and not OUTSIDE_MODEL_NAME.fullmatch(name)):
        return _open_own_model(model, rules, validated(OutsideSettings, options))

    settings = validated(OutsideSettings, options | {"model": name or name_of(model)})
    source, _, path = (name or "").partition(":")
    if source == "nanogpt" and "notation" not in settings.model_fields_set:
        settings = settings.model_copy(update={"notation": default_notation(path, settings.meta)})
    exported_rules = Path(path, RULES_FILE).expanduser()
    if rules is None and source == "hf" and exported_rules.is_file():
        rules = Rules.read(exported_rules, engine)
    rule_set = rules if isinstance(rules, Rules) else load_rules(rules or "chess", engine)
    return OutsideModel(settings, rule_set, None if name else model)


def validated(kind: type[Section], given: dict[str, Any], prefix: str = "") -> Section:
    """Make a section of settings from a user's options. An error calls an option by `prefix` and its key."""
    try:
        return kind(**given)
    except ValidationError as failure:
        error = failure.errors()[0]
    name = "".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        raise DaydreamError(
            f'There is no option "{name}". {suggest(name, kind.model_fields.keys() - {"model"})}'
        )
    if error["type"] == "value_error":
        message = error["msg"].removeprefix("Value error, ")
        raise DaydreamError(f"{message[0].upper()}{message[1:]}.")
    raise DaydreamError(
        f"{prefix}{name} is {error['input']!r}. {error['msg'].replace('Input should', 'It should')}."
    )


def _is_export_that_only_we_load(name: str) -> bool:
    """Tell whether a name is "hf:" and an export of any kind but the GPT, which `transformers` can load."""
    if not name.startswith("hf:"):
        return False
    hub_name = name.removeprefix("hf:")
    if not is_local(hub_name) and latest_hub_revision(hub_name):  # It has a config for `transformers`.
        return False
    with suppress(DaydreamError):  # Loading it as an outside model will say what is wrong.
        folder = find_export(hub_name)
        return bool(folder and not (folder / "config.json").exists())
    return False


def _open_own_model(model: Any, rules: str | Rules | None, settings: OutsideSettings) -> Dreamer:
    if not isinstance(model, Dreamer):
        is_in_mlflow = str(model).startswith(("runs:/", "models:/"))
        is_from_hugging_face = Path(model, "config.json").exists()
        if not is_in_mlflow and (is_from_hugging_face or not Path(model).exists()):
            raise DaydreamError(
                f"{model} is not a Daydream model's folder. "
                "Name another kind of model as hf:NAME_OR_FOLDER, nanogpt:PATH, openai:MODEL or "
                "python:MODULE:OBJECT."
            )
    dreamer = model if isinstance(model, Dreamer) else load_dreamer(model)
    if dreamer.network.interventions:
        raise DaydreamError(
            "A gate names its model by the weights, and so cannot record an intervention. "
            "Examine the model outside `intervene`, or measure the intervention with `dreamer.score`."
        )
    if given := settings.model_dump(exclude_defaults=True):
        raise DaydreamError(
            f"{next(iter(given))} is for outside models, and this is a {dreamer.description.kind}. "
            "Leave it out."
        )
    wanted = rules.name if isinstance(rules, Rules) else rules
    if wanted not in (None, dreamer.rules.name):
        raise DaydreamError(f"This model plays {dreamer.rules.name}, not {wanted}. Leave the rules out.")
    return dreamer


def corpus_beside(model: Any) -> Path | None:
    """Return the corpus of the model's tier, so that the exam can leave its positions out."""
    if not isinstance(model, str | os.PathLike):
        return None
    folder = Path(model).absolute()
    candidates = [parent / "corpus.parquet" for parent in [folder, *folder.parents][:4]]
    return next((file for file in candidates if file.is_file()), None)
