"""Runs the parts of an examination one after another, and publishes each as it ends."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daydream.api.examine.estimate import estimate_bill
from daydream.api.examine.opening import OutsideModel, corpus_beside, find_model, validated
from daydream.api.examine.parts import PARTS, Examination, applicable_parts, read_part_names
from daydream.evaluation.exam.state_tracking import read_task
from daydream.evaluation.examined import RESULT_TYPES, read_results
from daydream.game.rules import Rules
from daydream.model.description import OUTSIDE_FILE
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.endpoint.response_cache import ANSWERS_FILE, holds_other_data
from daydream.model.outside.service import EarlyStop
from daydream.model.protocol import AnyDreamer
from daydream.reports.pages.leaderboard.page import write_summary_page
from daydream.results.outside import OutsideModelRecord
from daydream.settings import ExamSettings, HarnessSettings
from daydream.settings.loading import load_config
from daydream.settings.protocols import named_protocol
from daydream.util.errors import DaydreamError
from daydream.util.files import read_json
from daydream.util.machine import usable_cpus
from daydream.util.outputs import Outputs
from daydream.util.text import listed

log = logging.getLogger(__name__)

_SUMMARY_PAGE = "summary.html"
_PARTIAL_FOLDER = "partial"
_MODEL_FILES = ("rules.json", "model/rules.json", f"model/{OUTSIDE_FILE}")
_PART_FILES = tuple(name for part in PARTS.values() for name in part.files)
_ALL_FILES = (*_PART_FILES, *_MODEL_FILES, _SUMMARY_PAGE)
_INTERRUPTED = "The run was interrupted."


def examine(
    model: Any, out: Path, rules: str | Rules | None, options: dict[str, Any], show: Callable[[str], None]
) -> dict[str, Any]:
    """Examine a model with the `options` of `daydream.examine`, and return what that function does.

    An option that is None counts as not given. `show` is called with each part's figures, as text.
    """
    options = {name: value for name, value in options.items() if value is not None}
    force = options.pop("force", False)
    is_dry_run = options.pop("dry_run", False)
    asked_for = read_part_names(options.pop("only", None))
    task = Path(options.pop("task")) if "task" in options else None
    harness = _take_harness_settings(options)
    exam = validated(ExamSettings, {"games": options.pop("exam_games", None), "seed": harness.seed}, "exam_")
    engine = load_config().engine
    _refuse_model_folder(out, force)
    found = find_model(model, rules, options, engine)
    examples = read_task(task, found.rules) if task else None

    def examination_of(dreamer: AnyDreamer) -> Examination:
        name = out.resolve().name
        return Examination(
            name, dreamer, harness, exam, engine, usable_cpus(), corpus_beside(model), examples
        )

    if is_dry_run:
        if not isinstance(found, OutsideModel):
            raise DaydreamError("One of Daydream's own models makes no requests. Leave out the dry run.")
        bill = estimate_bill(found, examination_of, asked_for, out)
        show(bill.in_words())
        return bill.to_dict()

    with Outputs("examine", out, _ALL_FILES, force, [task] if task else []) as outputs:
        if force and holds_other_data(out / ANSWERS_FILE) and str(model).startswith("openai:"):
            (out / ANSWERS_FILE).unlink()
        examination = examination_of(found.connect(out) if isinstance(found, OutsideModel) else found)
        parts = applicable_parts(examination.dreamer, asked_for)
        if _holds_results_of(out, examination.dreamer):
            outputs.keep(_PART_FILES)
        elif asked_for and not force:
            _refuse_to_remove_other_parts(out, parts)
        _run_parts(examination, parts, out, outputs, show)
    pages = [name for part in parts for name in PARTS[part].files if name.endswith(".html")]
    for page in [*pages, _SUMMARY_PAGE]:
        if (out / page).is_file():
            show(f"Open {(out / page).absolute()}")
    results = [out / PARTS[part].files[-1] for part in parts if PARTS[part].files[-1] in RESULT_TYPES]
    return {"format": 1} | read_json(results[0]) if results else {}


def _take_harness_settings(options: dict[str, Any]) -> HarnessSettings:
    """Remove the harness's options from `options`, and return them with those of the named protocol."""
    given: dict[str, Any] = {
        name: options.pop(name) for name in ("games", "temperature", "seed", "forfeit") if name in options
    }
    if "attempts" in options:
        attempts = given["resample_cap"] = options.pop("attempts")
        if type(attempts) is not int or attempts < 1:
            raise DaydreamError(f"attempts is {attempts!r}. Give a whole number from 1 up.")
    return validated(HarnessSettings, named_protocol(options).harness | given)


def _run_parts(
    examination: Examination, parts: list[str], out: Path, outputs: Outputs, show: Callable[[str], None]
) -> None:
    """Run the parts in order. If the run stops early, publish what there is, and raise."""
    dreamer = examination.dreamer
    _write_model_files(dreamer, outputs.scratch)
    early_stop = dreamer.backend.early_stop if isinstance(dreamer, OutsideDreamer) else EarlyStop()
    early_stop.is_allowed = isinstance(dreamer, OutsideDreamer)
    where_to_look = ""
    with _stopping_at_interrupt(early_stop):
        for name in parts:
            figures = PARTS[name].run(examination, outputs.scratch, out)
            if figures:
                show(figures)
            if early_stop.reason:
                where_to_look = _publish_partial(name, bool(figures), dreamer, out, outputs)
                break
            outputs.publish()
    if outputs.has_published:
        write_summary_page(out, outputs.scratch / _SUMMARY_PAGE)
        outputs.publish()
    if early_stop.reason == _INTERRUPTED:
        log.warning("%s%s", early_stop.reason, where_to_look)
        raise KeyboardInterrupt
    if early_stop.reason:
        raise DaydreamError(early_stop.reason + where_to_look)


def _publish_partial(part: str, has_answers: bool, dreamer: AnyDreamer, out: Path, outputs: Outputs) -> str:
    """Publish a part that stopped early, and return a sentence that says where, or "" if it has nothing.

    It never takes the place of a complete result. If one is in the way, it goes into a subfolder.
    """
    files = [outputs.scratch / name for name in PARTS[part].files]
    if not has_answers:
        for file in files:
            file.unlink(missing_ok=True)
        return ""
    complete = {name for name, result in read_results(out, skip_damaged=True).items() if not result.partial}
    in_the_way = complete & set(PARTS[part].files) if _holds_results_of(out, dreamer) else complete
    if in_the_way:
        out = out / _PARTIAL_FOLDER
        with Outputs("examine", out, _ALL_FILES) as aside:
            _write_model_files(dreamer, aside.scratch)
            for file in files:
                file.replace(aside.scratch / file.name)
    else:
        outputs.publish()
    return f" What it has is in {out / files[-1].name}, marked as partial."


@contextmanager
def _stopping_at_interrupt(early_stop: EarlyStop) -> Iterator[None]:
    """Inside the block, a first Ctrl-C or SIGTERM stops the run early, and a second ends it at once."""
    if not early_stop.is_allowed or threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        if early_stop.reason:
            raise KeyboardInterrupt
        early_stop.stop(_INTERRUPTED)
        log.warning("Stopping after the replies that are on their way. Interrupt again to report nothing.")

    earlier_handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)


def _write_model_files(dreamer: AnyDreamer, folder: Path) -> None:
    dreamer.rules.write(folder / "rules.json")
    if isinstance(dreamer, OutsideDreamer):
        dreamer.write(folder / "model")


def _holds_results_of(out: Path, dreamer: AnyDreamer) -> bool:
    """Tell whether all the results in a folder are of this model, asked in this way, under these rules."""
    try:
        hashes = {result.model_sha256 for result in read_results(out).values()}
        if record := OutsideModelRecord.read_if_there(out / "model" / OUTSIDE_FILE):
            hashes.add(record.sha256)
        return hashes == {dreamer.hash} and Rules.read(out / "rules.json").key == dreamer.rules.key
    except (DaydreamError, FileNotFoundError):
        return False


def _refuse_to_remove_other_parts(out: Path, parts: list[str]) -> None:
    """Refuse a run of some parts that would remove another model's results of the other parts."""
    others = [part.files[-1] for name, part in PARTS.items() if name not in parts]
    if in_the_way := [file for file in others if (out / file).is_file()]:
        raise DaydreamError(
            f"{out} has {listed(in_the_way)}, which this run would remove and not make again. "
            "They are not known to be of this model, with these rules, prompt and limit on tokens. "
            "Give another folder, name their parts in --only too, or give --force."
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
