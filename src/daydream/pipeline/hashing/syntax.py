"""Reads a source file for the code hash: its definitions, what each does, and what each refers to.

Comments, docstrings, type annotations and the wording of messages are left out.
"""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from daydream.util.files import fingerprint

# All arguments of these calls are messages: an exception, a log line or a progress bar.
_MESSAGE_CALL = re.compile(r"\w*(Error|Fault|Warning)|log\.\w+|warnings\.warn|Progress")


class Meaning(NamedTuple):
    """What a statement does."""

    digest: str  # the hash of its syntax tree, with a placeholder for each reference
    references: list[str]  # the full dotted names of the definitions and libraries that it uses, in order
    data_files: list[Path]  # the files that it names with `Path(__file__).with_name("…")`


class Module:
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
def meaning_of(module: Module, statement: ast.stmt, with_annotations: bool = False) -> Meaning:
    names = module.imports | {name: f"{module.name}.{name}" for name in module.definitions}
    names |= module.imports_in(statement)
    message_variables = _message_variables(statement) - names.keys()
    # Settings reach a stage by value, so their fields and defaults are not its code.
    is_settings = module.name.startswith("daydream.settings")
    references = []
    data_files = []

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
                    data_files.append(module.path.with_name(str(file.value)))
                    return "data file"
            case ast.Name() | ast.Attribute() if dotted_name := _dotted_name(node):
                first, dot, rest = dotted_name.partition(".")
                if first not in names:
                    return dotted_name
                references.append(names[first] + dot + rest)
                return "a reference"
            case ast.Constant(value):
                return ascii(value)
        if not isinstance(node, ast.AST):
            return node
        skipped = {"returns", "msg"}
        if node is statement:
            skipped.add("name")
        if isinstance(node, ast.arg) and not with_annotations:
            skipped.add("annotation")
        fields = {name: describe(value) for name, value in ast.iter_fields(node) if name not in skipped}
        # Empty fields are left out, because each version of Python adds some.
        return [type(node).__name__, {name: value for name, value in fields.items() if value}]

    return Meaning(fingerprint(describe(statement)), references, data_files)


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
