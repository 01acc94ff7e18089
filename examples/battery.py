"""When should a battery buy power, and when sell it? docs/shipping.md works through this task.

python -m rlopt.tune --env examples/battery.py:Battery --against examples/battery.py:rule

The two files of prices beside this one are synthetic.
"""

from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

SPRING = str(Path(__file__).with_name("prices_spring.csv"))


class Battery(rlopt.Simulator):
    """An episode is one day from the file, hour by hour. The battery starts it empty."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Box(-1, 1, (1,))
    observation_names = ("hour", "price ($/MWh)", "stored (MWh)")
    action_names = ("charging (MW)",)
    max_episode_steps = 24

    capacity = 4.0  # MWh
    efficiency = 0.9  # of a round trip, all lost on the way in

    def __init__(self, file: str = SPRING, **arguments: Any) -> None:
        super().__init__(**arguments)
        table = np.genfromtxt(file, delimiter=",", names=True)
        self.prices = table["price"].reshape(-1, 24)  # one row for each day

    def initial(self, rng: np.random.Generator) -> tuple[int, int, float]:
        day = int(rng.integers(len(self.prices)))
        return day, 0, 0.0

    def transition(self, state: Any, action: Any, rng: np.random.Generator) -> Any:
        day, hour, stored = state
        change = min(max(action[0], -stored), self.capacity - stored)
        bought = change / self.efficiency if change > 0 else change
        profit = -bought * self.prices[day, hour]
        return (day, (hour + 1) % 24, stored + change), profit, False

    def observe(self, state: Any) -> tuple[float, float, float]:
        """The policy does not see which day it is, so it cannot learn the file by heart."""
        day, hour, stored = state
        return hour, self.prices[day, hour], stored


def rule(observation: Any) -> float:
    """Charge in four hours of the night, and sell in four of the evening."""
    hour, _price, _stored = observation
    if 2 <= hour <= 5:
        return 1.0
    if 17 <= hour <= 20:
        return -1.0
    return 0.0
