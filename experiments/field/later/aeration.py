"""How much air should a sewage works blow into its tank?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

STEP = 0.25  # hours
MAX_AIR = 6000.0  # cubic metres an hour
VOLUME = 5000.0  # cubic metres
MEAN_FLOW = 400.0  # cubic metres an hour
SATURATION = 9.0  # mg/L of oxygen
TRANSFER = 0.001  # the share of the oxygen deficit that a cubic metre of air makes up
MAX_NITRIFYING = 5.0  # mg/L of ammonia an hour
BREATHING = 10.0  # mg/L of oxygen an hour, for all else that the sludge eats
OXYGEN_NEED = 4.3  # mg of oxygen for each mg of ammonia
PERMIT = 4.0  # mg/L of ammonia
LOW_AMMONIA = 0.618  # mg/L, below which the rule stops the blowers
AMMONIA_GAIN = 2120.0  # cubic metres an hour for each mg/L
OXYGEN_GAIN = 423.0  # cubic metres an hour for each mg/L


class Aeration(rlopt.Simulator):
    """A sewage works sets its blowers every quarter of an hour for four days. It sees only two
    noisy probes, for the tank's oxygen and ammonia in mg/L. Bacteria need oxygen to remove the
    ammonia, which arrives in a daily wave of changing strength. The reward is minus the cost in
    dollars of the power, of a levy on all ammonia let out, and of a fine above the permit."""

    observation_space = spaces.Box(0, np.inf, (2,))
    action_space = spaces.Box(0, MAX_AIR, (1,))
    max_episode_steps = 384

    air_cost = 0.004  # dollars for each cubic metre
    levy = 2.0  # dollars for each kg
    fine = 40.0  # dollars for each kg above the permit

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return 2.0, 2.0, 2.0, 2.0, rng.uniform(0, 24), 35.0

    def observe(self, state: tuple[float, ...]) -> Any:
        return state[:2]

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        _, _, oxygen, ammonia, hour, strength = state
        air = float(action[0])
        flow = MEAN_FLOW * (1 + 0.45 * math.sin(2 * math.pi * (hour - 7) / 24))
        for _ in range(10):  # Oxygen changes within minutes, so the step is taken in parts.
            removal = MAX_NITRIFYING * ammonia / (1 + ammonia) * oxygen / (0.8 + oxygen)
            uptake = OXYGEN_NEED * removal + BREATHING * oxygen / (0.3 + oxygen)
            supply = TRANSFER * air * (SATURATION - oxygen)
            oxygen = max(0.0, oxygen + STEP / 10 * (supply - uptake))
            ammonia += STEP / 10 * (flow / VOLUME * (strength - ammonia) - removal)
        charge = self.levy * ammonia + self.fine * max(0.0, ammonia - PERMIT)
        cost = STEP * (self.air_cost * air + charge * flow / 1000)
        strength += 0.03 * (35 - strength) + rng.normal(0, 1.2)  # mg/L of ammonia in the sewage
        oxygen_probe = max(0.0, oxygen + rng.normal(0, 0.1))
        ammonia_probe = max(0.0, ammonia + rng.normal(0, 0.2))
        return (oxygen_probe, ammonia_probe, oxygen, ammonia, hour + STEP, strength), -cost, False


def naive(observation: Any) -> Any:
    """Run the blowers at three quarters of their capacity, day and night."""
    return np.array([0.75 * MAX_AIR], np.float32)


def rule(observation: Any) -> Any:
    """Blow harder when the ammonia is high, and ease off when oxygen is left over."""
    oxygen, ammonia = observation
    air = AMMONIA_GAIN * (ammonia - LOW_AMMONIA) - OXYGEN_GAIN * oxygen
    return np.array([min(max(air, 0), MAX_AIR)], np.float32)
