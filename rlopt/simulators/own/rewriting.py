"""Python's forms that Numba cannot read, rewritten from the source as ones that it can.

The results may use the names `_numpy_` and `_position_`, which `translation.py` supplies.
"""

import ast
import contextlib
import copy
import functools
import inspect
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

# Each function's code as it was rewritten. A worker, which may not have the source, is sent these.
REWRITTEN: dict[CodeType, CodeType] = {}
COMPREHENSIONS = "<genexpr>", "<listcomp>"
DTYPES = {"float": "float64", "int": "int64", "bool": "bool_"}


def rewritten(code: CodeType) -> CodeType:
    """Return the code rewritten, or as it is if its source is gone or has been edited since."""
    if code not in REWRITTEN:
        linecache.checkcache(code.co_filename)
        versions = _versions("".join(linecache.getlines(code.co_filename)))
        if _comparable(code) not in versions:
            return code
        REWRITTEN[code] = versions[_comparable(code)]
    return REWRITTEN[code].replace(co_filename=code.co_filename)


@functools.lru_cache(16)
def _versions(source: str) -> dict[Any, CodeType]:
    """Return the rewritten code of each function in the source, by its `_comparable` form.

    A file is compiled whole and a notebook's cell by the statement. Those give different code, so
    both are tried.
    """
    versions: dict[Any, CodeType] = {}
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(SyntaxError, ValueError):
        statements = ast.parse(source).body
        for body in *([statement] for statement in statements), statements:
            old = ast.Module(body, [])
            new = ast.fix_missing_locations(_Simplifier().visit(copy.deepcopy(old)))
            versions.update(zip(map(_comparable, _functions(old)), _functions(new), strict=True))
    return versions


class _Simplifier(ast.NodeTransformer):
    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> Any:
        self.generic_visit(node)
        return ast.copy_location(ast.ListComp(node.elt, node.generators), node)

    def visit_Call(self, node: ast.Call) -> Any:
        match self.generic_visit(node):
            case ast.Call(ast.Name("tuple"), [ast.ListComp() as new]):  # which needs no copy
                return new
            case ast.Call(ast.Attribute(_, "array" | "asarray" | "astype"), [*_, last]):
                node.args[-1] = _as_dtype(last)
        return node

    def visit_keyword(self, node: ast.keyword) -> Any:
        self.generic_visit(node)
        node.value = _as_dtype(node.value) if node.arg == "dtype" else node.value
        return node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        """`{a: x, b: y}[key]` becomes `(x, y)[_position_((a, b), key)]`."""
        match self.generic_visit(node):
            case ast.Subscript(ast.Dict(keys, values), key, ast.Load()) if keys and all(keys):
                among = ast.Tuple(list(filter(None, keys)), ast.Load())
                node.value = ast.Tuple(values, ast.Load())
                node.slice = ast.Call(ast.Name("_position_", ast.Load()), [among, key], [])
        return node

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        """`(a, *rest)` becomes `(a,) + tuple(rest)`, so that `rest` may be a list or an array."""
        self.generic_visit(node)
        if type(node.ctx) is not ast.Load or ast.Starred not in map(type, node.elts):
            return node
        parts: list[ast.expr] = [
            ast.Call(ast.Name("tuple", ast.Load()), [element.value], [])
            if isinstance(element, ast.Starred)
            else ast.Tuple([element], ast.Load())
            for element in node.elts
        ]
        whole = functools.reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), parts)
        return ast.copy_location(whole, node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        """`super().method(x)` becomes `super.method(self, x)`, for a `super` of the class."""
        self.generic_visit(node)
        parameters = node.args.posonlyargs + node.args.args
        for call in ast.walk(node) if parameters else ():
            match call:
                case ast.Call(ast.Attribute(ast.Call(ast.Name("super") as name, [])) as method):
                    method.value = name
                    call.args.insert(0, ast.Name(parameters[0].arg, ast.Load()))
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        """`a, *rest, z = x` becomes `a, rest, z = x[0], x[1:-1], x[-1]`."""
        self.generic_visit(node)
        targets = getattr(node.targets[0], "elts", []) if len(node.targets) == 1 else []
        at = next((k for k, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if at is None:
            return node
        after = len(targets) - at - 1
        places = [*range(at), f"{at}:{-after or ''}", *range(-after, 0)]
        lines = ["_whole_ = tuple(0)", *(f"_ = _whole_[{place}]" for place in places)]
        steps: list[Any] = ast.parse("\n".join(lines)).body
        for part in (part for step in steps for part in ast.walk(step)):
            ast.copy_location(part, node)
        steps[0].value.args[0] = node.value
        targets[at] = targets[at].value
        for step, target in zip(steps[1:], targets):
            step.targets = [target]
        return steps


def _as_dtype(node: ast.expr) -> ast.expr:
    if not (isinstance(node, ast.Name) and node.id in DTYPES):
        return node
    return ast.Attribute(ast.Name("_numpy_", ast.Load()), DTYPES[node.id], ast.Load())


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _within(inner)


def _functions(tree: ast.Module) -> list[CodeType]:
    module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return [inner for inner in _within(module) if inner.co_name not in COMPREHENSIONS]


def _comparable(code: CodeType) -> Any:
    """Return what two compilations of one function share, whatever flags they were made with."""
    return tuple(
        (inner.co_firstlineno, inner.co_code, inner.co_names, inner.co_varnames, inner.co_freevars)
        + tuple(repr(value) for value in inner.co_consts if not inspect.iscode(value))
        for inner in _within(code)
    )
