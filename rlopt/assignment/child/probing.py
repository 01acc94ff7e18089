"""Call a task on one probe, which is a set of inputs, and compare what comes of it."""

import traceback
from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from . import stand_ins

PACKAGES = ("agents", "rlopt")  # The student's files are in these.
MAX_NUMBERS = 10_000  # in one answer

Array = np.ndarray
Probe = dict[str, Any]  # arguments by name; an array is {"dtype": ..., "values": ...}


class Outcome(NamedTuple):
    """This is what a function made of one probe."""

    values: Any = None  # nested lists, with None for a number that is not finite
    raised: str = ""  # the kind of exception
    error: str = ""  # and its message and place
    changed: str = ""  # an argument that was written to
    printed: str = ""


class BadAnswer(Exception):
    """The function returned something that training could not use."""


class Handed(NamedTuple):
    """This is an array that the student's code was given, with a copy that it never saw."""

    name: str
    array: Array
    original: Array


def attempt(block: str, target: Any, probe: Probe) -> Outcome:
    """Call a task's function, or drive its class, on fresh copies of the probe's inputs."""
    given = unpack(probe)
    handed = [
        Handed(name, value, value.copy())
        for name, value in given.items()
        if isinstance(value, np.ndarray)
    ]
    try:
        with np.errstate(all="ignore"):
            if "." in block:
                result = _run_optimizer(target, block.endswith("lookahead"), handed, **given)
            else:
                result = _numbers(_call(block, target, given))
    except BaseException as error:
        return outcome_of_error(error)
    changed = [name for name, array, original in handed if not np.array_equal(array, original)]
    values = np.where(np.isfinite(result), result.astype(object), np.array(None)).tolist()
    return Outcome(values, changed=changed[0] if changed else "")


def agrees(answer: Outcome, recorded: Outcome) -> bool:
    """Say whether the two outcomes have close numbers, or the same kind of exception."""
    got = np.asarray(answer.values, float)
    expected = np.asarray(recorded.values, float)
    if answer.raised == "ArithmeticError" and not recorded.raised:
        return bool(np.isnan(expected).any())  # Plain Python raises where NumPy gives inf or NaN.
    if answer.raised or recorded.raised:
        return answer.raised == recorded.raised
    return got.shape == expected.shape and bool(close(got, expected).all())


def close(got: Any, expected: Any) -> Array:
    """Compare entry by entry. The tolerance leaves room for float32, and any order of summing."""
    both_nan = np.isnan(got) & np.isnan(expected)
    return (abs(got - expected) <= 1e-5 + 1e-4 * abs(expected)) | both_nan


def unpack(probe: Probe) -> dict[str, Any]:
    """Return the probe's arguments, with a new NumPy array for each of its arrays."""
    return {
        name: np.array(item["values"], item["dtype"]) if isinstance(item, dict) else item
        for name, item in probe.items()
    }


def _call(block: str, function: Callable, given: dict[str, Any]) -> object:
    """Call a task's function. A probe may ask for stand-ins in place of other tasks' functions."""
    helpers = stand_ins.HELPERS if given.pop("with stand-ins", False) else {}
    makers = stand_ins.ARGUMENTS
    arguments = [
        makers[block, name](value) if (block, name) in makers else value
        for name, value in given.items()
    ]
    scope = function.__globals__ if helpers else {}
    before = dict(scope)
    scope.update(helpers)
    try:
        return function(*arguments)
    finally:
        scope.update(before)


def _run_optimizer(
    kind: Any,
    look: bool,
    handed: list[Handed],
    theta: Array,
    grads: Array,
    state: Array | None = None,
    keeper: str = "",
    **settings: float,
) -> Array:
    """Return theta after each step, or with `look` the look-ahead point before each.

    With `state`, the thetas are those of a right `step`. For each step it has the new theta, the
    step itself, and what else a right `step` might store. `keeper` says who keeps the state:

        "student"   their own `step`, whose result is not used
        "text"      the checker, in `delta`, as the text has it
        "any name"  the checker, also under whatever other name the look-ahead asks for
    """

    def copy(name: str, array: Array) -> Array:
        handed.append(Handed(name, array.copy(), original=array))
        return handed[-1].array

    optimizer = kind(**settings)
    lookahead = optimizer.lookahead if look else None
    rows = []
    for t, grad in enumerate(grads):
        if lookahead:
            rows.append(_numbers(lookahead(copy("theta", theta))))
        if state is None:
            after = _numbers(optimizer.step(copy("theta", theta), copy("grad", grad)))
        elif keeper == "student":
            after = state[t][0]
            optimizer.step(theta.copy(), grad.copy())
        else:
            after, delta, stored = state[t]
            optimizer.delta = delta.copy()
            if keeper == "any name":
                lookahead = MethodType(kind.lookahead, _with_state(optimizer, stored))
        if not look:
            rows.append(after)
        if after.shape != theta.shape or rows[-1].shape != theta.shape:
            raise BadAnswer(f"it must return an array of theta's shape, {theta.shape}")
        theta = np.where(np.isfinite(after), after, theta)  # so that one NaN hides no later step
    return np.array(rows)


def _with_state(optimizer: Any, stored: Array) -> Any:
    """Return a `self` for `lookahead` whose state is `stored`, whatever the student calls it.

    The settings, methods and properties are the optimizer's own. Every other name is state.
    """

    class Attributes(dict[str, Any]):
        def __missing__(self, name: str) -> Any:
            own = getattr(optimizer, name, None)
            is_property = isinstance(getattr(type(optimizer), name, None), property)
            is_state = not (name in ("lr", "beta", "delta") or callable(own) or is_property)
            self[name] = stored.copy() if is_state else own
            return self[name]

        def __contains__(self, name: object) -> bool:
            return True

        def get(self, name: str, default: Any = None) -> Any:
            return self[name]

        def setdefault(self, name: str, default: Any = None) -> Any:
            return self[name]

    class Proxy(type(optimizer)):  # type: ignore[misc]  # a subclass, so that super() works
        def __getattribute__(self, name: str) -> Any:
            attributes = object.__getattribute__(self, "__dict__")
            return attributes if name == "__dict__" else attributes[name]

    proxy = object.__new__(Proxy)
    proxy.__dict__ = Attributes()
    return proxy


def _numbers(result: object) -> Array:
    """Return the result as an array of floats, or say why it is no answer."""
    if result is None:
        raise BadAnswer("it returned None. Is a `return` missing?")
    if isinstance(result, int | float | np.number):
        result = np.array(result)
    if type(result) is not np.ndarray or result.dtype.kind not in "fiub":
        kind = f"array of {result.dtype}" if type(result) is np.ndarray else type(result).__name__
        raise BadAnswer(f"it must return a NumPy array of numbers, not this type: {kind}")
    if result.size > MAX_NUMBERS or result.ndim > 4:
        raise BadAnswer(f"it returned an array of shape {result.shape}")
    return result.astype(float)


def outcome_of_error(error: BaseException) -> Outcome:
    """Describe an exception, with the last line of the student's files that it came through."""
    kind = type(error).__name__
    message = str(error)[:300]
    if isinstance(error, BadAnswer):
        return Outcome(raised=kind, error=message)
    if isinstance(error, EOFError):
        message = "there is no keyboard here, so remove input()"
    elif isinstance(error, SystemExit):
        message = "remove the call of exit()"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(PACKAGES)]
    names_its_line = isinstance(error, SyntaxError)
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own and not names_its_line else ""
    raised = "ArithmeticError" if isinstance(error, ArithmeticError) else kind
    return Outcome(raised=raised, error=f"{kind}: {message}{place}")
