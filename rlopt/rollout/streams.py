"""One seed, and a separate random stream for each use of chance."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rlopt.inspection.state import GENERATORS, contents

USES = ("start", "compiled", "gymnasium", "evaluation", "optimizer", "update", "acting", "spaces")


def stream(seed: int, use: str, position: int = 0) -> np.random.Generator:
    """A generator that depends on nothing but these, so that a resumed run needs no saved state."""
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(USES.index(use), position))
    )


def generators_in(root: Any) -> list[Any]:
    return [value for value in contents(root) if isinstance(value, GENERATORS)]


def reseed(generators: Iterable[Any], rng: np.random.Generator) -> None:
    """Users' own randomness must follow the seed too, or runs would share it or never repeat."""
    for generator in generators:
        seed = int(rng.integers(2**32))
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        else:
            generator.seed(seed)


def seed_spaces(spaces: Iterable[Any], rng: np.random.Generator) -> None:
    """Let `space.sample()` draw from `rng`. Sharing it is far quicker than seeding each space."""
    for space in spaces:
        space._np_random = rng
