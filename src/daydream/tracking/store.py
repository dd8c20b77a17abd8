"""Finding and opening the MLflow store. MLflow itself loads only when a store is opened."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from daydream.formats.mlflow_store import artifact_folder
from daydream.settings import TrackingSettings
from daydream.tracking.local_copy import LocalCopy, is_on_network
from daydream.util.errors import DaydreamError
from daydream.util.locks import hold

# MLflow's own types are not imported, because that alone takes seconds.
MlflowClient = Any
MlflowRun = Any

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


class TrackingStore:
    """Where MLflow keeps the runs: `tracking.uri`, or MLFLOW_TRACKING_URI, or results/mlflow.db."""

    def __init__(self, results: Path, settings: TrackingSettings) -> None:
        self.results = results
        self.experiment = settings.experiment
        self._catalog_schema = settings.catalog_schema
        self.uri = (
            settings.uri
            or os.environ.get("MLFLOW_TRACKING_URI")
            or f"sqlite:///{results.absolute() / 'mlflow.db'}"
        )

    def __str__(self) -> str:
        return self._hide_password(self.uri)

    @property
    def file(self) -> Path | None:
        """The file of an SQLite store. Its URI may name a driver, and have options such as `timeout`."""
        match = re.fullmatch(r"sqlite(?:\+\w+)?:///([^?]+)(?:\?(.*))?", self.uri)
        if not match:
            return None
        is_file_uri = "uri=true" in (match[2] or "").lower()
        return Path(match[1].removeprefix("file:") if is_file_uri else match[1]).absolute()

    @property
    def artifacts(self) -> Path | None:
        """Where a new experiment's files go. Any store but an SQLite file has a place of its own."""
        return self.file and self.file.with_name("mlartifacts")

    @property
    def artifact_folders(self) -> list[Path]:
        """Every folder in which this project's artifacts may lie."""
        return [self.artifacts, artifact_folder(self.results)] if self.artifacts else []

    def find_artifacts(self, stored_uri: str) -> Path | None:
        """Return the local folder for an artifact URI, which may be from before the project was moved."""
        if urlsplit(stored_uri).scheme not in ("file", ""):
            return None
        stored = unquote(urlsplit(stored_uri).path)
        _, found, inside = stored.rpartition("/mlartifacts/")
        moved = [folder / inside for folder in self.artifact_folders] if found else []
        return next((folder for folder in [*moved, Path(stored)] if folder.is_dir()), None)

    @cached_property
    def local_copy(self) -> LocalCopy | None:
        """The copy that is opened in place of an SQLite file on a network file system."""
        return LocalCopy(self.file) if self.file and is_on_network(self.file) else None

    @contextmanager
    def _opened(self) -> Iterator[str]:
        """Yield the URI for MLflow to open."""
        if not self.local_copy:
            yield self.uri
            return
        with self.local_copy.synchronized():
            yield self.local_copy.uri

    @contextmanager
    def client(self, doing: str, way_out: str) -> Iterator[MlflowClient]:
        """Yield a client.

        Any failure becomes one message: what we were `doing`, the cause, and the `way_out`.
        """
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        import mlflow

        # Whatever a client is given, MLflow looks a models:/ URI up in the process's own store.
        users_own_uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
        try:
            if self.file:
                self.file.parent.mkdir(parents=True, exist_ok=True)
            with self._opened() as uri:
                _require_connection(uri)
                mlflow.set_tracking_uri(uri)
                yield mlflow.MlflowClient()
        except DaydreamError:
            raise
        except Exception as error:  # MLflow lets its database drivers' own errors through.
            raise DaydreamError(self._failure_message(error, doing, way_out)) from error
        finally:
            mlflow.set_tracking_uri(users_own_uri)

    def _failure_message(self, error: Exception, doing: str, way_out: str) -> str:
        cause = self._hide_password(str(error).partition("\n")[0] or type(error).__name__)
        if self.file and re.search("not a database|malformed", cause):
            return (
                f"Could not {doing}: {self.file} is damaged. The results are safe. Restore a backup, "
                "or move it away and run `daydream track`, which logs results/ to a new store."
            )
        if "three levels" in cause:
            return (
                f"Could not {doing}: Unity Catalog keeps each model in a schema. The runs are logged. "
                "Set tracking.catalog_schema, as in main.daydream, and run `daydream track`."
            )
        if "mlflow db upgrade" in cause:
            return (
                f"Could not {doing}: the store was written by another version of MLflow. "
                f"Nothing is lost. Back it up, and run: mlflow db upgrade {shlex.quote(str(self))}"
            )
        return f"Could not {doing} at {self} ({cause[:200]}). {way_out}"

    def model_name(self, tier: str) -> str:
        """The name that a tier's releases are registered under."""
        if self._catalog_schema:
            return f"{self._catalog_schema}.{tier.replace('.', '_')}"
        return tier

    def lock(self) -> IO[str]:
        """Wait for other syncs to end.

        Two processes that open a new SQLite store both try to make its tables.
        """
        return hold(self.results / ".tracking.lock")

    def _hide_password(self, text: str) -> str:
        password = None if self.file else urlsplit(self.uri).password
        return text.replace(f":{password}@", ":PASSWORD@") if password else text


def _require_connection(uri: str) -> None:
    """Fail at once on a database that is down or damaged, where MLflow would try again for minutes."""
    if uri.startswith(("sqlite", "postgresql", "mysql", "mssql")):
        import sqlalchemy

        engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
        sqlalchemy.inspect(engine).get_table_names()
