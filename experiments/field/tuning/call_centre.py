"""How many agents should answer each of two phone lines?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

SALES_CALLS_PER_AGENT = 10.0  # in an hour
SUPPORT_CALLS_PER_AGENT = 6.0
SALES_MARGIN = 0.315
SUPPORT_MARGIN = 0.2


def expected_calls(hour: float) -> tuple[float, float]:
    """Return the usual numbers of sales calls and of support calls in this hour."""
    sales = 8 + 55 * math.exp(-(((hour - 18) / 4) ** 2))
    support = 5 + 35 * math.exp(-(((hour - 10) / 4) ** 2))
    return sales, support


class CallCentre(rlopt.Simulator):
    """A manager puts from 0 to 9 agents on each of two lines, for each of a day's 24 hours. The
    observation is the hour and the two queues. Sales calls peak in the evening, and support calls
    in the morning. Half of the callers who go unanswered try again in the next hour. The reward is
    minus the wages, the rent and the goodwill that is lost, in dollars."""

    observation_space = spaces.Box(0, np.inf, (3,))
    action_space = spaces.MultiDiscrete([10, 10])
    max_episode_steps = 24

    wage = 28.0  # for each agent and hour
    rent = 400.0  # for each hour
    missed_sale = 9.0
    missed_support = 10.0

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return 0.0, 0.0, 0.0

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        hour, sales_queue, support_queue = state
        sales_rate, support_rate = expected_calls(hour)
        sales = sales_queue + rng.poisson(sales_rate)
        support = support_queue + rng.poisson(support_rate)
        sales_missed = max(0.0, sales - SALES_CALLS_PER_AGENT * action[0])
        support_missed = max(0.0, support - SUPPORT_CALLS_PER_AGENT * action[1])
        cost = self.rent + self.wage * (action[0] + action[1])
        cost += self.missed_sale * sales_missed + self.missed_support * support_missed
        return (hour + 1, sales_missed / 2, support_missed / 2), -cost, False


def naive(observation: Any) -> Any:
    """Staff both lines all day for the day's average load."""
    return np.array([3, 3])


def rule(observation: Any) -> Any:
    """Staff each line for its queue and its expected calls, with a margin."""
    hour, sales_queue, support_queue = observation
    sales_rate, support_rate = expected_calls(hour)
    sales = (sales_queue + sales_rate) / SALES_CALLS_PER_AGENT + SALES_MARGIN
    support = (support_queue + support_rate) / SUPPORT_CALLS_PER_AGENT + SUPPORT_MARGIN
    return np.array([min(9, round(sales)), min(9, round(support))])
