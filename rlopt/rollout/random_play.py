"""Play one copy of an environment with random actions, in a way that can be repeated."""

import copy
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rlopt.inspection.entropy import fixed_entropy
from rlopt.inspection.state import GLOBAL_GENERATORS
from rlopt.rollout import deadline
from rlopt.rollout.maker import Maker
from rlopt.rollout.masks import flat_mask, mask_reader
from rlopt.rollout.spaces import flatten
from rlopt.rollout.streams import reseed, stream

POOL = 200  # Sampling a space is slow, so after this many actions the earlier ones are used again.


class Step(NamedTuple):
    """This is what an environment answered, in a form that can be compared."""

    observation: bytes
    reward: str
    is_over: bool


class RandomPlayer:
    def __init__(self, maker: Maker, env: Any, draw: Callable[[], Any] | None = None) -> None:
        """`draw` gives the actions, if they are not to be uniform over the space."""
        self.env = env
        self.draw = draw
        self.chance = maker.chance_in(env)
        self.read_mask = mask_reader(env)
        self.space = copy.deepcopy(env.action_space)
        self.space.seed(0)
        self.pool: list[Any] = []
        self.picker = random.Random(0)
        self.n_steps = 0  # since the last `start`
        self.tells_the_seed = True  # If not, a reset finds the generator that it would have made.
        self.observation: Any = None
        self.info: Any = {}

    def start(self, seed: int) -> None:
        """Seed every source of chance, and begin an episode."""
        rng = stream(seed, "instance", 1)
        reseed(GLOBAL_GENERATORS, rng)
        self.chance.seed(rng)
        self.picker.seed(seed)
        self.n_steps = 0
        with fixed_entropy(seed + 1):
            self.reset(seed)

    def reset(self, seed: int) -> None:
        if not self.tells_the_seed:
            self.env.unwrapped.np_random = np.random.default_rng(seed)
        self.observation, self.info = self.env.reset(seed=seed if self.tells_the_seed else None)

    def step(self) -> tuple[Any, bool]:
        """Take a random action. Return the reward, and whether the episode is over."""
        deadline.check()
        self.observation, reward, terminated, truncated, self.info = self.env.step(self._action())
        self.n_steps += 1
        return reward, bool(terminated or truncated)

    def steps(self, limit: int) -> Iterator[Step]:
        """Play on without end, through episodes of at most `limit` steps."""
        while True:
            for _ in range(limit):
                seen = self._seen()
                reward, is_over = self.step()
                yield Step(seen, repr(reward), is_over)
                if is_over:
                    break
            self.reset(self.picker.getrandbits(31))

    def _seen(self) -> bytes:
        if isinstance(self.env.observation_space, spaces.Discrete):
            return b"%d" % int(self.observation)
        return flatten(self.env.observation_space, [self.observation]).tobytes()

    def _action(self) -> Any:
        if self.draw:
            return self.draw()
        if not isinstance(self.space, spaces.Box):
            mask = self.read_mask(self.observation, self.info)
            if mask is not None:
                return self._allowed_action(flat_mask(mask))
        if self.n_steps == len(self.pool) < POOL:
            self.pool.append(self.space.sample())
        action = self.pool[self.n_steps] if self.n_steps < POOL else self.picker.choice(self.pool)
        return action.copy() if isinstance(action, np.ndarray) else int(action)

    def _allowed_action(self, mask: Any) -> Any:
        space = self.space
        if isinstance(space, spaces.Discrete):
            return int(space.start + self.picker.choice(mask.nonzero()[0].tolist()))
        sizes = np.ravel(getattr(space, "nvec", np.full(space.shape, 2)))
        parts = np.split(mask, sizes.cumsum()[:-1])
        choices = [self.picker.choice(part.nonzero()[0].tolist()) for part in parts]
        return (np.reshape(choices, space.shape) + getattr(space, "start", 0)).astype(space.dtype)
