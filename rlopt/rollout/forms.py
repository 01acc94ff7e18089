"""Find the compiled form by which a part describes itself."""

from typing import Any

from agents.compiled_forms import Form

# A subclass may override these and keep its parent's form: none of them computes an output.
NOT_PLAYED = {"__init__", "start", "calibrate", "fit", "figures", "tangent"}


def declared_form(part: Any) -> Form | None:
    """Return the compiled form that a part declares, if it has one.

    A form that is inherited describes the parent, so it does not count for a class that has
    overridden anything which the parent computes with.
    """
    overridden = {name for name, value in getattr(part, "__dict__", {}).items() if callable(value)}
    for kind in type(part).__mro__:
        if "compiled_form" in vars(kind):
            if any(hasattr(kind, name) for name in overridden - NOT_PLAYED):
                return None
            return part.compiled_form()
        overridden.update(name for name, value in vars(kind).items() if _is_a_method(name, value))
    return None


def _is_a_method(name: str, value: Any) -> bool:
    is_special = name.startswith("__") and name != "__call__"  # such as what @dataclass adds
    return not is_special and (callable(value) or hasattr(value, "__get__"))
