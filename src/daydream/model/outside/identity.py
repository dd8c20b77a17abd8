"""Tells one version of an outside model from another, without loading the model."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path

from daydream.util.files import fingerprint, sha256

HUB_CONFIG_FILES = ("config.json", "adapter_config.json")


def latest_hub_revision(name: str) -> str | None:
    """Ask the Hugging Face hub for a model's commit. Offline, the commit in the local cache is returned."""
    for file in HUB_CONFIG_FILES:
        # Whatever is wrong, loading the model will say it better.
        with suppress(Exception):
            from huggingface_hub import hf_hub_download

            # The hub's cache keeps the files of each commit in a folder that is named after it.
            return Path(hf_hub_download(name, file)).parent.name
    return None


def source_hash(module: str) -> str:
    """Hash a module together with the user's own modules that it imports."""
    hashes = [sha256(path) for path in source_files(module)]
    return "".join(hashes) if len(hashes) < 2 else fingerprint(hashes)


def source_files(module: str) -> list[Path]:
    """Return the file of a module, and those of the user's own modules that its import statements reach.

    Installed libraries are left out, unless the module is itself a part of one.
    """
    names = [module.removesuffix(".py")]
    own_package = names[0].partition(".")[0]
    files: list[Path] = []
    for name in names:  # The list grows as the files are read.
        for spec in _specs_along(name):
            path = Path(spec.origin or "")
            is_followed = name.partition(".")[0] == own_package or not _is_library(name, path)
            if spec.has_location and is_followed and path not in files:
                files.append(path)
                names += _imports(path, spec.parent or "")
    return files


def _specs_along(name: str) -> Iterator[ModuleSpec]:
    """Find a.b.c as a, a.b and a.b.c, as far as they are modules. Nothing is imported."""
    parts = name.split(".")
    spec = PathFinder.find_spec(parts[0], [str(Path.cwd())])
    if name == "__main__" and (script := getattr(sys.modules[name], "__file__", None)):
        spec = spec_from_file_location(name, script)
    with suppress(ImportError, ValueError):
        spec = spec or find_spec(parts[0])
    for depth in range(2, len(parts) + 1):
        if not spec:
            return
        yield spec
        folders = list(spec.submodule_search_locations or [])
        spec = PathFinder.find_spec(parts[depth - 1], folders)
        if spec:
            spec.name = ".".join(parts[:depth])
    if spec:
        yield spec


def _is_library(name: str, path: Path) -> bool:
    installed = (sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    is_known = name.partition(".")[0] in {"daydream", *sys.stdlib_module_names}
    return is_known or "site-packages" in path.parts or any(map(path.is_relative_to, installed))


def _imports(path: Path, package: str) -> list[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # It is compiled, or importing it will report the mistake.
        return []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            names += [".".join(filter(None, [*parents, node.module, alias.name])) for alias in node.names]
    return names
