"""A hash of a stage's code: its module and all that it imports, less comments, docstrings and layout."""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from daydream._files import fingerprint, sha256
from daydream._memo import remembered
from daydream._paths import PACKAGE

# Settings reach a stage by value. The rest shape no result: messages, paths, reports and transport.
_UNHASHED = (
    "settings",
    "_configured",
    "_errors",
    "_journal",
    "_locks",
    "_memo",
    "_paths",
    "_progress",
    "corpus.download",
)


@cache
def code_hash(module: str) -> str:
    files = files_of(module)
    return fingerprint(
        {
            str(path.relative_to(PACKAGE)): _parse(path)["hash"] if _is_code(path) else sha256(path)
            for path in files
        }
    )


def files_of(module: str) -> list[Path]:
    """The modules that `module` runs, and the files that they name beside themselves, such as templates."""
    files = [_path(module)]
    seen = set(files)
    for path in files:  # grows as it goes
        if _is_code(path):
            files += [other for other in _needs(path) if other not in seen]
            seen.update(_needs(path))
    return files


@cache
def _needs(path: Path) -> list[Path]:
    parsed = _parse(path)
    hashed = (name for name in parsed["imports"] if not name.removeprefix("daydream.").startswith(_UNHASHED))
    named = [path.with_name(name) for name in parsed["beside"]]
    found = [*map(_path, hashed), *named, *(file for folder in named for file in folder.glob("**/[!.]*"))]
    if path.parent != PACKAGE:
        found.append(path.with_name("__init__.py"))
    return [file for file in dict.fromkeys(found) if file.is_file()]


def _is_code(path: Path) -> bool:
    return path.suffix == ".py"


def _path(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _parse(path: Path) -> dict[str, Any]:
    def work_out() -> dict[str, Any]:
        tree = ast.parse(path.read_bytes())
        nodes = list(ast.walk(tree))
        return {
            "hash": fingerprint(_meaning(tree)),
            "imports": [
                name for node in nodes for name in _imported(node, path) if name.startswith("daydream.")
            ],
            "beside": [name for node in nodes if (name := _named_beside(node))],
        }

    return remembered(fingerprint([str(path.relative_to(PACKAGE)), sha256(path), _own_hash()]), work_out)


@cache
def _own_hash() -> str:
    return sha256(Path(__file__))


def _meaning(node: Any) -> Any:
    """The syntax tree as data. Empty fields are left out, since each version of Python adds some."""
    if isinstance(node, list):
        return [_meaning(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.Constant) or not isinstance(node, ast.AST):
        return ascii(getattr(node, "value", node))
    fields = ((name, _meaning(value)) for name, value in ast.iter_fields(node) if value is not None)
    return [type(node).__name__, {name: value for name, value in fields if value}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _imported(node: ast.AST, path: Path) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    parents = path.relative_to(PACKAGE.parent).parts[: -node.level]  # none, unless the import is relative
    module = ".".join(filter(None, [*parents, node.module]))
    return [module, *(f"{module}.{alias.name}" for alias in node.names)]


def _named_beside(node: ast.AST) -> str | None:
    """The NAME of `Path(__file__).with_name("NAME")`."""
    match node:
        case ast.Call(
            ast.Attribute(ast.Call(args=[ast.Name("__file__")]), "with_name"), [ast.Constant(str(name))]
        ):
            return name
    return None
