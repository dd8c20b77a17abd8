"""The experiment's runs, and which of them a build belongs to. What a user has deleted stays deleted."""

from contextlib import suppress
from itertools import groupby
from typing import Any

from daydream.tracking import moving
from daydream.tracking.builds import Build
from daydream.tracking.store import Store
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, read_json

Run = Any
# `mlflow gc` leaves no trace of a run, so the experiment's tags hold a mark for all that was ever logged.
# A mark is a short hash of a run's training and of its model or gate.
# The UI hides tags whose names begin with "mlflow.".
_LOGGED_TAG = "mlflow.daydream.logged."


class Deleted(DaydreamError):
    """The experiment is in MLflow's bin."""


def _open(client: Any, store: Store) -> Any:
    """Return MLflow's experiment. It is created if it is new, and made anew if its project has moved."""
    found = client.get_experiment_by_name(store.experiment)
    if found is None:
        found = _create(client, store, {})
    if found.lifecycle_stage == "deleted":
        raise Deleted(
            f'The MLflow experiment "{store.experiment}" was deleted, so nothing is logged. '
            f"Name another in tracking.experiment, or run: "
            f"mlflow experiments restore -x {found.experiment_id}"
        )
    found = _migrate_logged_file(client, store, found)
    if moving.has_moved(found, store):
        runs = moving.all_runs(client, found.experiment_id, deleted_too=True)
        marks = {mark for run in runs if "daydream.key" in run.data.tags for mark in _marks(run)}
        tags = found.tags | _as_tags(marks | _noted_marks(found)) | {moving.COPYING_FROM: found.experiment_id}
        client.rename_experiment(found.experiment_id, f"{found.name} (before move {found.experiment_id})")
        found = _create(client, store, tags)
    if source_id := found.tags.get(moving.COPYING_FROM):
        moving.copy_runs(client, store, source_id, found.experiment_id)
    return found


def _create(client: Any, store: Store, tags: dict[str, str]) -> Any:
    kind = {"mlflow.experimentKind": "custom_model_development"}  # Without it, the UI opens its GenAI view.
    location = store.artifacts and store.artifacts.as_uri()
    return client.get_experiment(client.create_experiment(store.experiment, location, kind | tags))


def _migrate_logged_file(client: Any, store: Store, found: Any) -> Any:
    """The second release noted the marks in a file. They become tags, and the file goes."""
    file = store.results / ".logged" / f"{found.experiment_id}-{found.creation_time}.json"
    with suppress(OSError, DaydreamError):
        for name, value in _as_tags({*read_json(file)["logged"], *_noted_marks(found)}).items():
            client.set_experiment_tag(found.experiment_id, name, value)
        file.unlink()
        return client.get_experiment(found.experiment_id)
    return found


def _noted_marks(experiment: Any) -> set[str]:
    noted = (value for name, value in experiment.tags.items() if name.startswith(_LOGGED_TAG))
    return {mark for value in noted for mark in value.split()}


def _as_tags(marks: set[str]) -> dict[str, str]:
    """A tag's length is limited, so the marks are spread over tags by their first two digits."""
    groups = groupby(sorted(marks), key=lambda mark: mark[:2])
    return {_LOGGED_TAG + digits: " ".join(group) for digits, group in groups}


class Experiment:
    def __init__(self, client: Any, store: Store) -> None:
        self._client = client
        found = _open(client, store)
        self.id: str = found.experiment_id
        runs = moving.all_runs(client, self.id, deleted_too=True)
        self.runs: dict[str, Run] = {run.info.run_id: run for run in runs if "daydream.key" in run.data.tags}
        self._noted = _noted_marks(found)
        self._logged = self._noted | {mark for run in self.runs.values() for mark in _marks(run)}

    def note_logged_runs(self) -> None:
        marks = self._logged | {mark for run in self.runs.values() for mark in _marks(run)}
        new_tags = _as_tags(marks).items() - _as_tags(self._noted).items()
        for name, value in new_tags:
            self._client.set_experiment_tag(self.id, name, value)

    def refresh(self, run: Run) -> Run:
        self.runs[run.info.run_id] = self._client.get_run(run.info.run_id)
        return self.runs[run.info.run_id]

    def active(self, tag: str, value: str) -> list[Run]:
        """Oldest first."""
        runs = (run for run in self.runs.values() if run.info.lifecycle_stage == "active")
        return sorted(
            (run for run in runs if run.data.tags.get(tag) == value), key=lambda run: run.info.start_time
        )

    def run_for(self, build: Build, grid: str | None) -> Run | None:
        """A run begins with training, and the first gate completes it. Another protocol is another run."""
        key = fingerprint([build.tier, build.training_key])
        runs = self.active("daydream.key", key)
        if build.model_sha256:
            runs = [run for run in runs if _model_of(run) in ("", _ANY, build.model_sha256)]
        elif any(map(_model_of, runs)):
            return None  # the same training once more, which is news only if it ends in other weights
        by_gate = {run.data.tags.get("daydream.gate", ""): run for run in runs}
        if run := by_gate.get(build.gate_key) or by_gate.get(""):
            return run
        if runs and not build.gate_key:
            return None  # the harness is running again, on a model that is already logged
        if self._logged & {_mark(key, build.model_sha256, build.gate_key), _mark(key, _ANY, build.gate_key)}:
            return None
        tags = {"daydream.key": key, "tier": build.tier, "daydream.name": build.tier}
        if grid:
            tags |= {"grid": grid} | self._parent(grid, build)
        return self._create(build.tier, build.started, tags)

    def _parent(self, grid: str, build: Build) -> dict[str, str]:
        key = fingerprint(["grid", grid])
        parents = self.active("daydream.key", key)
        if not parents and _mark(key, "", "") not in self._logged:
            parents = [self._create(grid, build.started, {"daydream.key": key})]
        return {"mlflow.parentRunId": parents[0].info.run_id} if parents else {}

    def _create(self, name: str, started: float, tags: dict[str, str]) -> Run:
        run = self._client.create_run(self.id, int(1000 * started), tags, name)
        self.runs[run.info.run_id] = run
        return run


_ANY = "unknown"  # an earlier release did not tag a run with its weights


def _model_of(run: Run) -> str:
    tags = run.data.tags
    return tags.get("daydream.model") or (_ANY if "daydream.file.model" in tags else "")


def _mark(key: str, model: str, gate: str) -> str:
    return fingerprint([key, "" if gate else model, gate])  # a gate's key stands for its model too


def _marks(run: Run) -> set[str]:
    """Each state that the run has been through."""
    key, model = run.data.tags["daydream.key"], _model_of(run)
    return {
        _mark(key, "", ""),
        _mark(key, model, ""),
        _mark(key, model, run.data.tags.get("daydream.gate", "")),
    }
