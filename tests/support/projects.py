import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from daydream.settings import TrackingSettings
from daydream.settings.loading import merge, read_yaml
from daydream.tracking.store import ENVIRONMENT, TrackingStore
from daydream.tracking.sync import sync
from daydream.util.paths import PACKAGE

ROOT = Path(__file__).parents[2]


class Project:
    """A user's folder, with the tiny config as its own, driven through the real command."""

    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("MLFLOW")}
        self.command = [sys.executable, "-m", "daydream"]

    @classmethod
    def create(cls, folder):
        (folder / "config").mkdir(parents=True)
        shutil.copy(ROOT / "tests" / "tiny.yaml", folder / "config" / "config.yaml")
        project = cls(folder)
        project.configure("tracking: {enabled: false}")  # It costs each build seconds. See `track`.
        return project

    def track(self):
        """Have builds log to MLflow, as they do by default."""
        self.configure("tracking: {enabled: true}")

    def configure(self, text):
        path = self.folder / "config" / "config.yaml"
        path.write_text(yaml.safe_dump(merge(read_yaml(path), yaml.safe_load(text))))

    def start(self, *args, to=subprocess.PIPE):
        return subprocess.Popen(
            [*self.command, *map(str, args)],
            cwd=self.folder,
            env=self.env,
            text=True,
            stdout=to,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            # Where the tests run in the background, Ctrl-C is ignored, and a child would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def daydream(self, *args, ok=True):
        with self.start(*args) as process:
            output = process.communicate()[0]
        assert (process.returncode == 0) == ok, output[-6000:]
        return output

    def run(self, *args, ok=True):
        return self.daydream("run", *args, ok=ok)

    def due(self, *args):
        """The jobs that a run would start, as "rule tier"."""
        blocks = re.findall(
            r"^(?:local)?rule (\w+):\n(?:    .*\n)*?    output: results/([^/\s,]+)",
            self.run("-n", *args),
            re.MULTILINE,
        )
        return {f"{rule} {tier}" for rule, tier in blocks if rule != "keep_model"}

    def worked(self, *args):
        """Build, and return the rules whose jobs did any work."""
        return self.working_stages(self.run(*args))

    @staticmethod
    def working_stages(output):
        lines = [line for line in output.splitlines() if "━" * 20 in line]
        idle = re.compile(r"(  |(\d+)/\2 jobs, \2 )(already up to date|restored from kept/)$")
        return {line.partition("━")[0].split()[-1] for line in lines if not idle.search(line)}

    def snakemake(self, *args, ok=True):
        """Run plain Snakemake, with the folder's own Snakefile if it has one."""
        own = (self.folder / "Snakefile").exists()
        snakefile = [] if own else ["--snakefile", ROOT / "workflow" / "Snakefile"]
        command = [sys.executable, "-m", "snakemake", *snakefile, *map(str, args)]
        ended = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert (ended.returncode == 0) == ok, ended.stdout[-6000:]
        return ended.stdout

    def read(self, path):
        return json.loads((self.results / path).read_text())

    def use_copy_of_code(self):
        """Returns the copied package, for a test to edit."""
        for name in ("src", "workflow", "config"):
            shutil.copytree(
                ROOT / name, self.folder / "code" / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        self.env["PYTHONPATH"] = str(self.folder / "code" / "src")
        return self.folder / "code" / PACKAGE.relative_to(ROOT)

    def runs(self, uri=None):
        os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_DISABLE_AGENT_HINT="1")
        from mlflow import MlflowClient

        if not read_yaml(self.folder / "config" / "config.yaml")["tracking"]["enabled"]:
            sync(TrackingStore(self.results, TrackingSettings()), {})
        # A copy, because MLflow keeps a store open under its name, and tests put the folder back.
        copy = self.folder.with_name(f"{time.monotonic_ns()}.db")
        self.client = MlflowClient(uri or f"sqlite:///{shutil.copy(self.results / 'mlflow.db', copy)}")
        return self.client.search_runs([self.client.get_experiment_by_name("daydream").experiment_id])

    @staticmethod
    def wait_for(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.15)
        return found

    def processes(self):
        """Every live process that works in this folder."""
        found = psutil.process_iter(["cwd"])
        return [process for process in found if process.info["cwd"] == str(self.folder)]

    def jobs(self, rule):
        parents = {}
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                words = process.cmdline()
                if len(words) > 3 and words[2].endswith("launch.py") and words[3] == rule:
                    parents[process] = process.ppid()
        # Between fork and exec, a job's engine has the job's command line.
        pids = {process.pid for process in parents}
        return [process for process, parent in parents.items() if parent not in pids]


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return lambda: Project.create(tmp_path_factory.mktemp("project") / "mes échecs")


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture(scope="session")
def first_build(made_once):
    """A project in which plain Snakemake has built Micro's gate. Tests must not change it."""

    def build(folder):
        project = Project.create(folder)
        project.track()
        (folder / "output.txt").write_text(project.snakemake("--cores", 8, "results/micro/gate.json"))

    return Project(made_once("projects/mes échecs", build))


@pytest.fixture
def built_project(first_build, project):
    """A project of the test's own, as the first build left it, but with nothing logged to MLflow."""
    for name in ("results", ".snakemake"):
        no_store = shutil.ignore_patterns("mlflow.db", "mlartifacts")
        shutil.copytree(first_build.folder / name, project.folder / name, ignore=no_store)
    return project


@pytest.fixture
def put_back():
    """Takes a finished project, and has it as it was once the test is over."""
    with ExitStack() as stack:

        def guard(project):
            saved = shutil.copytree(project.folder, project.folder.with_name("saved"))
            stack.callback(setattr, project, "env", dict(project.env))
            stack.callback(saved.rename, project.folder)
            stack.callback(shutil.rmtree, project.folder)
            return project

        yield guard


@pytest.fixture
def mlflow_server(tmp_path):
    """The address of a real tracking server that is not yet up, and a function that starts it."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    started = []

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start():
        options = [
            "--host=127.0.0.1",
            f"--port={port}",
            "--workers=1",
            "--backend-store-uri=sqlite:///server.db",
        ]
        command = [sys.executable, "-m", "mlflow", "server", *options]
        started.append(
            psutil.Popen(
                command,
                cwd=tmp_path,
                env=os.environ | ENVIRONMENT,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        )
        Project.wait_for(listening)

    yield f"http://127.0.0.1:{port}", start
    for server in started:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()
