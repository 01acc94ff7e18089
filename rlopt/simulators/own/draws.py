"""The `rng` that a compiled simulator draws from."""

import copy
import ctypes
import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, overload_method, register_jitable, register_model
from numba.np.random.distributions import random_poisson
from numba.np.random.generator_core import NumPyRandomGeneratorTypeModel
from numba.np.random.random_methods import buffered_bounded_lemire_uint32

from rlopt.simulators.own.library import INLINE, NUMBERS, as_array, floats, is_absent

POINTERS = "state_address", "next_uint64", "next_uint32", "next_double"
FEW = 10  # a Poisson draw with a mean below this is made by inversion


class CompiledGeneratorType(types.NumPyRandomGeneratorType):
    """This is Numba's `Generator` with `choice`, and with `integers` for one bound.

    Each method takes from the generator what a `MatchingGenerator`'s takes, so compiled and plain
    code can be compared draw for draw.
    """

    def __init__(self) -> None:
        super().__init__("rng")
        self.name = "rng"


register_model(CompiledGeneratorType)(NumPyRandomGeneratorTypeModel)


def addresses(rng: np.random.Generator) -> tuple[int, ...]:
    """Return the addresses of a generator's state and functions. They hold while it lives."""
    pointers = (getattr(rng.bit_generator.ctypes, name) for name in POINTERS)
    return tuple(ctypes.cast(pointer, ctypes.c_void_p).value or 0 for pointer in pointers)


@intrinsic
def generator_at(typing: Any, pointers: Any) -> Any:
    """Rebuild a generator from its `addresses`. Passing it whole would take microseconds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = cgutils.create_struct_proxy(types.NumPyRandomBitGeneratorType(""))(context, builder)
        bits.state, *functions = cgutils.unpack_tuple(builder, values[0])
        bits.fnptr_next_uint64, bits.fnptr_next_uint32, bits.fnptr_next_double = functions
        generator = cgutils.create_struct_proxy(CompiledGeneratorType())(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return CompiledGeneratorType()(pointers), emit


@overload_method(CompiledGeneratorType, "integers", jit_options=INLINE, strict=False)
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: Any = False) -> Any:
    if is_absent(high):
        return lambda rng, low, high=None, size=None, endpoint=False: rng.integers(
            0, low, size, endpoint
        )

    def single(
        rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: Any = False
    ) -> Any:
        span = int(high) - int(low) - (0 if endpoint else 1)
        if not 0 <= span < 2**32 - 1:
            raise ValueError("rng.integers needs low < high, less than 2**32 apart")
        drawn = buffered_bounded_lemire_uint32(rng.bit_generator, span) if span else np.uint64(0)
        return int(low) + np.int64(drawn)

    def many(rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: Any = False) -> Any:
        drawn = np.empty(size, np.int64)
        for k in range(drawn.size):
            drawn.flat[k] = rng.integers(low, high, None, endpoint)
        return drawn

    return single if is_absent(size) else many


@overload_method(
    CompiledGeneratorType, "choice", jit_options=INLINE | {"boundscheck": True}, strict=False
)
def _choice(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
    if not is_absent(size):
        return None
    if not isinstance(a, types.Integer):
        return lambda rng, a, size=None, p=None: a[rng.choice(len(a), p=p)]
    if is_absent(p):
        return lambda rng, a, size=None, p=None: rng.integers(0, a)

    def weighted(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
        chances = floats(p)
        total = 0.0
        least = 0.0
        for chance in chances:
            total = total + chance
            least = min(least, chance)
        if len(chances) != a or least < 0 or not abs(total - 1) < 1e-6:
            raise ValueError("rng.choice needs a probability for each option, adding up to 1")
        draw = rng.random() * total
        below = 0.0
        chosen = 0
        for chance in chances:
            below += chance
            chosen += below <= draw
        return min(chosen, a - 1)

    return weighted


def _size(a: Any, b: Any, size: Any) -> Any:
    """Only in compiled code: `size`, or else the shape that a draw's two arguments ask for."""


@overload(_size, jit_options=INLINE, strict=False)
def _size_of(a: Any, b: Any, size: Any) -> Any:
    if not is_absent(size) or (isinstance(a, NUMBERS) and isinstance(b, NUMBERS)):
        return lambda a, b, size: size
    return lambda a, b, size: (as_array(a) + as_array(b)).shape


@overload_method(CompiledGeneratorType, "normal", jit_options=INLINE, strict=False)
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return lambda rng, loc=0.0, scale=1.0, size=None: (
        as_array(loc) + as_array(scale) * rng.standard_normal(_size(loc, scale, size))
    )


@overload_method(CompiledGeneratorType, "uniform", jit_options=INLINE, strict=False)
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return lambda rng, low=0.0, high=1.0, size=None: (
        as_array(low) + (as_array(high) - as_array(low)) * rng.random(_size(low, high, size))
    )


@register_jitable(**INLINE)
def poisson_quantile(share: float, mean: float) -> int:
    """NumPy's method loops a random number of times, and the CPU guesses wrong on every draw."""
    chance = below = math.exp(-mean)
    count = 0
    for first in range(1, 64, 8):
        for k in range(8):
            count += below <= share
            chance *= mean / (first + k)
            below += chance
        if count < first + 7:
            break
    return count


@overload_method(CompiledGeneratorType, "poisson", jit_options=INLINE, strict=False)
def _poisson(rng: Any, lam: Any = 1.0, size: Any = None) -> Any:
    def single(rng: Any, lam: Any = 1.0, size: Any = None) -> Any:
        if not 0 <= lam < 9e18:
            raise ValueError("rng.poisson needs a mean of 0 or more")
        if lam < FEW:
            return poisson_quantile(rng.random(), float(lam))
        return random_poisson(rng.bit_generator, float(lam))

    def many(rng: Any, lam: Any = 1.0, size: Any = None) -> Any:
        drawn = np.empty(size, np.int64)
        for k in range(drawn.size):
            drawn.flat[k] = rng.poisson(lam)
        return drawn

    return single if is_absent(size) else many


class MatchingGenerator(np.random.Generator):
    """For plain Python: the draws that compiled code would make from this generator."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__(copy.deepcopy(rng.bit_generator))

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        if not 0 <= lam < FEW:
            return super().poisson(lam, size)
        drawn = np.vectorize(poisson_quantile, [int])(self.random(size), float(lam))
        return int(drawn) if size is None else drawn
