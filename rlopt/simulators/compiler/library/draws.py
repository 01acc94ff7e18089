"""These are the methods of `rng`. They call NumPy's own C functions, so the draws are NumPy's.

Those functions do not check their arguments. So each method here gives up on any that NumPy
might refuse.
"""

import ctypes
import functools
import math
from typing import Any

import numpy as np

from rlopt.simulators.compiler import arrays, memory, scalars
from rlopt.simulators.compiler.interpreter import call, primitive
from rlopt.simulators.compiler.library.numbers import as_index
from rlopt.simulators.compiler.library.numpy_arrays import as_shape, as_type
from rlopt.simulators.compiler.library.numpy_shapes import flat
from rlopt.simulators.compiler.poisson import FEW, poisson_quantile
from rlopt.simulators.compiler.values import INTEGERS, Value, is_number
from rlopt.simulators.compiler.writer import Unsupported, compute, current, note_an_effect

BINOMIAL_CELLS = 20  # NumPy's binomial draw keeps its working in a structure that fits in these.
METHODS: dict[str, Any] = {}


@functools.cache
def _numpys_library() -> ctypes.CDLL:
    return ctypes.CDLL(np.random._generator.__file__)


def _call_numpy(name: str, result: str, arguments: list[str]) -> str:
    """Call one of NumPy's functions. Each argument is an LLVM type and a register."""
    note_an_effect()
    try:
        function = getattr(_numpys_library(), f"random_{name}")
    except (AttributeError, OSError):
        raise Unsupported("the installed NumPy does not offer this draw to compiled code") from None
    arguments = [f"i8* {current().generator}", *arguments]
    types = ", ".join(argument.split()[0] for argument in arguments)
    address = ctypes.cast(function, ctypes.c_void_p).value
    pointer = compute(f"inttoptr i64 {address} to {result} ({types})*")
    return compute(f"call {result} {pointer}({', '.join(arguments)})")


def _doubles(numbers: tuple[Value, ...]) -> list[str]:
    return [f"double {scalars.double(number)}" for number in numbers]


def _checked(register: str) -> Value:
    return scalars.fitted(scalars.an_int(register), scalars.exactly(int))


@primitive()
def real(name: str, *parameters: Value) -> Value:
    return scalars.a_float(_call_numpy(name, "double", _doubles(parameters)))


@primitive()
def whole(name: str, *parameters: Value) -> Value:
    return _checked(_call_numpy(name, "i64", _doubles(parameters)))


@primitive()
def of_counts(name: str, *counts: Value) -> Value:
    arguments = [f"i64 {scalars.integer(scalars.as_index(count))}" for count in counts]
    return _checked(_call_numpy(name, "i64", arguments))


@primitive()
def up_to(highest: Value) -> Value:
    """Draw a whole number from 0 to this one."""
    arguments = ["i64 0", f"i64 {scalars.integer(highest)}", "i64 0", "i32 0"]
    return scalars.an_int(_call_numpy("bounded_uint64", "i64", arguments))


@primitive()
def successes(n: Value, p: Value) -> Value:
    working = memory.allocate(BINOMIAL_CELLS)
    memory.store(working, 0)  # This says that nothing has been worked out yet.
    arguments = [*_doubles((p,)), f"i64 {scalars.integer(n)}", f"double* {memory.pointer(working)}"]
    return scalars.an_int(_call_numpy("binomial", "i64", arguments))


@primitive()
def each(draw: Value, size: Value, *parameters: Value) -> Value:
    """Make one draw, or an array of them if there is a size or if a parameter is an array."""
    if size is None and all(map(is_number, parameters)):
        return call(draw, *parameters)
    operands = [arrays.as_operand(parameter) for parameter in parameters]
    shape = arrays.common_shape(operands) if size is None else as_shape(size)
    operands = [arrays.broadcast(operand, shape) for operand in operands]
    if not shape:
        raise Unsupported("compiled code cannot draw an array that has no dimensions")

    if parameters and size is not None:
        call(_check_if_empty, draw, arrays.size_of(shape), parameters)

    def one(_: Value, *numbers: Value) -> Value:
        number = call(draw, *numbers)
        kind = scalars.result_type(arrays.numpys_type, scalars.type_of(number))
        return scalars.fitted(number, kind)

    return arrays.elementwise(one, arrays.empty(shape, scalars.exactly(np.float64)), *operands)


def _check_if_empty(draw: Any, count: int, parameters: Any) -> None:
    """NumPy checks the parameters even for a size of 0. A draw from a spare generator does so."""
    if count == 0:
        _spare_draw(draw, *[flat(parameter).item() for parameter in parameters])


@primitive()
def _spare_draw(draw: Value, *parameters: Value) -> None:
    writer = current()
    writer.generator = "%spare_rng"
    try:
        call(draw, *parameters)
    finally:
        writer.generator = "%rng"


def method(function: Any) -> Any:
    METHODS[function.__name__] = function
    return function


def positive(x: Any) -> Any:
    if not 0 < x < math.inf:
        raise ValueError
    return x


def not_negative(x: Any) -> Any:
    if not x < math.inf or math.copysign(1.0, x) < 0:
        raise ValueError
    return x


def chance(p: Any) -> Any:
    if not 0 <= p <= 1:
        raise ValueError
    return p


@method
def random(size: Any = None) -> Any:
    return each(lambda: real("standard_uniform"), size)


@method
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return each(lambda a, b: real("uniform", a, not_negative(float(b) - float(a))), size, low, high)


@method
def standard_normal(size: Any = None) -> Any:
    return each(lambda: real("standard_normal"), size)


@method
def standard_exponential(size: Any = None) -> Any:
    return each(lambda: real("standard_exponential"), size)


@method
def standard_cauchy(size: Any = None) -> Any:
    return each(lambda: real("standard_cauchy"), size)


def _shifted(name: str, centre: Any, spread: Any, size: Any) -> Any:
    return each(lambda a, b: real(name, a, not_negative(b)), size, centre, spread)


@method
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _shifted("normal", loc, scale, size)


@method
def lognormal(mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    return _shifted("lognormal", mean, sigma, size)


@method
def laplace(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _shifted("laplace", loc, scale, size)


@method
def logistic(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _shifted("logistic", loc, scale, size)


@method
def gumbel(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return _shifted("gumbel", loc, scale, size)


@method
def vonmises(mu: Any, kappa: Any, size: Any = None) -> Any:
    return _shifted("vonmises", mu, kappa, size)


def _shaped(name: str, check: Any, size: Any, *parameters: Any) -> Any:
    return each(lambda *given: real(name, *map(check, given)), size, *parameters)


@method
def exponential(scale: Any = 1.0, size: Any = None) -> Any:
    return _shaped("exponential", not_negative, size, scale)


@method
def rayleigh(scale: Any = 1.0, size: Any = None) -> Any:
    return _shaped("rayleigh", not_negative, size, scale)


@method
def weibull(a: Any, size: Any = None) -> Any:
    return _shaped("weibull", not_negative, size, a)


@method
def standard_gamma(shape: Any, size: Any = None) -> Any:
    return _shaped("standard_gamma", not_negative, size, shape)


@method
def gamma(shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return _shaped("gamma", not_negative, size, shape, scale)


@method
def beta(a: Any, b: Any, size: Any = None) -> Any:
    return _shaped("beta", positive, size, a, b)


@method
def chisquare(df: Any, size: Any = None) -> Any:
    return _shaped("chisquare", positive, size, df)


@method
def standard_t(df: Any, size: Any = None) -> Any:
    return _shaped("standard_t", positive, size, df)


@method
def f(dfnum: Any, dfden: Any, size: Any = None) -> Any:
    return _shaped("f", positive, size, dfnum, dfden)


@method
def pareto(a: Any, size: Any = None) -> Any:
    return _shaped("pareto", positive, size, a)


@method
def power(a: Any, size: Any = None) -> Any:
    return _shaped("power", positive, size, a)


@method
def wald(mean: Any, scale: Any, size: Any = None) -> Any:
    return _shaped("wald", positive, size, mean, scale)


@method
def triangular(left: Any, mode: Any, right: Any, size: Any = None) -> Any:
    def one(low: Any, peak: Any, high: Any) -> Any:
        not_negative(float(peak) - float(low))
        not_negative(float(high) - float(peak))
        positive(float(high) - float(low))
        return real("triangular", low, peak, high)

    return each(one, size, left, mode, right)


@method
def poisson(lam: Any = 1.0, size: Any = None) -> Any:
    def one(mean: Any) -> Any:
        if not 0 <= mean < 1e15:
            raise ValueError
        if mean < FEW:
            return poisson_quantile(real("standard_uniform"), float(mean))
        return whole("poisson", mean)

    return each(one, size, lam)


@method
def binomial(n: Any, p: Any, size: Any = None) -> Any:
    if size is None and np.ndim(n) == 0 == np.ndim(p):
        n = int(n)  # NumPy takes a float for a single draw.
    return each(lambda a, b: successes(not_negative(as_index(a)), chance(b)), size, n, p)


@method
def geometric(p: Any, size: Any = None) -> Any:
    return each(lambda a: whole("geometric", positive(chance(a))), size, p)


@method
def negative_binomial(n: Any, p: Any, size: Any = None) -> Any:
    def one(wanted: Any, odds: Any) -> Any:
        if not (0 < wanted < 1e6 and 1e-6 < odds <= 1):
            raise ValueError
        return whole("negative_binomial", wanted, odds)

    return each(one, size, n, p)


@method
def zipf(a: Any, size: Any = None) -> Any:
    def one(exponent: Any) -> Any:
        if not 1.001 < exponent < 1000:
            raise ValueError
        return whole("zipf", exponent)

    return each(one, size, a)


@method
def hypergeometric(ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
    def one(good: Any, bad: Any, taken: Any) -> Any:
        if not (0 <= good < 10**9 and 0 <= bad < 10**9 and 0 <= taken <= int(good) + int(bad)):
            raise ValueError
        return of_counts("hypergeometric", good, bad, taken)

    return each(one, size, ngood, nbad, nsample)


@primitive()
def _as_drawn(number: Value, dtype: Value) -> Value:
    """Give a drawn integer its type. NumPy draws those of fewer than 32 bits in another way."""
    kind = as_type(dtype)
    if kind is None or not kind.kinds <= {k for k in INTEGERS if np.dtype(k).itemsize >= 4}:
        raise Unsupported("compiled code draws integers of 32 or 64 bits")
    return scalars.fitted(number, scalars.exactly(int) if dtype is int else kind)


@method
def integers(
    low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
) -> Any:
    def one(first: Any, end: Any) -> Any:
        last = int(end) if endpoint else int(end) - 1
        _as_drawn(last, dtype)
        _as_drawn(int(first), dtype)
        return _as_drawn(int(first) + up_to(not_negative(last - int(first))), dtype)

    if np.ndim(low) or (high is not None and np.ndim(high)):  # NumPy compares floats in an array.
        as_index(flat(low)[0] + flat(0 if high is None else high)[0])
    return each(one, size, 0, low) if high is None else each(one, size, low, high)
