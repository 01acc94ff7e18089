"""Cut a module in two: an excerpt with the student's tasks, and the rest, which stays hidden.

The rest runs after the excerpt and in the same namespace, so the two are still one module.
"""

import ast
import textwrap
import tomllib
from collections.abc import Collection

from rlopt.assignment.staff.questions import TEMPLATES

TEXTS = tomllib.loads((TEMPLATES / "excerpts.toml").read_text("utf-8"))
FILES = TEXTS["files"]
DOCSTRINGS = TEXTS["docstrings"]
ENGINES_METHODS = "Optimizer.__init__", "Optimizer.step"  # They serve other people's subclasses.
SOLVER = "MOST_ITERATIONS", "TOLERANCE", "conjugate_gradients"  # in agents/natural.py


def split(file: str, text: str, names: Collection[str]) -> tuple[str, str]:
    """Return the excerpt with these functions and classes, and the rest."""
    lines = text.split("\n")
    shown = {*names, *FILES[file].get("with", [])}
    excerpt = [FILES[file]["header"]]
    rest = []
    for node in ast.parse(text).body:
        if _name(node) not in shown:
            rest.append(ast.unparse(node))
        elif isinstance(node, ast.ClassDef):
            excerpt.append(_class_to_read(node, lines))
            rest += [_attached(node.name, x) for x in node.body if _is_engines(node.name, x)]
        elif isinstance(node, ast.FunctionDef):
            excerpt.append(_function_to_read(node, lines))
    return "\n\n\n".join(excerpt) + "\n", "\n".join(rest) + "\n"


def solver_module(natural: str) -> str:
    """Return a module of `conjugate_gradients` alone, for the excerpt of natural.py to import."""
    nodes = [node for node in ast.parse(natural).body if _name(node) in SOLVER]
    imports = ["from collections.abc import Callable", "import numpy as np", "Array = np.ndarray"]
    return "\n".join([*imports, *map(ast.unparse, nodes), ""])


def _name(node: ast.stmt) -> str:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return ast.unparse(node.target) if isinstance(node, ast.AnnAssign) else ""


def _is_engines(owner: str, member: ast.stmt) -> bool:
    """Say whether a class's member matters only to the rest of rlopt."""
    if isinstance(member, ast.AnnAssign):
        return "ClassVar" in ast.unparse(member.annotation)
    return f"{owner}.{_name(member)}" in ENGINES_METHODS


def _attached(owner: str, member: ast.stmt) -> str:
    """Return the code that gives a class of the excerpt this member back."""
    name = _name(member)
    if isinstance(member, ast.AnnAssign) and member.value:
        return f"{owner}.{name} = {ast.unparse(member.value)}"
    return f"{ast.unparse(member)}\n{owner}.{name} = {name}\ndel {name}"


def _source(node: ast.stmt, lines: list[str]) -> str:
    return "\n".join(lines[node.lineno - 1 : node.end_lineno])


def _docstring(name: str) -> str:
    text = DOCSTRINGS[name]
    ending = "\n" if "\n" in text else ""
    return textwrap.indent(f'"""{text}{ending}"""', "    ")


def _function_to_read(node: ast.FunctionDef, lines: list[str]) -> str:
    if node.name not in DOCSTRINGS:
        return _source(node, lines)
    old = node.body[0]
    heading = lines[node.lineno - 1 : old.lineno - 1]
    return "\n".join([*heading, _docstring(node.name), *lines[old.end_lineno : node.end_lineno]])


def _class_to_read(node: ast.ClassDef, lines: list[str]) -> str:
    members = [member for member in node.body[1:] if not _is_engines(node.name, member)]
    fields = [_source(member, lines) for member in members if isinstance(member, ast.AnnAssign)]
    methods = [_source(member, lines) for member in members if isinstance(member, ast.FunctionDef)]
    heading = f"@dataclass\n{lines[node.lineno - 1]}\n{_docstring(node.name)}"
    return "\n\n".join(filter(None, [heading, "\n".join(fields), *methods]))
