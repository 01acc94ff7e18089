"""How should a microscope's stage be driven to its target?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

MASS = 2.0  # kg
FRICTION = 8.0  # newtons for each metre a second
TICK = 0.02  # seconds
MAX_FORCE = 5.0  # newtons
TOLERANCE = 3e-4  # metres
SETTLED_SPEED = 3e-3  # metres a second
STIFFNESS = 4140.0
DAMPING = 89.7


class Stage(gym.Env[Any, Any]):
    """Two motors move a stage that starts up to 5 mm from its target on each axis. Everything is in
    SI units, so the errors and speeds that are observed are near 0.001. The best moves use the
    motors' full force. The reward is minus the distance from the target in metres. The episode ends
    with success when the stage has settled, and by `truncated` after 100 ticks."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-np.inf, np.inf, (4,))
        self.action_space = spaces.Box(-MAX_FORCE, MAX_FORCE, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.error = self.np_random.uniform(-0.005, 0.005, 2)
        self.velocity = np.zeros(2)
        self.ticks = 0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        force = np.clip(action, -MAX_FORCE, MAX_FORCE) + self.np_random.normal(0, 0.01, 2)
        self.velocity += TICK * (force - FRICTION * self.velocity) / MASS
        self.error += TICK * self.velocity
        self.ticks += 1
        distance = float(np.hypot(*self.error))
        speed = float(np.hypot(*self.velocity))
        settled = distance < TOLERANCE and speed < SETTLED_SPEED
        return self.observe(), -distance, settled, self.ticks == 100, {}

    def observe(self) -> np.ndarray:
        return np.concatenate([self.error, self.velocity], dtype=np.float32)


def naive(observation: Any) -> Any:
    """Leave the motors off."""
    return np.zeros(2, np.float32)


def rule(observation: Any) -> Any:
    """Control each axis with a proportional and a derivative term."""
    force = -STIFFNESS * observation[:2] - DAMPING * observation[2:]
    return np.clip(force, -MAX_FORCE, MAX_FORCE)
