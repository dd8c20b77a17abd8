"""Each rule against the function that it names, and the hash of that function's code."""

import ast
import json
import re
import shlex
import sys
from dataclasses import replace
from importlib import metadata

import pytest
import yaml

from daydream import DaydreamError
from daydream.game.rules import Rules
from daydream.pipeline.call import Call
from daydream.pipeline.hashing.code_hash import ReachedCode
from daydream.pipeline.limits import require_memory
from daydream.settings.loading import load_config
from daydream.util.paths import PACKAGE, SHIPPED

STAGES = [
    name
    for path in sorted(SHIPPED.glob("workflow/rules/*.smk"))
    for name in re.findall(r'"(daydream\.[\w.]+)"', path.read_text())
]


@pytest.fixture(scope="module")
def hashed():
    return {path for name in STAGES for path in ReachedCode(name).files}


@pytest.fixture(scope="module")
def calls(new_project):
    """A call of every stage, as Snakemake would make it."""
    project = new_project()
    (project.folder / "games.pgn").touch()
    project.configure("calibration: {source: games.pgn}\ntiers: {own: {corpus: {source: games.pgn}}}")
    project.configure("tiers: {theirs: {outside: {model: 'hf:some/name'}}, atomic: {rules: atomic}}")
    project.configure("tiers: {shipped: {pretrained: micro}}")
    files = (
        "micro/release micro/sweep.png micro/rating.json own/corpus.json balance.html torpedo/balance.json"
    )
    files += (
        " micro-alphazero/corpus.json micro-alphazero/balance.json micro-alphazero/alphazero/strength.json"
    )
    files += " emergence/emergence.png micro-nextmove/compute.png theirs/gate.json atomic/model shipped/model"
    files += " theirs/retries.json theirs/changed_rules.json"
    output = project.run(
        "-np", "all", "calibration", "scaling", *(f"results/{file}" for file in files.split())
    )
    commands = [shlex.split(line, comments=True) for line in re.findall(r"launch\.py'? (.* <<< .*)", output)]
    found = [Call.from_json(command[-1]) for command in commands]
    return {call.function: call for call in found}


@pytest.mark.parametrize("stage", STAGES)
def test_a_rule_gives_its_function_every_argument_and_no_setting_is_dropped(calls, stage, monkeypatch):
    monkeypatch.setattr(Rules, "read", lambda path, engine: path)
    call = calls[stage]
    function, arguments = call.bind(threads=1)
    assert f"{function.__module__}.{function.__name__}" == stage
    assert {name: str(arguments[name]) for name in call.outputs} == call.outputs
    assert call.inputs.keys() - arguments.keys() <= {"read", "built"}
    with pytest.raises(TypeError, match="no argument for extra"):
        replace(call, settings=call.settings | {"extra": 1}).bind(threads=1)


def test_a_function_cannot_change_the_settings_that_are_recorded(calls):
    call = calls["daydream.evaluation.release.write_release"]
    call.bind(threads=1)[1]["settings"]["training"]["device"] = "changed"
    assert call.settings["settings"]["training"]["device"] == "cpu"


@pytest.mark.slow
def test_a_job_takes_more_files_than_a_command_line_holds(project):
    names = [f"{number:0200}.pgn" for number in range(400)]
    for name in names:
        (project.folder / name).write_text("1. e4 e5 1-0\n")
    project.configure(json.dumps({"tiers": {"many": {"corpus": {"source": names}}}}))
    project.run("results/many/parts/files.parquet")
    assert len(project.read("many/.provenance/parts/files.parquet.json")["inputs"]["paths"]) == 400


def test_every_module_that_does_a_stages_work_is_hashed_by_some_stage(hashed):
    layers = ("game", "corpus", "near_misses", "model", "training", "probes", "evaluation")
    working = {path for layer in layers for path in (PACKAGE / layer).rglob("[!_]*.py")}
    of_explain = set((PACKAGE / "near_misses" / "recorded").iterdir())  # a command, and no stage
    assert {path.stem for path in working - hashed - of_explain} == {
        "comparison",
        "position_scores",
        "download",
        "shipping",
        "sampling_options",
    }
    assert (
        PACKAGE / "reports" / "web" / "dream" / "dream.js"
        in ReachedCode("daydream.reports.pages.dream.write_page").files
    )


def test_the_conda_environment_has_every_library_that_a_job_imports(hashed):
    modules = [*hashed, *ReachedCode("daydream.pipeline.job.main").files, PACKAGE / "corpus" / "download.py"]
    nodes = [
        node for path in modules if path.suffix == ".py" for node in ast.walk(ast.parse(path.read_text()))
    ]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    libraries = {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"daydream"}
    listed = json.dumps(yaml.safe_load((SHIPPED / "workflow" / "envs" / "jobs.yaml").read_text()))
    providers = metadata.packages_distributions()
    absent = {name for name in libraries if providers[name][0].lower() not in listed}
    assert absent == {"numpy", "urllib3", "markupsafe", "huggingface_hub"}  # each comes with another


def test_the_workflow_replaces_nothing_of_snakemakes_and_reads_nothing_private():
    sources = [*(PACKAGE / "pipeline").rglob("*.py"), *PACKAGE.parent.glob("snakemake_logger_plugin_*/*.py")]
    for path in sources:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                assert not re.match("_(?!_|exit)", node.attr), f"{path.name}: {ast.unparse(node)}"
                assert isinstance(node.ctx, ast.Load) or "workflow" not in ast.unparse(node), path.name
            assert not (isinstance(node, ast.Name) and node.id == "setattr"), path.name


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
        require_memory("micro", settings, 16 * 10**9, "ours")


def test_no_shipped_tier_is_refused_on_a_small_laptop():
    tiers = load_config().tiers
    assert len(tiers) > 50
    for name, tier in tiers.items():
        require_memory(name, tier.model_dump(), 2 * 10**9, "ours")
