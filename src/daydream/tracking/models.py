"""A model in MLflow: logged beside its run, registered when it is released, and fetched by its URI."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daydream.model.description import CHECKPOINTS
from daydream.settings.loading import load_config
from daydream.tracking.store import MlflowClient, MlflowRun, TrackingStore
from daydream.util.errors import DaydreamError
from daydream.util.paths import RESULTS

ALIAS = "released"
LOADER = "daydream.tracking.pyfunc"  # Every logged model names this module, so it must not move.


def log_model(client: MlflowClient, run: MlflowRun, tier: str, folder: Path, step: int) -> str:
    """Log a model's folder, and return the logged model's id. The run's own artifacts get the same files."""
    from mlflow.entities import LoggedModelOutput

    run_id = run.info.run_id
    # The name must not be "model". Listing the run's folder of that name would then need MLflow's global
    # tracking URI.
    name = re.sub(r"[^\w-]", "_", tier)
    logged = client.create_logged_model(run.info.experiment_id, name, run_id)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder, scratch, ignore=shutil.ignore_patterns(".*", CHECKPOINTS), dirs_exist_ok=True)
        _write_mlmodel(Path(scratch), run_id, logged.model_id)
        client.log_model_artifacts(logged.model_id, scratch)
        client.log_artifacts(run_id, scratch, "model")
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step)])
    return logged.model_id


def _write_mlmodel(folder: Path, run_id: str, model_id: str) -> None:
    """Write the file MLmodel, which tells MLflow how to load the folder.

    It lists no requirements, because MLflow would install whatever a package index has under the name
    daydream.
    """
    from mlflow import pyfunc
    from mlflow.models import Model, ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    params = [ParamSpec("temperature", "double", 0.9), ParamSpec("seed", "long", -1)]
    text = Schema([ColSpec("string")])
    model = Model(run_id=run_id, model_id=model_id, signature=ModelSignature(text, text, ParamSchema(params)))
    pyfunc.add_to_model(model, LOADER)
    model.save(str(folder / "MLmodel"))


def register(
    client: MlflowClient, name: str, run_id: str, model_id: str, aliases: Sequence[str] = (ALIAS,)
) -> str:
    """Register a logged model, give it the aliases, and return its version.

    If it was deleted, return "none".
    """
    if not exists(client.get_logged_model, model_id):
        return "none"
    # Unity Catalog, the registry of Databricks, refuses a search by name.
    if not exists(client.get_registered_model, name):
        client.create_registered_model(name)
    version = str(client.create_model_version(name, f"models:/{model_id}", run_id, model_id=model_id).version)
    for alias in aliases:
        client.set_registered_model_alias(name, alias, version)
    return version


def set_released_alias(client: MlflowClient, name: str, version: str, is_released: bool) -> None:
    """Give the alias to a version, or take it away. A version that the user has deleted is left alone."""
    if not version.isdigit() or not exists(client.get_model_version, name, version):
        return
    if is_released:
        client.set_registered_model_alias(name, ALIAS, version)
    elif str(client.get_registered_model(name).aliases.get(ALIAS)) == version:
        client.delete_registered_model_alias(name, ALIAS)


def exists(get: Callable[..., Any], *names: str) -> bool:
    """Tell whether one of the client's getters finds something under these names."""
    from mlflow import MlflowException

    try:
        get(*names)
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
            return False
        raise
    return True


@contextmanager
def fetched(uri: str) -> Iterator[Path]:
    """Yield the folder of the model at an MLflow URI.

    The store is the one that the current folder's config names.
    """
    store = TrackingStore(RESULTS, load_config().tracking)
    if store.file and not store.file.exists():
        raise DaydreamError(
            f"{uri} needs an MLflow store, and there is none at {store.file}. "
            "Go to the project's folder, or set MLFLOW_TRACKING_URI."
        )
    if uri.startswith("runs:/") and "/" not in uri.removeprefix("runs:/").strip("/"):
        uri = f"{uri.rstrip('/')}/model"
    way_out = f"Give runs:/RUN_ID/model or models:/TIER@{ALIAS}; `daydream ui` lists both."
    with tempfile.TemporaryDirectory() as scratch:
        with store.client(f"fetch {uri} from MLflow", way_out) as client:
            from mlflow.artifacts import download_artifacts

            beside_store = store.file and store.find_artifacts(_stored_location(client, uri))
            folder = beside_store or download_artifacts(uri, dst_path=scratch)
        if not Path(folder, "model.json").is_file():
            raise DaydreamError(f"{uri} is not a Daydream model. {way_out}")
        yield Path(folder)


def _stored_location(client: MlflowClient, uri: str) -> str:
    """Return where the store has a model's files. After a move of the project, they are no longer there."""
    scheme, _, rest = uri.rstrip("/").partition(":/")
    name, _, tail = rest.partition("/")
    if scheme == "runs":
        return f"{client.get_run(name).info.artifact_uri}/{tail}"
    if "@" in name:
        name, _, alias = name.partition("@")
        tail = str(client.get_model_version_by_alias(name, alias).version)
    if not tail:
        return client.get_logged_model(name).artifact_location
    return client.get_model_version_download_uri(name, tail) if tail.isdigit() else "models:"
