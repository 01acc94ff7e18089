"""Which bookings should a cargo flight accept?"""

import functools
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

HOLD = 20  # pallets
REQUESTS = 24
SIZES = 1, 2, 3, 4  # pallets in a request
RATES = 400, 700, 1000, 1600, 2400  # dollars for each pallet
OVERBOOKING_FINE = 2000.0
DECLINE, ACCEPT = 0, 1


class Freight(gym.Env[Any, Any]):
    """An airline gets 24 requests, one after another, for space in a hold of 20 pallets. It sees
    the free space, the requests still to come, and this one's size and rate. The reward is the
    revenue in dollars. `action_masks()` forbids accepting a request that does not fit, and doing so
    all the same is fined. The episode ends by `terminated`, early if the hold is full."""

    def __init__(self) -> None:
        highest = np.array([HOLD, REQUESTS, max(SIZES), max(RATES)])
        self.observation_space = spaces.Box(0, highest, dtype=np.int64)
        self.action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.space = HOLD
        self.requests_left = REQUESTS
        return self.next_request(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        revenue = 0.0
        if action == ACCEPT and self.size > self.space:
            revenue = -OVERBOOKING_FINE
        elif action == ACCEPT:
            revenue = float(self.size * self.rate)
            self.space -= self.size
        self.requests_left -= 1
        closed = self.requests_left == 0 or self.space == 0
        return self.next_request(), revenue, closed, False, {}

    def action_masks(self) -> np.ndarray:
        return np.array([True, self.size <= self.space])

    def next_request(self) -> np.ndarray:
        self.size = SIZES[self.np_random.integers(len(SIZES))]
        self.rate = RATES[self.np_random.integers(len(RATES))]
        return np.array([self.space, self.requests_left, self.size, self.rate], np.int64)


@functools.cache
def best_revenue(space: int, requests: int) -> float:
    """Return the most that can be expected from so much space and so many unseen requests."""
    if requests == 0:
        return 0.0
    total = 0.0
    for size in SIZES:
        for rate in RATES:
            best = best_revenue(space, requests - 1)
            if size <= space:
                best = max(best, size * rate + best_revenue(space - size, requests - 1))
            total += best
    return total / (len(SIZES) * len(RATES))


def naive(observation: Any) -> Any:
    """Accept whatever fits."""
    space, _, size, _ = observation
    return ACCEPT if size <= space else DECLINE


def rule(observation: Any) -> Any:
    """Play the exact optimum, which dynamic programming finds."""
    space, requests, size, rate = map(int, observation)
    if size > space:
        return DECLINE
    given_up = best_revenue(space, requests - 1) - best_revenue(space - size, requests - 1)
    return ACCEPT if size * rate >= given_up else DECLINE
