"""Find what keeps the code that a student wrote from being the code that runs."""

import ast
from collections.abc import Iterator

from rlopt.assignment.task_runner import parse
from rlopt.assignment.tasks import Task


def misplaced(code: bytes, task: Task) -> str:
    """Say which name is defined twice, or that a method is not in its class, or return ""."""
    try:
        module = parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ""
    scope: ast.AST = module
    path: list[str] = []
    for name in task.block.split("."):
        path.append(name)
        found = _definitions(scope, name)
        if len(found) > 1:
            return _twice(".".join(path), found, task.file)
        if not found and isinstance(scope, ast.ClassDef):
            return f"the class {scope.name} has no method {name}: check its name and indentation"
        if not found:
            return ""
        scope = found[0]

    if inner := _definitions(scope, path[-1]):
        lines = f"at line {inner[0].lineno}, inside the one at line {found[0].lineno}"
        return f"{task.block} is defined twice in {task.file}: {lines}. Keep only one"
    calls = (node.func for node in ast.walk(scope) if isinstance(node, ast.Call))
    for helper in (function.id for function in calls if isinstance(function, ast.Name)):
        if len(found := _definitions(module, helper)) > 1:
            return _twice(helper, found, task.file)
    return ""


def is_begun(code: bytes, task: Task) -> bool:
    """Say whether the task's function has a `return`, which the starter code has not."""
    try:
        scope: ast.AST = parse(code)
        for name in task.block.split("."):
            scope = _definitions(scope, name)[-1]
    except (SyntaxError, ValueError, RecursionError, MemoryError, IndexError):
        return False
    return any(isinstance(node, ast.Return) for node in ast.walk(scope))


def _twice(name: str, found: list[ast.stmt], file: str) -> str:
    *earlier, last = (str(node.lineno) for node in found)
    times = "twice" if len(found) == 2 else f"{len(found)} times"
    lines = f"at lines {', '.join(earlier)} and {last}"
    return f"{name} is defined {times} in {file}, {lines}. Python uses the last: keep only one"


def _definitions(scope: ast.AST, name: str) -> list[ast.stmt]:
    """Return the statements that define the name in a module, a class or a function."""
    found: list[ast.stmt] = []
    for node in _statements(scope):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(scope, ast.FunctionDef):  # A variable may have its function's name.
            names = []
        elif isinstance(node, ast.Assign):
            names = [target.id for target in node.targets if isinstance(target, ast.Name)]
        elif isinstance(node, ast.ImportFrom):
            names = [alias.asname or alias.name for alias in node.names]
        else:
            names = []
        if name in names:
            found.append(node)
    return found


def _statements(scope: ast.AST) -> Iterator[ast.stmt]:
    """Yield a scope's own statements, without those that run only if the file is a script."""
    for node in ast.iter_child_nodes(scope):
        is_script = isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
        if isinstance(node, ast.stmt) and not is_script:
            yield node
            if not isinstance(node, ast.FunctionDef | ast.ClassDef):
                yield from _statements(node)
