"""Which road should have the green light?"""

from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

ARRIVALS = 0.9, 0.5, 0.3  # cars in a tick, on each road
LONGEST_QUEUE = 30
LEFT_BEHIND = 1.5
MAIN_ROAD_WEIGHT = 0.444


class Junction(rlopt.Simulator):
    """A controller gives the green light to one of three roads in each of 2,000 ticks of five
    seconds. It sees the three queues and which road is green, but not the time. Five cars can pass
    in a tick, but only one just after a change. A queue holds 30 cars, and drivers who find it full
    make a detour of five minutes. The reward is minus the hours that drivers lose in the tick."""

    observation_space = spaces.Box(0, LONGEST_QUEUE, (4,))
    action_space = spaces.Discrete(3)
    max_episode_steps = 2000

    def initial(self, rng: np.random.Generator) -> tuple[int, ...]:
        return 0, 0, 0, 0

    def transition(self, state: tuple[Any, ...], action: int, rng: np.random.Generator) -> Any:
        queues = [state[0], state[1], state[2]]
        passing = 5 if action == state[3] else 1
        queues[action] = max(0, queues[action] - passing)
        seconds = 0.0
        for road in range(3):
            cars = queues[road] + rng.poisson(ARRIVALS[road])
            queues[road] = min(cars, LONGEST_QUEUE)
            seconds += 5 * queues[road] + 300 * (cars - queues[road])
        return (queues[0], queues[1], queues[2], action), -seconds / 3600, False


def naive(observation: Any) -> Any:
    """Give the green light to the longest queue."""
    return int(observation[:3].argmax())


def rule(observation: Any) -> Any:
    """Stay green until the queue has all but gone, and then serve the most pressing other road."""
    green = int(observation[3])
    if observation[green] > LEFT_BEHIND:
        return green
    pressure = observation[:3] * [MAIN_ROAD_WEIGHT, 1, 1]
    return int(pressure.argmax())
