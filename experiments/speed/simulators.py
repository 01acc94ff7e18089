"""Simulators for the benchmark, each written in another common way."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

State = tuple[float, ...]
MOVES = {0: (1, 0), 1: (-1, 0), 2: (0, 1), 3: (0, -1)}


class Thermostat(rlopt.Simulator):
    """Plain numbers, `math` and a normal draw."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(3)
    max_episode_steps = 96

    def initial(self, rng: np.random.Generator) -> State:
        return rng.uniform(15, 25), 0.0

    def transition(self, state: State, action: int, rng: np.random.Generator) -> Any:
        inside, hour = state
        outside = 10 + 8 * math.sin(hour * math.pi / 12) + rng.normal(0, 1)
        inside += 0.1 * (outside - inside) + 1.2 * action
        return (inside, (hour + 0.25) % 24), -abs(inside - 21) - 0.3 * action, False


class Maze(rlopt.Simulator):
    """Numbered observations, a dict, and episodes that soon grow short."""

    observation_space = spaces.Discrete(64)
    action_space = spaces.Discrete(4)
    max_episode_steps = 100

    def initial(self, rng: np.random.Generator) -> State:
        return 0.0, 0.0

    def transition(self, state: State, action: int, rng: np.random.Generator) -> Any:
        dx, dy = MOVES[int(rng.integers(4)) if rng.random() < 0.2 else action]
        x, y = min(7, max(0, state[0] + dx)), min(7, max(0, state[1] + dy))
        return (x, y), -1.0, x == y == 7

    def observe(self, state: State) -> int:
        return int(8 * state[0] + state[1])


class Machines(rlopt.Simulator):
    """Generator expressions over the state."""

    observation_space = spaces.Box(0, np.inf, (3,))
    action_space = spaces.Discrete(3)
    max_episode_steps = 100

    def initial(self, rng: np.random.Generator) -> State:
        return 0.0, 0.0, 0.0

    def transition(self, state: State, action: int, rng: np.random.Generator) -> Any:
        wear = tuple(0.0 if k == action else x + rng.random() for k, x in enumerate(state))
        return wear, -sum(x * x for x in wear), False
