"""What results/ says of each run, as flat settings, metrics and files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from daydream._errors import DaydreamError
from daydream._files import fingerprint, read_json_if_there, reading, sha256
from daydream._journal import FINISHED, KILLED, LAB_RECORD, read_journal
from daydream._provenance import provenance_of
from daydream._tables import read_rows
from daydream._trees import flatten
from daydream.dream.exam.figures import figures
from daydream.dream.verdict import read_gate
from daydream.model.kinds import MODEL_FORMAT, OUTSIDE_FILE

log = logging.getLogger(__name__)
_NOT_SETTINGS = ("history", "key", "status", "error", "started", "ended")


@dataclass
class Build:
    tier: str
    training_key: str
    settings: dict[str, Any]
    history: list[dict[str, float]]  # during training; each row has a "step" and a "time"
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
    _add_gate(build, folder)
    _add_exam(build, folder)
    _add_heldout(build, folder)
    for file in (folder / name for name in ("probe.json", "edits.json", "checkpoints.json")):
        if read_json_if_there(file).get("model") == build.model_sha256:
            build.add(file)
    sweep = [folder / "sweep.parquet", folder / "sweep.png"]
    if all(map(Path.exists, sweep)) and read_rows(sweep[0])[0]["model"] == build.model_sha256:
        for file in sweep:
            build.add(file)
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
    _add_gate(build, folder)
    _add_exam(build, folder)
    return build


def _add_heldout(build: Build, folder: Path) -> None:
    path = folder / "heldout.json"
    heldout = read_json_if_there(path)
    if heldout.get("model_sha256") == build.model_sha256:
        with reading(path):
            found = flatten(
                {name: heldout[name] for name in ("legal_rate", "loss", "move_match")}, "heldout."
            )
        metrics = {name.replace(".", "_").removesuffix("_model"): value for name, value in found.items()}
        build.add(path, {name: value for name, value in metrics.items() if value is not None})


def _add_exam(build: Build, folder: Path) -> None:
    path = folder / "exam.json"
    exam = read_json_if_there(path)
    if exam.get("model_sha256") == build.model_sha256:
        with reading(path):
            rates = {row.key: row.figure["rate"] for row in figures(exam) if "rate" in row.figure}
        build.add(path, {f"exam_{key.replace('.', '_')}": rate for key, rate in rates.items()})


def _add_gate(build: Build, folder: Path) -> None:
    path = folder / "gate.json"
    try:
        gate = read_gate(path)
    except FileNotFoundError:  # It is not made yet, or is being made again.
        return
    if gate["model_sha256"] != build.model_sha256:
        return
    build.gate_key = fingerprint([build.model_sha256, gate["protocol"], gate["engine"]])
    build.passed = gate["passed"]
    build.released = read_json_if_there(folder / "release" / "gate.json") == gate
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
    build.add(folder / "gate.json", metrics)
