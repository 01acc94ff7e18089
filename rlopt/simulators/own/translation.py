"""This module translates a simulator's methods into the functions `start` and `step`."""

import functools
import linecache
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.episodes import Array
from rlopt.simulators.compiler import arrays, library, memory, scalars, sequences  # noqa: F401
from rlopt.simulators.compiler.interpreter import call
from rlopt.simulators.compiler.machine_code import function_text, start_afresh
from rlopt.simulators.compiler.scalars import exactly, plus, times, type_of
from rlopt.simulators.compiler.values import RNG, Kinds, Value, is_number, kinds_of
from rlopt.simulators.compiler.writer import (
    GivesUp,
    Place,
    Unsupported,
    any_of,
    begin,
    branch,
    current,
    jump,
    require,
    writing,
)
from rlopt.simulators.lanes import WIDTH
from rlopt.simulators.own.exchange import ALIVE, OBSERVATION, OVER, PARAMETERS, REWARD, Spaces
from rlopt.simulators.own.simulator import Simulator, plain_number
from rlopt.simulators.physics import NotCompiled

MOST = 200  # numbers in a state. Each has its own instructions, so long states compile slowly.
PATIENCE = 2  # passes in which each number of the state is widened by itself


@dataclass(frozen=True)
class Translation:
    text: str  # in LLVM's assembly language
    tables: Array  # the constants that belong after the scratch space
    places: list[Place]  # the lines at which it may give up
    state_kinds: tuple[Kinds, ...]  # the types that each number of the state may have


def translated(simulator: Simulator) -> Translation:
    """Translate a simulator, or raise NotCompiled."""
    try:
        size = len(tuple(simulator.initial(np.random.default_rng(0))))
    except Exception:
        raise NotCompiled("`initial` gives no state") from None
    if not 0 < size <= MOST:
        raise NotCompiled(
            f"a compiled state holds from 1 to {MOST} numbers, and this one has {size}"
        )
    translator = _Translator(simulator, size)
    with writing() as writer:
        try:
            functions = translator.functions()
        except (NotCompiled, MemoryError):
            raise
        except Exception as error:
            # Any other error means that a function was given what its translation cannot take.
            cause = str(error) if isinstance(error, Unsupported) else "this cannot be compiled"
            raise NotCompiled(at_line(writer.place, cause)) from error
    text = "\n".join([*writer.declarations.values(), *functions])
    return Translation(text, np.array(writer.tables), list(writer.places), translator.kinds)


def at_line(place: Place, cause: str) -> str:
    source = linecache.getline(place.file, place.line).strip()
    return f"{cause}: {Path(place.file).name}, line {place.line}" + (
        f": {source:.70}" * bool(source)
    )


def place_of(simulator: Simulator, method: str) -> Place:
    code = getattr(getattr(simulator, method), "__code__", None)
    return Place(code.co_filename, code.co_firstlineno) if code else Place(method, 0)


class _Translator:
    def __init__(self, simulator: Simulator, size: int) -> None:
        self.simulator = simulator
        self.spaces = Spaces.of(simulator)
        self.kinds: tuple[Kinds, ...] = (frozenset(),) * size

    def functions(self) -> list[str]:
        """Translate `step` again and again, until it gives no state that it cannot also take."""
        start = self._function("start", self._start)
        passes = 0
        while True:
            before = self.kinds
            step = self._function("step", self._step)
            if self.kinds == before:
                return [start, step]
            passes += 1
            if passes > PATIENCE:  # In a pipeline, a new type would move one place in each pass.
                news = (now - then for now, then in zip(self.kinds, before))
                added = frozenset().union(*news)
                self.kinds = tuple(kinds | added for kinds in self.kinds)

    def _function(self, name: str, for_one_lane: Callable[[Value], None]) -> str:
        def if_alive(lane: Value) -> None:
            alive = memory.read(_cell(ALIVE, lane), exactly(float), "%exchange")
            playing, onwards = branch(str(scalars.nonzero(alive)))
            begin(playing)
            start_afresh()
            try:
                for_one_lane(lane)
                jump(onwards)
            except GivesUp:
                raise Unsupported("compiled code would always leave this to Python") from None
            begin(onwards)

        count = scalars.an_int("%count")
        return function_text(name, PARAMETERS, functools.partial(memory.repeat, count, if_alive))

    def _method(self, name: str, *arguments: Value) -> Value:
        current().place = place_of(self.simulator, name)
        return call(call(getattr, self.simulator, name), *arguments)

    def _start(self, lane: Value) -> None:
        self._keep(self._method("initial", RNG), False, lane)

    def _step(self, lane: Value) -> None:
        state = tuple(
            memory.read_tagged(self._state_cell(lane, index), kinds, "%states")
            for index, kinds in enumerate(self.kinds)
        )
        answer = self._method("transition", state, self._action(lane), RNG)
        new_state, reward, over = sequences.items(call(tuple, answer), 3)
        memory.store(_cell(REWARD, lane), call(float, reward), "%exchange")
        over = call(bool, over)
        memory.store(_cell(OVER, lane), over, "%exchange")
        self._keep(new_state, over, lane)

    def _state_cell(self, lane: Value, index: int) -> Value:
        episode = plus(scalars.an_int("%first"), lane)
        return plus(times(episode, 2 * len(self.kinds)), 2 * index)

    def _action(self, lane: Value) -> Value:
        space = self.spaces.actions
        numbers = []
        for row, start in enumerate(self.spaces.action_starts, self.spaces.first_action_row):
            number = memory.read(_cell(row, lane), exactly(float), "%exchange")
            if space.dtype.kind == "f":
                numbers.append(call(np.float64, call(space.dtype.type, number)))
            elif isinstance(space, spaces.Box):
                numbers.append(call(round, number))
            else:
                numbers.append(plus(scalars.an_int(scalars.integer(number)), start))
        if isinstance(space, spaces.Discrete):
            return numbers[0]
        return arrays.reshaped(arrays.new_array(tuple(numbers)), space.shape)

    def _keep(self, new_state: Value, over: Value, lane: Value) -> None:
        """Store the state, and what the agent sees of it."""
        state = tuple(map(_plain, sequences.items(call(tuple, new_state), len(self.kinds))))
        self.kinds = tuple(kinds | kinds_of(number) for kinds, number in zip(self.kinds, state))
        for index, number in enumerate(state):
            memory.store_tagged(self._state_cell(lane, index), number, "%states")
        for row, number in enumerate(self._observation(state, over), OBSERVATION):
            memory.store(_cell(row, lane), number, "%exchange")

    def _observation(self, state: Value, over: Value) -> list[Value]:
        seen = self._method("observe", state)
        space = self.spaces.observations
        kind = exactly(int if self.spaces.is_numbered else space.dtype.type)
        if isinstance(seen, tuple) and all(map(is_number, seen)):
            numbers = [scalars.cast(number, kind) for number in seen]
        else:
            vector = arrays.flat(arrays.as_array(seen))
            numbers = [
                scalars.cast(x, kind) for x in sequences.items(vector, self.spaces.n_observed)
            ]
        require(len(numbers) == self.spaces.n_observed)
        if not self.spaces.is_numbered:
            return numbers
        number = scalars.minus(numbers[0], int(space.start))
        fits = scalars.lies_within(number, 0, int(space.n) - 1)
        require(any_of(fits, scalars.nonzero(over)))  # The last one may be outside the space.
        return [scalars.select(fits, number, 0)]


def _cell(row: int, lane: Value) -> Value:
    return plus(row * WIDTH, lane)


def _plain(number: Any) -> Value:
    """Do what `plain_number` does to each number of a state."""
    if not is_number(number):
        number = library.numbers.as_number(number)
    return scalars.cast(number, scalars.result_type(plain_number, type_of(number)))
