"""Follows docs/tutorial.md step by step, in an empty folder. `make test-install` covers its first step."""

import os
import re
import signal
import socket
import subprocess

import pytest
import requests
from mlflow import MlflowClient

from support.manual import ROOT, assert_output_matches, blocks_in, run_python_session
from support.projects import Project

pytestmark = pytest.mark.slow


def without_figures(text):
    """Blank out the numbers, since each kind of processor trains a slightly different model."""
    return re.sub(r"\d+(\.\d+)?", "N", text).replace("forced moves", "forced move")


def legal_rates_in_the_ui(project, block):
    """Start `daydream ui`, and return each run's legal rate as its server gives it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def is_up():
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", port)) == 0

    log = project.folder / "ui.log"
    with log.open("w") as output, project.start(*block.arguments, "--port", port, to=output) as server:
        try:
            project.wait_for(is_up)
            assert "<title>MLflow</title>" in requests.get(url, timeout=120).text
            client = MlflowClient(url)
            runs = client.search_runs([client.get_experiment_by_name("daydream").experiment_id])
        finally:
            os.killpg(server.pid, signal.SIGINT)
    assert_output_matches(block.output.replace("5000", str(port)), log.read_text())
    assert len({run.data.tags["mlflow.runColor"] for run in runs}) == len(runs)
    return {run.info.run_name: run.data.metrics["legal_move_rate"] for run in runs}


def test_every_step_does_what_the_tutorial_says(tmp_path, monkeypatch):
    install, make_folder, *steps, compare = blocks_in((ROOT / "docs" / "tutorial.md").read_text())
    assert "pip install ." in install.text
    folder = subprocess.check_output(f"{make_folder.text}pwd", shell=True, env={"HOME": tmp_path}, text=True)
    project = Project(tmp_path / folder.strip())
    monkeypatch.chdir(project.folder)

    names = {}
    builds = []
    for step in steps:
        if step.language == "pycon":
            run_python_session(step, names)
        elif step.language == "yaml":
            (project.folder / step.file_name).write_text(step.text)
        elif step.arguments[0] == "run":
            builds.append(project.daydream(*step.arguments))
            assert_output_matches(without_figures(step.output), without_figures(builds[-1]))
        else:
            assert_output_matches(step.output, project.daydream(*step.arguments))
    assert project.working_stages(builds[-1]) == {"train", "harness", "gate"}

    rates = legal_rates_in_the_ui(project, compare)
    assert rates.keys() == {"tiny", "tiny boards=0"}
    assert rates["tiny boards=0"] == project.read("tiny/gate.json")["legal_move_rate"]["rate"]
    assert rates["tiny"] > rates["tiny boards=0"]
