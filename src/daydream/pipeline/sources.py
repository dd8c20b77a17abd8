"""A hash of each stage's code. Snakemake does not notice a change in an imported module."""

import hashlib
import re
from functools import cache
from pathlib import Path

from daydream._paths import PACKAGE
from daydream.pipeline.stages import STAGES

# Settings reach a stage by value, and messages and paths change no result.
_UNHASHED = {"settings", "config", "_errors", "_progress", "_paths"}
_IMPORT = re.compile(r"^\s*from daydream\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imports(module: str) -> list[str]:
    found = []
    for parent, names in _IMPORT.findall(_path(module).read_text(encoding="utf-8")):
        found += [parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in found if name.partition(".")[0] not in _UNHASHED and _path(name).is_file()]


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py")


def stage_files(stage: str) -> list[Path]:
    modules = list(STAGES[stage].MODULES[stage])
    for module in modules:  # grows as it goes
        modules += [name for name in dict.fromkeys(_imports(module)) if name not in modules]
    files = [_path(module) for module in modules]
    if "views.templates" in modules:
        files += [
            path for path in (PACKAGE / "views").rglob("*") if path.suffix in (".html", ".css", ".js", ".svg")
        ]
    return sorted(files)


@cache
def code_hash(stage: str) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in stage_files(stage))).hexdigest()[:16]
