"""A hash of the code that a stage's function can run.

The hash follows references from the function to other top-level definitions in the package.
Each definition is known by the order in which it was reached, so its name and its file play no part.
"""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from daydream.pipeline.hashing.syntax import Module, meaning_of
from daydream.results.provenance import content_hash
from daydream.util.cache import disk_cache
from daydream.util.files import fingerprint
from daydream.util.paths import PACKAGE

# These modules shape no result. They find paths, report progress, hold locks and move bytes.
_UNHASHED = (
    "daydream.util.errors",
    "daydream.api.locating",
    "daydream.results.journal",
    "daydream.util.locks",
    "daydream.util.cache",
    "daydream.util.paths",
    "daydream.util.progress",
    "daydream.corpus.download",
)


def code_hash(function: str) -> str:
    """Return the hash for a function's full dotted name. It is cached until a file of the package changes."""
    return disk_cache(fingerprint([function, _package_state()]), lambda: ReachedCode(function).hash)


@cache
def _package_state() -> str:
    files = sorted(path for path in PACKAGE.rglob("*") if "__pycache__" not in path.parts and path.is_file())
    stats = [(str(path), path.stat()) for path in files]
    return fingerprint([[name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns] for name, stat in stats])


@cache
def _module(package: Path, name: str) -> Module | None:
    path = package.joinpath(*name.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    # On a file system that ignores case, the class Rules would pass for the module rules.
    return Module(name, path) if name.islower() and path.is_file() else None


class ReachedCode:
    """Everything that one function can run, with the source and data files that hold it."""

    def __init__(self, function: str, package: Path = PACKAGE) -> None:
        self.files: set[Path] = set()
        self._descriptions: list[Any] = []
        self._package = package
        self._numbers: dict[tuple[str, str], int] = {}
        self._pending: list[tuple[Module, list[ast.stmt]]] = []
        self._resolve(function)
        if not self._pending:
            raise LookupError(f"There is no function {function}.")
        # Describing one definition adds those that it refers to.
        for module, statements in self._pending:
            self._descriptions.append([self._describe(module, each) for each in statements])

    @property
    def hash(self) -> str:
        return fingerprint(self._descriptions)

    def _resolve(self, dotted_name: str) -> Any:
        """Return what stands for a name in the hash: a number if it is ours, and the name if not."""
        if dotted_name.startswith(_UNHASHED):
            return "unhashed"
        name, *attributes = dotted_name.split(".")
        if name != "daydream":
            return dotted_name
        while attributes and _module(self._package, f"{name}.{attributes[0]}"):
            name = f"{name}.{attributes.pop(0)}"
        module = _module(self._package, name)
        assert module
        if not attributes:  # The module itself is passed around, so any part of it may run.
            return [self._number(module, defined) for defined in module.definitions]
        first, *rest = attributes
        if first in module.definitions:
            return [self._number(module, first), rest]
        return self._resolve(".".join([module.imports[first], *rest])) if first in module.imports else None

    def _number(self, module: Module, name: str) -> int:
        if (module.name, name) not in self._numbers:
            self._numbers[module.name, name] = len(self._pending)
            self._pending.append((module, module.definitions[name]))
            self._note_import_of(module)
        return self._numbers[module.name, name]

    def _note_import_of(self, module: Module) -> None:
        """Add what merely importing the module and its packages does."""
        if module.path in self.files:
            return
        self.files.add(module.path)
        if module.side_effects:
            self._pending.append((module, module.side_effects))
        parent = module.name.rpartition(".")[0]
        if parent and (package := _module(self._package, parent)):
            self._note_import_of(package)

    def _describe(self, module: Module, statement: ast.stmt) -> list[Any]:
        # A stage's own annotations count, because they decide how its arguments are read from their files.
        meaning = meaning_of(module, statement, with_annotations=not self._descriptions)
        references = list(map(self._resolve, meaning.references))
        return [meaning.digest, references, list(map(self._describe_data, meaning.data_files))]

    def _describe_data(self, path: Path) -> Any:
        """Describe a file or folder that a module names beside itself, such as its templates."""
        self.files.update(path.rglob("[!.]*") if path.is_dir() else [path])
        if path.suffix != ".py":
            return content_hash(path)
        script = Module("script", path)
        definitions = [statement for statements in script.definitions.values() for statement in statements]
        return [self._describe(script, statement) for statement in definitions + script.side_effects]
