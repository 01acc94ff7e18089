"""Search for one small change that makes a student's function right. It shows where the slip is.

The search changes the function's syntax tree in place. Each generator of changes makes one, yields
its hint while that version is tried, and then undoes it.
"""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from . import edits
from .probing import Outcome, Probe, agrees, attempt, unpack
from .syntax import NOT_VARIABLES, Place, is_assigned_to, is_variable, places_in, quote

OPTIMIZER_ATTRIBUTES = "lr", "beta", "beta1", "beta2", "eps", "t"

# A change can make a loop endless. So every turn of a loop calls the function with this name,
# which raises an exception once the probe's allowance of turns is used up.
COUNT_A_TURN = "_turn"


def find_repair(
    module: ModuleType, source: str, block: str, probes: list[Probe], right: list[list[Outcome]]
) -> str:
    """Return a hint at a change that makes the block right on every probe, or "" if none does.

    `right` has the outcomes on the probes for each version of the task that counts as right.
    """
    class_name, _, name = block.rpartition(".")
    owner = getattr(module, class_name) if class_name else module
    original = vars(owner)[name]
    judge = Judge(module, block, probes, right)
    try:
        for hint, function in edited_functions(ast.parse(source), block, vars(module)):
            setattr(owner, name, function)
            if judge.accepts():
                return hint
    finally:
        setattr(owner, name, original)
    return ""


class Judge:
    """This tries whichever version of a block the module has at the moment."""

    def __init__(
        self, module: ModuleType, block: str, probes: list[Probe], right: list[list[Outcome]]
    ) -> None:
        self.scope = vars(module)
        self.block = block
        self.probes = probes
        self.right = right
        self.order = list(range(len(probes)))
        self.allowances = [_allowance_of_turns(probe) for probe in probes]

    def accepts(self) -> bool:
        """Say whether the block agrees with one and the same right version on every probe."""
        target = self.scope[self.block.split(".")[0]]
        matching = self.right
        for i in self.order:
            self.scope[COUNT_A_TURN] = itertools.repeat(None, self.allowances[i]).__next__
            outcome = attempt(self.block, target, self.probes[i])
            matching = [version for version in matching if agrees(outcome, version[i])]
            if not matching:
                # This probe will probably refute the next change too, so it goes first.
                self.order.remove(i)
                self.order.insert(0, i)
                return False
        return True


def _allowance_of_turns(probe: Probe) -> int:
    """Return enough turns for nested loops over all of the probe's numbers."""
    n_numbers = sum(np.size(argument) for argument in unpack(probe).values())
    return 5000 + 2 * n_numbers**2


def edited_functions(
    tree: ast.Module, block: str, scope: dict[str, Any]
) -> Iterator[tuple[str, Callable]]:
    """Yield a hint and a function for each version with one change, the likeliest first."""
    function = _bare_definition(tree, block)
    loops = [node for node in ast.walk(function) if isinstance(node, ast.For | ast.While)]
    (count_a_turn,) = ast.parse(f"{COUNT_A_TURN}()").body
    for hint in _changes(function):
        defined: dict[str, Callable] = {}
        for loop in loops:
            loop.body.insert(0, count_a_turn)
        try:
            exec(compile(ast.Module([function], []), "<edited>", "exec"), scope, defined)
        except (SyntaxError, ValueError, TypeError):  # The change does not give valid Python.
            continue
        finally:
            for loop in loops:
                del loop.body[0]
        yield hint, defined[function.name]


def _bare_definition(tree: ast.Module, block: str) -> ast.FunctionDef:
    """Return the definition that Python uses, without its docstring and decorators."""
    node: Any = tree
    for name in block.split("."):
        definitions = [child for child in node.body if getattr(child, "name", None) == name]
        node = definitions[-1]
    if ast.get_docstring(node) is not None:
        del node.body[0]
    node.decorator_list = []
    return node


def _changes(function: ast.FunctionDef) -> Iterator[str]:
    """Make each change in turn, the likeliest first, and yield its hint."""
    places = list(places_in(function.body))
    singles = [[place] for place in places]
    pairs = list(_similar_pairs(places))
    names = _variables(function)
    bodies = [vars(node).get("body") for node in ast.walk(function)]

    for kind in edits.removals, edits.substitutions, edits.other_variables:
        for single in singles:
            yield from _edit(single, kind, names)
    for kind in edits.removals, edits.substitutions:
        for pair in pairs:
            yield from _edit(pair, kind, names)
    for body in bodies:
        if isinstance(body, list):
            yield from _rearrange(body)
    for kind in edits.other_targets, edits.additions, edits.added_variables:
        for single in singles:
            yield from _edit(single, kind, names)


def _variables(function: ast.FunctionDef) -> list[str]:
    """Return the arguments, variables and settings that an expression could have used."""
    nodes = list(ast.walk(function))
    names = [argument.arg for argument in function.args.args]
    names += [node.id for node in nodes if isinstance(node, ast.Name) and is_assigned_to(node)]
    if "self" in names:
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        names += [ast.unparse(node) for node in attributes if is_variable(node)]
        names += [f"self.{name}" for name in OPTIMIZER_ATTRIBUTES]
    return [name for name in dict.fromkeys(names) if name != "self"]


def _similar_pairs(places: list[Place]) -> Iterator[tuple[Place, Place]]:
    """Yield the pairs of expressions that differ only in names, as a slip is often made twice."""
    by_form: dict[str, list[Place]] = {}
    for place in places:
        if isinstance(place.node, ast.BinOp | ast.Call | ast.Compare):
            form = re.sub(r"[A-Za-z_][\w.]*", "x", ast.unparse(place.node))
            by_form.setdefault(form, []).append(place)
    for similar in by_form.values():
        yield from itertools.combinations(similar, 2)


def _edit(places: Sequence[Place], kind: edits.Kind, names: list[str]) -> Iterator[str]:
    """Make each edit of this kind at all of the places together, and yield its hint."""
    nodes = [place.node for place in places]
    first, *others = nodes
    if isinstance(first, ast.Name) and first.id in NOT_VARIABLES:
        return
    if is_assigned_to(first) != (kind is edits.other_targets):
        return
    quoted = quote(first)
    elsewhere = "".join(f", and the same change at line {node.lineno}" for node in others)

    # Each node's edits must run to their end, since some of them restore a number there.
    for together in itertools.zip_longest(*(kind(node, names) for node in nodes)):
        if None in together:
            continue
        for place, edit in zip(places, together):
            place.put(ast.fix_missing_locations(edit.replacement))
        hint = together[0].hint.replace("{}", quoted)
        yield f"line {first.lineno}: {hint}{elsewhere}"
        for place, node in zip(places, nodes):
            place.put(node)


def _rearrange(body: list[ast.stmt]) -> Iterator[str]:
    """Move each statement of this body to other positions, and yield each move's hint."""
    for i, statement in enumerate(list(body)):
        for j in range(i + 1, len(body)):
            yield from _move(body, i, body, j, "runs too early")
            yield from _move(body, j, body, i, "runs too late")
        if isinstance(statement, ast.For | ast.While):
            inside = statement.body
            for k in range(len(inside)):
                yield from _move(inside, k, body, i, "does not belong inside the loop")
                yield from _move(inside, k, body, i + 1, "does not belong inside the loop")
            if i + 1 < len(body):
                yield from _move(body, i + 1, inside, len(inside), "belongs inside the loop")
            if i > 0:
                yield from _move(body, i - 1, inside, 0, "belongs inside the loop")


def _move(
    source: list[ast.stmt], i: int, target: list[ast.stmt], j: int, fault: str
) -> Iterator[str]:
    """Move the statement source[i] to target[j], yield the hint, and move it back."""
    statement = source.pop(i)
    target.insert(j, statement)
    yield f"line {statement.lineno}: {quote(statement)} {fault}"
    source.insert(i, target.pop(j))
