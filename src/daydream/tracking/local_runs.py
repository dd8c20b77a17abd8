"""Reads what results/ says of each run, as the flat settings, metrics and files that MLflow takes."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from daydream.formats.journal import with_times
from daydream.formats.lab_record import upgrade_lab_record
from daydream.model.description import OUTSIDE_FILE, describe_folder
from daydream.results.corpus import CorpusDescription
from daydream.results.exam import Exam
from daydream.results.exam_figures import exam_figures
from daydream.results.gate import Gate
from daydream.results.heldout import HeldOutScores
from daydream.results.journal import FINISHED, KILLED, LAB_RECORD, JournalContent, read_journal
from daydream.results.model import ModelFile, PretrainedRecord
from daydream.results.outside import OutsideModelRecord
from daydream.results.panel import ChangedRules, Panel, Retries
from daydream.results.provenance import content_hash, provenance_of
from daydream.results.rules import StoredRules
from daydream.tracking.panel_metrics import panel_metrics, usage_metrics
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, read_json, read_json_if_there, reading, sha256
from daydream.util.nested import Tree, flatten

log = logging.getLogger(__name__)

_JOURNAL_KEYS_THAT_ARE_NOT_SETTINGS = ("history", "losses", "key", "status", "error", "started", "ended")
_RELEASED_GATE = "release/gate.json"
_GATE_TABLES = ("attempts.parquet", "games.parquet")


@dataclass
class LocalRun:
    """One run as the files describe it: a training with its results, an outside model, or a lab's work."""

    tier: str
    training_key: str
    settings: dict[str, Any]  # The keys are dotted, as in "model.width".
    history: list[dict[str, float]]  # Each row has a "step", a "time" and a value for some curves.
    status: str
    started: float
    ended: float
    error: str = ""
    model: Path | None = None
    model_sha256: str = ""
    corpus: CorpusDescription | None = None
    corpus_file: Path | None = None
    gate_key: str = ""  # This hash of the weights and the protocol is empty until the gate is written.
    passed: bool | None = None
    released: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    metric_times: dict[str, float] = field(default_factory=dict)
    artifacts: list[Path] = field(default_factory=list)

    def add_result(self, file: Path, metrics: dict[str, float] | None = None) -> None:
        """Add a result file as an artifact, with the metrics that were read from it."""
        record = provenance_of(file)
        when = record.ended if record else file.stat().st_mtime
        self.artifacts.append(file)
        self.add_metrics(metrics or {}, when)
        self.ended = max(self.ended, when)

    def add_metrics(self, metrics: dict[str, float], when: float) -> None:
        self.metrics |= metrics
        self.metric_times |= dict.fromkeys(metrics, when)


def read_local_runs(results: Path) -> list[LocalRun]:
    """Return every tier's model, every other training that it began, and every lab's run, oldest first.

    A run with a damaged file is left out, with a warning that names the file.
    """
    runs = []
    for folder in sorted(results.glob("*/")):
        current = None
        with _warning_of_damage():
            current = read_tier_run(folder)
        if current:
            runs.append(current)
        for path in folder.glob("training/runs/[!.]*.json"):
            if not current or path.stem != current.training_key:
                with _warning_of_damage(), reading(path):
                    runs.append(_training_run(folder, path, read_journal(path)))
    for path in [*results.glob(f"*/{LAB_RECORD}"), *results.glob(f"*/*/{LAB_RECORD}")]:
        with _warning_of_damage(), reading(path):
            runs.append(_lab_run(path))
    return sorted(runs, key=lambda run: run.started)


def read_tier_run(folder: Path) -> LocalRun | None:
    """Return the run of a tier's present model. Results that another model left behind are passed over."""
    if (folder / "model" / OUTSIDE_FILE).exists():
        return _outside_run(folder)
    if (folder / "model" / PretrainedRecord.FILE_NAME).exists():
        return _pretrained_run(folder)
    path = folder / "training" / "run.json"
    journal = read_json_if_there(path)
    if not journal:
        return None
    with reading(path):
        run = _training_run(folder, path, journal)
    model = ModelFile.read_if_there(folder / "model" / ModelFile.FILE_NAME)
    if not model or model.key != run.training_key:
        return run
    run.status = FINISHED
    run.model = folder / "model"
    run.model_sha256 = model.sha256
    with reading(path):
        run.add_metrics({"training_seconds": run.history[-1]["seconds"]}, run.ended)
    if model.positions is not None and (flops := model.training_flops) is not None:
        run.add_metrics({"training_positions": model.positions, "training_flops": flops}, run.ended)
    _add_results(run, folder)
    return run


def watched_files(results: Path) -> list[Path]:
    """Return every file whose change may change a run, with the locks of the runs that are going on."""
    about_runs = ("training/run.json", "training/runs/[!.]*", "model/*.json", "record.*", "*/record.*")
    patterns = (*_RESULT_READERS, *_GATE_TABLES, _RELEASED_GATE, *about_runs)
    return sorted(path for pattern in patterns for path in results.glob(f"*/{pattern}"))


@contextmanager
def _warning_of_damage() -> Iterator[None]:
    try:
        yield
    except DaydreamError as error:
        log.warning("%s Until then, its run is not logged.", error)


def _from_journal(name: str, key: str, settings: Tree, path: Path, journal: JournalContent) -> LocalRun:
    journal = with_times(journal, path.stat().st_mtime)
    history = journal["history"]
    if finer_losses := journal.get("losses"):
        history = finer_losses + [{key: row[key] for key in row if key != "train_loss"} for row in history]
    status = journal.get("status", KILLED)
    error = "" if status == FINISHED else journal.get("error", "")
    return LocalRun(
        name, key, flatten(settings), history, status, journal["started"], journal["ended"], error
    )


def _lab_run(path: Path) -> LocalRun:
    journal = upgrade_lab_record(read_journal(path))
    settings = journal["settings"]
    run = _from_journal(journal["name"], fingerprint(flatten(settings)), settings, path, journal)
    run.add_metrics(journal.get("metrics", {}), run.ended)
    for name, recorded_hash in journal.get("artifacts", {}).items():
        file = path.with_name(name)
        # Another run's file may have taken the place of this run's.
        if file.exists() and recorded_hash in (None, sha256(file)):
            run.artifacts.append(file)
    return run


def _training_run(folder: Path, path: Path, journal: JournalContent) -> LocalRun:
    settings = {
        key: value for key, value in journal.items() if key not in _JOURNAL_KEYS_THAT_ARE_NOT_SETTINGS
    }
    corpus = CorpusDescription.read_if_there(folder / CorpusDescription.FILE_NAME)
    if corpus and corpus.sha256 != journal["corpus_sha256"]:
        corpus = None  # The tier has had another corpus since.
    if corpus:
        settings["corpus"] = corpus.settings | {"games": corpus.games}
    run = _from_journal(folder.name, journal["key"], settings, path, journal)
    run.corpus = corpus
    run.corpus_file = folder / "corpus.parquet"
    return run


def _outside_run(folder: Path) -> LocalRun | None:
    """An outside model has no training, so its run starts when the model was first loaded."""
    path = folder / "model" / OUTSIDE_FILE
    record = OutsideModelRecord.read_if_there(path)
    rules = StoredRules.read_if_there(path.with_name(StoredRules.FILE_NAME))
    if not record or not rules:
        return None  # The folder is being made again.
    with reading(path):
        outside = {name: record.settings[name] for name in ("model", "notation")}
    settings = {"rules": rules.definition.name, "dreamer": record.dreamer.to_dict(), "outside": outside}
    key = fingerprint([record.sha256, rules.definition.name])
    run = _from_journal(folder.name, key, settings, path, {"history": [], "status": FINISHED})
    run.model_sha256 = record.sha256
    _add_results(run, folder)
    return run


def _pretrained_run(folder: Path) -> LocalRun | None:
    """A finished model has no training here, so its run starts when the model was copied."""
    path = folder / "model" / PretrainedRecord.FILE_NAME
    try:
        model = ModelFile.read(path.with_name(ModelFile.FILE_NAME))
        settings = {
            "pretrained": PretrainedRecord.read(path).source,
            "rules": StoredRules.read(path.with_name(StoredRules.FILE_NAME)).definition.name,
            "dreamer": describe_folder(path.parent).to_dict(),
            "model": model.model.model_dump(),
            "parameters": model.parameters,
        }
        run = _from_journal(folder.name, model.sha256, settings, path, {"history": [], "status": FINISHED})
    except FileNotFoundError:
        return None  # The folder is being made again.
    run.model = path.parent
    run.model_sha256 = model.sha256
    _add_results(run, folder)
    return run


def _add_results(run: LocalRun, folder: Path) -> None:
    for name, add in _RESULT_READERS.items():
        path = folder / name
        # A file is missing if it is not made yet, or is being made again.
        with suppress(FileNotFoundError), reading(path):
            add(run, path)


def _add_gate(run: LocalRun, path: Path) -> None:
    gate = Gate.read(path)
    if gate.model_sha256 != run.model_sha256:
        return
    run.gate_key = fingerprint([run.model_sha256, gate.protocol, gate.engine])
    run.passed = gate.passed
    run.released = Gate.read_if_there(path.parent / _RELEASED_GATE) == gate
    run.settings |= flatten(gate.protocol, "harness.")
    run.settings |= {"engine": gate.engine, "model_sha256": run.model_sha256}
    low, high = gate.legal_move_rate.interval
    metrics = {
        "legal_move_rate": gate.legal_move_rate.rate,
        "legal_move_rate_low": low,
        "legal_move_rate_high": high,
        "clean_completion": gate.clean_completion.rate,
        "forced_moves": gate.forced_moves,
    }
    if gate.protocol.get("forfeit"):
        metrics["forfeits"] = gate.forfeits
    if gate.recovery:
        metrics["second_attempt_legal"] = gate.recovery.second_attempt.rate
    run.add_result(path, metrics | usage_metrics("", gate.usage))
    # A rerun replaces these files, so MLflow keeps each gate's. The harness may already have played anew.
    record = provenance_of(path)
    for table in map(path.with_name, _GATE_TABLES):
        if record and table.is_file() and record.inputs.get(table.stem) == [content_hash(table)]:
            run.artifacts.append(table)


def _add_exam(run: LocalRun, path: Path) -> None:
    exam = Exam.read(path)
    if exam.model_sha256 == run.model_sha256:
        rates = {figure.key: figure.rate for figure in exam_figures(exam) if figure.rate is not None}
        metrics = {f"exam_{key.replace('.', '_')}": rate for key, rate in rates.items()}
        run.add_result(path, metrics | usage_metrics("exam_", exam.usage))


def _add_asked_result(kind: type[Panel | Retries | ChangedRules], run: LocalRun, path: Path) -> None:
    result = kind.read(path)
    if result.model_sha256 == run.model_sha256:
        run.add_result(path, panel_metrics(result))


def _add_heldout(run: LocalRun, path: Path) -> None:
    heldout = HeldOutScores.read(path)
    if heldout.model_sha256 != run.model_sha256:
        return
    metrics = {
        "heldout_legal_rate_sampled": heldout.legal_rate.sampled,
        "heldout_legal_rate_argmax": heldout.legal_rate.argmax,
        "heldout_loss": heldout.loss.model,
        "heldout_loss_uniform": heldout.loss.uniform,
        "heldout_move_match": heldout.move_match.model,
        "heldout_move_match_uniform": heldout.move_match.uniform,
    }
    run.add_result(path, {name: value for name, value in metrics.items() if value is not None})


def _add_probe_result(run: LocalRun, path: Path) -> None:
    if read_json(path).get("model") == run.model_sha256:
        run.add_result(path)


def _add_sweep(run: LocalRun, path: Path) -> None:
    table = path.with_suffix(".parquet")
    if path.exists() and table.exists():
        from daydream.util.parquet import read_rows  # Snakemake imports this module, and is spared pyarrow.

        if read_rows(table)[0]["model"] == run.model_sha256:
            run.add_result(path)


# These files of a tier are logged as artifacts. Each function adds its file if it is about the run's model.
_RESULT_READERS: dict[str, Callable[[LocalRun, Path], None]] = {
    "gate.json": _add_gate,
    "exam.json": _add_exam,
    "panel.json": partial(_add_asked_result, Panel),
    "retries.json": partial(_add_asked_result, Retries),
    "changed_rules.json": partial(_add_asked_result, ChangedRules),
    "heldout.json": _add_heldout,
    "probe.json": _add_probe_result,
    "edits.json": _add_probe_result,
    "checkpoints.json": _add_probe_result,
    "sweep.parquet": _add_sweep,
    "sweep.png": _add_sweep,
}
