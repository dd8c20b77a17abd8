"""A hash of the code that a stage's function can run.

The hash follows references from the function to other top-level definitions in the package.
Each definition is known by the order in which it was reached, so its name and its file play no part.
Comments, docstrings, type annotations and the wording of messages are left out too.
"""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from daydream._files import fingerprint
from daydream._memo import remembered
from daydream._paths import PACKAGE
from daydream._provenance import content_hash

# These modules shape no result. They find paths, report progress, hold locks and move bytes.
_UNHASHED = (
    "daydream._configured",
    "daydream._errors",
    "daydream._journal",
    "daydream._locks",
    "daydream._memo",
    "daydream._paths",
    "daydream._progress",
    "daydream.corpus.download",
)
# All arguments of these calls are messages: an exception, a log line or a progress bar.
_MESSAGE_CALL = re.compile(r"\w*(Error|Fault|Warning)|log\.\w+|warnings\.warn|progress|.*\.set_postfix_str")


def code_hash(function: str) -> str:
    """Return the hash for a function's full dotted name. It is cached until a file of the package changes."""
    return remembered(fingerprint([function, _package_state()]), lambda: ReachedCode(function).hash)


@cache
def _package_state() -> str:
    files = sorted(path for path in PACKAGE.rglob("*") if "__pycache__" not in path.parts and path.is_file())
    stats = [(str(path), path.stat()) for path in files]
    return fingerprint([[name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns] for name, stat in stats])


class _Module:
    """One source file, sorted into imports, named definitions and other statements."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self.path = path
        self.imports: dict[str, str] = {}
        self.definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        self.side_effects: list[ast.stmt] = []
        for statement in ast.parse(path.read_bytes()).body:
            if names := _names_defined_by(statement):
                for defined in names:
                    self.definitions[defined].append(statement)
                continue
            self.imports |= self.imports_in(statement)
            if not _is_inert(statement):
                self.side_effects.append(statement)

    def imports_in(self, statement: ast.stmt) -> dict[str, str]:
        """Map each name that the statement imports to its full dotted name."""
        found = {}
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    found[alias.asname or top] = alias.name if alias.asname else top
            elif isinstance(node, ast.ImportFrom):
                parts = self.name.split(".") + (["__init__"] if self.path.stem == "__init__" else [])
                package = parts[: -node.level] if node.level else []
                for alias in node.names:
                    full_name = [*package, *filter(None, [node.module]), alias.name]
                    found[alias.asname or alias.name] = ".".join(full_name)
        return found


@cache
def _module(package: Path, name: str) -> _Module | None:
    path = package.joinpath(*name.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    # On a file system that ignores case, the class Rules would pass for the module rules.
    return _Module(name, path) if name.islower() and path.is_file() else None


class ReachedCode:
    """Everything that one function can run, with the source and data files that hold it."""

    def __init__(self, function: str, package: Path = PACKAGE) -> None:
        self.files: set[Path] = set()
        self.descriptions: list[Any] = []
        self._package = package
        self._numbers: dict[tuple[str, str], int] = {}
        self._pending: list[tuple[_Module, list[ast.stmt]]] = []
        self._resolve(function)
        if not self._pending:
            raise LookupError(f"There is no function {function}.")
        # Describing one definition adds those that it refers to.
        for module, statements in self._pending:
            self.descriptions.append([self._describe_statement(module, each) for each in statements])

    @property
    def hash(self) -> str:
        return fingerprint(self.descriptions)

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

    def _number(self, module: _Module, name: str) -> int:
        if (module.name, name) not in self._numbers:
            self._numbers[module.name, name] = len(self._pending)
            self._pending.append((module, module.definitions[name]))
            self._note_import_of(module)
        return self._numbers[module.name, name]

    def _note_import_of(self, module: _Module) -> None:
        """Add what merely importing the module and its packages does."""
        if module.path in self.files:
            return
        self.files.add(module.path)
        if module.side_effects:
            self._pending.append((module, module.side_effects))
        parent = module.name.rpartition(".")[0]
        if parent and (package := _module(self._package, parent)):
            self._note_import_of(package)

    def _describe_statement(self, module: _Module, statement: ast.stmt) -> Any:
        names = module.imports | {name: f"{module.name}.{name}" for name in module.definitions}
        names |= module.imports_in(statement)
        message_variables = _message_variables(statement) - names.keys()
        # A stage's own annotations decide how its arguments are read from their files.
        is_stage_function = not self.descriptions
        # Settings reach a stage by value, so their fields and defaults are not its code.
        is_settings = module.name.startswith("daydream.settings")

        def describe(node: Any) -> Any:
            """Return the syntax tree as plain data."""
            match node:
                case list():
                    return [found for each in node if (found := describe(each)) is not None]
                case ast.stmt() if _is_inert(node):
                    return None
                case ast.AnnAssign() if is_settings:
                    return None
                case ast.Assign([ast.Name(name)], value) if name in message_variables and _is_text(value):
                    return None
                case ast.Raise(ast.Call(function)):
                    return ["Raise", describe(function)]
                case ast.Call(function) if _is_message_call(node):
                    return ["Call", describe(function)]
                case ast.Call(ast.Attribute(ast.Call(args=[ast.Name("__file__")]), "with_name"), [file]):
                    if isinstance(file, ast.Constant):
                        return self._describe_data(module.path.with_name(str(file.value)))
                case ast.Name() | ast.Attribute() if dotted_name := _dotted_name(node):
                    first, dot, rest = dotted_name.partition(".")
                    return self._resolve(names[first] + dot + rest) if first in names else dotted_name
                case ast.Constant(value):
                    return ascii(value)
            if not isinstance(node, ast.AST):
                return node
            skipped = {"returns", "msg"}
            if node is statement:
                skipped.add("name")
            if isinstance(node, ast.arg) and not is_stage_function:
                skipped.add("annotation")
            fields = {name: describe(value) for name, value in ast.iter_fields(node) if name not in skipped}
            # Empty fields are left out, because each version of Python adds some.
            return [type(node).__name__, {name: value for name, value in fields.items() if value}]

        return describe(statement)

    def _describe_data(self, path: Path) -> Any:
        """Describe a file or folder that a module names beside itself, such as its templates."""
        self.files.update(path.rglob("[!.]*") if path.is_dir() else [path])
        if path.suffix == ".py":
            script = _Module("daydream.script", path)
            script.definitions.clear()
            return [self._describe_statement(script, each) for each in ast.parse(path.read_bytes()).body]
        return content_hash(path)


def _names_defined_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        targets = [statement.target]
    else:
        return []
    names = [node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _is_inert(statement: ast.stmt) -> bool:
    """Tell whether a statement is only a docstring, an import or a message."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.If(ast.Name("TYPE_CHECKING")):
            return True
        case ast.Expr(value):
            return isinstance(value, ast.Constant) or _is_message_call(value)
    return False


def _is_message_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(_MESSAGE_CALL.fullmatch(_dotted_name(node.func)))


def _dotted_name(node: ast.expr) -> str:
    """Return "a.b.c" for such an expression, and an empty string for any other."""
    if isinstance(node, ast.Attribute) and (owner := _dotted_name(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _message_variables(statement: ast.stmt) -> set[str]:
    """Return the variables that are read by messages and by nothing else."""
    nodes = list(ast.walk(statement))
    messages = [node for node in nodes if isinstance(node, ast.Raise) or _is_message_call(node)]
    in_messages = {node for message in messages for node in ast.walk(message)}
    reads = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    read_elsewhere = {node.id for node in reads if node not in in_messages}
    return {node.id for node in reads} - read_elsewhere


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_text(node.body) or _is_text(node.orelse)
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
