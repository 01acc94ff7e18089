"""One seed, and a separate random stream for each use of chance."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from rlopt.inspection.state import GENERATORS, contents

USES = ("start", "compiled", "gymnasium", "evaluation", "optimizer", "update", "acting", "spaces",
        "instance")  # fmt: skip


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


class Chance:
    """These are the sources of chance in `root`: its generators, spaces and environments."""

    def __init__(self, root: Any) -> None:
        held = contents(root)
        self.spaces = [value for value in held if isinstance(value, gym.Space)]
        envs = [value for value in held if isinstance(value, gym.Env)]
        self.cores = [env for env in envs if not isinstance(env, gym.Wrapper)]
        gymnasiums = {
            id(getattr(owner, "_np_random", None)) for owner in [*self.spaces, *self.cores]
        }
        for env in envs:  # After `self.rng = self.np_random`, a reset no longer seeds that one.
            gymnasiums -= {id(value) for name, value in vars(env).items() if name != "_np_random"}
        self.generators = [
            value for value in held if isinstance(value, GENERATORS) and id(value) not in gymnasiums
        ]

    def seed(self, rng: np.random.Generator) -> None:
        reseed(self.generators, rng)
        self.share(rng)

    def share(self, rng: np.random.Generator) -> None:
        """Let the spaces draw from `rng`, and any environment whose `reset` ignores its seed.

        Sharing one generator is far quicker than seeding each of them.
        """
        owners: list[Any] = [*self.spaces, *self.cores]
        for owner in owners:
            owner._np_random = rng
