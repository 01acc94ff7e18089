"""A shared variable lives on a class, in a module, in a closure or on a function."""

from types import FunctionType
from typing import Any, NamedTuple

MISSING = object()  # the value of a variable that has not been assigned


class Variable(NamedTuple):
    owner: Any  # a class, a module's globals, a closure's cell, or a function
    name: str
    label: str = ""  # a name that means the same variable in another process
    module: str | None = None  # the name of the module whose code defines it

    def get(self) -> Any:
        if isinstance(self.owner, dict):
            return self.owner.get(self.name, MISSING)
        if isinstance(self.owner, type):
            return vars(self.owner).get(self.name, MISSING)
        try:
            return getattr(self.owner, self.name)
        except ValueError:  # An empty cell raises this.
            return MISSING

    def set(self, value: Any) -> None:
        if value is self.get():
            return
        if isinstance(self.owner, dict):
            if value is MISSING:
                del self.owner[self.name]
            else:
                self.owner[self.name] = value
        elif value is MISSING:
            delattr(self.owner, self.name)
        else:
            setattr(self.owner, self.name, value)


def of_a_class(kind: type, name: str) -> Variable:
    return Variable(kind, name, f"{kind.__name__}.{name}", kind.__module__)


def of_a_module(variables: dict[str, Any], name: str) -> Variable:
    return Variable(variables, name, name, variables.get("__name__"))


def of_a_function(function: FunctionType) -> list[Variable]:
    """Return its default arguments, its attributes and the variables that it has captured."""
    prefix = function.__qualname__.replace(".<locals>", "")
    found = [
        Variable(function, name, f"{prefix}.{name}", function.__module__)
        for name in ("__defaults__", "__kwdefaults__", "__dict__")
    ]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        found.append(Variable(cell, "cell_contents", f"{prefix}.{name}", function.__module__))
    return found
