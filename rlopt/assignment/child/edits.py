"""These are the small changes that may mend one node of a student's function.

Each kind of edit is a function that takes a node and the names of the variables in reach, and
yields edits. A hint quotes the student's own code and names the kind of change, never its result.
"""

import ast
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .syntax import expression, is_variable, quote, replaced

ARITHMETIC = ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.MatMult
BITWISE = ast.BitAnd, ast.BitOr
COMPARISONS = ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq
SINGLE_TARGETS = ast.Name, ast.Attribute, ast.Subscript
AXIS_KEYWORDS = "axis=0", "axis=1", "axis=0, keepdims=True", "axis=1, keepdims=True", ""

# The functions on each line are easily taken for each other.
SIMILAR_FUNCTIONS = (
    "sum mean max min median prod std var cumsum argmax argmin",
    "exp log sqrt square abs sign exp2 expm1 log2 log10 log1p tanh",
    "maximum minimum",
    "zeros ones empty",
    "zeros_like ones_like empty_like",
    "any all",
    "dot outer multiply",
    "vstack hstack concatenate stack",
    "triu tril",
    "logical_and logical_or",
)

# In these templates, X is the student's expression and Y is a variable. Each has its hint.
WRAPPINGS = {
    "-X": "the sign of {} is wrong",
    "X + 1": "{} is off by one",
    "X - 1": "{} is off by one",
    "1 - X": "{} needs its complement",
    "X ** 2": "{} lacks a power",
    "X ** 0.5": "{} lacks a root",
    "1 / X": "{} is upside down",
    "X * 2": "{} is off by a constant factor",
    "X / 2": "{} is off by a constant factor",
    "X.T": "{} has its axes the wrong way round",
    "X[::-1]": "{} runs in the wrong direction",
    "X[:, None]": "{} is broadcast along the wrong axis",
    "X * 1.0": "{} needs to be a new float array",
    "np.exp(X)": "a function is missing around {}",
    "np.log(X)": "a function is missing around {}",
    "abs(X)": "a function is missing around {}",
}
COMBINATIONS = {
    "X * Y": "a factor is missing at {}",
    "X / Y": "a division is missing at {}",
    "X + Y": "a term is missing at {}",
    "X - Y": "a term is missing at {}",
    "X * (1 - Y)": "a factor is missing at {}",
    "X ** Y": "{} lacks a power",
}


class Edit(NamedTuple):
    hint: str  # with {} where the student's code is quoted
    replacement: ast.AST


Kind = Callable[[ast.AST, list[str]], Iterator[Edit]]


def removals(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Yield the edits that remove something which the formula may not have."""
    if isinstance(node, ast.BinOp):
        yield Edit(quote(node.right) + " does not belong in {}", node.left)
        yield Edit(quote(node.left) + " does not belong in {}", node.right)
    elif isinstance(node, ast.UnaryOp):
        yield Edit("the sign or negation in {} does not belong", node.operand)
    elif isinstance(node, ast.Call):
        operands = list(node.args)
        if isinstance(node.func, ast.Attribute):  # In x.sum(), the operand is x.
            operands.append(node.func.value)
        for operand in operands:
            yield Edit("the outer call in {} does something that the formula does not", operand)
    elif isinstance(node, ast.Subscript | ast.Attribute) and not is_variable(node):
        yield Edit("the last part of {} does not belong", node.value)
    elif isinstance(node, ast.IfExp):
        for branch in node.body, node.orelse:
            yield Edit("{} needs no condition", branch)
    elif isinstance(node, ast.BoolOp):
        for condition in node.values:
            yield Edit("{} has a condition too many", condition)
    elif isinstance(node, ast.If):
        for truth in False, True:
            decided = replaced(node, test=ast.Constant(truth))
            yield Edit("the special case {} does not belong", decided)
    elif isinstance(node, ast.stmt):
        yield Edit("{} does something that the formula does not", ast.Pass())
        if isinstance(node, ast.Assign):
            for value in 0.0, 1.0:
                yield Edit("{} sets the wrong value", replaced(node, value=ast.Constant(value)))


def substitutions(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Yield the edits that mend a wrong operator, bracket, number, function or axis."""
    if isinstance(node, ast.BinOp):
        yield from _other_arithmetic(node)
    elif isinstance(node, ast.AugAssign):
        yield from _other_updates(node)
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], SINGLE_TARGETS):
        adding = ast.AugAssign(node.targets[0], ast.Add(), node.value)
        yield Edit("{} replaces the old value, where it should build on it", adding)
    elif isinstance(node, ast.Compare):
        for comparison in COMPARISONS:
            yield Edit("{} compares wrongly", replaced(node, ops=[comparison()]))
    elif isinstance(node, ast.BoolOp):
        other = ast.Or() if isinstance(node.op, ast.And) else ast.And()
        yield Edit("{} joins its conditions wrongly", replaced(node, op=other))
    elif isinstance(node, ast.IfExp):
        exchanged = replaced(node, body=node.orelse, orelse=node.body)
        yield Edit("the branches of {} are exchanged", exchanged)
    elif isinstance(node, ast.Call):
        yield from _other_functions(node)
        yield from _other_arguments(node)
        yield from _other_keywords(node)
    yield from _other_numbers(node)


def other_variables(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Yield the edits that put a variable in place of another, or of a number."""
    if is_variable(node):
        hint = "{} is not the variable that belongs there"
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        hint = "the fixed number {} stands where a variable belongs"
    else:
        return
    for name in names:
        yield Edit(hint, expression(name))


def other_targets(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Yield the edits of an assignment's left side. No other kind applies there."""
    if isinstance(node, ast.Tuple):
        yield Edit("the names in {} are in the wrong order", replaced(node, elts=node.elts[::-1]))
    elif is_variable(node):
        for name in names:
            if name.startswith("self."):
                target = replaced(expression(name), ctx=ast.Store())
                yield Edit("the result is stored in {}, which is not where it is needed", target)


def additions(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Yield the edits that apply one more operation to an expression."""
    if isinstance(node, ast.Call) and node.args:
        squared = expression("X ** 2", X=node.args[0])
        yield Edit("{} is not what the formula does there", squared)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        yield Edit("{} has the wrong base", expression("np.exp(X)", X=node.right))
    if isinstance(node, ast.expr) and not isinstance(node, ast.Constant | ast.Slice | ast.Tuple):
        for template, hint in WRAPPINGS.items():
            yield Edit(hint, expression(template, X=node))


def added_variables(node: ast.AST, names: list[str]) -> Iterator[Edit]:
    """Yield the edits that combine an expression with one more variable."""
    if isinstance(node, ast.BinOp | ast.Call | ast.Subscript) or is_variable(node):
        for template, hint in COMBINATIONS.items():
            for name in names:
                yield Edit(hint, expression(template.replace("Y", name), X=node))


def _other_arithmetic(node: ast.BinOp) -> Iterator[Edit]:
    for regrouped in _regroupings(node):
        hint = "Python groups {} otherwise than the formula does: mind the brackets"
        yield Edit(hint, regrouped)
    left = node.left
    if isinstance(left, ast.BinOp) and isinstance(node.op, ast.Mult):  # a * b * 2 -> a * b**2
        product = replaced(node, left=left.right)
        power = ast.BinOp(left.right, ast.Pow(), node.right)
        yield Edit(f"{quote(product)} multiplies: a power is `**`", replaced(left, right=power))
    yield from _other_operators(node)
    exchanged = replaced(node, left=node.right, right=node.left)
    yield Edit("the two sides of {} are exchanged", exchanged)


def _other_updates(node: ast.AugAssign) -> Iterator[Edit]:
    yield from _other_operators(node)
    overwriting = ast.Assign([node.target], node.value)  # x += y -> x = y
    yield Edit("{} builds on the old value, where it should replace it", overwriting)
    old_value = expression(ast.unparse(node.target))
    copying = ast.Assign([node.target], ast.BinOp(old_value, node.op, node.value))  # x = x + y
    yield Edit("{} works in place, on an array that is shared", copying)


def _other_operators(node: ast.BinOp | ast.AugAssign) -> Iterator[Edit]:
    for operator in BITWISE if isinstance(node.op, BITWISE) else ARITHMETIC:
        yield Edit("{} has the wrong operator", replaced(node, op=operator()))


def _other_numbers(node: ast.AST) -> Iterator[Edit]:
    """Change each number directly inside the node, in place, and then restore it.

    The edit is the node's and not the number's, since a quote of a number alone says nothing.
    """
    children = list(ast.iter_child_nodes(node))
    children += [keyword.value for keyword in getattr(node, "keywords", [])]
    for child in children:
        number = child.operand if isinstance(child, ast.UnaryOp) else child
        if isinstance(number, ast.Constant) and isinstance(number.value, int | float):
            written = number.value
            for value in dict.fromkeys([written + 1, written - 1, 0, 1, 2, 0.5, -written]):
                number.value = value
                yield Edit(f"the number {written!r} in {{}} is not the right one", node)
            number.value = written


def _regroupings(node: ast.BinOp, go_deeper: bool = True) -> Iterator[ast.expr]:
    """Yield the expression with its brackets in other places. Below, * is the node's operator."""
    left = node.left
    right = node.right
    if isinstance(left, ast.BinOp) and isinstance(right, ast.BinOp):  # (a + b) * (c - d)
        middle = replaced(node, left=left.right, right=right.left)
        yield replaced(left, right=replaced(right, left=middle))  # a + (b * c - d)
        yield replaced(right, left=replaced(left, right=middle))  # (a + b * c) - d
    if isinstance(left, ast.Call) and left.args:  # f(a) * b -> f(a * b)
        first, *others = left.args
        yield replaced(left, args=[replaced(node, left=first), *others])

    rotations = []
    if isinstance(left, ast.BinOp):  # (a + b) * c -> a + b * c
        rotations.append(replaced(left, right=replaced(node, left=left.right)))
    if isinstance(right, ast.BinOp):  # a * (b + c) -> a * b + c, and b + a * c
        rotations.append(replaced(right, left=replaced(node, right=right.left)))
        rotations.append(replaced(right, right=replaced(node, right=right.right)))
    for rotation in rotations:
        yield rotation
        if go_deeper and isinstance(rotation.left, ast.BinOp):
            for inner in _regroupings(rotation.left, go_deeper=False):
                yield replaced(rotation, left=inner)
        if go_deeper and isinstance(rotation.right, ast.BinOp):
            for inner in _regroupings(rotation.right, go_deeper=False):
                yield replaced(rotation, right=inner)


def _other_functions(call: ast.Call) -> Iterator[Edit]:
    field = "attr" if isinstance(call.func, ast.Attribute) else "id"  # np.sum, or sum
    name = getattr(call.func, field, "")
    for similar in map(str.split, SIMILAR_FUNCTIONS):
        if name in similar:
            for other in similar:
                function = replaced(call.func, **{field: other})
                yield Edit(name + " is the wrong function in {}", replaced(call, func=function))


def _other_arguments(call: ast.Call) -> Iterator[Edit]:
    for i, j in itertools.combinations(range(len(call.args)), 2):
        swapped = list(call.args)
        swapped[i] = call.args[j]
        swapped[j] = call.args[i]
        yield Edit("the arguments of {} are in the wrong order", replaced(call, args=swapped))
    if call.args and isinstance(call.args[0], ast.BinOp):  # f(a + b) -> f(a) + b, and a + f(b)
        first, *others = call.args
        for side in "left", "right":
            narrower = replaced(call, args=[getattr(first, side), *others])
            yield Edit("the brackets of {} take in too much", replaced(first, **{side: narrower}))


def _other_keywords(call: ast.Call) -> Iterator[Edit]:
    for keywords in AXIS_KEYWORDS:
        along_an_axis = _with_keywords(call, keywords, dropped=("axis", "keepdims"))
        yield Edit("{} does not work along the right axis, or does not keep it", along_an_axis)
    of_floats = _with_keywords(call, "dtype=float", dropped=("dtype",))
    yield Edit("{} does not make an array of floats", of_floats)


def _with_keywords(call: ast.Call, added: str, dropped: tuple[str, ...]) -> ast.Call:
    kept = [keyword for keyword in call.keywords if keyword.arg not in dropped]
    return replaced(call, keywords=kept + expression(f"f({added})").keywords)
