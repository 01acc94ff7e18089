"""How many compressors should a cold store run?"""

from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

POWER = 0.0, 12.0, 27.0  # kW, with no compressor, one and two
WARMEST_ALLOWED = -18.0  # degrees Celsius
FIRST_ON = -18.3
SECOND_ON = -17.4
LOOK_AHEAD = 0.678


class ColdStore(rlopt.Simulator):
    """A frozen-food store runs up to two compressors, chosen anew each minute for 2,000 minutes. It
    sees the temperature and whether the door is open, but not the time. Heat leaks in faster the
    colder the store is, and much faster through the door. Food spoils above -18 degrees. The reward
    is minus the minute's cost of power and spoilage, which is a few hundredths of a dollar."""

    observation_space = spaces.Box(np.array([-60, 0]), np.array([30, 1]))
    action_space = spaces.Discrete(3)
    max_episode_steps = 2000

    tariff = 0.15 / 60  # dollars for one kW during one minute
    spoilage = 0.05  # dollars for each degree too warm during one minute
    outside = 15.0  # degrees Celsius

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return rng.uniform(-21.0, -17.0), 0.0

    def transition(self, state: tuple[float, ...], action: int, rng: np.random.Generator) -> Any:
        temperature, door_open = state
        leak = (0.002 + 0.006 * door_open) * (self.outside - temperature)
        temperature += leak - 0.17 * action + rng.normal(0, 0.02)
        temperature = min(max(temperature, -40.0), self.outside)
        cost = self.tariff * POWER[action]
        cost += self.spoilage * max(0.0, temperature - WARMEST_ALLOWED)
        if rng.random() < (0.5 if door_open else 0.08):
            door_open = 1 - door_open
        return (temperature, door_open), -cost, False


def naive(observation: Any) -> Any:
    """Run one compressor all the time."""
    return 1


def rule(observation: Any) -> Any:
    """Work as a thermostat with two stages, which starts sooner while the door is open."""
    temperature, door_open = observation
    foreseen = temperature + LOOK_AHEAD * door_open
    return int(foreseen > FIRST_ON) + int(foreseen > SECOND_ON)
