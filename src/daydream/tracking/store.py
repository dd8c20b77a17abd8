"""Finding and opening the MLflow store. MLflow itself loads only when a store is opened."""

import os
import re
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from daydream._errors import DaydreamError
from daydream._locks import hold
from daydream.settings import TrackingSettings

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
# MLflow stores absolute paths, and has no call that changes them.
_LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


class Store:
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

    @contextmanager
    def client(self, doing: str, way_out: str) -> Iterator[Any]:
        """Any failure becomes one message: what we were `doing`, the cause, and the `way_out`."""
        for name, value in ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        import mlflow

        # Whatever a client is given, MLflow looks a models:/ URI up in the process's own store.
        users_own = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
        try:
            if self.uri.startswith(("postgresql", "mysql", "mssql")):
                import sqlalchemy

                sqlalchemy.create_engine(self.uri).connect().close()  # MLflow would try for minutes
            elif self.file and self.file.is_file():
                with closing(sqlite3.connect(self.file, timeout=30)) as database:
                    database.execute("SELECT count(*) FROM sqlite_master")  # It would for a damaged file too.
            mlflow.set_tracking_uri(self.uri)
            client = mlflow.MlflowClient()
            self._follow_the_project()
            yield client
        except DaydreamError:
            raise
        except Exception as error:  # MLflow lets its drivers' own errors through
            cause = self._hide_password(str(error).partition("\n")[0] or type(error).__name__)
            if self.file and re.search("not a database|malformed", cause):
                raise DaydreamError(
                    f"Could not {doing}: {self.file} is damaged. The results are safe. Restore a backup, "
                    "or move it away and run `daydream track`, which logs results/ to a new store."
                ) from error
            if "three levels" in cause:
                raise DaydreamError(
                    f"Could not {doing}: Unity Catalog keeps each model in a schema. The runs are logged. "
                    "Set tracking.catalog_schema, as in main.daydream, and run `daydream track`."
                ) from error
            if "mlflow db upgrade" in cause:
                raise DaydreamError(
                    f"Could not {doing}: the store was written by another version of MLflow. "
                    f"Nothing is lost. Back it up, and run: mlflow db upgrade {shlex.quote(str(self))}"
                ) from error
            raise DaydreamError(f"Could not {doing} at {self} ({cause[:200]}). {way_out}") from error
        finally:
            mlflow.set_tracking_uri(users_own)

    def model_name(self, tier: str) -> str:
        """The name that a tier's releases are registered under."""
        if self._catalog_schema:
            return f"{self._catalog_schema}.{tier.replace('.', '_')}"
        return tier

    def turn(self) -> IO[str]:
        """Processes that open a new SQLite store together trip over each other's migrations."""
        return hold(self.results / ".tracking.lock")

    def _hide_password(self, text: str) -> str:
        password = None if self.file else urlsplit(self.uri).password
        return text.replace(f":{password}@", ":PASSWORD@") if password else text

    def _follow_the_project(self) -> None:
        """After a move or a copy, point an SQLite store at the artifacts' new place."""
        if not self.file or not self.artifacts:
            return
        with closing(sqlite3.connect(self.file, timeout=30)) as database, database:
            found = database.execute(
                "SELECT DISTINCT artifact_location FROM experiments"
                " WHERE artifact_location LIKE 'file:%/results/mlartifacts'"
            )
            for (old,) in found.fetchall():
                if not self._brought_here(Path(unquote(urlsplit(old).path))):
                    continue
                for table, column in _LOCATIONS.items():
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                        f" WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": self.artifacts.as_uri()},
                    )

    def _brought_here(self, place: Path) -> bool:
        """Whether artifacts that the store has at another place are now beside it."""
        assert self.artifacts
        ours = self.results.absolute() / "mlartifacts"
        if place in (self.artifacts, ours):
            return False
        if self.artifacts.parent.name == self.results.name:  # they came along
            return True
        # An earlier release left the artifacts of a store outside results/ in the project's results/.
        if source := next((folder for folder in (place, ours) if folder.exists()), None):
            shutil.copytree(source, self.artifacts, dirs_exist_ok=True)
        return source is not None
