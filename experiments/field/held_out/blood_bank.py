"""How many packs of platelets should a hospital order?"""

from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

ADULT_DEMAND = 7.0, 8.0, 7.0, 8.0, 6.0, 2.0, 2.0  # packs, from Monday to Sunday
CHILD_DEMAND = 2.0, 3.0, 2.0, 3.0, 2.0, 0.5, 0.5
ADULT_COVER = 1.4
ADULT_SAFETY = 2.0
CHILD_COVER = 1.3
CHILD_SAFETY = 1.0


def use(old: int, fresh: int, demand: int) -> tuple[int, int]:
    """Use old packs first, and return how many fresh ones are left and how many were lacking."""
    beyond_old = max(0, demand - old)
    return max(0, fresh - beyond_old), max(0, beyond_old - fresh)


class BloodBank(rlopt.Simulator):
    """A hospital orders up to 14 adults' and 7 children's packs of platelets on each of 365
    mornings. A pack keeps until the end of the next day. The hospital sees the weekday, on which
    the demand depends, and yesterday's unused packs. The reward is minus the day's cost in dollars,
    for the laboratory, the packs, and an emergency delivery of each pack that is lacking."""

    observation_space = spaces.Box(0, np.array([6, 14, 7]))
    action_space = spaces.MultiDiscrete([15, 8])
    max_episode_steps = 365

    laboratory = 3000.0
    pack = 500.0
    emergency = 2000.0

    def initial(self, rng: np.random.Generator) -> tuple[int, ...]:
        return 0, 0, 0

    def transition(self, state: tuple[Any, ...], action: Any, rng: np.random.Generator) -> Any:
        weekday, old_adult, old_child = state
        adult_demand = rng.poisson(ADULT_DEMAND[int(weekday)])
        child_demand = rng.poisson(CHILD_DEMAND[int(weekday)])
        adult_left, adult_lacking = use(old_adult, action[0], adult_demand)
        child_left, child_lacking = use(old_child, action[1], child_demand)
        cost = self.laboratory + self.pack * (action[0] + action[1])
        cost += self.emergency * (adult_lacking + child_lacking)
        return ((weekday + 1) % 7, adult_left, child_left), -cost, False


def naive(observation: Any) -> Any:
    """Place a standing order for the average day's demand."""
    return np.array([6, 2])


def rule(observation: Any) -> Any:
    """Order each kind up to a level that follows the weekday's usual demand."""
    weekday, old_adult, old_child = map(int, observation)
    adult = round(ADULT_COVER * ADULT_DEMAND[weekday] + ADULT_SAFETY) - old_adult
    child = round(CHILD_COVER * CHILD_DEMAND[weekday] + CHILD_SAFETY) - old_child
    return np.array([min(max(adult, 0), 14), min(max(child, 0), 7)])
