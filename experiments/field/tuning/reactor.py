"""How hot can a reactor be run without tripping it?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

OTHER_TAGS = 78
TRIP = 375.0  # kelvin
SET_POINT = 370.0
GAIN = 0.0848
USUAL_OPENING = 0.494


class Reactor(rlopt.Simulator):
    """An operator sets a cooling valve, from 0 to 1, in each of a batch's 100 minutes. The reaction
    runs faster when it is hot, and so makes more heat. At 375 K the plant trips, which ends the
    episode with a failure. The observation is all 80 of the plant's sensors, of which only the
    temperature and the feed's strength matter. The reward is the product in kilograms."""

    observation_space = spaces.Box(-np.inf, np.inf, (2 + OTHER_TAGS,))
    action_space = spaces.Box(0, 1, (1,))
    max_episode_steps = 100

    coolant = 300.0  # kelvin
    lost_in_a_trip = 200.0  # kilograms

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return rng.uniform(340.0, 355.0), rng.uniform(0.9, 1.1), rng.uniform(0.0, 1000.0)

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        temperature, strength, plant_clock = state
        product = 5 * strength * math.exp((temperature - 350) / 30)
        cooling = (0.02 + 0.13 * action[0]) * (temperature - self.coolant)
        temperature += 0.8 * product - cooling + rng.normal(0, 0.5)
        strength += 0.1 * (1 - strength) + rng.normal(0, 0.02)
        tripped = temperature >= TRIP
        reward = -self.lost_in_a_trip if tripped else product
        return (temperature, strength, plant_clock + 1), reward, tripped

    def observe(self, state: tuple[float, ...]) -> Any:
        tags = np.empty(2 + OTHER_TAGS)
        tags[0] = state[0]
        tags[1] = state[1]
        for tag in range(2, 2 + OTHER_TAGS):  # The rest of the plant runs in cycles of its own.
            phase = state[2] * math.sqrt(tag + 0.5) % 1
            tags[tag] = tag * (10 + phase)
        return tags


def naive(observation: Any) -> Any:
    """Keep the valve at a cautious, fixed opening."""
    return np.array([0.7], np.float32)


def rule(observation: Any) -> Any:
    """Hold a set point just under the trip, and open further for a strong feed."""
    temperature, strength = observation[:2]
    opening = USUAL_OPENING * strength + GAIN * (temperature - SET_POINT)
    return np.array([min(max(opening, 0), 1)], np.float32)
