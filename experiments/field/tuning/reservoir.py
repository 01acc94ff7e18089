"""How much water should a dam release each day?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

CAPACITY = 5e6  # cubic metres
MAX_RELEASE = 4e5  # cubic metres a day
USUAL_PRICE = 60.0  # dollars for each MWh
TARGET_LEVEL = 0.822
LEVEL_GAIN = 6.86
PRICE_GAIN = 2.96
LAST_DAYS = 29.4


class Reservoir(rlopt.Simulator):
    """A small hydroelectric plant chooses a release on each of a year's 365 days. It sees the day,
    the stored volume and the inflow in cubic metres, and the price of power. A fuller lake gives
    more energy for the same water, but what overflows is lost. The inflow follows the seasons, and
    the price wanders. The reward is the day's revenue in dollars, less a fixed cost."""

    observation_space = spaces.Box(0, np.inf, (4,))
    action_space = spaces.Box(0, MAX_RELEASE, (1,))
    max_episode_steps = 365

    running_cost = 900.0  # dollars a day

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return 0.0, CAPACITY * rng.uniform(0.4, 0.6), 1.3e5, USUAL_PRICE

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        day, volume, inflow, price = state
        release = min(action[0], volume + inflow)
        head = 50 + 40 * volume / CAPACITY  # metres
        energy = 2.4e-6 * head * release  # MWh
        profit = price * energy - self.running_cost
        volume = min(CAPACITY, volume + inflow - release)
        season = math.sin(2 * math.pi * day / 365)
        inflow = (1.3e5 + 7e4 * season) * rng.uniform(0.7, 1.3)
        price = max(1.0, price + 0.5 * (USUAL_PRICE - price) + rng.normal(0, 15))
        return (day + 1, volume, inflow, price), profit, False


def naive(observation: Any) -> Any:
    """Release whatever flows in."""
    return np.array([observation[2]], np.float32)


def rule(observation: Any) -> Any:
    """Release more when the price or the lake is high, and run the lake down as the year ends."""
    day, volume, _, price = observation
    target = TARGET_LEVEL * min(1, (365 - day) / LAST_DAYS)
    share = LEVEL_GAIN * (volume / CAPACITY - target) + PRICE_GAIN * (price / USUAL_PRICE - 1)
    return np.array([MAX_RELEASE * min(max(share, 0), 1)], np.float32)
