"""How much alum and lime does a batch of river water need?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

ALUM_PRICE = 5e-5  # dollars for a gram, and so for each mg/L in a cubic metre
LIME_PRICE = 2e-5


def alum_demand(turbidity: float, temperature: float) -> float:
    """Return the dose in mg/L that leaves 1/e of the cloudiness."""
    return (4 + 2 * math.sqrt(turbidity)) * (1.3 - temperature / 40)


def lime_demand(alum: float, alkalinity: float) -> float:
    """Return the dose in mg/L that makes up for the alum's acidity and for soft water."""
    return 0.4 * alum + 0.3 * (120 - alkalinity)


class Dosing(rlopt.Simulator):
    """A waterworks doses one batch with alum and lime, so an episode is a single step. It sees the
    water's turbidity, temperature and alkalinity. The pumps reach 200 mg/L, far more than any batch
    needs. What stays cloudy loads the filters, and the wrong amount of lime must be corrected
    later. The reward is minus the cost of a cubic metre, which is some thousandths of a dollar."""

    observation_space = spaces.Box(0, np.array([300, 30, 120]))
    action_space = spaces.Box(0, 200, (2,))

    pumping = 0.004
    filtering = 0.012  # for water that is not cleared at all
    correction = 1e-4  # for each mg/L of lime too much or too little

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        turbidity = math.exp(rng.uniform(0.5, 5.7))
        return turbidity, rng.uniform(2.0, 26.0), rng.uniform(20.0, 120.0)

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        turbidity, temperature, alkalinity = state
        alum, lime = action
        cloudy = math.exp(-alum / alum_demand(turbidity, temperature))
        cost = self.pumping + ALUM_PRICE * alum + LIME_PRICE * lime
        cost += self.filtering * cloudy * rng.uniform(0.8, 1.2)
        cost += self.correction * abs(lime - lime_demand(alum, alkalinity))
        return state, -cost, True


def naive(observation: Any) -> Any:
    """Give every batch the same cautious doses."""
    return np.array([90, 30], np.float32)


def rule(observation: Any) -> Any:
    """Play the exact optimum: add alum while it saves more than it and its lime cost."""
    turbidity, temperature, alkalinity = observation
    demand = alum_demand(turbidity, temperature)
    price = ALUM_PRICE + 0.4 * LIME_PRICE
    alum = demand * math.log(Dosing.filtering / (demand * price))
    return np.array([alum, lime_demand(alum, alkalinity)], np.float32)
