"""Each rule against the function that it names, and the hash of that function's code."""

import ast
import json
import re
import shlex
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from daydream.pipeline.calls import Call

from daydream import DaydreamError
from daydream._paths import PACKAGE, SHIPPED
from daydream.config import load_config
from daydream.game.rules import Rules
from daydream.pipeline import source
from daydream.pipeline.limits import require_memory

STAGES = [
    name
    for path in SHIPPED.glob("workflow/rules/*.smk")
    for name in re.findall(r'stage\("(.*?)"', path.read_text())
]
HASHED = {path for name in STAGES for path in source.files_of(name.rpartition(".")[0])}


@pytest.fixture(scope="module")
def calls(new_project):
    """A call of every stage, as Snakemake would make it."""
    project = new_project()
    (project.folder / "games.pgn").touch()
    project.configure("calibration: {source: games.pgn}\ntiers: {own: {corpus: {source: games.pgn}}}")
    project.configure("tiers: {theirs: {outside: {model: 'hf:some/name'}}, atomic: {rules: atomic}}")
    files = (
        "micro/release micro/sweep.png micro/rating.json own/corpus.json balance.html torpedo/balance.json"
    )
    files += (
        " micro-alphazero/corpus.json micro-alphazero/balance.json micro-alphazero/alphazero/strength.json"
    )
    files += " emergence/emergence.png theirs/gate.json atomic/model"
    output = project.run(
        "-np", "all", "calibration", "scaling", *(f"results/{file}" for file in files.split())
    )
    commands = [shlex.split(line) for line in re.findall(r"launch\.py'? (daydream\..*)", output)]
    return {stage: Call.parse(stage, given, False) for stage, *_, given in commands}


@pytest.mark.parametrize("stage", STAGES)
def test_a_rule_gives_its_function_every_argument_and_no_setting_is_dropped(calls, stage, monkeypatch):
    monkeypatch.setattr(Rules, "read", Path)
    call = calls[stage]
    function, arguments = call.bind(threads=1)
    assert f"{function.__module__}.{function.__name__}" == stage
    assert {name: str(arguments[name]) for name in call.outputs} == call.outputs
    assert call.inputs.keys() - arguments.keys() <= {"read", "built"}
    with pytest.raises(TypeError, match="no argument for extra"):
        Call(stage, call.inputs, call.outputs, call.settings | {"extra": 1}).bind(threads=1)


def test_a_function_cannot_change_the_settings_that_are_recorded(calls):
    call = calls["daydream.dream.release.write_release"]
    call.bind(threads=1)[1]["settings"]["training"]["device"] = "changed"
    assert call.settings["settings"]["training"]["device"] == "cpu"


def test_a_job_takes_more_files_than_a_command_line_holds(project):
    names = [f"{number:0200}.pgn" for number in range(400)]
    for name in names:
        (project.folder / name).write_text("1. e4 e5 1-0\n")
    project.configure(json.dumps({"tiers": {"many": {"corpus": {"source": names}}}}))
    project.run("results/many/parts/files.parquet")
    assert len(project.read("many/parts/.provenance/files.parquet.json")["inputs"]["paths"]) == 400


def test_every_module_that_does_a_stages_work_is_hashed_by_some_stage():
    layers = ("game", "corpus", "model", "dream")
    working = {path for layer in layers for path in (PACKAGE / layer).rglob("*.py")}
    of_explain = set((PACKAGE / "dream" / "recorded").iterdir())  # a command, and no stage
    assert {path.stem for path in working - HASHED - of_explain} == {"export", "download", "shipped"}
    assert PACKAGE / "views" / "web" / "dream.js" in source.files_of("daydream.views.page")


def test_the_conda_environment_has_every_library_that_a_job_imports():
    modules = [*HASHED, *source.files_of("daydream.pipeline.job"), PACKAGE / "corpus" / "download.py"]
    nodes = [
        node for path in modules if path.suffix == ".py" for node in ast.walk(ast.parse(path.read_text()))
    ]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    libraries = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"daydream"}
    listed = json.dumps(yaml.safe_load((SHIPPED / "workflow" / "envs" / "jobs.yaml").read_text()))
    providers = metadata.packages_distributions()
    absent = {name for name in libraries if providers[name][0].lower() not in listed}
    assert absent == {"numpy", "urllib3", "markupsafe"}  # each comes with another


@pytest.mark.parametrize(
    ("file", "old", "new", "reruns"),
    [
        ("dream/gate.py", "\ndef _by_ply", "\n# A comment.\n\n\ndef _by_ply", False),
        ("dream/gate.py", '"""The gate:', '"""A gate:', False),
        ("dream/gate.py", '"""Write gate.json,', '"""Write the file,', False),
        ("dream/gate.py", 'row["attempt"] == 1', "(row['attempt']\n == 1)", False),
        ("_errors.py", "Did you mean", "Perhaps", False),
        ("dream/gate.py", 'row["attempt"] == 1', 'row["attempt"] == 1.0', True),
        ("dream/gate.py", 'game["fault"] is None', 'game["fault"] is not None', True),
        ("dream/rates.py", "BAND = ", "BAND = 1 + ", True),
        ("dream/__init__.py", '."""', '."""\nimport random', True),
    ],
)
def test_code_counts_and_its_comments_do_not(tmp_path, monkeypatch, file, old, new, reruns):
    def hash_of(package):
        monkeypatch.setattr(source, "PACKAGE", package)
        return source.code_hash.__wrapped__("daydream.dream.gate")

    before = hash_of(PACKAGE)
    copy = shutil.copytree(PACKAGE, tmp_path / "daydream", ignore=shutil.ignore_patterns("__pycache__"))
    text = (copy / file).read_text()
    assert old in text
    (copy / file).write_text(text.replace(old, new, 1))
    assert (hash_of(copy) != before) == reruns


@pytest.mark.parametrize(
    "setting",
    [
        "model.width",
        "model.mlp_ratio",
        "model.memory",
        "model.sight_width",
        "model.context",
        "training.batch",
        "harness.games",
        "sweep.games",
        "page.games",
        "alphazero.channels",
        "alphazero.games",
    ],
)
def test_a_setting_far_beyond_the_memory_is_refused_by_name(tiny, setting):
    section, key = setting.split(".")
    settings = tiny.tier("micro").model_dump()
    settings[section][key] = 10**9
    with pytest.raises(DaydreamError, match=rf"{setting} 1,000,000,000.*the limit is 16\.0 GB \(ours\)"):
        require_memory(Call("", {}, {"out": "results/micro/x"}, settings), 16 * 10**9, "ours")


def test_no_shipped_tier_is_refused_on_a_small_laptop():
    tiers = load_config().tiers
    assert len(tiers) > 50
    for name, tier in tiers.items():
        require_memory(Call("", {}, {"out": f"results/{name}/x"}, tier.model_dump()), 2 * 10**9, "ours")
