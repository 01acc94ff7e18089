"""How fast should the lights on three slip roads let cars onto a motorway?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

STEP = 1 / 120  # hours, which is 30 seconds
RATES = (300.0, 600.0, 900.0, 1200.0, 1800.0)  # cars an hour through a light
SPEED = 100.0  # km/h in free flow
WAVE_SPEED = 20.0  # km/h at which a jam spreads backwards
CRITICAL = 60.0  # cars a km, above which the flow breaks down
JAM = 360.0  # cars a km at a standstill
FLOWS = ((0.0, CRITICAL, 90.0), (0.0, SPEED * CRITICAL, 5100.0))  # cars a km, and cars an hour
EXIT_SHARE = 0.1  # of the traffic, which leaves just before each slip road
STORAGE = 60.0  # cars that fit on a slip road
TARGET_FLOW = 5980.0  # cars an hour
DENSITY_GAIN = 58.7  # cars an hour for each car a km
QUEUE_GAIN = 0.333  # cars an hour for each car in the queue


class Motorway(rlopt.Simulator):
    """Three lights meter the cars that join a motorway, and are set every 30 seconds through a
    rush of two hours. The road has six sections of 1 km, and cars join every second one. The
    controller sees the minute, the cars waiting upstream, each section's cars and each light's
    queue. A jammed section passes fewer cars than a full one, and a long queue blocks the town's
    streets. The reward is minus the hours that all drivers spend, with more for blocked streets."""

    observation_space = spaces.Box(0, np.inf, (11,))
    action_space = spaces.MultiDiscrete([len(RATES)] * 3)
    max_episode_steps = 240

    blocking_cost = 1.0  # further hours lost for each hour that a car waits in the street

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return (0.0, 0.0, *np.full(6, 35.0), 0.0, 0.0, 0.0, rng.uniform(0.95, 1.05))

    def observe(self, state: tuple[float, ...]) -> Any:
        return state[:11]

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        minute, waiting, busyness = state[0], state[1], state[11]
        cars, queues = list(state[2:8]), list(state[8:11])
        rush = busyness * (0.6 + 0.4 * math.sin(math.pi * min(minute / 100, 1)))
        room = [STEP * WAVE_SPEED * max(0.0, JAM - max(count, CRITICAL)) for count in cars]
        waiting += rng.poisson(STEP * 5000 * rush)
        arriving = min(waiting, room[0])
        waiting -= arriving
        for k in range(6):
            leaving = STEP * float(np.interp(cars[k], FLOWS[0], FLOWS[1]))
            staying = 1 - EXIT_SHARE if k % 2 == 0 else 1.0
            if k < 5:
                leaving = min(leaving, room[k + 1] / staying)
            if k % 2 == 1:
                queues[k // 2] += rng.poisson(STEP * 900 * rush)
                joining = min(queues[k // 2], STEP * RATES[action[k // 2]], room[k])
                queues[k // 2] -= joining
                arriving += joining
            cars[k] += arriving - leaving
            arriving = staying * leaving
        in_streets = sum(max(0.0, queue - STORAGE) for queue in queues)
        hours = STEP * (waiting + sum(cars) + sum(queues) + self.blocking_cost * in_streets)
        return (minute + 0.5, waiting, *cars, *queues, busyness), -hours, False


def naive(observation: Any) -> Any:
    """Leave all the lights green."""
    return np.full(3, len(RATES) - 1)


def rule(observation: Any) -> Any:
    """Let in what fits beside the traffic that is coming, and less if the merge is crowded."""
    before, merges, queues = observation[2:8:2], observation[3:8:2], observation[8:]
    coming = (1 - EXIT_SHARE) * SPEED * np.minimum(before, CRITICAL)
    wanted = TARGET_FLOW - coming + DENSITY_GAIN * (CRITICAL - merges) + QUEUE_GAIN * queues
    return np.abs(wanted[:, None] - np.array(RATES)).argmin(axis=1)
