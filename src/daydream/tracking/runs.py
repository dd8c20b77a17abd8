"""Copies builds to MLflow. This can run at any time, any number of times, or never."""

import json
from pathlib import Path
from typing import Any

from daydream.results.journal import FINISHED, RUNNING
from daydream.tracking import models
from daydream.tracking.builds import Build, read_builds
from daydream.tracking.experiment import Experiment, Run
from daydream.tracking.names import run_name
from daydream.tracking.store import Store
from daydream.util.files import fingerprint, sha256

_WAY_OUT = "The results are safe: once it answers, `daydream track` or the next build will log them."


def sync(store: Store, grids: dict[str, str]) -> tuple[str, int]:
    """Bring the store up to date. Returns the experiment's id and the number of runs that changed."""
    with store.turn():
        builds = read_builds(store.results)
        with store.client("log to MLflow", _WAY_OUT) as client:
            experiment = Experiment(client, store)
            logged = []
            changed = set()
            for build in builds:
                if run := experiment.run_for(build, grids.get(build.tier)):
                    logged.append((run.info.run_id, build))
                    changed |= {run.info.run_id} if _copy(client, experiment, run, build) else set()
            experiment.note_logged_runs()
            # Last, so that a registry that refuses us holds no run back.
            for run_id, build in logged:
                if _release(client, experiment, run_id, build, store.model_name(build.tier)):
                    changed.add(run_id)
    return experiment.id, len(changed)


def _copy(client: Any, experiment: Experiment, run: Run, build: Build) -> bool:
    files = {file: sha256(file) for file in build.artifacts}
    state = fingerprint([build.status, len(build.history), build.metrics, list(files.values())])
    if run.data.tags.get("daydream.state") == state:
        return False
    numbers = _copy_numbers(client, run, build)
    if _copy_files(client, run, build, files) or numbers or run.info.status != build.status:
        _set_status(client, experiment, run, build)
    _name(client, experiment, experiment.refresh(run), build)
    client.set_tag(run.info.run_id, "daydream.state", state)
    experiment.refresh(run)
    return True


def _copy_numbers(client: Any, run: Run, build: Build) -> bool:
    """Returns whether any metric is new."""
    from mlflow.entities import Param, RunTag

    # A param cannot be changed.
    params = [Param(key, str(value)) for key, value in build.settings.items() if key not in run.data.params]
    metrics = _new_metrics(client, run, build)
    tags = {"daydream.model": build.model_sha256, "error": build.error[:5000]}
    if build.gate_key:
        tags |= {"daydream.gate": build.gate_key, "gate": "passed" if build.passed else "failed"}
    client.log_batch(run.info.run_id, metrics, params, [RunTag(*tag) for tag in tags.items() if tag[1]])
    if "error" in run.data.tags and not build.error:
        client.delete_tag(run.info.run_id, "error")
    return bool(metrics)


def _copy_files(client: Any, run: Run, build: Build, files: dict[Path, str]) -> bool:
    """Returns whether any of the `files` is new. Tags tell what was logged, and outlast its deletion."""
    run_id, tags = run.info.run_id, run.data.tags
    if "corpus_sha256" in build.settings and not run.inputs.dataset_inputs:
        client.log_inputs(run_id, [_dataset(build)])
    if build.model and "daydream.logged_model" not in tags:
        model_id = models.log_model(client, run, build.tier, build.model, int(build.history[-1]["step"]))
        client.set_tag(run_id, "daydream.logged_model", model_id)
    fresh = [file for file, found in files.items() if tags.get(f"daydream.file.{file.name}") != found]
    for file in fresh:
        client.log_artifact(run_id, str(file))
        client.set_tag(run_id, f"daydream.file.{file.name}", files[file])
    return bool(fresh)


def _ms(seconds: float) -> int:
    return int(1000 * seconds)


def _new_metrics(client: Any, run: Run, build: Build) -> list[Any]:
    from mlflow.entities import Metric

    metrics = []
    for name in {name for row in build.history for name in row} - {"step", "seconds", "time"}:
        # A step that is logged twice makes two rows.
        logged = {metric.step for metric in client.get_metric_history(run.info.run_id, name)}
        rows = [row for row in build.history if name in row and row["step"] not in logged]
        metrics += [Metric(name, row[name], _ms(row["time"]), int(row["step"])) for row in rows]
    for name, value in build.metrics.items():
        if run.data.metrics.get(name) != value:
            # Of several values, MLflow shows the latest.
            earlier = client.get_metric_history(run.info.run_id, name) if name in run.data.metrics else []
            when = max([_ms(build.measured[name]), *(metric.timestamp + 1 for metric in earlier)])
            metrics.append(Metric(name, value, when, 0))
    return metrics


def _dataset(build: Build) -> Any:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    corpus = build.corpus
    dataset = Dataset(
        name=f"{build.settings['rules']}-corpus",
        digest=build.settings["corpus_sha256"][:32],  # MLflow has room for 36 characters
        source_type="local",
        source=json.dumps({"uri": corpus.get("path", f"results/{build.tier}/corpus.parquet")}),
        profile=json.dumps({"num_rows": corpus["games"]}) if corpus else None,
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _set_status(client: Any, experiment: Experiment, run: Run, build: Build) -> None:
    if build.status == RUNNING:
        client.update_run(run.info.run_id, RUNNING)
    else:
        client.set_terminated(run.info.run_id, build.status, _ms(build.ended))
    parent = experiment.runs.get(run.data.tags.get("mlflow.parentRunId"))
    if parent and parent.info.lifecycle_stage == "active":
        client.set_terminated(parent.info.run_id, FINISHED, max(parent.info.end_time or 0, _ms(build.ended)))
        experiment.refresh(parent)


def _name(client: Any, experiment: Experiment, run: Run, build: Build) -> None:
    """A run is told apart from those that were there before it. A name that a user gave it stays."""
    if run.data.tags.get("daydream.name") != run.info.run_name or "daydream.named" in run.data.tags:
        return
    others = [
        other for other in experiment.active("tier", build.tier) if other.info.run_id != run.info.run_id
    ]
    name = run_name(build.tier, run.data.params, [other.data.params for other in others])
    if name in (other.info.run_name for other in others):
        name += f" ({len(others) + 1})"
    client.update_run(run.info.run_id, name=name)
    client.set_tag(run.info.run_id, "daydream.name", name)
    if build.gate_key:
        client.set_tag(run.info.run_id, "daydream.named", "for good")


def _release(client: Any, experiment: Experiment, run_id: str, build: Build, name: str) -> bool:
    """The alias follows results/<tier>/release. It moves only when that does, so a user may move it too."""
    run = experiment.runs[run_id]
    tags = run.data.tags
    has_it = tags.get("daydream.released") == "yes"
    if build.released and not has_it:
        if version := tags.get("daydream.version"):
            models.point_alias(client, name, version, on=True)
        else:
            version = models.register(client, name, run_id, tags["daydream.logged_model"])
            client.set_tag(run_id, "daydream.version", version)
        for other in experiment.active("daydream.released", "yes"):
            if other.data.tags["tier"] == build.tier:
                client.set_tag(other.info.run_id, "daydream.released", "no")
                experiment.refresh(other)
    elif has_it and build.passed is False:
        models.point_alias(client, name, tags["daydream.version"], on=False)
    else:
        return False
    client.set_tag(run_id, "daydream.released", "yes" if build.released else "no")
    experiment.refresh(run)
    return True
