"""When should a site charge its battery, and when draw on it?"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

CAPACITY = 400.0  # kWh
POWER = 100.0  # kW, in either direction
EFFICIENCY = 0.9  # of a round trip, all lost on the way in
STANDING_CHARGE = 35.0  # dollars an hour


class Battery(gym.Env[Any, Any]):
    """A factory runs its battery for one day of 24 hours, drawn from battery.csv, whose prices and
    loads are synthetic. The action is the charging power in kW, which is negative to discharge. The
    reward is minus the hour's bill in dollars, most of which no action can change. The observation
    is a dict, and the day ends by `terminated`."""

    def __init__(self) -> None:
        table = np.loadtxt(Path(__file__).with_name("battery.csv"), delimiter=",", skiprows=1)
        self.prices = table[:, 2].reshape(-1, 24)
        self.loads = table[:, 3].reshape(-1, 24)
        self.action_space = spaces.Box(-POWER, POWER, (1,))
        self.observation_space = spaces.Dict(
            hour=spaces.Discrete(24),
            price=spaces.Box(0, 1, (1,)),
            load=spaces.Box(0, 1000, (1,)),
            stored=spaces.Box(0, CAPACITY, (1,)),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.day = self.np_random.integers(len(self.prices))
        self.hour = 0
        self.stored = 0.0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        power = min(max(float(action[0]), -POWER), POWER)
        change = min(max(power, -self.stored), CAPACITY - self.stored)
        self.stored += change
        from_grid = change / EFFICIENCY if change > 0 else change
        bought = self.loads[self.day, self.hour] + from_grid
        bill = STANDING_CHARGE + bought * self.prices[self.day, self.hour]
        self.hour += 1
        return self.observe(), -float(bill), self.hour == 24, False, {}

    def observe(self) -> dict[str, Any]:
        hour = self.hour % 24
        return {
            "hour": hour,
            "price": np.array([self.prices[self.day, hour]], np.float32),
            "load": np.array([self.loads[self.day, hour]], np.float32),
            "stored": np.array([self.stored], np.float32),
        }


def naive(observation: Any) -> Any:
    """Leave the battery alone."""
    return np.zeros(1, np.float32)


def rule(observation: Any) -> Any:
    """Charge in the four hours that are cheapest as a rule, and discharge in the four dearest."""
    if 2 <= observation["hour"] <= 5:
        return np.array([POWER], np.float32)
    if 17 <= observation["hour"] <= 20:
        return np.array([-POWER], np.float32)
    return np.zeros(1, np.float32)
