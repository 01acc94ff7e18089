"""When should a web service start and stop its rented servers?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

CHANGES = (-4, -1, 0, 1, 4, 10)  # servers to start, or to stop if negative
CAPACITY = 50.0  # requests a second for each server
MEAN_TRAFFIC = 1500.0  # requests a second
MAX_SERVERS = 120.0
HEADROOM = 1.31
SPARE_SERVERS = 0.582
MORNING_LEAD = 0.0476
STOP_GAIN = 0.309


class Servers(rlopt.Simulator):
    """A web service starts or stops servers every five minutes for a day. A new server is paid for
    at once, but needs 15 minutes to warm up. The service sees the hour, the traffic, the servers
    at work, and those that will be ready in 5 and in 10 minutes. Traffic peaks in the afternoon,
    wanders, and sometimes surges. Busy servers answer slowly, and requests beyond their capacity
    are dropped. The reward is minus the rent and the lost business, in dollars."""

    observation_space = spaces.Box(0, np.inf, (5,))
    action_space = spaces.Discrete(len(CHANGES))
    max_episode_steps = 288

    rent = 0.04  # dollars for each server in each step
    drop_cost = 0.03  # dollars a step for each request a second that is dropped
    slow_cost = 0.001  # dollars a step for each request a second, when the servers are full

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return 0.0, 860.0, 24.0, 0.0, 0.0, 0.0

    def observe(self, state: tuple[float, ...]) -> Any:
        return state[:5]

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        hour, _, working, nearly_ready, warming, buzz = state
        change = CHANGES[action]
        started = min(max(change, 0.0), MAX_SERVERS - working - nearly_ready - warming)
        working = max(1.0, working + min(change, 0)) + nearly_ready
        hour += 1 / 12
        buzz = 0.95 * buzz + rng.normal(0, 0.025)
        if rng.random() < 0.007:
            buzz += rng.uniform(0.15, 0.4)
        daily = 1 - 0.6 * math.cos(2 * math.pi * (hour - 3) / 24)
        traffic = MEAN_TRAFFIC * daily * math.exp(buzz)
        served = min(traffic, CAPACITY * working)
        load = served / (CAPACITY * working)
        cost = self.rent * (working + warming + started)
        cost += self.slow_cost * served * load**8
        cost += self.drop_cost * (traffic - served)
        return (hour, traffic, working, warming, started, buzz), -cost, False


def naive(observation: Any) -> Any:
    """Start a server when the load is over 90%, and stop one when it is under 70%."""
    load = observation[1] / (CAPACITY * observation[2])
    return CHANGES.index(1 if load > 0.9 else -1 if load < 0.7 else 0)


def rule(observation: Any) -> Any:
    """Keep some headroom, more as traffic rises, count warming servers, and stop them slowly."""
    hour, traffic, working, nearly_ready, warming = observation
    headroom = HEADROOM + MORNING_LEAD * math.sin(2 * math.pi * (hour - 3) / 24)
    gap = headroom * traffic / CAPACITY + SPARE_SERVERS - working - nearly_ready - warming
    wanted = gap if gap > 0 else STOP_GAIN * gap
    return int(np.argmin([abs(change - wanted) for change in CHANGES]))
