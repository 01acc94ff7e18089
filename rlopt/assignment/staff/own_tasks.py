"""An instructor's own task, made from a function and its inputs."""

import ast
import inspect
import re
import runpy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlopt.assignment.child.probing import Probe, attempt
from rlopt.assignment.staff.probes import probe
from rlopt.assignment.staff.questions import BUILT_IN, SECTIONS, check_keys
from rlopt.assignment.tasks import PERSONAL, TASKS, Task
from rlopt.errors import UserError

KEYS = {
    "function": str,
    "inputs": list,
    "hidden": list,
    "title": str,
    "text": str,
    "points": object,
}


class OwnTask(NamedTuple):
    task: Task
    text: str
    source: str  # the instructor's whole file
    function: Any
    shown: list[Probe]
    hidden: list[Probe]

    def stub_source(self) -> str:
        """Return the function without its body, and the imports and constants of its signature."""
        tree = ast.parse(self.source)
        node = [n for n in tree.body if getattr(n, "name", "") == self.task.block][-1]
        assert isinstance(node, ast.FunctionDef)
        heading = {
            n.id
            for part in (node.args, node.returns)
            if part
            for n in ast.walk(part)
            if isinstance(n, ast.Name)
        }
        needed = [
            ast.unparse(n)
            for n in tree.body
            if isinstance(n, ast.Import | ast.ImportFrom | ast.Assign)
            and _binds(n) & heading - {"np"}
        ]
        node.body = [*node.body[: bool(ast.get_docstring(node))], ast.Pass()]
        node.decorator_list = []
        return "\n".join(["import numpy as np", *needed, "", "", ast.unparse(node), ""])


def _binds(statement: Any) -> set[str]:
    if isinstance(statement, ast.Assign):
        return set(map(ast.unparse, statement.targets))
    return {(alias.asname or alias.name).split(".")[0] for alias in statement.names}


def own_task(name: str, table: dict[str, Any]) -> OwnTask:
    """Make a task from a table [tasks.NAME]. The function is tried on every input at once."""
    where = f"[tasks.{name}]"
    if not re.fullmatch("[a-z][a-z0-9_]{0,30}", name):
        raise UserError(f"{where}: a name is a letter, then up to 30 letters, digits or _")
    if name in (*TASKS, *PERSONAL, *BUILT_IN, *SECTIONS):
        raise UserError(f"{where}: that name is taken, so choose another")
    check_keys(where, table, KEYS, "function", "inputs")
    file, _, block = table["function"].rpartition(":")
    if not (file.endswith(".py") and Path(file).is_file()):
        raise UserError(f"{where}: function must be FILE.py:NAME, and {table['function']} is not")
    try:
        source = Path(file).read_text("utf-8-sig")
        function = runpy.run_path(file).get(block)
    except Exception as error:
        raise UserError(f"{where}: {file} cannot be imported: {error!r}") from None
    if not any(isinstance(n, ast.FunctionDef) and n.name == block for n in ast.parse(source).body):
        raise UserError(f"{where}: {file} defines no function {block}")

    title = " ".join(table.get("title", name).split())
    task = Task(title, f"agents/task_{name}.py", block, table.get("points", 10))
    shown, hidden = (
        [
            _probe(f"{where}, {key} {n}", block, function, arguments)
            for n, arguments in enumerate(table.get(key, []), 1)
        ]
        for key in ("inputs", "hidden")
    )
    text = table.get("text") or inspect.getdoc(function) or ""
    return OwnTask(task, text, source, function, shown, hidden)


def _probe(where: str, block: str, function: Any, given: Any) -> Probe:
    """`given` has the arguments by name or in order. A list becomes an array."""
    try:
        bind = inspect.signature(function).bind
        bound = bind(**given) if isinstance(given, dict) else bind(*given)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            kind = np.asarray(value).dtype.kind
            if not (kind in "fiub" and np.isfinite(value).all() or isinstance(value, str | None)):
                raise ValueError(f"{name} must be text, a finite number or an array of them")
        made = probe(**bound.arguments)
    except (TypeError, ValueError) as error:
        raise UserError(f"{where} does not fit {block}: {error}") from None
    first, again = attempt(block, function, made), attempt(block, function, made)
    if first.raised:
        raise UserError(f"{where}: {block} fails, as {first.error}")
    if first.changed or first != again or np.isnan(np.array(first.values, float)).any():
        raise UserError(
            f"{where}: {block} must leave its arguments as they are, and return the same finite "
            "numbers each time"
        )
    return made
