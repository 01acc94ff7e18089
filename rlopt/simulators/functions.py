"""Elementary functions and random numbers for lanes. The C library's take one number at a time."""

import math

import numpy as np

from rlopt.simulators.lanes import (
    Value,
    convert,
    floor,
    inline,
    magnitude,
    rounded,
    sqrt,
    view,
    where,
)

# Taylor coefficients, the highest power first. sin's and cos's are in powers of x^2.
SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(10)))
COS = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(10)))
SINGLE_SIN = SIN[-7:]  # enough for a float32
E0, E1, E2, E3, E4, E5, E6 = (math.log(2) ** k / math.factorial(k) for k in range(7))
LOG2_E = 1 / math.log(2)
ROOT_HALF = 0x3F3504F3  # the bits of sqrt(1 / 2) as a float32
GOLDEN, MIX_1, MIX_2 = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))
STREAM = 2**20 + 7  # positions set aside for each episode: more than the longest one has steps


@inline
def polynomial(x: Value, coefficients: tuple[float, ...]) -> Value:
    total = x * coefficients[0] + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


@inline
def sin_cos(x: Value) -> tuple[Value, Value]:
    """Of any float64 angle, to about 1e-14."""
    half_turns = floor(x * (1 / math.pi) + 0.5)
    rest = x - half_turns * math.pi
    sign = 1 - 2 * half_turns + 4 * floor(half_turns * 0.5)
    return sign * rest * polynomial(rest * rest, SIN), sign * polynomial(rest * rest, COS)


@inline
def exp(x: Value) -> Value:
    """Of a float32 x <= 0, as 2^whole * 2^rest. It never falls below 2^-100."""
    power = x * LOG2_E
    power = where(power < -100, -100, power)
    whole = rounded(power)
    rest = power - whole
    square = rest * rest  # pairing the terms lets the CPU work on several at once
    series = (E0 + E1 * rest) + square * (
        (E2 + E3 * rest) + square * (E4 + E5 * rest + E6 * square)
    )
    return series * view((convert(whole, np.int32) + 127) << 23, np.float32)


@inline
def log(x: Value) -> Value:
    """Of a positive float32, as 2^whole times a number near 1."""
    bits = view(x, np.int32) + ((127 << 23) - ROOT_HALF)
    rest = view((bits & (2**23 - 1)) + ROOT_HALF, np.float32)
    s = (rest - 1) / (rest + 1)
    series = 2 + s * s * (2 / 3 + s * s * (2 / 5 + s * s * (2 / 7)))
    return s * series + convert((bits >> 23) - 127, np.float32) * (1 / LOG2_E)


@inline
def tanh(x: Value) -> Value:
    decay = exp(-2 * magnitude(x))
    return where(x < 0, decay - 1, 1 - decay) / (1 + decay)


@inline
def relu(x: Value) -> Value:
    return where(x < 0, 0, x)


@inline
def clip(x: Value, low: float, high: float) -> Value:
    return where(x > high, high, where(x < low, low, x))


@inline
def wrap(angle: Value) -> Value:
    """Into [-pi, pi)."""
    return angle - math.tau * floor(angle * (1 / math.tau) + 0.5)


@inline
def random_bits(counter: Value) -> Value:
    """SplitMix64, without state. Adding GOLDEN to the counter moves one position along its stream,
    and adding MIX_1 moves to another stream."""
    bits = (counter ^ (counter >> 30)) * MIX_1
    return (bits ^ (bits >> 27)) * MIX_2


@inline
def uniform(counter: Value) -> Value:
    """A float32 in [0, 1)."""
    return convert(convert(random_bits(counter) >> 40, np.int32), np.float32) * 2.0**-24


@inline
def fine_uniform(counter: Value) -> Value:
    """A float64 in [0, 1)."""
    return view((random_bits(counter) >> 12) | (1023 << 52), np.float64) - 1


@inline
def logistic(counter: Value) -> Value:
    """A float32 that lies above x with probability 1 / (1 + e^x). It is at most 17.4 from 0."""
    share = uniform(counter)
    return log((1 - share - 2.0**-25) / (share + 2.0**-25))


@inline
def normal(counter: Value) -> Value:
    """A float32, by the method of Box and Muller."""
    share = convert(1 - fine_uniform(counter), np.float32)
    angle = (uniform(counter + MIX_2) - 0.5) * math.pi
    return sqrt(-2 * log(share)) * (angle * polynomial(angle * angle, SINGLE_SIN))
