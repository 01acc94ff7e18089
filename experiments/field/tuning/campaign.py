"""How much should be spent on each channel of an advertising campaign?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

MOST = 500_000.0  # dollars on one channel in one week
SATURATION = 40_000.0, 80_000.0, 25_000.0, 120_000.0  # dollars


class Campaign(rlopt.Simulator):
    """A retailer sets four advertising budgets in each of five weeks. It sees what the first dollar
    on each channel would bring back this week, and further dollars bring less and less. The budgets
    may be far larger than is wise. The reward is the week's profit in dollars, of which about a
    million would come with no advertising at all."""

    observation_space = spaces.Box(0, 10, (4,))
    action_space = spaces.Box(0, MOST, (4,))
    max_episode_steps = 5

    usual_profit = 1_000_000.0

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return self.draw_yields(rng)

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        profit = self.usual_profit + rng.normal(0, 20_000)
        for channel in range(4):
            spend = action[channel]
            reach = 1 - math.exp(-spend / SATURATION[channel])
            profit += state[channel] * SATURATION[channel] * reach - spend
        return self.draw_yields(rng), profit, False

    def draw_yields(self, rng: np.random.Generator) -> tuple[float, ...]:
        search = rng.uniform(1.0, 8.0)
        social = rng.uniform(0.5, 5.0)
        mail = rng.uniform(0.5, 6.0)
        television = rng.uniform(0.5, 4.0)
        return search, social, mail, television


def naive(observation: Any) -> Any:
    """Spend nothing."""
    return np.zeros(4, np.float32)


def rule(observation: Any) -> Any:
    """Play the exact optimum, which spends until the last dollar brings back one dollar."""
    spends = np.array(SATURATION) * np.log(np.maximum(observation, 1))
    return spends.astype(np.float32)
