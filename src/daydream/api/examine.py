"""Runs the harness, the gate and the exam on any model and draws their pages, without the workflow."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from daydream.evaluation.exam.run import default_games, run_exam
from daydream.evaluation.exam.state_tracking import read_task
from daydream.evaluation.gate import write_gate
from daydream.evaluation.harness_files import record_games
from daydream.game.rules import Rules
from daydream.game.variants.verification import load_rules
from daydream.model.description import OUTSIDE_FILE
from daydream.model.dreamer import Dreamer
from daydream.model.hub import find_export, is_local, latest_hub_revision
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.endpoint.response_cache import ANSWERS_FILE, holds_other_data
from daydream.model.outside.python_backend import ObjectBackend, name_of
from daydream.model.protocol import AnyDreamer
from daydream.publishing.export import RULES_FILE
from daydream.reports.pages.dream import draw_page
from daydream.reports.pages.exam import write_exam_page
from daydream.settings import (
    EngineSettings,
    ExamSettings,
    GateSettings,
    HarnessSettings,
    OutsideSettings,
    PageSettings,
    Settings,
)
from daydream.settings.loading import load_config
from daydream.settings.outside import OUTSIDE_MODEL_NAME
from daydream.util.errors import DaydreamError, suggest
from daydream.util.files import read_json
from daydream.util.machine import usable_cpus
from daydream.util.outputs import Outputs

log = logging.getLogger(__name__)
Section = TypeVar("Section", bound=Settings)
_RESULTS = (
    "harness.json",
    "games.parquet",
    "attempts.parquet",
    "games.pgn",
    "rules.json",
    "model/rules.json",
    f"model/{OUTSIDE_FILE}",
    "gate.json",
    "dream.html",
    "exam.json",
    "exam.html",
)


def examine(
    model: Any, out: Path, rules: str | Rules | None, options: dict[str, Any], load: Callable[[Any], Dreamer]
) -> dict[str, Any]:
    """Examine a model with the `options` of `daydream.examine`, and return the content of gate.json."""
    options = dict(options)
    harness = _validated(
        HarnessSettings, {name: options.pop(name) for name in ("games", "temperature", "seed")}
    )
    task_name = options.pop("task")
    task = Path(task_name) if task_name else None
    force = options.pop("force")
    exam = _validated(ExamSettings, {"games": options.pop("exam_games"), "seed": harness.seed}, "exam_")
    engine = load_config().engine
    name = out.resolve().name
    threads = usable_cpus()
    _refuse_model_folder(out, force)

    with Outputs("examine", out, _RESULTS, force, [task] if task else []) as outputs:
        if force and holds_other_data(out / ANSWERS_FILE) and str(model).startswith("openai:"):
            (out / ANSWERS_FILE).unlink()
        dreamer = _open_dreamer(model, out, rules, options, load, engine)
        examples = read_task(task, dreamer.rules) if task else None
        # Each stage is published as it ends, so a run that meets its cap in the exam keeps its gate.
        verdict = _write_gate(name, dreamer, outputs.scratch, harness, engine, threads)
        outputs.publish()
        log.info("%s", verdict)

        page = PageSettings(games=min(harness.games, PageSettings().games))
        draw_page(name, dreamer, None, None, outputs.scratch / "dream.html", page, harness, engine, threads)
        outputs.publish()

        exam = exam.model_copy(update={"games": exam.games or min(harness.games, default_games(dreamer))})
        exam_file = outputs.scratch / "exam.json"
        run_exam(name, dreamer, _corpus_beside(model), examples, exam, threads).write(exam_file)
        write_exam_page(exam_file, dreamer.rules, outputs.scratch / "exam.html")
    return {"format": 1} | read_json(out / "gate.json")


def _write_gate(
    name: str,
    dreamer: AnyDreamer,
    folder: Path,
    harness: HarnessSettings,
    engine: EngineSettings,
    threads: int,
) -> str:
    """Play the games and judge them, and return the verdict in words."""
    games = folder / "games.parquet"
    attempts = folder / "attempts.parquet"
    about = folder / "harness.json"
    record_games(dreamer, games, attempts, folder / "games.pgn", about, harness, engine, threads)
    dreamer.rules.write(folder / "rules.json")
    if isinstance(dreamer, OutsideDreamer):
        dreamer.write(folder / "model")
    return write_gate(name, games, attempts, about, folder / "gate.json", GateSettings())


def _validated(kind: type[Section], given: dict[str, Any], prefix: str = "") -> Section:
    """Make a section of settings from a user's options. An error calls an option by `prefix` and its key."""
    try:
        return kind(**given)
    except ValidationError as failure:
        error = failure.errors()[0]
    name = "".join(map(str, error["loc"]))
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


def _refuse_model_folder(out: Path, force: bool) -> None:
    """Refuse to mix results into a model's own files. Not even `force` allows that."""
    folder = out / "model"
    if any(file.exists() for file in (out / "model.json", folder / "model.json", folder / "config.json")):
        raise DaydreamError(
            f"{out} holds a trained model, whose files must stay its own. Give another folder."
        )
    if folder.is_file():
        raise DaydreamError(
            f"{folder} is a file, and a folder of that name is to be written. Give another folder."
        )
    ours = {"rules.json", OUTSIDE_FILE}
    if folder.is_dir() and not force and any(file.name not in ours for file in folder.glob("[!.]*")):
        raise DaydreamError(
            f"{folder} holds files that `daydream examine` did not write. "
            "Give another folder, or give --force to write beside them."
        )


def _open_dreamer(
    model: Any,
    out: Path,
    rules: str | Rules | None,
    options: dict[str, Any],
    load: Callable[[Any], Dreamer],
    engine: EngineSettings,
) -> AnyDreamer:
    name_given = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if name_given and _is_export_that_only_we_load(name_given):
        model = load(name_given)
    if isinstance(model, Dreamer) or (
        name_given is not None and not OUTSIDE_MODEL_NAME.fullmatch(name_given)
    ):
        return _open_own_model(model, rules, _validated(OutsideSettings, options), load)
    settings = _validated(OutsideSettings, options | {"model": name_given or name_of(model)})
    exported = Path(name_given.removeprefix("hf:"), RULES_FILE).expanduser() if name_given else None
    if rules is None and exported and exported.is_file():
        rules = Rules.read(exported, engine)
    rule_set = rules if isinstance(rules, Rules) else load_rules(rules or "chess", engine)
    if name_given:
        return OutsideDreamer.connect(settings, rule_set, out)
    return OutsideDreamer(rule_set, settings, ObjectBackend(model, name_of(model)))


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


def _open_own_model(
    model: Any, rules: str | Rules | None, settings: OutsideSettings, load: Callable[[Any], Dreamer]
) -> Dreamer:
    if not isinstance(model, Dreamer):
        is_in_mlflow = str(model).startswith(("runs:/", "models:/"))
        is_from_hugging_face = Path(model, "config.json").exists()
        if not is_in_mlflow and (is_from_hugging_face or not Path(model).exists()):
            raise DaydreamError(
                f"{model} is not a Daydream model's folder. "
                "Name another kind of model as hf:NAME_OR_FOLDER, openai:MODEL or python:MODULE:OBJECT."
            )
    dreamer = model if isinstance(model, Dreamer) else load(model)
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


def _corpus_beside(model: Any) -> Path | None:
    """Return the corpus of the model's tier, so that the exam can leave its positions out."""
    if not isinstance(model, str | os.PathLike):
        return None
    folder = Path(model).absolute()
    candidates = [parent / "corpus.parquet" for parent in [folder, *folder.parents][:4]]
    return next((file for file in candidates if file.is_file()), None)
