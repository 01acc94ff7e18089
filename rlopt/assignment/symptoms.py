"""What a wrong answer's numbers say about its cause. Each statement is measured, so it is true."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rlopt.assignment.child.probing import Outcome, Probe, close, unpack
from rlopt.assignment.relations import Case, plain, relations

ERRORS = {
    "NoneType": "a value is None: is a `return` missing in a function that this one calls?",
    "bitwise_xor": "in Python a power is `**`, and `^` is something else",
    "for ^": "in Python a power is `**`, and `^` is something else",
    "truth value of an array": "`if`, `and`, `or`, `min` or `max` got an array for one number",
    "to Python scalars": "something that takes one number, such as `math.sqrt`, got an array",
    "with a sequence": "a place for one number is given a whole array",
    "broadcast": "two arrays' shapes do not fit: print them, and compare with the docstring",
    "mismatch in its core": "the shapes in a matrix product do not fit: print them",
    "not aligned": "the shapes in a matrix product do not fit: print them",
    "Cannot cast ufunc": "an array of integers cannot take floats in place",
    "out of bounds for array of dimension": "it uses an axis that this input does not have",
    "values to unpack": "it expects another number of axes than this input has",
    "too many indices": "it expects another number of axes than this input has",
    "is out of bounds for axis": "an index runs past the end of its axis, or is on the wrong axis",
    "NameError": "a name is not defined: check its spelling, and that settings start with `self.`",
    "'float' object": "it takes a plain number for an array: the state starts as the number 0",
    "has no attribute": "an attribute is read that does not exist: check its name",
}


def symptom(
    block: str, probes: list[Probe], right: list[list[Outcome]], got: list[Outcome], vague: bool
) -> list[str]:
    """Return the most telling statement that holds on every probe, against a right version.

    With `vague`, it may say no more than where the first error is.
    """
    if failed := [outcome for outcome in got if outcome.raised]:
        return [hint for words, hint in ERRORS.items() if words in failed[0].error][:1]
    steps = block.endswith(".step")
    versions = [[_case(steps, *row) for row in zip(probes, version, got)] for version in right]
    with np.errstate(all="ignore"):
        hints = (
            _related(versions, steps),
            _places(versions, "." in block),
            _first(versions, steps),
        )
        return list(itertools.islice(itertools.chain(*hints[: 2 + vague]), 1))


def _related(versions: list[list[Case]], steps: bool) -> Iterator[str]:
    """Yield each relation between the values and the expected ones, in all or in one part."""
    parts: dict[str, Callable[[Any], Any]] = {
        "your steps are" if steps else "your values are": lambda x: x
    }
    if steps:
        parts["in the first step, the moves are"] = lambda x: x[0]
    elif all(
        case.got.shape == case.expected.shape and case.got.ndim == 2 and len(case.got) % 2 == 0
        for case in versions[0]
    ):
        parts["the upper half's values are"] = lambda x: x[: len(x) // 2]
        parts["the lower half's values are"] = lambda x: x[len(x) // 2 :]
    for words, part in parts.items():
        cut = [
            [Case(case.given, part(case.expected), part(case.got)) for case in v] for v in versions
        ]
        if not any(all(case.agrees for case in cases) for cases in cut):
            for hint in itertools.chain(*map(relations, cut)):
                yield f"{words} the expected ones {hint}"


def _first(versions: list[list[Case]], steps: bool) -> Iterator[str]:
    if not (case := next((case for case in _closest(versions) if not case.agrees), None)):
        return
    if case.got.shape != case.expected.shape:
        yield f"the result has the shape {case.got.shape}, where {case.expected.shape} is due"
        return
    index = np.unravel_index(case.right.argmin(), case.got.shape)
    place = (
        f"step {index[0] + 1}'s move"
        if steps
        else f"entry {list(map(int, index))}"
        if index
        else "the result"
    )
    got, expected = case.got[index], case.expected[index]
    ratio = (
        f", or {plain(got / expected)} times that" if got and np.isfinite(got / expected) else ""
    )
    yield f"the first to differ is {place}: {expected:.6g} is due, and yours is {got:.6g}{ratio}"


def _closest(versions: list[list[Case]]) -> list[Case]:
    if any(case.got.shape != case.expected.shape for case in versions[0]):
        return versions[0]
    return max(versions, key=lambda cases: sum(case.right.mean() for case in cases))


def _case(steps: bool, probe: Probe, expected: Outcome, got: Outcome) -> Case:
    """Pair an answer with the expected one.

    An optimizer's steps are compared, and not its thetas, so that an error does not carry on.
    """
    given = unpack(probe)
    pair = [np.asarray(outcome.values, float) for outcome in (expected, got)]
    if steps:
        pair = [np.diff(thetas, axis=0, prepend=given["theta"][None]) for thetas in pair]
    return Case(given, *pair)


def _places(versions: list[list[Case]], stepwise: bool) -> Iterator[str]:
    """Yield statements about where the answer is wrong, and where it is not."""
    cases = _closest(versions)
    wrong = [case for case in cases if not case.agrees]
    if not wrong or any(case.got.shape != case.expected.shape for case in wrong):
        return
    for name in cases[0].given:
        if all(np.array_equal(case.got, case.given.get(name, np.nan)) for case in cases):
            yield f"it returns `{name}` as it came"
    if not any(case.got.any() for case in cases):
        yield "theta never moves" if stepwise else "every value that you return is 0"
    if all(np.isnan(case.got[~case.right]).all() for case in wrong):
        yield "the wrong values are all NaN or infinite: look for 0 / 0, an overflow or a bad root"
    shares = all(case.got.ndim and close(case.expected.sum(axis=0), 1.0).all() for case in cases)
    if shares and not close(wrong[0].got.sum(axis=0), 1.0).all():
        yield "the values should add up to 1 along the first axis, and yours do not"
    for name, words, has in SIGNS:
        fits = all(
            name in case.given and np.shape(case.given[name]) == case.got.shape for case in wrong
        )
        if fits and all(has(case.given[name], 0)[~case.right].all() for case in wrong):
            yield f"it is wrong only at entries where `{name}` is {words}"
    if stepwise:
        if all(case.right.all() == (case.got.shape[1] == 1) for case in cases):
            yield "it is right for one parameter, and wrong for several: each must keep to itself"
        first = min(int(case.right.all(axis=1).argmin()) for case in wrong)
        if first:
            yield f"it is right until step {first + 1}: look at what one step leaves for the next"
        return
    tables = any(case.got.ndim == 2 and min(case.got.shape) > 2 for case in wrong)
    if tables and all(case.got.ndim for case in wrong):
        for words, part in PARTS.items():
            if all(part(case.right).all() for case in wrong):
                yield words
    if not any(case.got[~case.right].any() for case in wrong):
        yield "every wrong value is a 0: something is skipped or masked that should count"
    if not any(case.expected[~case.right].any() for case in wrong):
        yield "it is wrong only where the result should be 0"
    if all(np.array_equal(np.sort(case.got, None), np.sort(case.first, None)) for case in cases):
        yield "it only moves the input's numbers around, and combines none of them"
    for words, test in KINDS.items():
        if all(map(test, wrong)) and sum(not test(case) for case in cases) > 1:
            yield f"of the checker's inputs, it is wrong only on some {words}"


SIGNS = [
    ("alive", "0", np.equal),
    ("advantages", "negative", np.less),
    ("advantages", "positive", np.greater),
]
PARTS: dict[str, Callable[[Any], Any]] = {
    "only the first row is wrong: does a loop or a slice stop short?": lambda x: x[1:],
    "only the last row is wrong: does a loop or a slice stop short?": lambda x: x[:-1],
    "the upper half of the rows is right, and the lower is not": lambda x: x[: (len(x) + 1) // 2],
    "the lower half of the rows is right, and the upper is not": lambda x: x[len(x) // 2 :],
    "the last row is right, and the rows before it are not": lambda x: x[-1],
    "the first row is right, and the rows after it are not": lambda x: x[0],
    "the first column is right: does something carry over to the next?": lambda x: x[..., 0],
    "the last column is right, and the columns before it are not": lambda x: x[..., -1],
}
KINDS: dict[str, Callable[[Case], bool]] = {
    "that are integers": lambda case: case.first.dtype.kind == "i",
    "with very large numbers": lambda case: abs(1.0 * case.first).max() > 100,
    "with two axes, where each column must keep to itself": lambda case: case.got.ndim == 2,
    "with one axis": lambda case: case.got.ndim == 1,
    "whose episodes differ in length": lambda case: not np.all(case.given.get("alive", 1)),
    "where a row holds the same number twice": lambda case: bool(
        ((np.diff(np.sort(case.first)) == 0) & (np.sort(case.first)[..., 1:] != 0)).any()
    ),
    "that hold a 0": lambda case: not case.first.all(),
}
