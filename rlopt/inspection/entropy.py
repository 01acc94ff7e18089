"""Make the random generators that a user's code creates without a seed follow one all the same."""

import contextlib
import random
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from rlopt.inspection.patching import intercepted


@contextlib.contextmanager
def fixed_entropy(seed: int) -> Iterator[None]:
    """Let `default_rng()`, `RandomState()` and `random.Random()` take their seeds from this one.

    They would ask the operating system. Gymnasium's `np_random` and spaces are built on them.
    """
    source = random.Random(f"entropy {seed}")

    def numpys_bits(original: Callable[..., int], n_bits: int) -> int:
        return source.getrandbits(n_bits)

    def seed_globally(original: Callable[..., None], a: Any = None, version: int = 2) -> None:
        original(source.getrandbits(128) if a is None else a, version)

    def seed_an_object(
        original: Callable[..., None], self: random.Random, a: Any = None, version: int = 2
    ) -> None:
        if a is None and not _is_for_a_temporary_name():
            a = source.getrandbits(128)
        original(self, a, version)

    with (
        intercepted(np.random.bit_generator, "randbits", numpys_bits),
        intercepted(random, "seed", seed_globally),
        intercepted(random.Random, "seed", seed_an_object),
    ):
        yield


def _is_for_a_temporary_name() -> bool:
    """The names of temporary files must go on differing from one process to the next."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "tempfile":
        frame = frame.f_back
    return frame is not None
