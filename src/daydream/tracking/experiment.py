"""The experiment's runs, and which of them a build belongs to. What a user has deleted stays deleted."""

from contextlib import suppress
from typing import Any

from daydream._errors import DaydreamError
from daydream._files import fingerprint, read_json, write_json
from daydream.tracking.builds import Build
from daydream.tracking.store import Store

Run = Any


class Deleted(DaydreamError):
    """The experiment is in MLflow's bin."""


class Experiment:
    def __init__(self, client: Any, store: Store) -> None:
        from mlflow.entities import ViewType

        self._client = client
        found = client.get_experiment_by_name(store.experiment)
        if found is None:
            kind = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens in its GenAI view
            location = store.artifacts and store.artifacts.as_uri()
            found = client.get_experiment(client.create_experiment(store.experiment, location, kind))
        if found.lifecycle_stage == "deleted":
            raise Deleted(
                f'The MLflow experiment "{store.experiment}" was deleted, so nothing is logged. '
                f"Name another in tracking.experiment, or run: "
                f"mlflow experiments restore -x {found.experiment_id}"
            )
        self.id: str = found.experiment_id
        self.runs: dict[str, Run] = {}
        token = None
        while True:
            page = client.search_runs([self.id], "tags.`daydream.key` != ''", ViewType.ALL, page_token=token)
            self.runs |= {run.info.run_id: run for run in page}
            if not (token := page.token):
                break
        # `mlflow gc` leaves no trace of a run in the store, so what was ever logged is noted here.
        self._ledger = store.results / ".logged" / f"{self.id}-{found.creation_time}.json"
        self._logged: set[str] = set()
        with suppress(OSError, DaydreamError):
            self._logged = set(read_json(self._ledger)["logged"])
        self._logged |= {mark for run in self.runs.values() for mark in _marks(run)}

    def close(self) -> None:
        marks = self._logged | {mark for run in self.runs.values() for mark in _marks(run)}
        write_json(self._ledger, {"logged": sorted(marks)})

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
