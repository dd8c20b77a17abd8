"""Daydream installed outside the checkout. Run it with `make test-install`; it needs a package index."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[2]
OWN_RULES = "[slow-pawns:chess]\ndoubleStep = false\n"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_daydream_builds_in_a_users_folder(project, tmp_path, source):
    environment = tmp_path / "environment"
    python = tmp_path / "environment" / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    package = f"git+{ROOT.as_uri()}"  # the last commit
    if source == "wheel":
        subprocess.run([python, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", package], check=True)
    # The dependencies are borrowed. The .pth files beside them are not read, so the checkout stays unseen.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    project.env.pop("PYTHONPATH", None)
    where = subprocess.check_output([python, "-c", "import daydream; print(daydream)"], env=project.env)
    assert str(packages) in where.decode()
    project.command = [environment / "bin" / "daydream"]
    for tier in ("micro", "regular", "grand"):
        assert "1." in project.daydream("dream", tier, "--plies", 2, "--seed", 1)

    own = (project.folder / "config").rename(tmp_path / "config")
    assert {"selfplay micro", "train micro", "gate micro"} <= project.due("results/micro/gate.json")
    own.rename(project.folder / "config")
    (project.folder / "config" / "variants.ini").write_text(OWN_RULES)
    project.track()
    project.configure("tiers: {mine: {extends: micro, rules: slow-pawns}}")
    project.run("results/micro/gate.json", "results/micro/dream.html", "results/mine/rules.json")
    assert project.read("micro/gate.json")["clean_completion"]["games"] == 6
    assert project.read("mine/rules.json")["definition"]["options"] == {"doubleStep": "false"}
    assert [run.info.run_name for run in project.runs()] == ["micro"]
