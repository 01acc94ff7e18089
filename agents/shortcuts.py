"""Quicker ways to get the same results as the plain formulas in the other files.

You can skip this file on a first reading. Nothing here changes a result by more than rounding.
Most of it saves time where all episodes last equally long and earn the same rewards, which on
CartPole is nine updates in ten.
"""

import inspect
import math
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from types import CodeType

import numpy as np

from agents.episodes import Array, Batch, Episodes
from agents.interfaces import Network

ReturnsToGo = Callable[[Array, float], Array]  # the function in returns.py
Score = Callable[[Array, Batch, Array], Array]  # the method `Policy.score`

CHECKSUM = 1025872499  # of the text of `returns_to_go`, as it was when the products were tested
BLOCK = 24  # steps whose returns one matrix product gives; two rounds of it cover 576 steps
FEW_COLUMNS = 2000  # With fewer than this, picking columns out costs more than it saves.
MANY_COLUMNS = 32_768  # The score is added up from runs of this many, to bound its memory.
MOST_REMEMBERED = 1_000_000  # returns, of a batch in which every reward is the same
PIECE = 4096  # Any other work that needs many numbers for each column takes this many at once.
WIDE = 32  # From this many features on, it pays to copy them into another layout.
MANY_FEATURES = 101  # Past either of these two sizes, a sparse matrix was measured to be quicker.
MANY_ENTRIES = 200_000


def all_equal(array: Array) -> bool:
    """Say whether all entries are the same number, in half the time that `==` and `all` take."""
    # Both methods give the first position that qualifies. So both give 0 only if the first entry
    # is the smallest and the largest too, or else is NaN.
    return array.argmin() == 0 and array.argmax() == 0 and not math.isnan(array.item(0))


def all_zero(array: Array) -> bool:
    """Say whether all entries are 0, in a fraction of the time that `any` takes."""
    return array.item(0) == 0 and all_equal(array)


def episodes_tie(values: Array) -> bool:
    """Say whether all columns of a (T, B) array are the same."""
    # One pass over the flat array is quickest. A row's end may differ from the next row's start.
    n_episodes = values.shape[1]
    flat = values.ravel()
    differs_from_next = flat[:-1] != flat[1:]
    differs_from_next[n_episodes - 1 :: n_episodes] = False
    return np.count_nonzero(differs_from_next) == 0


def take_columns(array: Array, columns: Array) -> Array:
    """Return `array[..., columns]`, by the quicker `take` unless the array is a sparse matrix."""
    if not isinstance(array, np.ndarray):
        return array[:, columns]
    if np.isfortran(array):  # Each column lies in one piece of memory.
        return array.T.take(columns, axis=0).T
    return array.take(columns, axis=-1)


def above_ones(function: Callable[..., Array], sums: Array) -> Array:
    """Return `np.vstack([function(sums), ones])`. Writing in place saves a copy."""
    n_rows, n_columns = sums.shape
    stacked = np.empty((n_rows + 1, n_columns), sums.dtype)
    function(sums, out=stacked[:-1])
    stacked[-1] = 1
    return stacked


def below_a_row(row: Array, features: Array) -> Array:
    """Return `np.vstack([row, features])` in the features' type, even if they are sparse."""
    if isinstance(features, np.ndarray):
        return np.vstack([row, features], dtype=features.dtype)
    from scipy import sparse

    return sparse.vstack([sparse.csc_array(row[None]), features], "csc", features.dtype)


def quick_to_sample(features: Array) -> Array:
    """Lay many features out so that a column is quick to take, and as float32, to multiply."""
    if not isinstance(features, np.ndarray) or len(features) < WIDE:
        return features
    laid_out = np.empty(features.shape, np.float32, order="F")
    for start in range(0, len(features), WIDE):  # A few rows at a time stay in the cache.
        laid_out[start : start + WIDE] = features[start : start + WIDE]
    return laid_out


def centred(observations: Array, centre: Array) -> Array:
    """Subtract the (D,) centre from every column, which is no work if the centre is 0."""
    if not any(centre.tolist()):
        return observations
    return observations - centre[:, None].astype(observations.dtype)


def zero_the_padding(columns: Array, episodes: Episodes) -> Array:
    """Set the columns of the padding to 0, which is no work if there is no padding."""
    if episodes.steps == episodes.alive.size:
        return columns
    return columns * episodes.alive.ravel().astype(columns.dtype, copy=False)


def sparse_is_quicker(n_features: int, n_columns: int) -> bool:
    """Say whether features that are mostly 0 are worth storing as a sparse matrix."""
    return n_features > MANY_FEATURES or n_features * n_columns > MANY_ENTRIES


def sparse_columns(active_rows: Array, n_features: int, value: float, dtype: np.dtype) -> Array:
    """Return what `few_active` in features.py does, as one of SciPy's sparse matrices.

    Such a matrix works with `@` like an array, but stores only the entries that are not 0: their
    values, their rows, and the place in those two lists at which each column starts.
    """
    from scipy.sparse import csc_array  # It is slow to import, and most runs do not need it.

    n_columns, per_column = active_rows.shape
    values = np.full(active_rows.size, value, dtype)
    starts = per_column * np.arange(n_columns + 1, dtype=active_rows.dtype)
    return csc_array((values, active_rows.ravel(), starts), shape=(n_features, n_columns))


def quick_score(score: Score, theta: Array, batch: Batch, weights: Array) -> Array:
    """Return `score(theta, batch, weights)`, skipping a tied batch or a lot of padding."""
    if all_zero(weights):
        return np.zeros(len(theta))
    is_mostly_padding = len(weights) >= FEW_COLUMNS and len(weights) >= 2 * batch.steps
    if len(weights) <= MANY_COLUMNS and not is_mostly_padding:
        return score(theta, batch, weights)
    used = np.flatnonzero(weights != 0)
    total = np.zeros(len(theta))
    for piece in pieces(len(used), MANY_COLUMNS):
        columns = used[piece]
        some_steps = replace(  # This new batch works out its own features, from fewer observations.
            batch,
            observations=take_columns(batch.observations, columns),
            actions=take_columns(batch.actions, columns),
            parameters=take_columns(batch.parameters, columns),
        )
        total += score(theta, some_steps, weights[columns])
    return total


def pieces(n_columns: int, size: int = PIECE) -> list[slice]:
    """Cut so many columns into runs, so that what is worked out from each takes little memory."""
    return [slice(start, start + size) for start in range(0, n_columns, size)]


def outputs_of(network: Network, theta: Array, features: Array) -> Array:
    """Return a network's outputs, without holding all of its hidden units in memory at once."""
    n_columns = features.shape[1]
    if n_columns <= PIECE:
        outputs, _ = network.forward(theta, features)
        return np.ascontiguousarray(outputs)  # Sparse features leave them in a slower layout.
    return np.hstack([outputs_of(network, theta, features[:, run]) for run in pieces(n_columns)])


def quick_returns(returns_to_go: ReturnsToGo, rewards: Array, gamma: float) -> Array:
    """Return `returns_to_go(rewards, gamma)`, without a Python loop over all T steps.

    Returns are a linear function of the rewards, so a matrix product gives them. The matrix comes
    from `returns_to_go` itself. Once that function is edited in any way, it is simply called.
    """
    is_unedited = _is_unedited(getattr(returns_to_go, "__code__", None))
    holds_floats = rewards.dtype.kind == "f"
    if not (is_unedited and holds_floats):
        return returns_to_go(rewards, gamma)
    if rewards.size <= MOST_REMEMBERED and all_equal(rewards):
        return _returns_of_a_constant(returns_to_go, rewards.flat[0], rewards.shape, gamma).copy()
    if episodes_tie(rewards):  # A product might round each column its own way, and end the tie.
        one_episode = _returns_by_products(returns_to_go, rewards[:, :1], gamma)
        return one_episode.repeat(rewards.shape[1], axis=1)
    return _returns_by_products(returns_to_go, rewards, gamma)


def _returns_by_products(returns_to_go: ReturnsToGo, rewards: Array, gamma: float) -> Array:
    """Cut time into blocks, and get each block's returns from one matrix product."""
    steps, n_episodes = rewards.shape
    matrix = _discount_matrix(returns_to_go, gamma, rewards.dtype)
    if steps <= BLOCK:
        return matrix[:steps, :steps] @ rewards

    n_blocks = math.ceil(steps / BLOCK)
    padded = np.zeros((n_blocks * BLOCK, n_episodes), rewards.dtype)
    padded[:steps] = rewards
    blocks = padded.reshape(n_blocks, BLOCK, n_episodes)

    # Seen as one long step, a block earns its own discounted sum, and discounts by gamma^BLOCK.
    # The returns of those long steps are the returns from the start of each block.
    block_sums = matrix[0] @ blocks  # (blocks, B), since `@` treats each block as one matrix
    from_each_start = _returns_by_products(returns_to_go, block_sums, gamma**BLOCK)

    # All that comes after a block counts as part of its last reward. The last block has no next.
    last_rewards = blocks[:-1, -1, :]  # This is a view, so adding to it changes `blocks`.
    last_rewards += gamma * from_each_start[1:]
    returns = matrix @ blocks
    return returns.reshape(-1, n_episodes)[:steps]


@lru_cache(maxsize=16)
def _discount_matrix(returns_to_go: ReturnsToGo, gamma: float, dtype: np.dtype) -> Array:
    """Return the matrix whose column k holds the returns that a reward of 1 at step k gives.

    `lru_cache` remembers the answers for the latest arguments, so the loop runs only once.
    """
    return returns_to_go(np.eye(BLOCK), gamma).astype(dtype)


@lru_cache(maxsize=1, typed=True)  # `typed` tells a float32 reward from an equal float64 one.
def _returns_of_a_constant(
    returns_to_go: ReturnsToGo, reward: np.floating, shape: tuple[int, ...], gamma: float
) -> Array:
    """Return the (T, B) returns of one reward at every step. The last answer is remembered."""
    steps, n_episodes = shape
    one_episode = _returns_by_products(returns_to_go, np.full((steps, 1), reward), gamma)
    return one_episode.repeat(n_episodes, axis=1)


@lru_cache(maxsize=16)
def _is_unedited(code: CodeType | None) -> bool:
    """Say whether a function's text is still the one whose checksum is at the top of this file."""
    try:
        text = inspect.getsource(code)  # type: ignore[arg-type]
    except (OSError, TypeError):  # It is in no file, or it is no ordinary function.
        return False
    return zlib.crc32(text.encode()) == CHECKSUM
