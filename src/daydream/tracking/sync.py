"""Brings an MLflow store up to date with results/.

This can run at any time, any number of times, or never.
"""

import json
from pathlib import Path
from typing import Any

from daydream.results.journal import FINISHED, RUNNING
from daydream.tracking import models, tags
from daydream.tracking.experiment import Experiment, milliseconds
from daydream.tracking.local_runs import LocalRun, read_local_runs
from daydream.tracking.run_names import run_name
from daydream.tracking.store import MlflowClient, MlflowRun, TrackingStore
from daydream.util.files import fingerprint, sha256

_WAY_OUT = "The results are safe: once it answers, `daydream track` or the next build will log them."
_MAX_TAG_LENGTH = 5000
_MAX_DIGEST_LENGTH = 32  # MLflow has room for 36 characters.


def sync(store: TrackingStore, grid_of_tier: dict[str, str]) -> tuple[str, int]:
    """Log whatever is new. Return the experiment's id, and the number of runs that changed."""
    with store.lock():
        local_runs = read_local_runs(store.results)
        with store.client("log to MLflow", _WAY_OUT) as client:
            experiment = Experiment(client, store)
            logged = []
            changed = set()
            for local in local_runs:
                run = experiment.run_for(local, grid_of_tier.get(local.tier))
                if run is None:
                    continue
                logged.append((run.info.run_id, local))
                if _update_run(client, experiment, run, local):
                    changed.add(run.info.run_id)
            experiment.save_marks()
            # Releases come last, so that a registry that refuses them holds no run back.
            for run_id, local in logged:
                if _update_release(client, experiment, run_id, local, store.model_name(local.tier)):
                    changed.add(run_id)
    return experiment.id, len(changed)


def _update_run(client: MlflowClient, experiment: Experiment, run: MlflowRun, local: LocalRun) -> bool:
    """Log what the run lacks. Return whether the files have changed since it was last synced."""
    file_hashes = {file: sha256(file) for file in local.artifacts}
    state = fingerprint([local.status, len(local.history), local.metrics, list(file_hashes.values())])
    if run.data.tags.get(tags.SYNCED_STATE) == state:
        return False
    has_new_metrics = _log_values(client, run, local)
    has_new_files = _log_files(client, run, local, file_hashes)
    if has_new_metrics or has_new_files or run.info.status != local.status:
        _set_status(client, experiment, run, local)
    _update_name(client, experiment, experiment.refresh(run), local)
    client.set_tag(run.info.run_id, tags.SYNCED_STATE, state)
    experiment.refresh(run)
    return True


def _log_values(client: MlflowClient, run: MlflowRun, local: LocalRun) -> bool:
    """Log the params, metrics and tags. Return whether any metric is new."""
    from mlflow.entities import Param, RunTag

    # MLflow does not allow a param to be changed.
    params = [Param(key, str(value)) for key, value in local.settings.items() if key not in run.data.params]
    metrics = _new_metrics(client, run, local)
    values = {tags.MODEL_HASH: local.model_sha256, "error": local.error[:_MAX_TAG_LENGTH]}
    if local.gate_key:
        values |= {tags.GATE_KEY: local.gate_key, "gate": "passed" if local.passed else "failed"}
    run_tags = [RunTag(name, value) for name, value in values.items() if value]
    client.log_batch(run.info.run_id, metrics, params, run_tags)
    if "error" in run.data.tags and not local.error:
        client.delete_tag(run.info.run_id, "error")
    return bool(metrics)


def _log_files(client: MlflowClient, run: MlflowRun, local: LocalRun, file_hashes: dict[Path, str]) -> bool:
    """Log the corpus, the model and the result files. Return whether any result file is new."""
    run_id = run.info.run_id
    if "corpus_sha256" in local.settings and not run.inputs.dataset_inputs:
        client.log_inputs(run_id, [_corpus_as_dataset(local)])
    if local.model and tags.LOGGED_MODEL_ID not in run.data.tags:
        step = int(local.history[-1]["step"]) if local.history else 0
        model_id = models.log_model(client, run, local.tier, local.model, step)
        client.set_tag(run_id, tags.LOGGED_MODEL_ID, model_id)
    any_is_new = False
    for file, file_hash in file_hashes.items():
        tag = tags.FILE_HASH_PREFIX + file.name
        if run.data.tags.get(tag) != file_hash:
            client.log_artifact(run_id, str(file))
            client.set_tag(run_id, tag, file_hash)
            any_is_new = True
    return any_is_new


def _new_metrics(client: MlflowClient, run: MlflowRun, local: LocalRun) -> list[Any]:
    from mlflow.entities import Metric

    metrics = []
    curves = {name for row in local.history for name in row} - {"step", "seconds", "time"}
    for name in curves:
        # MLflow would show a step that is logged twice as two points.
        logged_steps = {point.step for point in client.get_metric_history(run.info.run_id, name)}
        rows = [row for row in local.history if name in row and row["step"] not in logged_steps]
        metrics += [Metric(name, row[name], milliseconds(row["time"]), int(row["step"])) for row in rows]
    for name, value in local.metrics.items():
        if run.data.metrics.get(name) != value:
            # MLflow shows the latest of several values, so this one must be dated after the others.
            earlier = client.get_metric_history(run.info.run_id, name) if name in run.data.metrics else []
            when = max([milliseconds(local.metric_times[name]), *(point.timestamp + 1 for point in earlier)])
            metrics.append(Metric(name, value, when, 0))
    return metrics


def _corpus_as_dataset(local: LocalRun) -> Any:
    from mlflow.entities import Dataset, DatasetInput, InputTag

    dataset = Dataset(
        name=f"{local.settings['rules']}-corpus",
        digest=local.settings["corpus_sha256"][:_MAX_DIGEST_LENGTH],
        source_type="local",
        source=json.dumps({"uri": str(local.corpus_file)}),
        profile=json.dumps({"num_rows": local.corpus.games}) if local.corpus else None,
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _set_status(client: MlflowClient, experiment: Experiment, run: MlflowRun, local: LocalRun) -> None:
    """Set the run's status and end time. A grid's own run ends when the last of its members does."""
    ended = milliseconds(local.ended)
    if local.status == RUNNING:
        client.update_run(run.info.run_id, RUNNING)
    else:
        client.set_terminated(run.info.run_id, local.status, ended)
    parent = experiment.runs.get(run.data.tags.get(tags.PARENT_RUN))
    if parent and parent.info.lifecycle_stage == "active":
        client.set_terminated(parent.info.run_id, FINISHED, max(parent.info.end_time or 0, ended))
        experiment.refresh(parent)


def _update_name(client: MlflowClient, experiment: Experiment, run: MlflowRun, local: LocalRun) -> None:
    """Name the run by how it differs from the tier's earlier runs. A name that a user gave it stays."""
    run_id = run.info.run_id
    was_renamed = run.data.tags.get(tags.OUR_NAME) != run.info.run_name
    if was_renamed or tags.NAME_IS_FINAL in run.data.tags:
        return
    others = [other for other in experiment.active_runs(tags.TIER, local.tier) if other.info.run_id != run_id]
    name = run_name(local.tier, run.data.params, [other.data.params for other in others])
    if name in (other.info.run_name for other in others):
        name += f" ({len(others) + 1})"
    client.update_run(run_id, name=name)
    client.set_tag(run_id, tags.OUR_NAME, name)
    if local.gate_key:  # With its gate, the run has all the params that it will ever have.
        client.set_tag(run_id, tags.NAME_IS_FINAL, "for good")


def _update_release(
    client: MlflowClient, experiment: Experiment, run_id: str, local: LocalRun, model_name: str
) -> bool:
    """Make the alias `released` follow results/TIER/release. Return whether anything changed.

    The alias is moved only when that folder changes, so a user may also move it by hand.
    """
    run = experiment.runs[run_id]
    was_released = run.data.tags.get(tags.IS_RELEASED) == "yes"
    version = run.data.tags.get(tags.REGISTERED_VERSION)
    if local.released and not was_released:
        if version:
            models.set_released_alias(client, model_name, version, is_released=True)
        else:
            version = models.register(client, model_name, run_id, run.data.tags[tags.LOGGED_MODEL_ID])
            client.set_tag(run_id, tags.REGISTERED_VERSION, version)
        for other in experiment.active_runs(tags.IS_RELEASED, "yes"):
            if other.data.tags[tags.TIER] == local.tier:
                client.set_tag(other.info.run_id, tags.IS_RELEASED, "no")
                experiment.refresh(other)
    elif was_released and local.passed is False:
        models.set_released_alias(client, model_name, version, is_released=False)
    else:
        return False
    client.set_tag(run_id, tags.IS_RELEASED, "yes" if local.released else "no")
    experiment.refresh(run)
    return True
