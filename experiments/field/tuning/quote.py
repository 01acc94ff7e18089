"""What price should a customer be quoted?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

COLUMNS = 60
UNIT_COST = 40.0  # dollars
LIST_PRICE = 90.0


def walk_away_price(record: np.ndarray) -> float:
    """Return the price at which this customer would order nothing."""
    rival_price, days_to_deadline, yearly_spend = record[:3]
    return float(1.5 * rival_price - 2.0 * days_to_deadline + yearly_spend / 5000 + 40)


class Quote(gym.Env[Any, Any]):
    """A wholesaler quotes one price to one customer, so an episode is a single step. The customer's
    record has 60 columns, of which three matter: a rival's price, the days to the deadline and the
    yearly spend. The order shrinks in a straight line as the price rises. The reward is the profit
    in dollars."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, np.inf, (COLUMNS,))
        self.action_space = spaces.Box(0, 500, (1,))  # dollars for each unit
        self.column_sizes = np.geomspace(0.01, 10_000, COLUMNS)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        record = self.column_sizes * self.np_random.random(COLUMNS)
        record[:3] = self.np_random.uniform([60, 1, 10_000], [220, 30, 400_000])
        self.record = record.astype(np.float32)
        return self.record.copy(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        price = float(action[0])
        interest = max(0.0, 1 - price / walk_away_price(self.record))
        units = 200 * interest * self.np_random.uniform(0.9, 1.1)
        return self.record.copy(), units * (price - UNIT_COST), True, False, {}


def naive(observation: Any) -> Any:
    """Quote the list price to everyone."""
    return np.array([LIST_PRICE], np.float32)


def rule(observation: Any) -> Any:
    """Quote the exact optimum, which is halfway from the cost to the walk-away price."""
    return np.array([(UNIT_COST + walk_away_price(observation)) / 2], np.float32)
