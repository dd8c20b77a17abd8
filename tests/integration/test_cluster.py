"""A small tier through a real single-node SLURM on loopback. Run it with `make test-cluster`, as root."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.cluster
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch"]
ON_SLURM = [
    "--workflow-profile=slurm",
    "--slurm-status-command=squeue",
    "--slurm-init-seconds-before-status-checks=1",
]
MODEL = "results/micro/model"
CONFIG = """
ClusterName=daydream
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
MinJobAge=3600
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@pytest.fixture
def slurm(project):
    """Starts private daemons, and points the project at them."""
    if os.geteuid() or not all(map(shutil.which, PROGRAMS)):
        pytest.fail("Run as root, after: apt-get install slurmctld slurmd slurm-client munge")

    def ask(*command):
        return subprocess.run(command, env=project.env, capture_output=True, text=True).stdout

    with ExitStack() as stack:

        def start(*command):
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            daemon = stack.enter_context(subprocess.Popen(command, env=project.env, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        # Not under pytest's folder: a socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        config = folder / "slurm.conf"
        key = folder / "munge.key"
        srun = folder / "srun"
        host = socket.gethostname().partition(".")[0]
        config.write_text(CONFIG.format(host=host, folder=folder, ports=free_ports(2)))
        key.write_bytes(secrets.token_bytes(128))
        key.chmod(0o600)
        # The executor's job step drops SLURM_CONF, and srun would then look for a controller through DNS.
        srun.write_text(f'#!/bin/sh\nSLURM_CONF={config} exec {shutil.which("srun")} "$@"\n')
        srun.chmod(0o755)
        project.env |= {"SLURM_CONF": str(config), "PATH": f"{folder}:{project.env['PATH']}"}
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", "--force", *(f"--{flag}={folder}/munge.{end}" for flag, end in files.items()))
        project.wait_for((folder / "munge.socket").exists, 20)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        project.wait_for(lambda: ask("sinfo", "-h", "-o", "%T").strip() == "idle", 60)
        stack.callback(ask, "scancel", "--partition=main")
        yield ask


def test_a_tier_builds_on_slurm_and_outlives_a_time_limit(project, new_project, slurm, mlflow_server):
    uri, start_server = mlflow_server
    start_server()
    local = new_project()
    settings = "tiers: {micro: {training: {steps: 100}, resources: {threads: 1, minutes: 1}}}"
    local.configure(settings)
    project.configure(settings)
    project.configure(f"tracking: {{uri: '{uri}', enabled: true}}")
    with (
        (project.folder / "build.log").open("w+") as log,
        project.start("run", "results/micro/gate.json", *ON_SLURM, to=log) as build,
    ):
        try:
            project.wait_for(
                lambda: build.poll() is not None or any(project.results.rglob("checkpoint-*")), 600
            )
            for job in project.jobs("train"):
                job.suspend()  # so that it is still there when its minute is up
            build.wait(900)
        finally:
            build.kill()
    output = (project.folder / "build.log").read_text()
    assert build.returncode == 0, output[-6000:]
    assert "TIMEOUT" in output
    limits = slurm("squeue", "-h", "--states=all", "--sort=i", "-o", "%k %l").splitlines()
    assert [line.split()[1] for line in limits if "rule_train" in line] == ["1:00", "2:00"]
    assert "Resuming from step" in (project.results / "micro" / "logs" / "train.log").read_text()

    local.run("results/micro/gate.json")
    for name in ("corpus.parquet", "model/weights.safetensors", "gate.json"):
        assert (project.results / "micro" / name).read_bytes() == (
            local.results / "micro" / name
        ).read_bytes()
    (run,) = project.runs(uri)
    assert run.data.metrics["legal_move_rate"] == project.read("micro/gate.json")["legal_move_rate"]["rate"]
    assert not (project.results / "mlflow.db").exists()


@pytest.fixture
def ready(project):
    """All that training needs is built, locally."""
    project.configure("tiers: {micro: {training: {steps: 100000}, resources: {threads: 1}}}")
    project.run("results/micro/corpus.parquet", "results/micro/tokenizer.json")
    return project


def test_a_killed_scheduler_leaves_no_job_and_the_next_never_runs_beside_one(ready, slurm):
    def queue():
        return slurm("squeue", "-h", "-o", "%i").split()

    with ready.start("run", MODEL, *ON_SLURM) as build:
        ready.wait_for(lambda: any(ready.results.rglob("checkpoint-*")))
        os.killpg(build.pid, signal.SIGKILL)
    ready.wait_for(lambda: not queue() and not ready.jobs("train"), 60)

    # As when the login node goes down, and nothing is left to cancel the job.
    with ready.start("run", MODEL, *ON_SLURM) as build:
        ready.wait_for(lambda: ready.jobs("train"))
        for process in psutil.Process(build.pid).children(recursive=True):
            process.kill()
        build.kill()
    time.sleep(3)
    (orphan,) = queue()
    ready.configure("tiers: {micro: {training: {steps: 40}}}")
    with ready.start("run", MODEL, *ON_SLURM) as build:
        while build.poll() is None:
            assert len(queue()) <= 1 and len(ready.jobs("train")) <= 1
            time.sleep(0.3)
        output = build.stdout.read()
    assert build.returncode == 0, output
    assert "Cancelling the SLURM jobs" in output
    assert slurm("squeue", "-h", "--states=all", "-j", orphan, "-o", "%T").strip() == "CANCELLED"
    assert ready.read("micro/model/model.json")["training"]["steps"] == 40


def test_a_plain_error_is_not_worked_on_again(ready, slurm):
    ready.configure("tiers: {micro: {training: {device: mps}}}")
    assert 'training.device is "mps"' in ready.run(MODEL, *ON_SLURM, "--retries=1", ok=False).splitlines()[-1]
    assert slurm("squeue", "-h", "--states=all", "-o", "%T").split() == ["FAILED", "FAILED"]
    (journal,) = ready.results.glob("micro/training/runs/*.json")
    last_start = slurm("squeue", "-h", "--states=all", "--sort=i", "-o", "%S").split()[-1]
    assert journal.stat().st_mtime < datetime.fromisoformat(last_start).timestamp() + 1


def test_an_outside_tiers_jobs_take_its_resources(project, slurm):
    shutil.copy(Path(__file__).parents[1] / "support" / "stand_ins.py", project.folder / "players.py")
    project.configure(
        "tiers: {theirs: {outside: {model: 'python:players:Careless'}, harness: {games: 2, max_plies: 8}, "
        "resources: {threads: 1, memory_mb: 5000, minutes: 7}}}"
    )
    project.run("results/theirs/rules.json")
    project.run("results/theirs/harness.json", *ON_SLURM)
    assert slurm("squeue", "-h", "--states=all", "-o", "%m,%l").split() == ["5000M,7:00"] * 2


@pytest.mark.parametrize("how", [ON_SLURM, ["--executor=slurm", "--jobs=5", *ON_SLURM[1:]]])
def test_a_job_asks_for_more_cpus_than_the_login_node_has(ready, slurm, how):
    ready.configure("tiers: {micro: {resources: {threads: 500}}}")
    with ready.start("run", MODEL, *how) as build:
        try:
            asked = ready.wait_for(lambda: slurm("squeue", "-h", "-o", "%C").strip(), 90)
        finally:
            build.kill()
    assert asked == "500"


def test_a_job_that_slurm_refuses_is_one_message(ready, slurm):
    ready.configure("tiers: {micro: {resources: {gpus: 1}}}")
    output = ready.run(MODEL, *ON_SLURM, ok=False)
    assert output.splitlines()[-1].startswith("Error: micro train could not be started")
    assert output.count("sbatch: error") == 1
