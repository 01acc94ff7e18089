"""This is the kernel's side of the exchange. It is the same for all simulators of one size."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from agents.episodes import Array
from rlopt.simulators.compiler.machine_code import FINISHED
from rlopt.simulators.lanes import WIDTH, Value, convert, inline, load, store, where
from rlopt.simulators.own.copies import Copies
from rlopt.simulators.own.exchange import ALIVE, OBSERVATION, OVER, REWARD
from rlopt.simulators.physics import Physics

# The switchboard holds the addresses of the two functions that are in use, and the last result.
START, STEP, RESULT = range(3)


def own_physics(copies: Copies, switchboard: Array) -> Physics:
    spaces = copies.spaces
    D = spaces.n_observed
    K = len(spaces.action_starts)
    is_single = spaces.is_numbered or spaces.observations.dtype == np.float32
    dtype = np.float32 if is_single else np.float64
    constants = switchboard, copies.exchange, copies.addresses, len(copies.states)
    name = f"simulator {D} {K} {dtype.__name__}"
    return Physics(name, *_functions(D, K), constants, 0, 2 * D, dtype, np.float64)


@intrinsic
def _call_at(typing: Any, address: Any, addresses: Any, first: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [*cgutils.unpack_tuple(builder, values[1]), *values[2:]]
        kind = ir.FunctionType(ir.IntType(64), [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.int64(types.int64, addresses, types.int64, types.int64), emit


@functools.cache
def _functions(D: int, K: int) -> tuple[Callable[..., None], Callable[..., Any]]:
    @inline
    def ask(constants: Any, function: int, seen: Array, b: int, alive: Value) -> Value:
        """Call `start` or `step`, and take its observations. A failure ends every episode."""
        switchboard, exchange, addresses, batch = constants
        store(exchange, ALIVE, 0, where(alive, 1.0, 0.0))
        store(exchange, OVER, 0, 0.0)
        if switchboard[RESULT] == FINISHED:
            count = batch - b if batch - b < WIDTH else WIDTH
            switchboard[RESULT] = _call_at(switchboard[function], addresses, b, count)
        if switchboard[RESULT] != FINISHED:
            store(exchange, OVER, 0, 1.0)
        over = load(exchange, OVER, 0) > 0
        for d in range(D):
            new = convert(load(exchange, OBSERVATION + d, 0), seen.dtype)
            last = where(alive, new, load(seen, D + d, b))
            store(seen, D + d, b, last)
            store(seen, d, b, where(alive, where(over, load(seen, d, b), last), load(seen, d, b)))
        return over

    @inline
    def start(
        constants: Any, states: Array, seen: Array, b: int, alive: Value, counter: Value
    ) -> None:
        ask(constants, START, seen, b, alive)

    @inline
    def step(
        constants: Any,
        states: Array,
        seen: Array,
        b: int,
        alive: Value,
        counter: Value,
        actions: Array,
    ) -> tuple[Value, Value]:
        exchange = constants[1]
        nan_unless_finite = convert(0, np.float64)  # or NaN, if an observation is not finite
        for d in range(D):
            nan_unless_finite += 0 * convert(load(seen, d, b), np.float64)
        for k in range(K):
            store(exchange, OBSERVATION + D + k, 0, load(actions, k, 0))
        over = ask(constants, STEP, seen, b, alive)
        return load(exchange, REWARD, 0) + nan_unless_finite, over

    return start, step
