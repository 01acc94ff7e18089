"""Relations between a student's values and the expected ones, such as a factor or a shift."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rlopt.assignment.child.probing import close

TRANSFORMS: dict[str, Callable[[Any], Any]] = {
    "without their signs": np.abs,
    "reduced to their signs": np.sign,
    "squared": np.square,
    "under a root": np.sqrt,
    "under a logarithm": np.log,
    "under exp": np.exp,
    "upside down": np.reciprocal,
    "cut down to whole numbers": np.trunc,
    "with the negative ones set to 0": lambda x: np.maximum(x, 0),
    "with their mean taken off": lambda x: x - x.mean(),
    "with each column's mean taken off": lambda x: x - x.mean(axis=0),
    "standardized, to a mean of 0 and a deviation of 1": lambda x: (x - x.mean()) / x.std(),
    "standardized in each column": lambda x: (x - x.mean(axis=0)) / x.std(axis=0),
    "scaled to a length of 1": lambda x: x / np.linalg.norm(x),
    "transposed": np.transpose,
    "flattened": np.ravel,
    "without their axes of length 1": np.squeeze,
    "in reverse order along the first axis": lambda x: x[::-1],
    "in reverse order along the last axis": lambda x: x[..., ::-1],
    "with the two halves exchanged": lambda x: np.roll(x, len(x) // 2, axis=0),
    "but only the upper half of them": lambda x: x[: len(x) // 2],
    "but only the first row of them": lambda x: x[0],
    "but without the last row": lambda x: x[:-1],
    "but without the first row": lambda x: x[1:],
    "replaced by 1 wherever they are not 0": lambda x: 1.0 * (x != 0),
    "summed over the first axis": lambda x: x.sum(axis=0),
    "summed over the last axis": lambda x: x.sum(axis=-1),
    "averaged over the last axis": lambda x: x.mean(axis=-1),
    "all summed up": np.sum,
    "averaged into one number": np.mean,
    "added up along the first axis": lambda x: x.cumsum(axis=0),
    **{f"rounded to {n} decimals": partial(np.round, decimals=n) for n in range(4)},
}


class Case(NamedTuple):
    given: dict[str, Any]
    expected: Any
    got: Any

    @property
    def first(self) -> Any:
        """The first argument, as an array."""
        first = next(iter(self.given.values()), 0)
        return np.atleast_1d(0 if isinstance(first, str | None) else first)

    @property
    def agrees(self) -> bool:
        return self.got.shape == self.expected.shape and bool(self.right.all())

    @property
    def right(self) -> Any:
        return close(self.got, self.expected)


def relations(cases: list[Case]) -> Iterator[str]:
    def holds(change: Callable[[Case], Any], cases: list[Case] = cases) -> bool:
        for case in cases:
            try:
                changed = np.asarray(change(case))
            except (ValueError, IndexError, TypeError, ZeroDivisionError):
                return False
            undefined = ~np.isfinite(changed)  # as when one value is standardized
            if changed.shape != case.got.shape or not (close(case.got, changed) | undefined).all():
                return False
        return bool(np.isfinite(change(cases[0])).any())

    if not any(case.got.any() for case in cases):
        return
    for words, transform in TRANSFORMS.items():
        if holds(lambda case: transform(case.expected)):  # noqa: B023
            yield words
    if any(case.got.shape != case.expected.shape for case in cases):
        if holds(lambda case: case.expected.reshape(case.got.shape)):
            yield "in another shape"
        for end, rest in ("end", slice(None, -1)), ("start", slice(1, None)):
            if all(case.got.ndim and case._replace(got=case.got[rest]).agrees for case in cases):
                yield f"with one row too many at the {end}"
        return
    got = np.concatenate([case.got.ravel() for case in cases])
    expected = np.concatenate([case.expected.ravel() for case in cases])
    factor = got @ expected / (expected @ expected)
    offset = np.median(got - expected)
    if holds(lambda case: factor * case.expected):
        yield "with the opposite sign" if close(factor, -1.0) else f"times {plain(factor)}"
    if holds(lambda case: case.expected + offset):
        yield f"{'plus' if offset > 0 else 'minus'} {plain(abs(offset))}"
    named = [case for case in cases if case.given.keys() == cases[0].given.keys()]  # no defaults
    for name in _quantities(cases[0].given):
        for words, join in JOINS.items():
            if holds(lambda case: join(case.expected, _quantities(case.given)[name]), named):  # noqa: B023
                yield f"{words} {name}"
    if holds(lambda case: case.expected.clip(got.min(), got.max())):
        yield f"clipped to the range from {got.min():.4g} to {got.max():.4g}"
    for axis, name in (0, "first"), (-1, "last"):
        pairs = [
            np.moveaxis(np.array([case.got, case.expected]), axis or 1, 1)
            for case in cases
            if case.got.ndim
        ]
        for way, ours, theirs in ("later", 0, 1), ("earlier", 1, 0):
            shifted = [close(pair[ours, 1:], pair[theirs, :-1]) for pair in pairs]
            if any(matches.size for matches in shifted) and all(
                matches.all() for matches in shifted
            ):
                yield f"shifted by one: each comes one place {way} along the {name} axis"
    if any(case.got.size > 2 for case in cases) and holds(_rescaled):
        yield "but for a factor that changes with the input: the direction is right"


JOINS = {"times": np.multiply, "divided by": np.divide, "plus": np.add, "minus": np.subtract}


def _quantities(given: dict[str, Any]) -> dict[str, Any]:
    """What a stray factor or term is likely to be."""
    found = {
        f"`{name}`": value for name, value in given.items() if not isinstance(value, str | None)
    }
    for name, value in given.items():
        if isinstance(value, float):
            found |= {f"1 - `{name}`": 1 - value, f"1 + `{name}`": 1 + value}
            found |= {f"the root of `{name}`": np.sqrt(value)}
        elif np.ndim(value):
            found[f"the length of the last axis of `{name}`"] = value.shape[-1]
            found[f"the length of the first axis of `{name}`"] = len(value)
            found[f"one less than the length of the last axis of `{name}`"] = value.shape[-1] - 1
    return found


def _rescaled(case: Case) -> Any:
    factor = np.vdot(case.got, case.expected) / np.vdot(case.expected, case.expected)
    return case.expected * factor if factor > 0 else case.expected


def plain(number: float) -> str:
    fraction = Fraction(number).limit_denominator(12)
    return str(fraction) if fraction and abs(fraction / number - 1) < 1e-5 else f"{number:.5g}"
