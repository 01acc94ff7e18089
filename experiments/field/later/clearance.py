"""How far should a shop mark down its winter coats each week?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

WEEKS = 12
PRICES = (120.0, 102.0, 84.0, 66.0, 48.0)  # dollars, from the full price to 60% off
USUAL_DEMAND = 22.0  # coats a week, at the full price and at the season's start
ELASTICITY = 2.4
FADING = 0.05  # the share of demand that is lost each week
FULL_RANGE = 40.0  # coats; with fewer than this, some sizes are missing
PACE_KEPT = 0.922  # the share of last week's pace that the rule expects from now on
MIN_GAIN = 677.0  # dollars that a new price must promise


class Clearance(rlopt.Simulator):
    """A shop has 12 weeks to sell its coats, and chooses one of five prices each week. It sees the
    week, the stock, the last price and last week's sales, but not how popular this style is.
    Changing the price means new tickets on every coat. The season ends early if the coats sell
    out, and a jobber buys any that are left. The reward is the week's takings in dollars."""

    observation_space = spaces.Box(0, np.inf, (4,))
    action_space = spaces.Discrete(len(PRICES))
    max_episode_steps = WEEKS

    ticket_cost = 0.8  # dollars for each coat
    jobber_price = 15.0  # dollars for each coat

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        stock = float(rng.integers(350, 451))
        popularity = rng.lognormal(0, 0.35)
        return 0.0, stock, PRICES[0], 0.0, popularity

    def observe(self, state: tuple[float, ...]) -> Any:
        return state[:4]

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        week, stock, last_price, _, popularity = state
        price = PRICES[action]
        tickets = self.ticket_cost * stock if price != last_price else 0.0
        demand = USUAL_DEMAND * popularity * (1 - FADING) ** week
        demand *= (PRICES[0] / price) ** ELASTICITY
        demand *= math.sqrt(min(1.0, stock / FULL_RANGE))
        sold = min(stock, float(round(demand * rng.lognormal(0, 0.2))))
        stock -= sold
        takings = price * sold - tickets
        if week == WEEKS - 1:
            takings += self.jobber_price * stock
        ended = stock == 0 or week == WEEKS - 1
        return (week + 1, stock, price, sold, popularity), takings, ended


def naive(observation: Any) -> Any:
    """Keep the full price, and hold a big sale in the last two weeks."""
    return 0 if observation[0] < WEEKS - 2 else len(PRICES) - 1


def rule(observation: Any) -> Any:
    """Forecast the season's takings at each price from last week's sales, and choose the best."""
    week, stock, price, sold = observation
    if week == 0:
        return 0
    prices = np.array(PRICES)
    pace = PACE_KEPT * sold * (price / prices) ** ELASTICITY
    sales = np.minimum(stock, pace * (WEEKS - week))
    takings = prices * sales + Clearance.jobber_price * (stock - sales)
    return int(np.argmax(takings - MIN_GAIN * (prices != price)))
