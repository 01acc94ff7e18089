"""What the right function does when one argument is changed. Hints compare a student's with it."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rlopt.assignment.child.probing import Outcome, Probe, agrees, attempt, close, unpack
from rlopt.assignment.staff.probes import probe, record
from rlopt.assignment.task_key import Perturbation

SMALL = 80  # numbers in a probe that is worth varying
CHANGES: dict[str, Callable[[Any], Any]] = {
    "with its sign flipped": np.negative,
    "without its signs": np.abs,
    "reduced to its signs": np.sign,
    "squared": np.square,
    "under a root": np.sqrt,
    "upside down": lambda x: 1 / np.float64(x),
    "taken from 1": lambda x: 1 - x,
    "plus 1": lambda x: x + 1,
    "minus 1": lambda x: x - 1,
    "doubled": lambda x: 2 * x,
    "halved": lambda x: x / 2,
    "under exp": np.exp,
    "under a logarithm": np.log,
    "times log 2, as when 2 is raised in place of e": lambda x: x * np.log(2),
    "times log 10, as when 10 is raised in place of e": lambda x: x * np.log(10),
    "set to 0": lambda x: 0 * x,
    "set to 1": lambda x: 0 * x + 1,
    "clipped to the range from -1 to 1": lambda x: np.clip(x, -1, 1),
    "without its negative values": lambda x: np.maximum(x, 0),
    "replaced by its mean": lambda x: 0 * x + x.mean(),
    "replaced by its sum": lambda x: 0 * x + x.sum(),
    "with its mean taken off": lambda x: x - x.mean(),
    "standardized": lambda x: (x - x.mean()) / x.std(),
    "divided by its largest size": lambda x: x / abs(x).max(axis=0),
    "with each row scaled to a length of 1": lambda x: x / np.linalg.norm(x, axis=-1)[..., None],
    "in reverse order": lambda x: x[::-1],
    "with its last axis reversed": lambda x: x[..., ::-1],
    "read one place too early": lambda x: np.roll(x, 1, axis=0),
    "read one place too late": lambda x: np.roll(x, -1, axis=0),
    "always at its first row": lambda x: 0 * x + x[0],
    "always at its last row": lambda x: 0 * x + x[-1],
    "always at its first column": lambda x: 0 * x + x[..., :1],
    "always at its last column": lambda x: 0 * x + x[..., -1:],
    "added up along its first axis": lambda x: x.cumsum(axis=0),
}


def small(probes: list[Probe]) -> dict[int, dict[str, Any]]:
    """The first few small probes, unpacked."""
    fitting = (
        (i, given)
        for i, given in enumerate(map(unpack, probes))
        if sum(map(np.size, given.values())) <= SMALL and given.keys() == probes[0].keys()
    )
    return dict(itertools.islice(fitting, 6))


def misreadings(block: str, real: Any, probes: list[Probe]) -> Iterator[tuple[str, list[Any]]]:
    """Yield each way to misread an argument, with its numbered outcomes on small probes."""
    chosen = small(probes)
    seen = [record(block, real, [probes[i] for i in chosen])]
    names = [name for name, value in unpack(probes[0]).items() if _is_numeric(value)]
    ways: dict[str, Any] = {
        f"`{name}` {words}": lambda given, name=name, change=change: {name: change(given[name])}
        for name, (words, change) in itertools.product(names, CHANGES.items())
    }
    for a, b in itertools.combinations(names, 2):
        ways[f"`{a}` in place of `{b}`"] = lambda given, a=a, b=b: {b: given[a]}
        ways[f"`{b}` in place of `{a}`"] = lambda given, a=a, b=b: {a: given[b]}
        ways[f"`{a}` and `{b}` exchanged"] = lambda given, a=a, b=b: {a: given[b], b: given[a]}
    for words, way in ways.items():
        with contextlib.suppress(AttributeError, TypeError, ValueError), np.errstate(all="ignore"):
            varied = [probes[i] | probe(**way(given)) for i, given in chosen.items()]
            outcomes = record(block, real, varied)
            numbers = [np.asarray(outcome.values, float) for outcome in outcomes]
            finite = sum(np.isfinite(array).all() for array in numbers)
            if 2 * finite > len(numbers) and outcomes not in seen:  # NaN alone would prove nothing
                seen.append(outcomes)
                yield words, list(zip(chosen, outcomes))


def perturbations(block: str, real: Any, probes: list[Probe]) -> Iterator[Perturbation]:
    """Yield probes with one argument changed, wherever that changes the right answer."""
    for i, given in list(small(probes).items())[:4]:
        before = attempt(block, real, probes[i])
        for name, value in given.items():
            if not _is_numeric(value) or isinstance(value, int):
                continue
            others: list[Any] = [value / 2]
            if isinstance(value, float):
                others.append((1 + value) / 2)
            elif name == "alive" or value.dtype.kind != "f":
                others = [np.ones_like(value), np.roll(value, 1)]
            elif name == "fisher":  # which must stay positive definite
                others.append(value + np.diag(np.arange(len(value))))
            else:
                others += [0.6 * value + 0.1, -value]
            for other in others:
                after = attempt(block, real, changed := probes[i] | probe(**{name: other}))
                if not after.raised and not agrees(after, before):
                    halved = np.array_equal(other, value / 2)
                    yield Perturbation(name, i, changed, _factor(before, after) if halved else None)


def _factor(before: Outcome, after: Outcome) -> float | None:
    """The power of 2 that takes one result to the other, if one does."""
    old, new = np.array(before.values, float), np.array(after.values, float)
    fitting = (2**k for k in (-2, -1, -0.5, 0.5, 1, 2) if close(new, 2**k * old).all())
    return next(fitting, None) if old.shape == new.shape else None


def _is_numeric(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "fi"
