"""Carries an experiment along when its project is moved or copied.

MLflow stores the absolute path of an experiment's artifacts, and has no call that changes it.
So the old experiment is renamed, and its runs are copied into a new one that takes its name.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from daydream.tracking import models, tags
from daydream.tracking.store import MlflowClient, MlflowRun, TrackingStore


def has_moved(experiment: Any, store: TrackingStore) -> bool:
    """Tell whether the experiment's artifacts are recorded under another project folder than the store's."""
    location = urlsplit(experiment.artifact_location)
    folder = Path(unquote(location.path))
    if not store.artifacts or location.scheme != "file" or folder.name != store.artifacts.name:
        return False
    return folder.resolve() not in {ours.resolve() for ours in store.artifact_folders}


def all_runs(client: MlflowClient, experiment_id: str, deleted_too: bool = False) -> Iterator[MlflowRun]:
    """Yield an experiment's runs, with the oldest first."""
    from mlflow.entities import ViewType

    view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
    token = None
    while True:
        page = client.search_runs([experiment_id], "", view, order_by=["start_time"], page_token=token)
        yield from page
        token = page.token
        if not token:
            return


def copy_runs(client: MlflowClient, store: TrackingStore, source_id: str, target_id: str) -> None:
    """Copy every run that is not deleted. After an interruption, it can be called again."""
    copies = {run.data.tags.get(tags.COPY_OF): run for run in all_runs(client, target_id)}
    originals = list(all_runs(client, source_id))
    # All the copies are created first, so that each can name the copy of its parent.
    for run in originals:
        info = run.info
        if info.run_id not in copies:
            origin = {tags.COPY_OF: info.run_id}
            copies[info.run_id] = client.create_run(target_id, info.start_time, origin, info.run_name)
    for run in originals:
        copy = copies[run.info.run_id]
        new_tags = run.data.tags | _copy_model(client, store, run, copy) | {tags.COPY_OF: run.info.run_id}
        if new_tags.get(tags.PARENT_RUN) in copies:
            new_tags[tags.PARENT_RUN] = copies[new_tags[tags.PARENT_RUN]].info.run_id
        _copy_run(client, store, run, copy.info.run_id, new_tags)
    client.delete_experiment_tag(target_id, tags.COPYING_FROM)


def _copy_run(
    client: MlflowClient, store: TrackingStore, run: MlflowRun, copy_id: str, new_tags: dict[str, str]
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    metrics = [
        Metric(name, point.value, point.timestamp, point.step)
        for name in run.data.metrics
        for point in client.get_metric_history(run.info.run_id, name)
    ]
    params = [Param(*param) for param in run.data.params.items()]
    client.log_batch(copy_id, metrics, params, [RunTag(*tag) for tag in new_tags.items()])
    if run.inputs.dataset_inputs:
        client.log_inputs(copy_id, run.inputs.dataset_inputs)
    if artifacts := store.find_artifacts(run.info.artifact_uri):
        client.log_artifacts(copy_id, str(artifacts))
    if run.info.end_time:
        client.set_terminated(copy_id, run.info.status, run.info.end_time)


def _copy_model(
    client: MlflowClient, store: TrackingStore, run: MlflowRun, copy: MlflowRun
) -> dict[str, str]:
    """Log the run's model again, and register it if it was. Return the tags that name the new one."""
    old_id = run.data.tags.get(tags.LOGGED_MODEL_ID)
    if not old_id or not models.exists(client.get_logged_model, old_id):
        return {}
    folder = store.find_artifacts(client.get_logged_model(old_id).artifact_location)
    if not folder:
        return {}
    tier = run.data.tags[tags.TIER]
    step = max((output.step for output in client.get_run(run.info.run_id).outputs.model_outputs), default=0)
    new_id = models.log_model(client, copy, tier, folder, step)
    new_tags = {tags.LOGGED_MODEL_ID: new_id}
    name = store.model_name(tier)
    version = run.data.tags.get(tags.REGISTERED_VERSION, "")
    if version.isdigit() and models.exists(client.get_model_version, name, version):
        aliases = client.get_model_version(name, version).aliases
        new_tags[tags.REGISTERED_VERSION] = models.register(client, name, copy.info.run_id, new_id, aliases)
    return new_tags
