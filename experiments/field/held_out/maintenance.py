"""Which pump should the crew overhaul today?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

WEAR_RATES = np.array([0.15, 0.25, 0.35, 0.5])  # mm/s of vibration gained in a day, on average
NEW = 1.0  # mm/s
WORN_OUT = 12.0
OVERHAUL = 2500.0  # dollars
WASTED_VISIT = 1500.0
SALARIES = 1200.0  # dollars a day
NO_WORK = 0
LIMIT = 3.75
LIMIT_PER_WEAR = 4.12


class Maintenance(gym.Env[Any, Any]):
    """A crew may overhaul one of four pumps on each of 365 days. It sees each pump's vibration and
    whether that pump can be spared today, but not the date. A pump wastes more power the more it
    vibrates. info["action_mask"] allows only the pumps that can be spared, and a visit to another
    is paid for in vain. The reward is minus the day's costs in dollars, which include salaries. The
    year ends by `truncated`."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, WORN_OUT, (8,))
        self.action_space = spaces.Discrete(5)  # no work, or a pump's number from 1 to 4

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.vibration = self.np_random.uniform(NEW, 5, 4)
        self.day = 0
        return self.next_morning()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        cost = SALARIES
        if action != NO_WORK and self.spared[action - 1]:
            self.vibration[action - 1] = NEW
            cost += OVERHAUL
        elif action != NO_WORK:
            cost += WASTED_VISIT
        cost += 9 * float(self.vibration @ self.vibration)
        wear = WEAR_RATES * self.np_random.exponential(size=4)
        self.vibration = np.minimum(self.vibration + wear, WORN_OUT)
        self.day += 1
        observation, info = self.next_morning()
        return observation, -cost, False, self.day == 365, info

    def next_morning(self) -> tuple[Any, dict[str, Any]]:
        self.spared = self.np_random.random(4) < 0.6
        observation = np.concatenate([self.vibration, self.spared], dtype=np.float32)
        return observation, {"action_mask": np.array([True, *self.spared], np.int8)}


def naive(observation: Any) -> Any:
    """Let the pumps run."""
    return NO_WORK


def rule(observation: Any) -> Any:
    """Overhaul the pump that is furthest past its own limit, of those that can be spared."""
    vibration, spared = observation[:4], observation[4:]
    excess = spared * (vibration - LIMIT - LIMIT_PER_WEAR * WEAR_RATES)
    return 1 + int(excess.argmax()) if excess.max() > 0 else NO_WORK
