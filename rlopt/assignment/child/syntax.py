"""These helpers read, copy and change the syntax tree of a student's function."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

Node = TypeVar("Node", bound=ast.AST)

NOT_VARIABLES = "self", "np", "math"
LONGEST_QUOTE = 70  # characters


class Place(NamedTuple):
    """This is where a node stands: at an index of a list, or in a field of its parent."""

    container: Any  # the list, or the parent's dict of fields
    key: int | str

    @property
    def node(self) -> ast.expr | ast.stmt:
        return self.container[self.key]

    def put(self, node: ast.AST) -> None:
        self.container[self.key] = node


def places_in(parent: ast.AST | list) -> Iterator[Place]:
    """Yield the place of each expression and statement, innermost first.

    The name of a function that is called is no place, since it is edited with its call.
    """
    if isinstance(parent, list):
        places = [Place(parent, index) for index in range(len(parent))]
    else:
        fields = vars(parent)
        places = [Place(fields, name) for name in parent._fields if name in fields]
    for place in places:
        if isinstance(place.node, ast.AST | list):
            yield from places_in(place.node)
        if isinstance(place.node, ast.expr | ast.stmt) and place.key != "func":
            yield place


def expression(template: str, **parts: ast.AST) -> Any:
    """Parse the template, and put each of the parts where the template has its name."""
    root = [ast.parse(template, mode="eval").body]
    for place in list(places_in(root)):
        if isinstance(place.node, ast.Name) and place.node.id in parts:
            place.put(parts[place.node.id])
    return root[0]


def replaced(node: Node, **changes: object) -> Node:
    """Return a shallow copy of the node, with these fields changed."""
    fields: dict[str, Any] = {name: getattr(node, name, None) for name in node._fields}
    return type(node)(**(fields | changes))


def quote(node: ast.AST) -> str:
    """Return the first line of the node's code, in backticks."""
    text = ast.unparse(node).splitlines()[0]
    if len(text) > LONGEST_QUOTE:
        text = text[: LONGEST_QUOTE - 3] + "..."
    return f"`{text}`"


def is_variable(node: ast.AST) -> bool:
    """Say whether the node is a plain variable, or an attribute of `self`."""
    if isinstance(node, ast.Attribute):
        return isinstance(node.value, ast.Name) and node.value.id == "self"
    return isinstance(node, ast.Name) and node.id not in NOT_VARIABLES


def is_assigned_to(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
