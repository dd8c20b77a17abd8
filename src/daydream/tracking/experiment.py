"""Opens the MLflow experiment, and finds or creates the MLflow run for each local run.

A run that a user has deleted must not be logged again, and `mlflow gc` leaves no trace of such a run. So the
experiment's tags hold a *mark* for everything that was ever logged. A mark is a short hash of a run's
training, and of its model or its gate.
"""

from contextlib import suppress
from itertools import groupby
from typing import Any

from daydream.formats.mlflow_store import UNKNOWN_MODEL, marks_file, model_hash_of_untagged_run
from daydream.tracking import relocation, tags
from daydream.tracking.local_runs import LocalRun
from daydream.tracking.store import MlflowClient, MlflowRun, TrackingStore
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, read_json

MlflowExperiment = Any

# New runs take these colours in turn. Otherwise MLflow's UI may draw even two runs in one colour.
# They are Paul Tol's "muted" scheme, which colour-blind readers can tell apart.
_RUN_COLOURS = [
    "#332288",
    "#cc6677",
    "#44aa99",
    "#ddcc77",
    "#88ccee",
    "#882255",
    "#117733",
    "#999933",
    "#aa4499",
]


class ExperimentDeleted(DaydreamError):
    """The experiment is in MLflow's bin."""


class Experiment:
    """Daydream's runs in one MLflow experiment, deleted ones included."""

    def __init__(self, client: MlflowClient, store: TrackingStore) -> None:
        self._client = client
        experiment = _open(client, store)
        self.id: str = experiment.experiment_id
        self.runs = _our_runs(client, self.id)
        self._saved_marks = _marks_in_tags(experiment)
        self._marks = self._saved_marks | _marks_of_runs(self.runs)

    def run_for(self, local: LocalRun, grid: str | None) -> MlflowRun | None:
        """Return the MLflow run to log a local run to, or None if it must not be logged.

        A run begins with its training, and the first gate completes it. Another protocol makes another run.
        """
        key = fingerprint([local.tier, local.training_key])
        runs = self.active_runs(tags.TRAINING_KEY, key)
        if local.model_sha256:
            runs = [run for run in runs if _model_hash(run) in ("", UNKNOWN_MODEL, local.model_sha256)]
        elif any(map(_model_hash, runs)):
            return None  # The same training is running again. It is logged if it ends in other weights.
        by_gate = {run.data.tags.get(tags.GATE_KEY, ""): run for run in runs}
        if run := by_gate.get(local.gate_key) or by_gate.get(""):
            return run
        if runs and not local.gate_key:
            return None  # The harness is running again, on a model that is already logged.
        if any(
            _mark(key, model, local.gate_key) in self._marks for model in (local.model_sha256, UNKNOWN_MODEL)
        ):
            return None  # The user has deleted this run.
        new_tags = {tags.TRAINING_KEY: key, tags.TIER: local.tier, tags.OUR_NAME: local.tier}
        if grid:
            new_tags |= {"grid": grid} | self._parent_tag(grid, local.started)
        return self._create_run(local.tier, local.started, new_tags)

    def active_runs(self, tag: str, value: str) -> list[MlflowRun]:
        """Return the runs that have this tag and are not deleted, oldest first."""
        runs = [
            run
            for run in self.runs.values()
            if run.info.lifecycle_stage == "active" and run.data.tags.get(tag) == value
        ]
        return sorted(runs, key=lambda run: run.info.start_time)

    def refresh(self, run: MlflowRun) -> MlflowRun:
        """Read a run from the store again, after it has been changed."""
        self.runs[run.info.run_id] = self._client.get_run(run.info.run_id)
        return self.runs[run.info.run_id]

    def save_marks(self) -> None:
        """Add the marks of all present runs to the experiment's tags."""
        marks = self._marks | _marks_of_runs(self.runs)
        for name, value in _marks_as_tags(marks).items() - _marks_as_tags(self._saved_marks).items():
            self._client.set_experiment_tag(self.id, name, value)

    def _parent_tag(self, grid: str, started: float) -> dict[str, str]:
        """Return the tag that puts a run under its grid's run, or none if the user has deleted that."""
        key = fingerprint(["grid", grid])
        parents = self.active_runs(tags.TRAINING_KEY, key)
        if not parents and _mark(key, "", "") not in self._marks:
            parents = [self._create_run(grid, started, {tags.TRAINING_KEY: key})]
        return {tags.PARENT_RUN: parents[0].info.run_id} if parents else {}

    def _create_run(self, name: str, started: float, run_tags: dict[str, str]) -> MlflowRun:
        colour = _RUN_COLOURS[len(self.runs) % len(_RUN_COLOURS)]
        run = self._client.create_run(self.id, milliseconds(started), run_tags | {tags.COLOUR: colour}, name)
        self.runs[run.info.run_id] = run
        return run


def milliseconds(seconds: float) -> int:
    """Convert a time to MLflow's unit."""
    return int(1000 * seconds)


def _open(client: MlflowClient, store: TrackingStore) -> MlflowExperiment:
    """Return MLflow's experiment. It is created if it is new, and made anew if its project has moved."""
    experiment = client.get_experiment_by_name(store.experiment) or _create(client, store, {})
    if experiment.lifecycle_stage == "deleted":
        raise ExperimentDeleted(
            f'The MLflow experiment "{store.experiment}" was deleted, so nothing is logged. '
            f"Name another in tracking.experiment, or run: "
            f"mlflow experiments restore -x {experiment.experiment_id}"
        )
    experiment = _take_marks_from_file(client, store, experiment)
    if relocation.has_moved(experiment, store):
        old_id = experiment.experiment_id
        marks = _marks_of_runs(_our_runs(client, old_id)) | _marks_in_tags(experiment)
        new_tags = experiment.tags | _marks_as_tags(marks) | {tags.COPYING_FROM: old_id}
        client.rename_experiment(old_id, f"{experiment.name} (before move {old_id})")
        experiment = _create(client, store, new_tags)
    if source_id := experiment.tags.get(tags.COPYING_FROM):
        relocation.copy_runs(client, store, source_id, experiment.experiment_id)
    return experiment


def _create(client: MlflowClient, store: TrackingStore, new_tags: dict[str, str]) -> MlflowExperiment:
    kind = {"mlflow.experimentKind": "custom_model_development"}  # Without it, the UI opens its GenAI view.
    location = store.artifacts.as_uri() if store.artifacts else None
    return client.get_experiment(client.create_experiment(store.experiment, location, kind | new_tags))


def _our_runs(client: MlflowClient, experiment_id: str) -> dict[str, MlflowRun]:
    runs = relocation.all_runs(client, experiment_id, deleted_too=True)
    return {run.info.run_id: run for run in runs if tags.TRAINING_KEY in run.data.tags}


def _model_hash(run: MlflowRun) -> str:
    """Return the hash of a run's weights, or "" if its training has not ended."""
    return run.data.tags.get(tags.MODEL_HASH) or model_hash_of_untagged_run(run.data.tags)


def _mark(training_key: str, model_hash: str, gate_key: str) -> str:
    return fingerprint(
        [training_key, "" if gate_key else model_hash, gate_key]
    )  # A gate's key covers its model.


def _marks_of_runs(runs: dict[str, MlflowRun]) -> set[str]:
    """Return a mark for each state that each run has been through: training, trained and gated."""
    marks = set()
    for run in runs.values():
        key = run.data.tags[tags.TRAINING_KEY]
        marks.add(_mark(key, "", ""))
        marks.add(_mark(key, _model_hash(run), ""))
        marks.add(_mark(key, _model_hash(run), run.data.tags.get(tags.GATE_KEY, "")))
    return marks


def _marks_in_tags(experiment: MlflowExperiment) -> set[str]:
    values = (value for name, value in experiment.tags.items() if name.startswith(tags.MARKS_PREFIX))
    return {mark for value in values for mark in value.split()}


def _marks_as_tags(marks: set[str]) -> dict[str, str]:
    """A tag's length is limited, so the marks are spread over tags by their first two digits."""
    groups = groupby(sorted(marks), key=lambda mark: mark[:2])
    return {tags.MARKS_PREFIX + digits: " ".join(group) for digits, group in groups}


def _take_marks_from_file(
    client: MlflowClient, store: TrackingStore, experiment: MlflowExperiment
) -> MlflowExperiment:
    """If an earlier release left a file of marks, move them into the experiment's tags."""
    file = marks_file(store.results, experiment.experiment_id, experiment.creation_time)
    with suppress(OSError, DaydreamError):
        marks = {*read_json(file)["logged"], *_marks_in_tags(experiment)}
        for name, value in _marks_as_tags(marks).items():
            client.set_experiment_tag(experiment.experiment_id, name, value)
        file.unlink()
        return client.get_experiment(experiment.experiment_id)
    return experiment
