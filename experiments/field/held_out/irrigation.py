"""How much should a field be watered each day?"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

DAYS = 100
FULL = 120.0  # millimetres of water that the soil can hold
STRESSED_BELOW = 60.0
BEST_GROWTH = 2400.0  # dollars a day
WATER_PRICE = 110.0  # dollars for a millimetre over the whole field
LEASE = 700.0  # dollars a day
TARGET = 60.0
LAST_DAYS = 3.0


class Irrigation(gym.Env[Any, Any]):
    """A grower waters a field on each of a season's 100 days, with the weather read from
    irrigation.csv, which is synthetic. The grower sees the day, the soil's water, and the day's
    rain and evaporation, all in millimetres. The pump can give 40 mm, which is several times the
    need. A dry crop grows less, and wet soil drains faster. The reward is the day's growth less the
    water and the lease, in dollars. The season ends by `terminated`."""

    def __init__(self) -> None:
        table = np.loadtxt(Path(__file__).with_name("irrigation.csv"), delimiter=",", skiprows=1)
        self.weather = table[:, 2:].reshape(-1, DAYS, 2)
        self.observation_space = spaces.Box(0, np.array([DAYS, FULL, 50, 20], np.float32))
        self.action_space = spaces.Box(0, 40, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.season = self.np_random.integers(len(self.weather))
        self.day = 0
        self.water = self.np_random.uniform(50, 80)
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        applied = min(max(float(action[0]), 0), 40)
        rain, evaporation = self.weather[self.season, self.day]
        self.water = min(FULL, self.water + rain + applied)
        health = min(1.0, self.water / STRESSED_BELOW)
        self.water -= health * evaporation + 0.03 * self.water
        self.day += 1
        profit = BEST_GROWTH * health - WATER_PRICE * applied - LEASE
        return self.observe(), float(profit), self.day == DAYS, False, {}

    def observe(self) -> np.ndarray:
        rain, evaporation = self.weather[self.season, self.day % DAYS]
        return np.array([self.day, self.water, rain, evaporation], np.float32)


def naive(observation: Any) -> Any:
    """Rely on the rain."""
    return np.zeros(1, np.float32)


def rule(observation: Any) -> Any:
    """Top the soil up to a target, except in the season's last days."""
    day, water, rain, _ = observation
    wanted = TARGET - water - rain if day < DAYS - LAST_DAYS else 0
    return np.array([min(max(wanted, 0), 40)], np.float32)
