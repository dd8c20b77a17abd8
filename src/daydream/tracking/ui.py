"""MLflow's UI, and the view that it opens with: the legal rate first, and then the training curves."""

import json
import os
import subprocess
import sys
from contextlib import suppress

from daydream.tracking.store import TrackingStore
from daydream.util.nested import Tree

_VIEW = "daydream"
_PUBLISH_SECONDS = 5
# Each section has a title, a kind of chart and its metrics. MLflow adds the other metrics below them.
_SECTIONS = [
    ("Legal on the first try", "BAR", ["legal_move_rate"]),
    ("Training", "LINE", ["validation_legal_rate", "train_loss"]),
    ("The rest of the gate", "BAR", ["clean_completion", "forced_moves"]),
]


def comparison_page(store: TrackingStore, experiment_id: str) -> str:
    """Save the view as the UI's own Share button would, and return the path that opens it."""
    with store.client("save a view in MLflow", "Check tracking.uri.") as client:
        client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{_VIEW}", json.dumps(_view()))
    query = f"viewStateShareKey={_VIEW}&compareRunsMode=CHART&workflowType=machine_learning"
    return f"/#/experiments/{experiment_id}/runs?{query}"


def _view() -> Tree:
    sections = [
        {"uuid": title, "name": title, "display": True, "isReordered": True, "columns": len(metrics)}
        for title, _, metrics in _SECTIONS
    ]
    charts = [
        {
            "uuid": metric,
            "type": kind,
            "metricKey": metric,
            "metricSectionId": title,
            "xAxisKey": "step",
            "scaleType": "linear",
            "lineSmoothness": 0,
        }
        for title, kind, metrics in _SECTIONS
        for metric in metrics
    ]
    return {
        "compareRunSections": sections,
        "compareRunCharts": charts,
        "isAccordionReordered": True,
        "runsHiddenMode": "FIRST_20_RUNS",
    }


def serve(store: TrackingStore, port: int) -> None:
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
            with store.local_copy.synchronized():
                pass
