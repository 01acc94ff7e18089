"""Where paths through a function meet, this module finds one stand-in for what they each hold.

A *form* is a value with a `Gap` wherever the paths differ. Each gap is given a slot. Every path
puts its own numbers into those slots, and the code that follows reads them back.
"""

from dataclasses import dataclass
from typing import Any

from rlopt.simulators.compiler.memory import Slot, as_run
from rlopt.simulators.compiler.scalars import equal, select
from rlopt.simulators.compiler.values import (
    INT,
    Cell,
    Either,
    Kinds,
    Marker,
    Number,
    Record,
    Reference,
    Run,
    Value,
    exact_form,
    is_number,
    kinds_of,
    parts_of,
    rebuilt,
)
from rlopt.simulators.compiler.writer import Unsupported

Form = Any
ABSENT = Marker()  # the content of a list on a path that has no such list


@dataclass(frozen=True)
class Gap:
    kinds: Kinds


def identical(a: Form, b: Form) -> bool:
    """Say whether two values or forms are the same in every part. 1 and 1.0 are not."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, tuple | Record | slice):
        return have_one_layout(a, b) and all(map(identical, parts_of(a), parts_of(b)))
    if isinstance(a, Number | Gap | Reference | Cell | str):
        return a == b
    return is_number(a) and exact_form(a) == exact_form(b)


def have_one_layout(a: Form, b: Form) -> bool:
    """Say whether two values are made of parts that correspond to each other."""
    if type(a) is not type(b) or not isinstance(a, tuple | Record | slice):
        return False
    if isinstance(a, Record):
        return a.fixed() == b.fixed()
    return len(parts_of(a)) == len(parts_of(b))


def widened(form: Form, value: Value) -> Form:
    """Return a form that fits all that this form fits, and this value too."""
    if form is value:
        return form
    if form is ABSENT or value is ABSENT:
        return _loosened(value if form is ABSENT else form)
    if identical(form, value):
        return form
    if not _are_alike(form, value):
        options = [_loosened(option) for option in _options(form)]
        for option in _options(value):
            _add_option(options, _loosened(option))
        return Either(Gap(INT), tuple(options))
    if _is_numeric(form):
        return Gap(_kinds(form) | _kinds(value))
    if have_one_layout(form, value):
        return rebuilt(form, list(map(widened, parts_of(form), parts_of(value))))
    return Run(Gap(INT), Gap(INT), _item_kinds(form) | _item_kinds(value))


def _add_option(options: list[Form], new: Form) -> None:
    for index, option in enumerate(options):
        if _are_alike(option, new):
            options[index] = widened(option, new)
            return
    options.append(new)


def _are_alike(a: Form, b: Form) -> bool:
    """Say whether one stand-in other than an `Either` can serve for both."""
    if isinstance(a, Either) or isinstance(b, Either):
        return False
    if (_is_numeric(a) and _is_numeric(b)) or (_holds_numbers(a) and _holds_numbers(b)):
        return True
    if not have_one_layout(a, b):
        return identical(a, b)
    return isinstance(a, tuple) or all(map(_are_alike, parts_of(a), parts_of(b)))


def _is_numeric(form: Form) -> bool:
    return isinstance(form, Gap | Slot) or is_number(form)


def _holds_numbers(form: Form) -> bool:
    return isinstance(form, Run) or (type(form) is tuple and all(map(_is_numeric, form)))


def _kinds(form: Form) -> Kinds:
    return form.kinds if isinstance(form, Gap) else kinds_of(form)


def _item_kinds(form: Form) -> Kinds:
    return form.kinds if isinstance(form, Run) else frozenset().union(*map(_kinds, form))


def _options(form: Form) -> tuple[Form, ...]:
    return form.options if isinstance(form, Either) else (form,)


def _loosened(form: Form) -> Form:
    """Put a gap in place of each register, which the other paths know nothing of."""
    if isinstance(form, Number):
        return Gap(form.kinds)
    return rebuilt(form, [_loosened(part) for part in parts_of(form)])


def with_slots(form: Form) -> Form:
    """Return the form with a new slot in each gap."""
    if isinstance(form, Gap):
        return Slot.new(form.kinds)
    return rebuilt(form, [with_slots(part) for part in parts_of(form)])


def put(form: Form, value: Value) -> None:
    """Write a value into the slots of a form that fits it."""
    if value is ABSENT:
        return
    if isinstance(form, Slot):
        form.put(value)
    elif isinstance(form, Either) and isinstance(form.choice, Slot):
        _put_options(form, value)
    else:
        if isinstance(form, Run):
            value = as_run(value)
        for part, content in zip(parts_of(form), parts_of(value), strict=True):
            put(part, content)


def _put_options(form: Either, value: Value) -> None:
    choice: Value = None
    taken = set()
    for index, option in enumerate(_options(value)):
        fitting = [k for k, other in enumerate(form.options) if _are_alike(other, option)]
        if not fitting or fitting[0] in taken:
            raise Unsupported("a variable holds too many kinds of thing")
        taken.add(fitting[0])
        put(form.options[fitting[0]], option)
        choice = select(equal(value.choice, index), fitting[0], choice) if index else fitting[0]
    form.choice.put(choice)


def get(form: Form) -> Value:
    """Read a value back from the slots of a form."""
    if isinstance(form, Slot):
        return form.get()
    return rebuilt(form, [get(part) for part in parts_of(form)])
