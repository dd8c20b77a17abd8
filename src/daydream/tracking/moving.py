"""Carries an experiment along when its project is moved or copied.

MLflow stores the absolute path of an experiment's artifacts, and has no call that changes it.
So the old experiment is renamed, and its runs are copied into a new one that takes its name.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from daydream.tracking import models
from daydream.tracking.store import Store

COPYING_FROM = "daydream.copying_from"  # The new experiment has this tag until every run is copied.
_COPY_OF = "daydream.copy_of"
_PARENT = "mlflow.parentRunId"


def has_moved(experiment: Any, store: Store) -> bool:
    location = urlsplit(experiment.artifact_location)
    folder = Path(unquote(location.path))
    if not store.artifacts or location.scheme != "file" or folder.name != store.artifacts.name:
        return False
    return folder.resolve() not in {place.resolve() for place in store.artifact_folders}


def all_runs(client: Any, experiment_id: str, deleted_too: bool = False) -> Iterator[Any]:
    """Yield an experiment's runs, with the oldest first."""
    from mlflow.entities import ViewType

    view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
    token = None
    while True:
        page = client.search_runs([experiment_id], "", view, order_by=["start_time"], page_token=token)
        yield from page
        if not (token := page.token):
            return


def copy_runs(client: Any, store: Store, source_id: str, target_id: str) -> None:
    """Copy every run that is not deleted. After an interruption, it can be called again."""
    copies = {run.data.tags.get(_COPY_OF): run for run in all_runs(client, target_id)}
    originals = list(all_runs(client, source_id))
    for run in originals:
        if run.info.run_id not in copies:
            tags = {_COPY_OF: run.info.run_id}
            copies[run.info.run_id] = client.create_run(
                target_id, run.info.start_time, tags, run.info.run_name
            )
    for run in originals:
        copy = copies[run.info.run_id]
        tags = run.data.tags | _copy_model(client, store, run, copy) | {_COPY_OF: run.info.run_id}
        if tags.get(_PARENT) in copies:
            tags[_PARENT] = copies[tags[_PARENT]].info.run_id
        _copy_run(client, store, run, copy.info.run_id, tags)
    client.delete_experiment_tag(target_id, COPYING_FROM)


def _copy_run(client: Any, store: Store, run: Any, copy_id: str, tags: dict[str, str]) -> None:
    from mlflow.entities import Metric, Param, RunTag

    metrics = [
        Metric(name, point.value, point.timestamp, point.step)
        for name in run.data.metrics
        for point in client.get_metric_history(run.info.run_id, name)
    ]
    params = [Param(*param) for param in run.data.params.items()]
    client.log_batch(copy_id, metrics, params, [RunTag(*tag) for tag in tags.items()])
    if run.inputs.dataset_inputs:
        client.log_inputs(copy_id, run.inputs.dataset_inputs)
    if artifacts := store.find_artifacts(run.info.artifact_uri):
        client.log_artifacts(copy_id, str(artifacts))
    if run.info.end_time:
        client.set_terminated(copy_id, run.info.status, run.info.end_time)


def _copy_model(client: Any, store: Store, run: Any, copy: Any) -> dict[str, str]:
    """Log the run's model again, and register it if it was. Return the tags that name the new one."""
    tags = run.data.tags
    model_id = tags.get("daydream.logged_model")
    if not model_id or not models.exists(client.get_logged_model, model_id):
        return {}
    folder = store.find_artifacts(client.get_logged_model(model_id).artifact_location)
    if not folder:
        return {}
    step = max((output.step for output in client.get_run(run.info.run_id).outputs.model_outputs), default=0)
    new_tags = {"daydream.logged_model": models.log_model(client, copy, tags["tier"], folder, step)}
    name = store.model_name(tags["tier"])
    version = tags.get("daydream.version", "")
    if version.isdigit() and models.exists(client.get_model_version, name, version):
        aliases = client.get_model_version(name, version).aliases
        new_version = models.register(
            client, name, copy.info.run_id, new_tags["daydream.logged_model"], aliases
        )
        new_tags["daydream.version"] = new_version
    return new_tags
