"""What results/ says of each run, as flat settings, metrics and files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from daydream.model.description import MODEL_FORMAT, OUTSIDE_FILE
from daydream.results.exam_figures import figures
from daydream.results.gate import Gate
from daydream.results.journal import FINISHED, KILLED, LAB_RECORD, read_journal
from daydream.results.provenance import provenance_of
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, read_json, read_json_if_there, reading, sha256
from daydream.util.nested import flatten

log = logging.getLogger(__name__)
_NOT_SETTINGS = ("history", "losses", "key", "status", "error", "started", "ended")


@dataclass
class Build:
    tier: str
    training_key: str
    settings: dict[str, Any]
    history: list[dict[str, float]]  # the curves; each row has a "step" and a "time"
    status: str
    started: float
    ended: float
    error: str = ""
    model: Path | None = None
    model_sha256: str = ""
    corpus: dict[str, Any] = field(default_factory=dict)
    gate_key: str = ""  # stands for the weights and the protocol; empty until the gate is written
    passed: bool | None = None
    released: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)  # when, for each metric
    artifacts: list[Path] = field(default_factory=list)

    def add(self, file: Path, metrics: dict[str, float] | None = None) -> None:
        made = provenance_of(file)
        when = made.ended if made else file.stat().st_mtime
        self.artifacts.append(file)
        self.metrics |= metrics or {}
        self.measured |= dict.fromkeys(metrics or {}, when)
        self.ended = max(self.ended, when)


def _begin(name: str, key: str, settings: dict[str, Any], path: Path, journal: dict[str, Any]) -> Build:
    """A journal of format 1 may have no times. They then come from its file."""
    ended = journal.get("ended") or path.stat().st_mtime
    history = journal["history"]
    started = journal.get("started") or ended - (history[-1].get("seconds", 0) if history else 0)
    history = [{"time": started + row["seconds"] if "seconds" in row else ended} | row for row in history]
    if losses := journal.get("losses"):  # They hold a finer curve of the training loss.
        history = losses + [{key: row[key] for key in row if key != "train_loss"} for row in history]
    status = journal.get("status", KILLED)
    error = "" if status == FINISHED else journal.get("error", "")
    return Build(name, key, flatten(settings), history, status, started, ended, error)


def read_builds(results: Path) -> list[Build]:
    """Every tier's model, every other training that it has begun, and every lab's record. Oldest first.

    One with a damaged file is left out, with a warning that names the file.
    """
    builds = []
    for folder in sorted(results.glob("*/")):
        current = None
        with _passing_over_damage():
            current = read_build(folder)
            builds += [current] if current else []
        for path in folder.glob("training/runs/[!.]*.json"):
            if not current or path.stem != current.training_key:
                with _passing_over_damage(), reading(path):
                    builds.append(_training(folder, path, read_journal(path)))
    for path in [*results.glob(f"*/{LAB_RECORD}"), *results.glob(f"*/*/{LAB_RECORD}")]:
        with _passing_over_damage(), reading(path):
            builds.append(_lab(path))
    return sorted(builds, key=lambda build: build.started)


@contextmanager
def _passing_over_damage() -> Iterator[None]:
    try:
        yield
    except DaydreamError as error:
        log.warning("%s Until then, its run is not logged.", error)


def _lab(path: Path) -> Build:
    record = read_journal(path)
    build = _begin(record["name"], fingerprint(flatten(record["settings"])), record["settings"], path, record)
    files = record.get("artifacts", {})
    build.status = record.get("status", FINISHED if files else KILLED)
    build.metrics = record.get("metrics", {})
    build.measured = dict.fromkeys(build.metrics, build.ended)
    for file in (path.with_name(name) for name in files):
        # Another run's file may have taken its place. An earlier release listed the names alone.
        if file.exists() and (isinstance(files, list) or files[file.name] == sha256(file)):
            build.artifacts.append(file)
    return build


def _training(folder: Path, path: Path, run: dict[str, Any]) -> Build:
    settings = {name: value for name, value in run.items() if name not in _NOT_SETTINGS}
    corpus = read_json_if_there(folder / "corpus.json")
    described = corpus.get("sha256") == run["corpus_sha256"]
    if described:
        with reading(folder / "corpus.json"):
            settings["corpus"] = corpus["settings"] | {"games": corpus["games"]}
    build = _begin(folder.name, run["key"], settings, path, run)
    build.corpus = corpus | {"path": str(folder / "corpus.parquet")} if described else {}
    return build


def read_build(folder: Path) -> Build | None:
    """A tier's model and its results. Files that another model left behind are passed over."""
    if noted := read_json_if_there(folder / "model" / OUTSIDE_FILE):
        with reading(folder / "model" / OUTSIDE_FILE):
            return _outside(folder, noted)
    path = folder / "training" / "run.json"
    if not (run := read_json_if_there(path)):
        return None
    with reading(path):
        build = _training(folder, path, run)
    model = read_json_if_there(folder / "model" / "model.json", MODEL_FORMAT)
    if model.get("key") != build.training_key:
        return build
    build.status = FINISHED
    build.model = folder / "model"
    with reading(path):
        build.metrics = {"training_seconds": build.history[-1]["seconds"]}
    with reading(folder / "model" / "model.json"):
        build.model_sha256 = model["sha256"]
        build.metrics["training_positions"] = model["positions"]
        build.metrics["training_flops"] = 6 * model["multiplies"] * model["positions"]
    build.measured = dict.fromkeys(build.metrics, build.ended)
    _add_results(build, folder)
    return build


def _outside(folder: Path, noted: dict[str, Any]) -> Build:
    """It has no training, so its run starts when it was first loaded."""
    path = folder / "model" / OUTSIDE_FILE
    rules = read_json_if_there(path.with_name("rules.json"))["definition"]["name"]
    asking = {name: noted["settings"][name] for name in ("model", "notation")}
    settings = {"rules": rules, "dreamer": noted["dreamer"], "outside": asking}
    build = _begin(
        folder.name,
        fingerprint([noted["sha256"], rules]),
        settings,
        path,
        {"history": [], "status": FINISHED},
    )
    build.model_sha256 = noted["sha256"]
    _add_results(build, folder)
    return build


def _add_results(build: Build, folder: Path) -> None:
    for name, add in _LOGGED_FILES.items():
        path = folder / name
        # A file is missing if it is not made yet, or is being made again.
        with suppress(FileNotFoundError), reading(path):
            add(build, path)


def _add_heldout(build: Build, path: Path) -> None:
    heldout = read_json(path)
    if heldout.get("model_sha256") == build.model_sha256:
        found = flatten({name: heldout[name] for name in ("legal_rate", "loss", "move_match")}, "heldout.")
        metrics = {name.replace(".", "_").removesuffix("_model"): value for name, value in found.items()}
        build.add(path, {name: value for name, value in metrics.items() if value is not None})


def _add_exam(build: Build, path: Path) -> None:
    exam = read_json(path)
    if exam.get("model_sha256") == build.model_sha256:
        rates = {row.key: row.figure["rate"] for row in figures(exam) if "rate" in row.figure}
        build.add(path, {f"exam_{key.replace('.', '_')}": rate for key, rate in rates.items()})


def _add_study(build: Build, path: Path) -> None:
    if read_json(path).get("model") == build.model_sha256:
        build.add(path)


def _add_sweep(build: Build, path: Path) -> None:
    table = path.with_suffix(".parquet")
    if path.exists() and table.exists():
        from daydream.util.parquet import read_rows  # Snakemake imports this module, and is spared pyarrow.

        if read_rows(table)[0]["model"] == build.model_sha256:
            build.add(path)


def _add_gate(build: Build, path: Path) -> None:
    gate = Gate.read(path).to_dict()
    if gate["model_sha256"] != build.model_sha256:
        return
    build.gate_key = fingerprint([build.model_sha256, gate["protocol"], gate["engine"]])
    build.passed = gate["passed"]
    build.released = read_json_if_there(path.parent / _RELEASED_GATE) == gate
    build.settings |= flatten(gate["protocol"], "harness.")
    build.settings |= {"engine": gate["engine"], "model_sha256": build.model_sha256}
    low, high = gate["legal_move_rate"]["interval"]
    metrics = {
        "legal_move_rate": gate["legal_move_rate"]["rate"],
        "legal_move_rate_low": low,
        "legal_move_rate_high": high,
        "clean_completion": gate["clean_completion"]["rate"],
        "forced_moves": gate["forced_moves"],
    }
    build.add(path, metrics)


# A tier's files that are logged as artifacts. Each function adds its file if it is about the run's model.
_LOGGED_FILES = {
    "gate.json": _add_gate,
    "exam.json": _add_exam,
    "heldout.json": _add_heldout,
    "probe.json": _add_study,
    "edits.json": _add_study,
    "checkpoints.json": _add_study,
    "sweep.parquet": _add_sweep,
    "sweep.png": _add_sweep,
}
_RELEASED_GATE = "release/gate.json"


def files_read(results: Path) -> list[Path]:
    """Return every file whose change may change a run, with the locks of the runs that are going on."""
    about_runs = ("training/run.json", "training/runs/[!.]*", "model/*.json", "record.*", "*/record.*")
    patterns = (*_LOGGED_FILES, _RELEASED_GATE, *about_runs)
    return sorted(path for pattern in patterns for path in results.glob(f"*/{pattern}"))
