"""MLflow's UI, and the view that it opens with: the legal rate first, and then the training curves."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from daydream.tracking.store import Store

_VIEW = "daydream"
_PUBLISH_SECONDS = 5
# Each section has a title, a kind of chart, and its metrics with their titles. MLflow adds the rest below.
_SECTIONS = [
    ("The gate", "BAR", {"legal_move_rate": "Legal on the first try", "clean_completion": "Clean games"}),
    (
        "Training",
        "LINE",
        {"validation_legal_rate": "Legal on the first try, in unseen games", "train_loss": "Training loss"},
    ),
]


def comparison_page(store: Store, experiment_id: str) -> str:
    """Save the view as the UI's own Share button would, and return the path that opens it."""
    with store.client("save a view in MLflow", "Check tracking.uri.") as client:
        client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{_VIEW}", json.dumps(_view()))
    return f"/#/experiments/{experiment_id}/runs?viewStateShareKey={_VIEW}&compareRunsMode=CHART"


def _view() -> dict[str, Any]:
    sections = [
        {"uuid": title, "name": title, "display": True, "isReordered": True} for title, _, _ in _SECTIONS
    ]
    charts = [
        {
            "uuid": metric,
            "type": kind,
            "metricKey": metric,
            "displayName": name,
            "metricSectionId": title,
            "xAxisKey": "step",
            "scaleType": "linear",
        }
        for title, kind, metrics in _SECTIONS
        for metric, name in metrics.items()
    ]
    return {
        "compareRunSections": sections,
        "compareRunCharts": charts,
        "isAccordionReordered": True,
        "runsHiddenMode": "FIRST_20_RUNS",
    }


def serve(store: Store, port: int) -> None:
    """Run MLflow's server on loopback until it is stopped."""
    uri = store.local_copy.uri if store.local_copy else store.uri
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command = [sys.executable, "-m", "mlflow", "server", *options, "--uvicorn-opts=--log-level warning"]
    if not store.local_copy:
        os.execv(sys.executable, command)
    # What the user changes in the UI is published from the local copy as it goes.
    with subprocess.Popen(command) as server:
        while server.returncode is None:
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                server.wait(_PUBLISH_SECONDS)
            with store.local_copy.in_step():
                pass
