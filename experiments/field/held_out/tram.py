"""How should a tram brake for its stop?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

MAX_BRAKING = 2.0  # metres a second, each second
OVERRUN = 25.0  # metres past the mark, where the platform ends
START_BRAKING = 0.689
AIM = -0.117


class Tram(gym.Env[Any, Any]):
    """A tram coasts towards a stop, and its driver sets the brake, from 0 to 1, once a second. The
    observation is the distance to the mark in metres, the speed and the rails' grip. The episode
    ends when the tram stands still, or with a failure when it overruns the platform, and by
    `truncated` after a minute. The reward is minus a cost in seconds: the time taken, a charge for
    hard braking, and at the end the passengers' walk to the doors."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(np.array([-50, 0, 0]), np.array([200, 20, 1]))
        self.action_space = spaces.Box(0, 1, (1,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.distance = self.np_random.uniform(80, 180)
        self.speed = self.np_random.uniform(9, 14)
        self.grip = self.np_random.uniform(0.75, 1)
        self.seconds = 0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        brake = min(max(float(action[0]), 0), 1)
        braking = MAX_BRAKING * brake * self.grip * self.np_random.uniform(0.95, 1.05)
        new_speed = max(0.0, self.speed - braking)
        self.distance -= (self.speed + new_speed) / 2
        self.speed = new_speed
        self.seconds += 1

        overran = self.distance < -OVERRUN
        ended = overran or self.speed == 0
        out_of_time = self.seconds == 60
        cost = 1 + 0.5 * braking**2
        if ended or out_of_time:
            cost += abs(self.distance)
        if overran:
            cost += 30 + 5 * self.speed
        return self.observe(), -cost, ended, out_of_time, {}

    def observe(self) -> np.ndarray:
        return np.array([self.distance, self.speed, self.grip], np.float32)


def naive(observation: Any) -> Any:
    """Hold the brake at the setting that suits an average approach."""
    return np.array([0.3], np.float32)


def rule(observation: Any) -> Any:
    """Coast until the braking that stops at the mark is firm enough, and then apply just that."""
    distance, speed, grip = observation
    needed = speed**2 / (2 * max(distance - AIM, 0.01))
    brake = needed / (MAX_BRAKING * grip) if needed > START_BRAKING or speed < 5 else 0
    return np.array([min(brake, 1)], np.float32)
