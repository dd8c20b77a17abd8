"""Imports code that a user names as "python:MODULE:OBJECT", and tells one version of it from another.

A version is a hash of the user's source files, which is found without running them.
"""

import ast
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from typing import Any

from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint, sha256

# This environment variable lists the names whose code a stored model may run, or is TRUST_ALL.
TRUSTED_CODE = "DAYDREAM_TRUST_CODE"
TRUST_ALL = "all"


def import_user_object(name: str) -> Any:
    """Import the object that "python:MODULE:OBJECT" names. The current folder is searched for it too."""
    module_name, _, object_name = name.removeprefix("python:").partition(":")
    if not module_name or not object_name:
        raise DaydreamError(f'"{name}" names no object. Give python:MODULE:OBJECT, like python:mine:model.')
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return attrgetter(object_name)(import_module(module_name.removesuffix(".py")))
    except Exception as error:
        raise DaydreamError(
            f"{name} could not be loaded: {error!r}. "
            f"Check that `from {module_name} import {object_name}` works in this folder."
        ) from error


def trust(names: Iterable[str]) -> None:
    """Let stored models run this code, in this process and in those that it starts."""
    os.environ[TRUSTED_CODE] = " ".join(dict.fromkeys([*os.environ.get(TRUSTED_CODE, "").split(), *names]))


def require_trust(names: Iterable[str], model: Path) -> None:
    """Refuse a stored model that names code which the user has not asked to run."""
    trusted = os.environ.get(TRUSTED_CODE, "").split()
    untrusted = [name for name in names if name not in trusted and TRUST_ALL not in trusted]
    if untrusted:
        raise DaydreamError(
            f"The model in {model} would run the Python code {', '.join(untrusted)}. If you trust that code, "
            "give trust_code=True or --trust-code. In a build, name it in the tier's model.layers."
        )


def module_of(name: str) -> str:
    """Return the MODULE of "python:MODULE:OBJECT"."""
    return name.split(":")[1]


def source_hash(module: str) -> str:
    """Hash a module together with the user's own modules that it imports. Return "" if it has no file."""
    hashes = [sha256(path) for path in source_files(module)]
    if len(hashes) > 1:
        return fingerprint(hashes)
    # Stored results identify a model that has only one file by that file's own hash.
    return hashes[0] if hashes else ""


def source_files(module: str) -> list[Path]:
    """Return the file of a module, and those of the user's own modules that its import statements reach.

    Installed libraries are left out, unless the module is itself a part of one.
    """
    module = module.removesuffix(".py")
    own_package = _top_level_package(module)
    files: list[Path] = []
    names_to_visit = [module]
    for name in names_to_visit:  # The list grows as the files are read.
        for spec in _find_specs(name):
            path = Path(spec.origin or "")
            is_own = _top_level_package(name) == own_package or not _is_library(name, path)
            if spec.has_location and is_own and path not in files:
                files.append(path)
                names_to_visit += _imported_names(path, spec.parent or "")
    return files


def _top_level_package(name: str) -> str:
    return name.partition(".")[0]


def _find_specs(name: str) -> Iterator[ModuleSpec]:
    """For "a.b.c", yield the specs of a, a.b and a.b.c, as far as they are modules. Nothing is imported."""
    parts = name.split(".")
    spec = _find_top_level_spec(name)
    for depth in range(1, len(parts)):
        if not spec:
            return
        yield spec
        folders = list(spec.submodule_search_locations or [])
        spec = PathFinder.find_spec(parts[depth], folders)
        if spec:
            spec.name = ".".join(parts[: depth + 1])
    if spec:
        yield spec


def _find_top_level_spec(name: str) -> ModuleSpec | None:
    """Find the first part of a dotted name. The current folder is searched before Python's own path."""
    package = _top_level_package(name)
    spec = PathFinder.find_spec(package, [str(Path.cwd())])
    if name == "__main__":
        script = getattr(sys.modules[name], "__file__", None)
        if script:
            spec = spec_from_file_location(name, script)
    with suppress(ImportError, ValueError):
        spec = spec or find_spec(package)
    return spec


def _is_library(name: str, path: Path) -> bool:
    """Return whether a module belongs to Daydream, to the standard library or to an installed package."""
    package = _top_level_package(name)
    if package == "daydream" or package in sys.stdlib_module_names or "site-packages" in path.parts:
        return True
    library_folders = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
    return any(path.is_relative_to(folder) for folder in library_folders)


def _imported_names(path: Path, package: str) -> list[str]:
    """Return the absolute dotted name of everything that a file in `package` imports, modules or not."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # The file is compiled, or importing it will report the mistake.
        return []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            # `level` counts the dots of a relative import. Each dot after the first goes up one package.
            base = package.rsplit(".", node.level - 1)[0] if node.level else None
            for alias in node.names:
                names.append(".".join(filter(None, [base, node.module, alias.name])))
    return names
