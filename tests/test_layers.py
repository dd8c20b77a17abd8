import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from daydream.util.paths import PACKAGE

# A module imports only from its own layer and from those before it.
LAYERS = [
    ["util"],
    ["settings"],
    ["formats"],
    ["results"],
    ["game"],
    ["corpus"],
    ["near_misses"],
    # The networks of earlier releases are made of today's layers.
    ["model", "formats.board_model_1", "formats.board_model_2"],
    ["training"],
    ["probes"],
    ["evaluation"],
    ["publishing"],
    ["balance"],
    ["rating"],
    ["tracking"],
    ["reports"],
    ["play"],
    ["uci"],
    ["api", "tracking.pyfunc"],  # Stored MLflow models name this module, and it opens them as `load` does.
    ["pipeline"],
    [""],  # daydream/__init__.py, the public interface
    ["cli", "__main__"],
]
SOURCES = sorted(PACKAGE.rglob("*.py"))
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCES
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_imported_by(path):
    return {name if name in MODULES else name.rpartition(".")[0] for name in imports(path)} & MODULES.keys()


def layer_of(module):
    layers = {name: number for number, names in enumerate(LAYERS) for name in names}
    inside = module.partition(".")[2]
    package = inside.partition(".")[0]
    assert package in layers, f"Give {module} a place in LAYERS."
    return layers.get(inside, layers[package])


def test_every_import_points_one_way():
    upward = [
        (module, imported)
        for module, path in MODULES.items()
        for imported in [module, *modules_imported_by(path)]
        if layer_of(imported) > layer_of(module)
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: modules_imported_by(path) for module, path in MODULES.items()}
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
