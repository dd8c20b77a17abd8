import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from daydream.util.paths import PACKAGE

ORDER = [
    "game",
    "corpus",
    "model",
    "dream",
    "balance",
    "rating",
    "tracking",
    "views",
    "evaluation",
    "pipeline",
    "cli",
]
SOURCES = sorted(PACKAGE.rglob("*.py"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", ORDER[:-1])
def test_imports_point_one_way(layer):
    above = tuple(f"daydream.{name}." for name in ORDER[ORDER.index(layer) + 1 :])
    found = [name for path in SOURCES if path.is_relative_to(PACKAGE / layer) for name in imports(path)]
    assert found
    assert not [name for name in found if name.startswith(above)]


def test_no_modules_import_each_other_in_a_circle():
    names = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in SOURCES
    }
    graph = {
        name: {found if found in names else found.rpartition(".")[0] for found in imports(path)}
        & names.keys()
        for name, path in names.items()
    }
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("daydream.training.trainer") < order.index("daydream.training.train")


def test_only_tracking_imports_mlflow():
    found = {path.parent.name for path in SOURCES if any(name.startswith("mlflow") for name in imports(path))}
    assert found == {"tracking"}


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("daydream.cli", {"torch", "mlflow", "numpy", "pydantic", "snakemake"}),
        ("daydream.pipeline.build", {"torch", "mlflow", "numba", "pyarrow"}),
        ("daydream", {"torch", "mlflow", "numpy"}),
    ],
)
def test_the_command_line_and_the_snakefile_load_nothing_heavy(module, heavy):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert not heavy & set(loaded.split())
