"""These are NumPy's products of vectors and matrices, and a little linear algebra."""

import operator
from typing import Any

import numpy as np

from rlopt.simulators.compiler.interpreter import replaces
from rlopt.simulators.compiler.library.numpy_arrays import has_dtype


@replaces(np.dot)
def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.asarray(a) * np.asarray(b)
    return matrix_product(a, b)


@replaces(np.matmul, operator.matmul)
def matrix_product(a: Any, b: Any, /) -> Any:
    left = np.asarray(a)
    right = np.asarray(b)
    rows = np.atleast_2d(left)
    columns = np.atleast_2d(right.T)
    _, count = rows.shape
    if columns.shape[1:] != (count,) or left.ndim == 0 or right.ndim == 0:
        raise ValueError
    result = np.zeros((len(rows), len(columns)), np.result_type(left, right))
    for i in range(len(rows)):
        for j in range(len(columns)):
            total = result[i, j]
            for k in range(count):
                total += rows[i, k] * columns[j, k]
            result[i, j] = total
    return result[slice(None) if left.ndim == 2 else 0, slice(None) if right.ndim == 2 else 0]


@replaces(np.convolve)
def convolution(a: Any, v: Any, mode: str = "full") -> Any:
    signal = np.asarray(a)
    weights = np.asarray(v)
    (n,) = signal.shape
    (m,) = weights.shape
    if not n or not m or mode not in ("full", "same", "valid"):
        raise ValueError
    full = np.zeros(n + m - 1, np.result_type(signal, weights))
    for k in range(n):
        full[k : k + m] += signal[k] * weights
    if mode == "same":
        return full[(min(n, m) - 1) // 2 :][: max(n, m)]
    return full[min(n, m) - 1 : max(n, m)] if mode == "valid" else full


@replaces(np.cross)
def cross_product(a: Any, b: Any) -> Any:
    x, y, z = np.asarray(a)
    u, v, w = np.asarray(b)
    product = np.array([y * w - z * v, z * u - x * w, x * v - y * u])
    (_,) = product.shape
    return product


@replaces(np.linalg.solve)
def solution(a: Any, b: Any) -> Any:
    """This is Gaussian elimination, with the largest pivot of each column."""
    matrix = np.asarray(a) * 1.0
    x = np.array(b, float)
    count = len(x)
    if matrix.shape != (count, count) or has_dtype(matrix, np.float32) or x.ndim > 2:
        raise ValueError
    smallest = 1e-6 * np.abs(matrix).max()  # Below this, the way of rounding would show.
    for k in range(count):
        rows = [k, k + np.abs(matrix[k:, k]).argmax()]
        matrix[rows] = matrix[rows[::-1]]
        x[rows] = x[rows[::-1]]
        if not abs(matrix[k, k]) > smallest:
            raise ValueError
        for row in range(k + 1, count):
            factor = matrix[row, k] / matrix[k, k]
            matrix[row] -= factor * matrix[k]
            x[row] -= factor * x[k]
    for k in range(count - 1, -1, -1):
        x[k] = (x[k] - matrix[k, k + 1 :] @ x[k + 1 :]) / matrix[k, k]
    return x


@replaces(np.linalg.inv)
def inverse(a: Any) -> Any:
    return np.linalg.solve(a, np.eye(len(a)))


@replaces(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    sizes = np.abs(np.asarray(x) * 1.0)
    if ord is not None and axis is None:
        (_,) = sizes.shape  # A matrix has other norms.
    if ord is None or ord == 2:
        return np.sqrt(np.sum(sizes * sizes, axis))
    if ord == 1:
        return np.sum(sizes, axis)
    if ord == np.inf:
        return np.max(sizes, axis)
    raise ValueError


@replaces(np.polyval)
def polynomial(p: Any, x: Any) -> Any:
    result = np.zeros_like(x)[()]
    for coefficient in np.asarray(p):
        result = result * np.asarray(x) + coefficient
    return result
