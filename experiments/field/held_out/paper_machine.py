"""How should four screws be turned to make a sheet of paper even?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

ZONES = 4
OTHER_READINGS = 116
THICKNESS = 1e-4  # metres
MAX_TURN = 90.0  # degrees
# Each entry is the metres of thickness that a zone gains from one degree on a screw.
RESPONSE = 1e-7 * (np.eye(ZONES) + 0.3 * np.eye(ZONES, k=1) + 0.3 * np.eye(ZONES, k=-1))
TURNS_PER_METRE = np.linalg.inv(RESPONSE)


class PaperMachine(gym.Env[Any, Any]):
    """After a change of grade, an operator has 24 scans in which to even out a sheet of paper, by
    turning four screws that each also move their neighbours' zones. The observation is the mill's
    120 readings, of which only the first four matter: the zones' thicknesses in metres, near
    0.0001. The reward is a scan's margin in dollars, less a discount that grows with the error. The
    time is not observed, and the episode ends by `truncated`."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-np.inf, np.inf, (ZONES + OTHER_READINGS,))
        self.action_space = spaces.Box(-MAX_TURN, MAX_TURN, (ZONES,))
        self.usual_readings = np.geomspace(0.1, 1e5, OTHER_READINGS)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.error = self.np_random.uniform(-2e-5, 2e-5, ZONES)
        self.scans = 0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.error += RESPONSE @ np.clip(action, -MAX_TURN, MAX_TURN)
        self.error += self.np_random.normal(0, 2e-6, ZONES)
        self.error = np.clip(self.error, -5e-5, 5e-5)
        self.scans += 1
        margin = 300 - 600 * np.abs(self.error).mean() / THICKNESS
        return self.observe(), float(margin), False, self.scans == 24, {}

    def observe(self) -> np.ndarray:
        others = self.usual_readings * self.np_random.uniform(0.95, 1.05, OTHER_READINGS)
        return np.concatenate([THICKNESS + self.error, others], dtype=np.float32)


def naive(observation: Any) -> Any:
    """Leave the screws alone."""
    return np.zeros(ZONES, np.float32)


def rule(observation: Any) -> Any:
    """Turn the screws so as to cancel the whole error, as far as they allow."""
    turns = TURNS_PER_METRE @ (THICKNESS - observation[:ZONES])
    return np.clip(turns, -MAX_TURN, MAX_TURN).astype(np.float32)
