"""Set the conditions under which a run repeats bit for bit, and quickly."""

import contextlib
import functools
import sys
from collections.abc import Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from rlopt.inspection.state import global_generators_kept

# Linux's allocator hands large temporary arrays back to the system at every update, and getting
# them again can triple its time. Once it has seen a block of this size freed, it keeps them.
np.empty(30_000_000, np.uint8)


@contextlib.contextmanager
def repeatable() -> Iterator[None]:
    """Hold BLAS to one thread, so that sums add up in one order, and silence NumPy's warnings.

    The loop checks for overflow itself. Enter this once the user's code is loaded, because only
    libraries that are loaded can be limited.
    """
    with (
        _blas(len(sys.modules)).limit(limits=1),
        np.errstate(all="ignore"),
        global_generators_kept(),
    ):
        yield


@functools.lru_cache(1)
def _blas(modules_loaded: int) -> ThreadpoolController:
    """Find the BLAS libraries. That is slow, so it is done again only after an import."""
    return ThreadpoolController().select(user_api="blas")
