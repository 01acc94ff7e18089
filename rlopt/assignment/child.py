"""The process that runs a student's code. Until every mark is fixed, it is told only inputs.

It reads one JSON request a line and replies with one JSON line. It is started as a script of its
own, so it imports nothing from rlopt.
"""

import ast
import contextlib
import faulthandler
import importlib
import importlib.util
import io
import itertools
import json
import os
import random
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

PACKAGES = ("agents", "rlopt")
MAX_PRINTED = 1000  # bytes kept of what one call prints
MAX_NUMBERS = 10_000  # in one answer
REST = ".rest"  # After a file's name, this names the part of its module that students are spared.
STAND_INS = runpy.run_path(str(Path(__file__).with_name("stand_ins.py")))

Probe = dict[str, Any]  # arguments by name; an array is {"dtype": ..., "values": ...}


class Outcome(NamedTuple):
    """What a function made of one probe."""

    values: Any = None  # nested lists, with None for a number that is not finite
    raised: str = ""  # the kind of exception
    error: str = ""  # and its message and place
    changed: str = ""  # an argument that was written to
    printed: str = ""


class BadAnswer(Exception):
    """The function returned something that training could not use."""


def attempt(block: str, target: Any, probe: Probe) -> Outcome:
    """Call a task's function, or drive its class, on fresh copies of the probe's inputs."""
    given = unpack(probe)
    untouched = unpack(probe)
    handed = [(k, v, untouched[k]) for k, v in given.items() if isinstance(v, np.ndarray)]
    try:
        with np.errstate(all="ignore"):
            if "." in block:
                result = _run_optimizer(target, block.endswith("lookahead"), handed, **given)
            else:
                result = _numbers(_call(block, target, given))
    except BaseException as error:
        return _failure(error)
    changed = [name for name, now, before in handed if not np.array_equal(now, before)]
    values = np.where(np.isfinite(result), result.astype(object), np.array(None)).tolist()
    return Outcome(values, changed=changed[0] if changed else "")


def agrees(answer: Outcome, recorded: Outcome) -> bool:
    """The tolerance leaves room for float32, and for any order of summing."""
    got, expected = np.asarray(answer.values, float), np.asarray(recorded.values, float)
    if answer.raised == "ArithmeticError" and not recorded.raised:
        return bool(np.isnan(expected).any())  # plain Python raises where NumPy gives inf or NaN
    if answer.raised or recorded.raised:
        return answer.raised == recorded.raised
    return got.shape == expected.shape and bool(close(got, expected).all())


def close(got: Any, expected: Any) -> Any:
    both_nan = np.isnan(got) & np.isnan(expected)
    return (abs(got - expected) <= 1e-5 + 1e-4 * abs(expected)) | both_nan


def unpack(probe: Probe) -> dict[str, Any]:
    return {
        name: np.array(item["values"], item["dtype"]) if isinstance(item, dict) else item
        for name, item in probe.items()
    }


def _call(block: str, function: Any, given: dict[str, Any]) -> Any:
    """Call a task's function. A probe may ask for stand-ins in place of other tasks' functions."""
    helpers = STAND_INS["HELPERS"] if given.pop("with stand-ins", False) else {}
    makers = STAND_INS["ARGUMENTS"]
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
    handed: list[Any],
    theta: Any,
    grads: Any,
    state: Any = None,
    keeper: str = "",
    **own: Any,
) -> Any:
    """Return theta after each step, or with `look` the look-ahead point before each.

    With `state`, the thetas are those of a right `step`. For each step it has the new theta, the
    step itself, and what else a right `step` might store. `keeper` says who keeps the state:

        "student"   their own `step`, whose result is not used
        "text"      the checker, in `delta`, as the text has it
        "any name"  the checker, also under whatever other name the look-ahead asks for
    """

    def copy(name: str, array: Any) -> Any:
        handed.append((name, array.copy(), array))
        return handed[-1][1]

    optimizer = kind(**own)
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


def _with_state(optimizer: Any, stored: Any) -> Any:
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


def _numbers(result: Any) -> Any:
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


def _failure(error: BaseException) -> Outcome:
    kind, message = type(error).__name__, str(error)[:300]
    if isinstance(error, BadAnswer):
        return Outcome(raised=kind, error=message)
    if isinstance(error, EOFError):
        message = "there is no keyboard here, so remove input()"
    elif isinstance(error, SystemExit):
        message = "remove the call of exit()"
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename.startswith(PACKAGES)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    raised = "ArithmeticError" if isinstance(error, ArithmeticError) else kind
    return Outcome(raised=raised, error=f"{kind}: {message}{place}")


class SourceImporter:
    """This importer serves `agents` and `rlopt` from the files that the parent sent.

    It looks nowhere else, so neither an installed rlopt nor a stale .pyc can answer for the
    student.
    """

    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # a file's bytes, one character each

    def load(self, module: str, files: dict[str, str]) -> ModuleType:
        self.files = files
        for name in [name for name in sys.modules if name.split(".")[0] in PACKAGES]:
            del sys.modules[name]
        loaded = importlib.import_module(module)
        if getattr(loaded, "__loader__", None) is not self:
            raise ImportError(f"{module} put another module in its own place")
        return loaded

    def text(self, file: str) -> str:
        try:
            return importlib.util.decode_source(self.files.get(file, "").encode("latin-1"))
        except (SyntaxError, UnicodeError):
            raise BadAnswer(f"{file} is not UTF-8 text: save it with the UTF-8 encoding") from None

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name.split(".")[0] not in PACKAGES:
            return None
        file = name.replace(".", "/") + ".py"
        if name not in PACKAGES and file not in self.files:
            raise ModuleNotFoundError(f"{file} is not among the files that are handed in")
        loader: Any = self
        return ModuleSpec(name, loader, origin=file, is_package=name in PACKAGES)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        module.__file__ = file = module.__spec__.origin
        exec(compile(self.text(file), file, "exec"), vars(module))
        exec(compile(self.text(file + REST), f"engine/{file}", "exec"), vars(module))


def near_miss(module: Any, text: str, repair: Any, block: str, probes: Any, right: Any) -> str:
    """Return a hint at one small change that makes the function right on every probe, or ""."""
    *classes, name = block.split(".")
    owner = getattr(module, classes[0]) if classes else module
    tree = ast.parse(text)
    original = vars(owner)[name]
    order = list(range(len(probes)))
    turns = [5000 + 2 * sum(map(np.size, unpack(probe).values())) ** 2 for probe in probes]
    try:
        for hint, function in repair(tree, block, vars(module)):
            setattr(owner, name, function)
            target = getattr(module, block.split(".")[0])
            versions = right
            for i in order:
                module._turn = itertools.repeat(None, turns[i]).__next__
                got = attempt(block, target, probes[i])
                versions = [version for version in versions if agrees(got, Outcome(*version[i]))]
                if not versions:
                    order.insert(0, order.pop(order.index(i)))  # it will refute the next one too
                    break
            else:
                return str(hint)
    finally:
        setattr(owner, name, original)
    return ""


class CappedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        super().write(data[: max(0, MAX_PRINTED - self.tell())])
        return len(data)

    def close(self) -> None:
        """Stay readable, whatever becomes of the text stream on top."""


def _capture_output(action: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Run the action, and return its outcome with the start of what it printed."""
    printed = CappedBuffer()
    stream = io.TextIOWrapper(printed, "utf-8", "replace")
    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
        try:
            outcome = action(*arguments)
        except BaseException as error:
            outcome = _failure(error)
        sys.stdout.flush()
    return outcome._replace(printed=printed.getvalue().decode(errors="replace"))


def serve() -> None:
    # The pipes move to descriptors of their own, so that print() and input() cannot reach them.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(nowhere, descriptor)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it, and not only the present call
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002  (even code that guesses gets the same mark each time)
    importer = SourceImporter()
    loaded = {}
    sys.meta_path.insert(0, importer)

    def preload(statements: list[str]) -> Outcome:
        for statement in statements:
            with contextlib.suppress(Exception):  # the student's own import will report it
                exec(statement, {})
        return Outcome()

    def load(module: str, files: dict[str, str]) -> Outcome:
        loaded[module] = importer.load(module, files)
        return Outcome()

    def call(module: str, block: str, probe: Probe) -> Outcome:
        name = block.split(".")[0]
        if not hasattr(loaded[module], name):
            raise BadAnswer(f"there is no {name} in {loaded[module].__file__}: keep that name")
        return attempt(block, getattr(loaded[module], name), probe)

    def search(module: str, *task: Any) -> Outcome:
        repair = runpy.run_path(str(Path(__file__).with_name("edits.py")))["edited_functions"]
        text = importer.text(str(loaded[module].__file__))
        return Outcome(error=near_miss(loaded[module], text, repair, *task))

    actions: Any = {action.__name__: action for action in (preload, load, call, search)}
    for seconds, calls in map(json.loads, requests):
        # The parent keeps the time. This ends an endless loop whose parent has been killed.
        faulthandler.dump_traceback_later(seconds + 5, exit=True, file=nowhere)
        reply = [_capture_output(actions[name], *arguments) for name, *arguments in calls]
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()
    os._exit(0)  # without waiting for any thread that the student's code started


if __name__ == "__main__":
    serve()
