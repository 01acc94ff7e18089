"""Read what a function's source text says, where Python still has that text."""

import ast
import functools
import importlib.util
import linecache
from types import CodeType


def definitions_of(code: CodeType) -> list[ast.AST]:
    """Return the syntax trees of the functions that start on the line where this code does."""
    if not code.co_filename.startswith("<"):
        linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    return _definitions(source).get(code.co_firstlineno, [])


def imported_names(tree: ast.AST, package: str | None = None) -> list[str]:
    """Return every name that may be a module which this code imports, from inside `package`."""
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = node.module or ""
            if node.level and package and node.level <= package.count(".") + 1:
                base = importlib.util.resolve_name("." * node.level + base, package)
            names.add(base)
            names.update(f"{base}.{alias.name}".lstrip(".") for alias in node.names)
    return sorted(names - {""})


@functools.lru_cache(64)
def _definitions(source: str) -> dict[int, list[ast.AST]]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return {}
    by_line: dict[int, list[ast.AST]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            decorators: list[ast.expr] = getattr(node, "decorator_list", [])
            first = decorators[0] if decorators else node
            by_line.setdefault(first.lineno, []).append(node)
    return by_line
