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
from rlopt.simulators.compiler import arrays, memory, scalars, sequences
from rlopt.simulators.compiler.interpreter import call
from rlopt.simulators.compiler.library.collections import every_item
from rlopt.simulators.compiler.library.numbers import as_number
from rlopt.simulators.compiler.machine_code import function_text, start_afresh
from rlopt.simulators.compiler.memory import cell_of
from rlopt.simulators.compiler.scalars import exactly, plus, times, type_of
from rlopt.simulators.compiler.values import (
    LONG,
    RNG,
    Kinds,
    Number,
    Run,
    Value,
    content_of,
    is_number,
    kinds_of,
)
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

MOST = 2000  # numbers in a state
PATIENCE = 2  # passes in which each number of the state is widened by itself


@dataclass(frozen=True)
class Translation:
    text: str  # in LLVM's assembly language
    tables: Array  # the constants that belong after the scratch space
    places: list[Place]  # the lines at which it may give up
    size: int  # of the state


def translated(simulator: Simulator) -> Translation:
    """Translate a simulator, or raise NotCompiled."""
    try:
        size = len(tuple(simulator.initial(np.random.default_rng(0))))
    except Exception:
        raise NotCompiled("`initial` gives no state") from None
    if not 0 < size <= MOST:
        raise NotCompiled(f"a compiled state holds from 1 to {MOST:,} numbers, not {size:,}")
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
    return Translation(text, np.array(writer.tables), list(writer.places), size)


def at_line(place: Place, cause: str) -> str:
    source = linecache.getline(place.file, place.line).strip()
    reason = f"{cause}: {Path(place.file).name}, line {place.line}"
    return f"{reason}: {source:.70}" if source else reason


def place_of(simulator: Simulator, method: str) -> Place:
    code = getattr(getattr(simulator, method), "__code__", None)
    return Place(code.co_filename, code.co_firstlineno) if code else Place(method, 0)


class _Translator:
    def __init__(self, simulator: Simulator, size: int) -> None:
        self.simulator = simulator
        self.spaces = Spaces.of(simulator)
        self.kinds: list[Kinds] = [frozenset()] * size  # the types of each number of the state

    def functions(self) -> list[str]:
        """Translate `step` again and again, until it gives no state that it cannot also take."""
        start = self._function("start", self._start)
        passes = 0
        while True:
            before = list(self.kinds)
            step = self._function("step", self._step)
            if self.kinds == before:
                return [start, step]
            passes += 1
            if passes > PATIENCE:  # In a pipeline, a new type would move one place in each pass.
                news = (now - then for now, then in zip(self.kinds, before))
                added = frozenset().union(*news)
                self.kinds = [kinds | added for kinds in self.kinds]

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
        answer = self._method("transition", self._state(lane), self._action(lane), RNG)
        new_state, reward, over = sequences.items(call(tuple, answer), 3)
        memory.store(_cell(REWARD, lane), call(float, reward), "%exchange")
        over = call(bool, over)
        memory.store(_cell(OVER, lane), over, "%exchange")
        self._keep(new_state, over, lane)

    def _state_cell(self, lane: Value, index: Value) -> Value:
        episode = plus(scalars.an_int("%first"), lane)
        return times(plus(times(episode, len(self.kinds)), index), 2)

    def _state(self, lane: Value) -> Value:
        """Return an episode's state. A long one is a run, which takes fewer instructions."""

        def number(index: Value, kinds: Kinds) -> Value:
            return memory.read_tagged(self._state_cell(lane, index), kinds, "%states")

        size = len(self.kinds)
        if size <= LONG:
            return tuple(number(index, kinds) for index, kinds in enumerate(self.kinds))
        run = Run(memory.allocate(2 * size), size, frozenset().union(*self.kinds))
        memory.repeat(size, lambda k: memory.store_tagged(cell_of(run, k), number(k, run.kinds)))
        return run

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

        def store(index: Value, number: Value) -> None:
            number = _plain(number)
            memory.store_tagged(self._state_cell(lane, index), number, "%states")
            for position in range(len(self.kinds)) if isinstance(index, Number) else [index]:
                self.kinds[position] |= kinds_of(number)

        _for_each(call(every_item, new_state), len(self.kinds), store)
        self._show(self._method("observe", self._state(lane)), over, lane)

    def _show(self, seen: Value, over: Value, lane: Value) -> None:
        space = self.spaces.observations

        def store(index: Value, number: Value) -> None:
            if self.spaces.is_numbered:
                number = scalars.minus(scalars.cast(number, exactly(int)), int(space.start))
                fits = scalars.lies_within(number, 0, int(space.n) - 1)
                require(any_of(fits, scalars.nonzero(over)))  # The last may be outside the space.
                number = scalars.select(fits, number, 0)
            else:
                number = scalars.cast(number, exactly(space.dtype.type))
            memory.store(_cell(plus(OBSERVATION, index), lane), number, "%exchange")

        seen = content_of(seen)
        is_flat = isinstance(seen, Run) or (isinstance(seen, tuple) and all(map(is_number, seen)))
        numbers = seen if is_flat else arrays.flat(arrays.as_array(seen))
        _for_each(numbers, self.spaces.n_observed, store)


def _for_each(sequence: Value, count: int, body: Callable[[Value, Value], None]) -> None:
    """Go over the indices and items of a sequence that must have this length."""
    require(scalars.equal(sequences.length(sequence), count))
    if isinstance(content_of(sequence), tuple):
        for index in range(count):
            body(index, sequences.item(sequence, index))
    else:
        memory.repeat(count, lambda index: body(index, sequences.item(sequence, index)))


def _cell(row: Value, lane: Value) -> Value:
    return plus(times(row, WIDTH), lane)


def _plain(number: Any) -> Value:
    """Do what `plain_number` does to each number of a state."""
    number = as_number(number)
    return scalars.cast(number, scalars.result_type(plain_number, type_of(number)))
