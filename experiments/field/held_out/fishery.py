"""How large a catch should a fishery be allowed each year?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

CAPACITY = 800_000.0  # tonnes
MAX_QUOTA = 200_000.0
COLLAPSE = 60_000.0
ESCAPEMENT = 477_000.0
GAIN = 2.54


class Fishery(rlopt.Simulator):
    """An agency sets a quota in tonnes for each of 50 years. It sees a survey of the stock, but not
    the year. The stock grows fastest at half of what the sea can carry, and fish cost more to find
    when they are scarce. Below 60,000 tonnes the stock collapses, which ends the episode with a
    failure. The reward is the year's profit in millions of dollars."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Box(0, MAX_QUOTA, (1,))
    max_episode_steps = 50

    growth = 0.4
    price = 1200.0  # dollars a tonne
    effort = 200.0  # dollars a tonne, when the sea is full

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        stock = CAPACITY * rng.uniform(0.35, 0.6)
        return stock, stock

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        stock = state[0]
        catch = min(action[0], stock)
        profit = catch * (self.price - self.effort * CAPACITY / stock)
        stock -= catch
        stock += self.growth * stock * (1 - stock / CAPACITY) * rng.uniform(0.5, 1.5)
        survey = stock * math.exp(rng.normal(0, 0.05))
        return (stock, survey), profit / 1e6, stock < COLLAPSE

    def observe(self, state: tuple[float, ...]) -> Any:
        return (state[1],)


def naive(observation: Any) -> Any:
    """Keep a small, fixed quota."""
    return np.array([30_000], np.float32)


def rule(observation: Any) -> Any:
    """Set a quota in proportion to whatever the survey finds above a fixed stock."""
    quota = GAIN * (observation[0] - ESCAPEMENT)
    return np.array([min(max(quota, 0), MAX_QUOTA)], np.float32)
