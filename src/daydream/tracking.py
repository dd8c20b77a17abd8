"""Copies results to MLflow. Files are the record: this can run at any time, any number of times, or never."""

import json
import logging
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from daydream._errors import DaydreamError
from daydream._files import fingerprint, sha256, write_text
from daydream._startup import collect_less
from daydream.builds import Build, read_builds
from daydream.config import Config
from daydream.settings import TrackingSettings

log = logging.getLogger("daydream")
POLL_SECONDS = 5
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    # MLflow's own defaults wait minutes for a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
_WATCHED = (
    "training/run.json",
    "model/model.json",
    "gate.json",
    "heldout.json",
    "probe.json",
    "sweep.png",
    "record.json",
    "*/record.json",
)


def store_uri(results: Path, settings: TrackingSettings) -> str:
    return (
        settings.uri
        or os.environ.get("MLFLOW_TRACKING_URI")
        or f"sqlite:///{results.absolute() / 'mlflow.db'}"
    )


def grids_of(config: Config) -> dict[str, str]:
    return {member: grid for grid, members in config.grids.items() for member in members}


def _stamp(results: Path, settings: TrackingSettings) -> str | None:
    """Changes whenever there is something new to copy. None if there is nothing at all."""
    files = []
    for path in sorted(path for name in _WATCHED for path in results.glob(f"*/{name}")):
        with suppress(FileNotFoundError):
            files.append([str(path), path.stat().st_mtime_ns])
    return fingerprint([files, store_uri(results, settings), settings.experiment]) if files else None


def _pending(results: Path, settings: TrackingSettings) -> bool:
    stamp, uri, record = _stamp(results, settings), store_uri(results, settings), results / ".tracked"
    deleted = uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///")).exists()
    return stamp is not None and (deleted or not record.exists() or record.read_text() != stamp)


def sync(results: Path, settings: TrackingSettings, grids: dict[str, str]) -> tuple[str, int]:
    """Bring the store up to date. Returns the experiment's id and the number of runs that changed."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    from mlflow import MlflowClient

    uri = store_uri(results, settings)
    results.mkdir(exist_ok=True)
    # Processes that open a new SQLite store together trip over each other's migrations.
    with FileLock(results / ".tracking.lock"):
        stamp = _stamp(results, settings)
        builds = read_builds(results)
        try:
            client = MlflowClient(uri)
            experiment = _experiment(
                client, settings.experiment, None if uri.startswith("http") else results / "mlartifacts"
            )
            changed = sum(_copy(client, experiment, build, grids.get(build.tier)) for build in builds)
        except Exception as error:  # MLflow lets its drivers' own errors through
            cause = str(error).splitlines()[0][:160] if str(error) else type(error).__name__
            raise DaydreamError(
                f"Could not log to MLflow at {uri.rpartition('@')[2]} ({cause}). "
                "The results are safe: `daydream track` or the next build will log them."
            ) from error
        write_text(results / ".tracked", stamp or "")
    return experiment, changed


def _experiment(client: Any, name: str, artifacts: Path | None) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        kind = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens in its GenAI view
        return client.create_experiment(name, artifacts and artifacts.absolute().as_uri(), kind)
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


def _runs(client: Any, experiment: str, key: str) -> list[Any]:
    return client.search_runs([experiment], f"tags.`daydream.key` = '{key}'")


def _run_for(client: Any, experiment: str, build: Build, grid: str | None) -> Any:
    """A run begins with training, and the first gate completes it. Any other protocol is a run of its own."""
    key = fingerprint([build.tier, build.training_key])
    by_gate = {
        run.data.tags.get("daydream.gate", ""): run for run in reversed(_runs(client, experiment, key))
    }
    if run := by_gate.get(build.gate_key) or by_gate.get(""):
        return run
    if by_gate and not build.gate_key:
        return None  # the harness is running again, on a model that is already logged
    tags = {"daydream.key": key, "tier": build.tier}
    if grid:
        grid_key = fingerprint(["grid", grid])
        parents = _runs(client, experiment, grid_key) or [
            client.create_run(experiment, tags={"daydream.key": grid_key}, run_name=grid)
        ]
        client.set_terminated(parents[0].info.run_id)
        tags |= {"grid": grid, "mlflow.parentRunId": parents[0].info.run_id}
    return client.create_run(experiment, tags=tags, run_name=build.tier)


def _copy(client: Any, experiment: str, build: Build, grid: str | None) -> bool:
    from mlflow.entities import Metric, Param, RunTag

    files = {path.name: sha256(path / "model.json" if path.is_dir() else path) for path in build.artifacts}
    state = fingerprint([build.history, build.metrics, files])
    run = _run_for(client, experiment, build, grid)
    if run is None or run.data.tags.get("daydream.state") == state:
        return False
    run_id, now = run.info.run_id, int(time.time() * 1000)
    # A param cannot be changed, and a step logged twice makes two rows.
    params = [
        Param(name, str(value)) for name, value in build.settings.items() if name not in run.data.params
    ]
    metrics = []
    for name in dict.fromkeys(
        name for row in build.history for name in row if name not in ("step", "seconds")
    ):
        logged = {metric.step for metric in client.get_metric_history(run_id, name)}
        rows = [row for row in build.history if name in row and row["step"] not in logged]
        metrics += [Metric(name, row[name], now, int(row["step"])) for row in rows]
    metrics += [
        Metric(name, value, now, 0) for name, value in build.metrics.items() if name not in run.data.metrics
    ]
    gate = (
        {"daydream.gate": build.gate_key, "gate": "passed" if build.passed else "failed"}
        if build.gate_key
        else {}
    )
    client.log_batch(run_id, metrics, params, [RunTag(*tag) for tag in gate.items()])
    for path in build.artifacts:
        if run.data.tags.get(f"daydream.file.{path.name}") != files[path.name]:
            if path.is_dir():
                client.log_artifacts(run_id, str(path), path.name)
            else:
                client.log_artifact(run_id, str(path))
            client.set_tag(run_id, f"daydream.file.{path.name}", files[path.name])
    if build.artifacts:
        client.set_terminated(run_id)
    client.set_tag(run_id, "daydream.state", state)
    return True


class Follower:
    """Syncs from a process of its own while a build runs, and once more when told to finish."""

    def __init__(self, results: Path, config: Config) -> None:
        self._results, self._config = results, config
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        orders = json.dumps([str(self._results), self._config.tracking.model_dump(), grids_of(self._config)])
        self._process = subprocess.Popen([sys.executable, "-m", __name__], stdin=subprocess.PIPE, bufsize=0)
        assert self._process.stdin
        self._process.stdin.write(orders.encode() + b"\n")

    def finish(self) -> None:
        if self._process is None and _pending(self._results, self._config.tracking):
            self.start()
        if self._process:
            self._process.communicate()


def _follow() -> None:
    collect_less()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the closing of our input is the sign to stop
    folder, tracking, grids = json.loads(sys.stdin.readline())
    results, settings, last, wait = Path(folder), TrackingSettings(**tracking), False, POLL_SECONDS
    while not last:
        last = bool(select.select([sys.stdin], [], [], wait)[0])
        try:
            if _pending(results, settings):
                sync(results, settings, grids)
        except (DaydreamError, OSError) as error:
            wait = 12 * POLL_SECONDS
            if last:
                log.warning("%s", error)


if __name__ == "__main__":
    _follow()
