"""A path is one way through a function, which waits at some instruction for the others."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from rlopt.simulators.compiler import merging
from rlopt.simulators.compiler.merging import ABSENT, Form
from rlopt.simulators.compiler.values import UNBOUND, Cell, Reference, Value, parts_of, rebuilt
from rlopt.simulators.compiler.writer import begin, jump, new_label

STACK = "stack"  # the key, among a path's variables, of the values that Python has on its stack


@dataclass
class Path:
    label: str  # of the block, not yet written, in which it goes on
    variables: dict[Any, Value]  # by their cells, and the contents of lists by their references


class Meeting:
    """This is a block that several paths lead to."""

    def __init__(self, form: dict[Any, Form], shared: dict[Any, Value]) -> None:
        """`shared` are one path's variables. Those that `form` has as they are need no slots."""
        self.label = new_label()
        self.same = {key: value for key, value in form.items() if value is shared.get(key, ABSENT)}
        differing = (key for key in form if key not in self.same)
        self.slots = {key: merging.with_slots(form[key]) for key in differing}

    def admit(self, path: Path) -> None:
        begin(path.label)
        for key, slots in self.slots.items():
            merging.put(slots, path.variables.get(key, _missing(key)))
        jump(self.label)

    def onwards(self) -> Path:
        """Return the one path that goes on from here."""
        begin(self.label)
        variables = self.same | {key: merging.get(slots) for key, slots in self.slots.items()}
        path = Path(new_label(), variables)
        jump(path.label)
        return path


def merged(paths: list[Path]) -> Path:
    form = functools.reduce(widened, paths[1:], paths[0].variables)
    meeting = Meeting(form, paths[0].variables)
    for path in paths:
        meeting.admit(path)
    return meeting.onwards()


def widened(form: dict[Any, Form], path: Path) -> dict[Any, Form]:
    """Return forms that fit this path's variables too."""
    return {
        key: merging.widened(form.get(key, _missing(key)), path.variables.get(key, _missing(key)))
        for key in form | path.variables
    }


def are_identical(a: dict[Any, Form], b: dict[Any, Form]) -> bool:
    return a.keys() == b.keys() and all(merging.identical(a[key], b[key]) for key in a)


def _missing(key: Any) -> Value:
    return ABSENT if isinstance(key, Reference) else UNBOUND


def tidied(path: Path, call: int, needed: Collection[str]) -> Path:
    """Drop the variables of this call that are no longer needed, and the lists that go with them.

    Each list that remains is renamed after the variable that holds it. So two paths that each made
    a new list for the same variable have the same list from here on.
    """
    own = {key for key in path.variables if isinstance(key, Reference) and key.born >= call}
    variables = {
        key: value
        for key, value in path.variables.items()
        if key not in own
        and not (isinstance(key, Cell) and key.call == call and key.name not in needed)
    }
    names: dict[Reference, Reference] = {}

    def renamed(value: Value, holder: Any) -> Value:
        if isinstance(value, Reference) and value in own:
            if value not in names:
                names[value] = Reference(value.is_a_list, call, holder)
                variables[names[value]] = renamed(path.variables[value], (holder, "content"))
            return names[value]
        parts = parts_of(value)
        new_parts = [renamed(part, (holder, index)) for index, part in enumerate(parts)]
        is_unchanged = all(new is old for new, old in zip(new_parts, parts))
        return value if is_unchanged else rebuilt(value, new_parts)

    for key in list(variables) if own else ():
        variables[key] = renamed(variables[key], key)
    return Path(path.label, variables)
