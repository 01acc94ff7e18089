"""Small changes to a student's function. One that makes it right shows where the mistake is.

A hint quotes the student's own code and names the kind of change, never its result. This file runs
in the child process, so it imports nothing from rlopt.
"""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

ARITHMETIC = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.MatMult
TARGETS = ast.Name, ast.Attribute, ast.Subscript
COMPARISONS = ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq
ALIKE = (
    "sum mean max min median prod std var cumsum argmax argmin",
    "exp log sqrt square abs sign exp2 expm1 log2 log10 log1p tanh",
    "maximum minimum", "zeros ones empty", "zeros_like ones_like empty_like", "any all",
    "dot outer multiply", "vstack hstack concatenate stack", "triu tril", "logical_and logical_or",
)  # fmt: skip
WRAPPINGS = {
    "-X": "the sign of {} is wrong",
    "X + 1": "{} is off by one", "X - 1": "{} is off by one", "1 - X": "{} needs its complement",
    "X ** 2": "{} lacks a power", "X ** 0.5": "{} lacks a root", "1 / X": "{} is upside down",
    "X * 2": "{} is off by a constant factor", "X / 2": "{} is off by a constant factor",
    "X.T": "{} has its axes the wrong way round", "X[::-1]": "{} runs in the wrong direction",
    "X[:, None]": "{} is broadcast along the wrong axis",
    "X * 1.0": "{} needs to be a new float array",
    "np.exp(X)": "a function is missing around {}", "np.log(X)": "a function is missing around {}",
    "abs(X)": "a function is missing around {}",
}  # fmt: skip
COMBINATIONS = {
    "X * Y": "a factor is missing at {}", "X / Y": "a division is missing at {}",
    "X + Y": "a term is missing at {}", "X - Y": "a term is missing at {}",
    "X * (1 - Y)": "a factor is missing at {}", "X ** Y": "{} lacks a power",
}  # fmt: skip

Edit = tuple[str, Any]  # a hint with {} for the student's code, and what takes the node's place


def edited_functions(tree: Any, block: str, scope: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield a hint and a function for each version with one change, the likeliest first.

    A change can make a loop endless, so each turn of a loop calls the scope's `_turn`.
    """
    for name in block.split("."):
        tree = [node for node in tree.body if getattr(node, "name", None) == name][-1]
    tree.body = tree.body[ast.get_docstring(tree) is not None :]
    tree.decorator_list = []
    places = list(_places(tree.body))
    names = _names(tree)
    blocks = list(_blocks(tree))

    def versions() -> Iterator[str]:
        singly = [[place] for place in places]
        twice = list(_similar_pairs(places))
        for kind in _removals, _substitutions, _other_names:
            yield from _try_edits(singly, kind, names)
        for kind in _removals, _substitutions:
            yield from _try_edits(twice, kind, names)
        for statements in blocks:
            yield from _rearranged(statements)
        for kind in _targets, _additions, _added_names:
            yield from _try_edits(singly, kind, names)

    loops = [node.body for node in ast.walk(tree) if isinstance(node, ast.For | ast.While)]
    (count,) = ast.parse("_turn()").body
    for hint in versions():
        made: dict[str, Any] = {}
        for body in loops:
            body.insert(0, count)
        try:
            exec(compile(ast.Module([tree], []), "<edited>", "exec"), scope, made)
        except (SyntaxError, ValueError, TypeError):
            continue
        finally:
            for body in loops:
                del body[0]
        yield hint, made[tree.name]


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Every node below a node or a list, innermost first, as a container and a key in it."""
    slots: Any = holder if isinstance(holder, list) else vars(holder)
    for key in range(len(holder)) if isinstance(holder, list) else holder._fields:
        node = slots[key] if isinstance(holder, list) else slots.get(key)
        if isinstance(node, ast.AST | list):
            yield from _places(node)
        if isinstance(node, ast.expr | ast.stmt) and key != "func":
            yield slots, key


def _blocks(function: ast.AST) -> Iterator[list[Any]]:
    return (
        vars(node)["body"]
        for node in ast.walk(function)
        if isinstance(vars(node).get("body"), list)
    )


def _names(function: Any) -> list[str]:
    """The arguments, variables and settings that an expression could have used."""
    nodes = list(ast.walk(function))
    names = [argument.arg for argument in function.args.args]
    names += [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    if "self" in names:
        names += [
            ast.unparse(node) for node in nodes if _is_variable(node) and "attr" in vars(node)
        ]
        names += [f"self.{name}" for name in ("lr", "beta", "beta1", "beta2", "eps", "t")]
    return [name for name in dict.fromkeys(names) if name != "self"]


def _is_variable(node: Any) -> bool:
    if isinstance(node, ast.Attribute):
        return getattr(node.value, "id", "") == "self"
    return isinstance(node, ast.Name) and node.id not in ("self", "np", "math")


def _similar_pairs(places: list[Any]) -> Iterator[tuple[Any, ...]]:
    """Return the pairs of expressions that differ only in names: a slip is often made twice."""
    forms: dict[str, list[Any]] = {}
    for slots, key in places:
        if isinstance(slots[key], ast.BinOp | ast.Call | ast.Compare):
            form = re.sub(r"[A-Za-z_][\w.]*", "x", ast.unparse(slots[key]))
            forms.setdefault(form, []).append((slots, key))
    return (pair for alike in forms.values() for pair in itertools.combinations(alike, 2))


def _try_edits(groups: list[Any], kind: Any, names: list[str]) -> Iterator[str]:
    """Make each edit of this kind at all of a group's places, yield its hint, and undo it."""
    for group in groups:
        nodes = [slots[key] for slots, key in group]
        stored = isinstance(getattr(nodes[0], "ctx", None), ast.Store)
        if getattr(nodes[0], "id", "") in ("self", "np", "math") or stored != (kind == _targets):
            continue
        quoted = _quote(nodes[0])
        line = nodes[0].lineno
        again = "".join(f", and the same change at line {node.lineno}" for node in nodes[1:])
        for edits in filter(all, itertools.zip_longest(*(kind(node, names) for node in nodes))):
            for (slots, key), (_, new) in zip(group, edits):
                slots[key] = ast.fix_missing_locations(new)
            yield f"line {line}: " + edits[0][0].replace("{}", quoted) + again
            for (slots, key), node in zip(group, nodes):
                slots[key] = node


def _quote(node: Any) -> str:
    text = ast.unparse(node).splitlines()[0]
    return f"`{text}`" if len(text) <= 70 else f"`{text[:67]}...`"


def _filled(template: str, **parts: Any) -> Any:
    """An expression, with the given nodes in place of names."""
    holder = [ast.parse(template, mode="eval").body]
    for slots, key in list(_places(holder)):
        slots[key] = parts.get(getattr(slots[key], "id", ""), slots[key])
    return holder[0]


def _with(node: Any, **fields: Any) -> Any:
    return type(node)(**{name: getattr(node, name, None) for name in node._fields} | fields)


def _substitutions(node: Any, _: list[str]) -> Iterator[Edit]:
    """Yield the edits that mend a wrong operator, bracket, number, function or axis."""
    if isinstance(node, ast.BinOp):
        for new in _regrouped(node):
            yield "Python groups {} otherwise than the formula does: mind the brackets", new
        if isinstance(left := node.left, ast.BinOp) and isinstance(node.op, ast.Mult):
            new = _with(left, right=ast.BinOp(left.right, ast.Pow(), node.right))
            yield f"{_quote(_with(node, left=left.right))} multiplies: a power is `**`", new
    if isinstance(node, ast.BinOp | ast.AugAssign):
        for op in *ARITHMETIC, ast.BitAnd, ast.BitOr:
            if isinstance(node.op, ast.BitAnd | ast.BitOr) == (op not in ARITHMETIC):
                yield "{} has the wrong operator", _with(node, op=op())
    if isinstance(node, ast.BinOp):
        yield "the two sides of {} are exchanged", _with(node, left=node.right, right=node.left)
    elif isinstance(node, ast.AugAssign):
        plain = ast.Assign([node.target], node.value)
        yield "{} builds on the old value, where it should replace it", plain
        both = ast.BinOp(_filled(ast.unparse(node.target)), node.op, node.value)
        yield "{} works in place, on an array that is shared", ast.Assign([node.target], both)
    elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], TARGETS):
        adding = ast.AugAssign(target, ast.Add(), node.value)
        yield "{} replaces the old value, where it should build on it", adding
    elif isinstance(node, ast.Compare):
        yield from (("{} compares wrongly", _with(node, ops=[op()])) for op in COMPARISONS)
    elif isinstance(node, ast.BoolOp):
        other = ast.Or() if isinstance(node.op, ast.And) else ast.And()
        yield "{} joins its conditions wrongly", _with(node, op=other)
    elif isinstance(node, ast.IfExp):
        yield "the branches of {} are exchanged", _with(node, body=node.orelse, orelse=node.body)
    elif isinstance(node, ast.Call):
        yield from _other_calls(node)
    children = [*ast.iter_child_nodes(node), *(k.value for k in getattr(node, "keywords", []))]
    for child in children:  # quoted with what is around it, since a number alone says nothing
        number = child.operand if isinstance(child, ast.UnaryOp) else child
        if isinstance(number, ast.Constant) and isinstance(value := number.value, int | float):
            for number.value in dict.fromkeys([value + 1, value - 1, 0, 1, 2, 0.5, -value]):
                yield f"the number {value!r} in {{}} is not the right one", node
            number.value = value


def _regrouped(node: ast.BinOp, again: bool = True) -> Iterator[Any]:
    left = node.left
    right = node.right
    found = []
    if isinstance(left, ast.BinOp):
        found.append(_with(left, right=_with(node, left=left.right)))
    if isinstance(right, ast.BinOp):
        found.append(_with(right, left=_with(node, right=right.left)))
        found.append(_with(right, right=_with(node, right=right.right)))
    if isinstance(left, ast.BinOp) and isinstance(right, ast.BinOp):  # a + 1 - b * c
        middle = _with(node, left=left.right, right=right.left)
        yield _with(left, right=_with(right, left=middle))
        yield _with(right, left=_with(left, right=middle))
    if isinstance(left, ast.Call) and left.args:
        yield _with(left, args=[_with(node, left=left.args[0]), *left.args[1:]])
    for new in found:
        yield new
        for side in ("left", "right") if again else ():
            if isinstance(inner := getattr(new, side), ast.BinOp):
                yield from (
                    _with(new, **{side: regrouped}) for regrouped in _regrouped(inner, False)
                )


def _other_calls(call: Any) -> Iterator[Edit]:
    field = "attr" if isinstance(call.func, ast.Attribute) else "id"
    name, args = getattr(call.func, field, ""), call.args
    for group in (group.split() for group in ALIKE if name in group.split()):
        for other in group:
            new = _with(call, func=_with(call.func, **{field: other}))
            yield f"{name} is the wrong function in {{}}", new
    for i, j in itertools.combinations(range(len(args)), 2):
        swapped = list(args)
        swapped[i], swapped[j] = args[j], args[i]
        yield "the arguments of {} are in the wrong order", _with(call, args=swapped)
    if args and isinstance(inner := args[0], ast.BinOp):
        for side in "left", "right":
            new = _with(inner, **{side: _with(call, args=[getattr(inner, side), *args[1:]])})
            yield "the brackets of {} take in too much", new
    kept = [word for word in call.keywords if word.arg not in ("axis", "keepdims")]
    for words in "axis=0", "axis=1", "axis=0, keepdims=True", "axis=1, keepdims=True", "":
        new = _with(call, keywords=kept + _filled(f"f({words})").keywords)
        yield "{} does not work along the right axis, or does not keep it", new
    kept = [word for word in call.keywords if word.arg != "dtype"]
    floats = _with(call, keywords=kept + _filled("f(dtype=float)").keywords)
    yield "{} does not make an array of floats", floats


def _other_names(node: Any, names: list[str]) -> Iterator[Edit]:
    if _is_variable(node):
        yield from (("{} is not the variable that belongs there", _filled(x)) for x in names)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from (
            ("the fixed number {} stands where a variable belongs", _filled(x)) for x in names
        )


def _targets(node: Any, names: list[str]) -> Iterator[Edit]:
    if isinstance(node, ast.Tuple):
        yield "the names in {} are in the wrong order", _with(node, elts=node.elts[::-1])
    for _, new in _other_names(node, [name for name in names if name.startswith("self.")]):
        yield (
            "the result is stored in {}, which is not where it is needed",
            _with(new, ctx=node.ctx),
        )


def _removals(node: Any, _: list[str]) -> Iterator[Edit]:
    """Yield the edits that remove something which the formula may not have."""
    if isinstance(node, ast.BinOp):
        for kept, dropped in (node.left, node.right), (node.right, node.left):
            yield f"{_quote(dropped)} does not belong in {{}}", kept
    elif isinstance(node, ast.UnaryOp):
        yield "the sign or negation in {} does not belong", node.operand
    elif isinstance(node, ast.Call):
        for kept in node.args + ([node.func.value] if isinstance(node.func, ast.Attribute) else []):
            yield "the outer call in {} does something that the formula does not", kept
    elif isinstance(node, ast.Subscript | ast.Attribute) and not _is_variable(node):
        yield "the last part of {} does not belong", node.value
    elif isinstance(node, ast.IfExp):
        yield from (("{} needs no condition", kept) for kept in (node.body, node.orelse))
    elif isinstance(node, ast.BoolOp):
        yield from (("{} has a condition too many", kept) for kept in node.values)
    elif isinstance(node, ast.If):
        for truth in False, True:
            yield "the special case {} does not belong", _with(node, test=ast.Constant(truth))
    elif isinstance(node, ast.stmt):
        yield "{} does something that the formula does not", ast.Pass()
        for start in (0.0, 1.0) if isinstance(node, ast.Assign) else ():
            yield "{} sets the wrong value", _with(node, value=ast.Constant(start))


def _rearranged(statements: list[Any]) -> Iterator[str]:
    """A statement that runs too early, too late, or on the wrong side of a loop's end."""
    before = list(statements)
    for i, statement in enumerate(before):
        place = f"line {statement.lineno}: {_quote(statement)}"
        for j in range(i + 1, len(before)):
            statements[i : j + 1] = [*before[i + 1 : j + 1], statement]
            yield f"{place} runs too early"
            statements[i : j + 1] = [before[j], *before[i:j]]
            yield f"line {before[j].lineno}: {_quote(before[j])} runs too late"
            statements[:] = before
        if isinstance(statement, ast.For | ast.While):
            body = list(statement.body)
            for k, inner in enumerate(body):
                for side in 0, 1:
                    del statement.body[k]
                    statements.insert(i + side, inner)
                    yield f"line {inner.lineno}: {_quote(inner)} does not belong inside the loop"
                    statements[:], statement.body[:] = before, body
            for k, end in (i + 1, len(body)), (i - 1, 0):
                if 0 <= k < len(before):
                    statement.body.insert(end, statements.pop(k))
                    yield f"line {before[k].lineno}: {_quote(before[k])} belongs inside the loop"
                statements[:], statement.body[:] = before, body


def _additions(node: Any, _: list[str]) -> Iterator[Edit]:
    if isinstance(node, ast.Call) and node.args:
        yield "{} is not what the formula does there", _filled("X ** 2", X=node.args[0])
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        yield "{} has the wrong base", _filled("np.exp(X)", X=node.right)
    if isinstance(node, ast.expr) and not isinstance(node, ast.Constant | ast.Slice | ast.Tuple):
        yield from ((hint, _filled(template, X=node)) for template, hint in WRAPPINGS.items())


def _added_names(node: Any, names: list[str]) -> Iterator[Edit]:
    if isinstance(node, ast.BinOp | ast.Call | ast.Subscript) or _is_variable(node):
        for (template, hint), name in itertools.product(COMBINATIONS.items(), names):
            yield hint, _filled(template.replace("Y", name), X=node)
