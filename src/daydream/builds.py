"""What a tier's folder says about its latest build, as flat settings and metrics."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from daydream._files import fingerprint, read_json, write_json
from daydream.model.kinds import MODEL_FORMAT


@dataclass
class Build:
    tier: str
    training_key: str
    settings: dict[str, Any]
    history: list[dict[str, float]]  # during training
    gate_key: str = ""  # stands for the weights and the protocol; empty until the gate is written
    passed: bool | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    artifacts: list[Path] = field(default_factory=list)


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = " ".join(map(str, value)) if isinstance(value, list) else value
    return flat


def _read(path: Path, version: int = 1) -> dict[str, Any]:
    try:
        return read_json(path, version)
    except FileNotFoundError:  # not made yet, or being made again
        return {}


def write_record(
    folder: Path, name: str, settings: dict[str, Any], history: list[dict[str, float]],
    metrics: dict[str, float], artifacts: list[str],
) -> None:  # fmt: skip
    """Describe a lab's run for the tracker, in `folder` (results/X or results/X/Y), as it goes.

    The run is called `name`, and other settings make another run. Each row of `history` has a "step".
    `artifacts` are files in `folder`; naming one marks the run as finished.
    """
    record = {
        "name": name,
        "settings": settings,
        "history": history,
        "metrics": metrics,
        "artifacts": artifacts,
    }
    write_json(folder / "record.json", record)


def read_builds(results: Path) -> list[Build]:
    """Every tier's build, and every lab's record."""
    builds = [build for folder in sorted(results.glob("*/")) if (build := read_build(folder))]
    for path in sorted([*results.glob("*/record.json"), *results.glob("*/*/record.json")]):
        if record := _read(path):
            settings, files = (
                flatten(record["settings"]),
                [path.parent / name for name in record["artifacts"]],
            )
            build = Build(record["name"], fingerprint(settings), settings, record["history"])
            build.metrics, build.artifacts = record["metrics"], [file for file in files if file.exists()]
            builds.append(build)
    return builds


def read_build(folder: Path) -> Build | None:
    """Files that an earlier model left behind are passed over."""
    if not (run := _read(folder / "training" / "run.json")):
        return None
    history, key = run.pop("history"), run.pop("key")
    corpus = _read(folder / "corpus.json")
    model = _read(folder / "model" / "model.json", MODEL_FORMAT)
    if corpus.get("sha256") == run["corpus_sha256"]:
        run["corpus"] = corpus["settings"] | {"games": corpus["games"]}
    build = Build(folder.name, key, flatten(run), history)
    if model.get("key") != key:
        return build
    build.artifacts.append(folder / "model")
    build.metrics = {
        "training_seconds": history[-1]["seconds"],
        "training_positions": model["positions"],
        "training_flops": 6 * model["multiplies"] * model["positions"],
    }
    gate, heldout, probe = (_read(folder / name) for name in ("gate.json", "heldout.json", "probe.json"))
    if gate.get("model_sha256") == model["sha256"]:
        build.gate_key, build.passed = (
            fingerprint([model["sha256"], gate["protocol"], gate["engine"]]),
            gate["passed"],
        )
        build.settings |= flatten(gate["protocol"], "harness.") | {
            "engine": gate["engine"],
            "model_sha256": model["sha256"],
        }
        build.artifacts.append(folder / "gate.json")
        low, high = gate["legal_move_rate"]["interval"]
        build.metrics |= {
            "legal_move_rate": gate["legal_move_rate"]["rate"],
            "legal_move_rate_low": low,
            "legal_move_rate_high": high,
            "clean_completion": gate["clean_completion"]["rate"],
            "forced_moves": gate["forced_moves"],
        }
    if heldout.get("model_sha256") == model["sha256"]:
        build.artifacts.append(folder / "heldout.json")
        measured = flatten({name: heldout[name] for name in ("legal_rate", "loss", "move_match")}, "heldout.")
        build.metrics |= {
            name.replace(".", "_").removesuffix("_model"): value
            for name, value in measured.items()
            if value is not None
        }
    if probe.get("model") == model["sha256"]:
        build.artifacts.append(folder / "probe.json")
    if (folder / "sweep.png").exists() and _swept_model(folder / "sweep.parquet") == model["sha256"]:
        build.artifacts += [folder / "sweep.parquet", folder / "sweep.png"]
    return build


def _swept_model(sweep: Path) -> str | None:
    from daydream._tables import read_rows

    return read_rows(sweep)[0]["model"] if sweep.exists() else None
