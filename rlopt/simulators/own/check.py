"""This module steps both copies of a simulator from the same states, and compares them."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from agents.episodes import Array
from rlopt.inspection.check_cache import CheckCache
from rlopt.simulators.compiler.machine_code import FINISHED
from rlopt.simulators.own.copies import Copies
from rlopt.simulators.own.exchange import ALIVE, OVER, REWARD, Signature
from rlopt.simulators.own.simulator import Simulator, State
from rlopt.simulators.own.translation import at_line, place_of, translated
from rlopt.simulators.physics import NotCompiled

STEPS = 100  # that a run compares before it starts
checks = CheckCache(lambda: [sys.modules[Simulator.__module__]])


class Outcome(NamedTuple):
    """This is what came of one call of `initial` or `transition`."""

    state: State
    results: list[float]  # the reward, whether the episode is over, and the observation
    bits: object  # the generator's state afterwards

    def is_like(self, other: "Outcome", tolerance: float) -> bool:
        if self.bits != other.bits or [*map(type, self.state)] != [*map(type, other.state)]:
            return False
        ours = np.array([*self.state, *self.results], float)
        theirs = np.array([*other.state, *other.results], float)
        return np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True)


class Trial(NamedTuple):
    method: str
    compiled: Outcome | None  # None if it gave up
    python: Outcome | Exception

    def agrees(self, tolerance: float) -> bool:
        if self.compiled is None:
            return True
        return isinstance(self.python, Outcome) and self.compiled.is_like(self.python, tolerance)


def checked_copies(simulator: Simulator, batch: int) -> Copies:
    """Compile a simulator, or raise NotCompiled.

    The translation is meant to be exact by itself. The comparison guards against a Python or a
    NumPy that has changed what something means.
    """
    copies = Copies(simulator, translated(simulator), batch)
    translation = copies.translation
    key = hash((translation.text, translation.tables.tobytes()))
    if method := checks.result(key, lambda: _differing_method(copies)):
        cause = "this gives other results once compiled"
        raise NotCompiled(at_line(place_of(simulator, method), cause))
    return copies


def _differing_method(copies: Copies) -> str:
    return next((trial.method for trial in trials(copies, STEPS) if not trial.agrees(1e-5)), "")


def trials(copies: Copies, count: int) -> Iterator[Trial]:
    """Play one episode after another with random actions, for so many calls in all."""
    rng = np.random.default_rng(0)
    exchange = copies.exchange
    exchange[ALIVE] = 1
    is_under_way = False
    for _ in range(count):
        exchange[copies.spaces.first_action_row :, 0] = _random_action(copies.spaces.actions, rng)
        trial = _both_ways(copies, is_under_way)
        yield trial
        is_under_way = trial.compiled is not None and not trial.compiled.results[OVER - REWARD]
        is_under_way &= rng.random() < 0.97  # so that `initial` is tried more than once


def _both_ways(copies: Copies, is_under_way: bool) -> Trial:
    def outcome(state: State) -> Outcome:
        results = copies.exchange[REWARD : copies.spaces.first_action_row, 0]
        return Outcome(state, results.tolist(), copies.bits.state)

    python = copies.python
    bits = copies.bits.state
    copies.exchange[[REWARD, OVER]] = 0
    expected: Outcome | Exception
    try:
        with np.errstate(all="ignore"):
            python.states[0] = copies.state_of(0)
            (python.step if is_under_way else python.start)(0, 1)
        expected = outcome(python.states[0])
    except Exception as error:
        expected = error
    copies.bits.state = bits
    finished = Signature(copies.compiled[is_under_way])(*copies.addresses, 0, 1) == FINISHED
    compiled = outcome(copies.state_of(0)) if finished else None
    return Trial("transition" if is_under_way else "initial", compiled, expected)


def _random_action(space: spaces.Space[object], rng: np.random.Generator) -> Array:
    """Return an action as the kernel gives it: choices are counted from 0."""
    if isinstance(space, spaces.Box):
        low = space.low.ravel().astype(float)
        high = space.high.ravel().astype(float)
        middle = np.clip(0, low, high)
        return rng.uniform(np.maximum(low, middle - 100), np.minimum(high, middle + 100))
    if isinstance(space, spaces.MultiBinary):
        return rng.integers(2, size=space.shape).ravel()
    return np.ravel(rng.integers(getattr(space, "nvec", getattr(space, "n", 0))))
