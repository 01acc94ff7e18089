"""How should a crane move a container so that it arrives without swinging?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

STEP = 0.25  # seconds
GRAVITY = 9.81  # m/s²
MAX_SPEED = 3.0  # m/s
MAX_ACCELERATION = 0.8  # m/s²
DRIVE_LAG = 0.5  # seconds
END_STOP = 6.0  # metres past the lorry
RAIL = 60.0  # metres from the lorry to the other end stop
TOLERANCE = 0.2  # metres, and also m/s
DISTANCE_GAIN = 0.198  # per second
SPEED_GAIN = 0.137
SWAY_GAIN = 0.429  # per second


class Crane(rlopt.Simulator):
    """A quay crane carries a container to a lorry, and sets its trolley's speed four times a
    second. It sees the trolley's position from the lorry and its speed, the load's offset from the
    trolley and how fast that changes, and the rope's length. Gusts push the load. The move ends
    when the load hangs still over the lorry, when the trolley hits an end stop, or after a minute.
    The reward is minus the seconds taken, with more for a crash or for a move left unfinished."""

    observation_space = spaces.Box(-np.inf, np.inf, (5,))
    action_space = spaces.Box(-MAX_SPEED, MAX_SPEED, (1,))
    max_episode_steps = 240

    crash_cost = 300.0  # seconds
    finishing_cost = 2.0  # seconds for each metre that a driver must then correct by hand

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return -rng.uniform(20, 45), 0.0, rng.normal(0, 0.2), 0.0, rng.uniform(12, 25), 0.0

    def observe(self, state: tuple[float, ...]) -> Any:
        return state[:5]

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        position, speed, sway, sway_speed, rope, steps = state
        wanted = (float(action[0]) - speed) / DRIVE_LAG
        acceleration = min(max(wanted, -MAX_ACCELERATION), MAX_ACCELERATION)
        gust = rng.normal(0, 0.04)  # m/s²
        speed += STEP * acceleration
        position += STEP * speed
        sway_speed += STEP * (gust - acceleration - GRAVITY / rope * sway)
        sway += STEP * sway_speed
        swing = math.hypot(sway, sway_speed * math.sqrt(rope / GRAVITY))  # metres at its widest
        landed = max(abs(position), abs(speed), swing) < TOLERANCE
        crashed = not -RAIL < position < END_STOP
        cost = STEP
        if crashed:
            cost += self.crash_cost
        elif steps + 1 == self.max_episode_steps and not landed:
            cost += self.finishing_cost * (abs(position) + swing)
        return (position, speed, sway, sway_speed, rope, steps + 1), -cost, landed or crashed


def naive(observation: Any) -> Any:
    """Drive to the lorry and slow down on the way, with no thought for the swing."""
    return np.array([min(max(-0.3 * observation[0], -MAX_SPEED), MAX_SPEED)], np.float32)


def rule(observation: Any) -> Any:
    """Drive to the lorry, but keep moving the trolley over the load, which damps the swing."""
    position, speed, sway, _, _ = observation
    wanted = SWAY_GAIN * sway - DISTANCE_GAIN * position + SPEED_GAIN * speed
    return np.array([min(max(wanted, -MAX_SPEED), MAX_SPEED)], np.float32)
