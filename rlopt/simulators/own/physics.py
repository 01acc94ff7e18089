"""Run a translated simulator for each of 16 lanes in turn."""

import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from gymnasium import spaces
from numba import types
from numba.extending import (
    intrinsic,
    models,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
)

from agents.episodes import Array
from rlopt.simulators.lanes import WIDTH, Value, column, convert, load, scratch, store, where
from rlopt.simulators.own.draws import addresses, generator_at
from rlopt.simulators.own.library import INLINE, floats
from rlopt.simulators.own.simulator import Simulator
from rlopt.simulators.own.translation import METHODS, Translation, at_line
from rlopt.simulators.physics import NotCompiled, Physics

MOST = 200  # numbers in a state. It is a tuple, and long ones are slow to compile.
AS_PYTHON = INLINE | {"boundscheck": True, "error_model": "python"}
UNCHECKED = INLINE | {"boundscheck": False, "error_model": "numpy"}
_functions: dict[str, tuple[Callable[..., None], Callable[..., Any]]] = {}


def own_physics(simulator: Simulator, translation: Translation) -> Physics:
    seen: Any = simulator.observation_space
    actions: Any = simulator.action_space
    if not isinstance(seen, spaces.Box | spaces.Discrete) or np.float16 in (
        seen.dtype,
        actions.dtype,
    ):
        raise NotCompiled("only observations in a Box or a Discrete space are compiled")
    if isinstance(seen, spaces.Discrete) and isinstance(actions, spaces.Box):
        raise NotCompiled("Box actions are compiled only with Box observations")
    rng = np.random.default_rng(0)
    try:
        S = len(simulator.initial(rng))
    except Exception:
        raise NotCompiled("`initial` gives no state") from None
    if not 0 < S <= MOST:
        raise NotCompiled(f"a compiled state holds from 1 to {MOST} numbers, and this one has {S}")
    members = translation.objects[0][1]
    if odd := [name for name in METHODS if (members[name] or [""])[0] != "method"]:
        raise NotCompiled(f"{type(simulator).__name__}.{odd[0]} is not an ordinary method")
    sizes = [(type(space), space.shape, space.dtype) for space in (seen, actions)]
    name = repr((translation.digest, S, sizes))
    if name not in _functions:
        _functions[name] = _lane_by_lane(_register(translation), S, seen, actions)
    numbering = (
        int(getattr(seen, "start", 0)),
        int(seen.n) if isinstance(seen, spaces.Discrete) else 0,
    )
    firsts = np.broadcast_to(getattr(actions, "start", 0), actions.shape).astype(float).ravel()
    action = np.empty(actions.shape, float if actions.dtype.kind == "f" else np.int64)
    constants = tuple(translation.data), addresses(rng), numbering, firsts, action
    dtype = np.float32 if seen.dtype == np.float32 or numbering[1] else np.float64
    return Physics(
        name, *_functions[name], constants, S, 2 * math.prod(seen.shape or ()), dtype, rng
    )


def where_it_failed(error: Exception, translation: Translation) -> str:
    """Name the user's line that Numba could not compile. Its error lists the innermost first."""
    codes = [
        function.__code__
        for function in translation.copies
        if function.__code__.co_filename != _SIMULATOR_FILE
    ]
    for file, line in re.findall(r'File "(.*?)", line (\d+)', str(error)):
        for code in codes:
            if Path(code.co_filename).name == Path(file).name and int(line) >= code.co_firstlineno:
                return at_line(code.co_filename, int(line), "Numba cannot compile this")
    return translation.at_method("transition", "Numba cannot compile this or the other methods")


_SIMULATOR_FILE = Simulator.observe.__code__.co_filename


def _lane_by_lane(as_self: Any, S: int, observations: Any, actions: Any) -> tuple[Any, Any]:
    D = math.prod(observations.shape)
    K = math.prod(actions.shape)
    numbered, is_one = (isinstance(space, spaces.Discrete) for space in (observations, actions))
    as_seen = observations.dtype.type
    as_action = actions.dtype.type
    whole = actions.dtype.kind != "f"
    compiled = register_jitable(**UNCHECKED)

    @compiled
    def store_state(
        constants: Any, state: Any, over: bool, states: Array, seen: Array, at: Any
    ) -> None:
        numbers = floats(state)
        at = np.uintp(at)  # which spares a test for negative indices
        if len(numbers) != S:
            raise ValueError("the length of the state has changed")
        for s in range(S):
            states[s, at] = numbers[s]
        shown = floats(as_self(constants[0]).observe(column(states, S, at)))
        if len(shown) != D:
            raise ValueError("an observation does not fit observation_space")
        first, count = constants[2]
        if numbered and not 0 <= as_seen(shown[0]) - first < count:
            if over:
                return
            raise ValueError("an observation is not in observation_space")
        for d in range(D):
            seen[D + d, at] = as_seen(shown[d]) - first if numbered else as_seen(shown[d])
            seen[d, at] = seen[d if over else D + d, at]

    @compiled
    def start(
        constants: Any, states: Array, seen: Array, b: int, alive: Value, counter: Value
    ) -> None:
        marks = scratch(1, np.float64)
        rng = generator_at(constants[1])
        store(marks, 0, 0, where(alive, 1.0, 0.0))
        for lane in range(WIDTH):
            if marks[0, lane]:
                store_state(
                    constants, as_self(constants[0]).initial(rng), False, states, seen, b + lane
                )

    @compiled
    def step(
        constants: Any,
        states: Array,
        seen: Array,
        b: int,
        alive: Value,
        counter: Value,
        actions: Array,
    ) -> tuple[Value, Value]:
        simulator = as_self(constants[0])
        rng = generator_at(constants[1])
        nan_unless_finite = convert(0, np.float64)  # or NaN, if an observation is not finite
        for d in range(D):
            nan_unless_finite += 0 * convert(load(seen, d, b), np.float64)
        results = scratch(2, np.float64)
        store(results, 0, 0, 0.0)
        store(results, 1, 0, where(alive, 0.0, 1.0))
        for lane in range(WIDTH):
            if not results[1, lane]:
                state = column(states, S, b + lane)
                answer = simulator.transition(state, decode(actions, constants, lane), rng)
                state, reward, over = answer
                results[0, lane] = reward
                results[1, lane] = bool(over)
                store_state(constants, state, bool(over), states, seen, b + lane)
        return load(results, 0, 0) + nan_unless_finite, load(results, 1, 0) > 0

    def one_number(actions: Array, constants: Any, lane: int) -> Any:
        return int(actions[0, lane] + constants[3][0])

    def an_array(actions: Array, constants: Any, lane: int) -> Any:
        firsts, action = constants[3:]
        for k in range(K):
            number = actions[k, lane] + firsts[k]
            action.flat[k] = as_action(np.rint(number) if whole else number)
        return action

    decode = compiled(one_number if is_one else an_array)
    return start, step


def _register(translation: Translation) -> Any:
    """Teach Numba the copies, and a type for each object. Each of those is the tuple of all the
    data under another name. Returns the function that gives that tuple the simulator's type."""
    for copy in translation.copies.values():
        copy.__qualname__ += f"_{translation.digest}"
        register_jitable(**AS_PYTHON)(copy)
    data = numba.typeof(tuple(translation.data))
    kinds = [type(type(owner).__name__, (types.Type,), {}) for owner, _ in translation.objects]
    casts = [_cast(kind(f"{kind.__name__}{id(kind)}")) for kind in kinds]
    for kind, (_, members) in zip(kinds, translation.objects):
        register_model(kind)(lambda manager, numba_type: _Alias(manager, numba_type, data))
        for name, (role, value) in ((k, v) for k, v in members.items() if v):
            code = _member(role, casts[value] if role == "object" else value, _cast(data))
            declare = overload_method if role in ("method", "function") else overload_attribute
            declare(kind, name, jit_options=AS_PYTHON, strict=False)(_as_overload(code))
    return casts[0]


class _Alias(models.ProxyModel):
    def __init__(self, manager: Any, kind: Any, data: Any) -> None:
        super().__init__(manager, kind)
        self._proxied_model = manager.lookup(data)


def _cast(to: Any) -> Any:
    def cast(typing: Any, source: Any) -> Any:
        return to(source), lambda context, builder, signature, values: values[0]

    return intrinsic(cast)


def _member(role: str, value: Any, as_data: Any) -> Any:
    getters = {
        "data": lambda self: as_data(self)[value],
        "object": lambda self: value(self),
        "function": lambda self, *arguments: value(*arguments),
        "constant": lambda self: value,
    }
    return getters.get(role, value)


def _as_overload(code: Any) -> Callable[..., Any]:
    return functools.wraps(code)(lambda *arguments, **keywords: code)
