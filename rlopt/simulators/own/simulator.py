"""A task written as plain Python on numbers."""

import copy
import numbers
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from rlopt.errors import UserError
from rlopt.settings.fields import suggestion

State = tuple[Any, ...]  # of bools, ints and floats
ARRAYS = spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary


class Simulator(gym.Env[Any, Any]):
    """Declare the two spaces, and write `initial` and `transition`. The result is a Gymnasium
    environment, and rlopt compiles it. A number on the class is an argument of the constructor.

    >>> class Walk(Simulator):
    ...     observation_space = spaces.Box(-9, 9, (1,))
    ...     action_space = spaces.Discrete(2)
    ...     stride = 1.0
    ...
    ...     def initial(self, rng):
    ...         return (0.0,)
    ...
    ...     def transition(self, state, action, rng):
    ...         x = state[0] + self.stride * (2 * action - 1)
    ...         return (x,), x, abs(x) >= 3
    >>> walk = Walk(stride=3)
    >>> _ = walk.reset()
    >>> walk.step(1)
    (array([3.], dtype=float32), 3.0, True, False, {})
    """

    max_episode_steps: int | None = None
    _truncates = True  # at that limit. rlopt turns this off where it counts the steps itself.

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self.render_mode, kind = render_mode, type(self)
        for name in "observation_space", "action_space":  # each copy seeds its own
            if name not in vars(self) and isinstance(getattr(kind, name, None), gym.Space):
                setattr(self, name, copy.deepcopy(getattr(kind, name)))
        for name, value in arguments.items():
            setattr(self, name, _argument(kind, name, value))

    def initial(self, rng: np.random.Generator) -> State:
        """An episode's first state."""
        raise UserError(f"{type(self).__name__} needs a method initial(self, rng)")

    def transition(self, state: State, action: Any, rng: np.random.Generator) -> Any:
        """The next state, the reward, and whether the episode is over."""
        raise UserError(
            f"{type(self).__name__} needs a method transition(self, state, action, rng)"
        )

    def observe(self, state: State) -> Any:
        """What the agent sees."""
        return state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state, self._steps = self._as_state(self.initial(self.np_random), "initial"), 0
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if isinstance(space := self.action_space, spaces.Discrete):
            action = int(action)
        elif isinstance(space, ARRAYS):
            action = np.array(action, float if space.dtype.kind == "f" else np.int64)
        answer = self.transition(self.state, action, self.np_random)
        try:
            state, reward, terminated = answer
            reward, terminated = float(reward), bool(terminated)
        except (TypeError, ValueError):
            raise self._wrong(
                "transition", "a state, a reward, and True or False", answer
            ) from None
        if len(state := self._as_state(state, "transition")) != len(self.state):
            raise self._wrong("transition", f"a state of length {len(self.state)}", state)
        self.state, self._steps = state, self._steps + 1
        truncated = self._truncates and self._steps == self.max_episode_steps
        return self._observation(), reward, terminated, truncated, {}

    def _as_state(self, state: Any, method: str) -> State:
        try:
            return tuple(map(plain_number, state))
        except (TypeError, ValueError):
            raise self._wrong(method, "a state that is a tuple of numbers", state) from None

    def _observation(self) -> Any:
        seen, space = self.observe(self.state), self.observation_space
        try:
            if isinstance(space, ARRAYS):
                return np.array(seen, space.dtype).reshape(space.shape)
            return int(np.reshape(seen, ())) if isinstance(space, spaces.Discrete) else seen
        except (TypeError, ValueError):
            raise self._wrong("observe", f"an observation that fits {space}", seen) from None

    def _wrong(self, method: str, wanted: str, got: Any) -> UserError:
        shown = " ".join(repr(got).split())
        return UserError(f"{type(self).__name__}.{method} must return {wanted}, not {shown:.80}")


def plain_number(number: Any) -> bool | int | float:
    """Return a number of a state as one of Python's own. A whole number stays whole."""
    if type(number) in (float, int, bool):
        return number
    if isinstance(number, float):
        return float(number)
    if isinstance(number, np.ndarray) and number.size == 1:
        float(number)  # This raises an error for an array that NumPy does not take as a number.
        number = number.flat[0]
    if isinstance(number, np.bool_):
        return bool(number)
    return int(number) if isinstance(number, int | np.integer) else float(number)


def limit_of(simulator: Simulator) -> int:
    limit = simulator.max_episode_steps
    if not (isinstance(limit, numbers.Real) and 1 <= limit < 2**63 and limit == int(limit)):
        name = type(simulator).__name__
        raise UserError(f"{name}.max_episode_steps must be a whole number above 0, not {limit!r}")
    return int(limit)


def _argument(kind: type, name: str, value: Any) -> Any:
    plain = numbers.Real, str, tuple, list, np.ndarray, type(None)
    own = {key for key in dir(kind) if key[0] != "_"} - set(dir(Simulator))
    known = sorted(key for key in own if isinstance(getattr(kind, key), plain))
    if name not in (known := [*known, "max_episode_steps"]):
        raise UserError(f"it takes {', '.join(known)}, and not {name}.{suggestion(name, known)}")
    usual = getattr(kind, name)
    if isinstance(usual, numbers.Real) and not isinstance(value, numbers.Real):
        needed = "true or false" if isinstance(usual, bool) else "a number"
        raise UserError(f"{name} must be {needed}, not {value!r}")
    if isinstance(usual, np.ndarray):
        return np.array(value)
    return float(value) if isinstance(usual, float) else value
