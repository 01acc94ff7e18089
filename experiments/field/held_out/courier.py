"""In which order should a courier make five deliveries?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

STOPS = 5
TOWN = 8000.0  # metres along each side
SPEED = 6.0  # metres a second
HANDOVER = 240.0  # seconds at each stop
MISSED_DELIVERY = 1800.0  # seconds that it takes to make up for one


class Courier(gym.Env[Any, Any]):
    """A courier has five parcels for five random addresses, and time for five trips. The
    observation is a dict of the distance in metres to each address and of the parcels that are
    still on board. `action_masks()` rules out the addresses that have been served, and a trip to
    one of them costs a delivery. The reward is minus the seconds spent. The round ends by
    `terminated`."""

    def __init__(self) -> None:
        self.action_space = spaces.Discrete(STOPS)
        self.observation_space = spaces.Dict(
            distances=spaces.Box(0, 2 * TOWN, (STOPS,)),
            on_board=spaces.MultiBinary(STOPS),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.addresses = self.np_random.uniform(0, TOWN, (STOPS, 2))
        self.position = np.zeros(2)
        self.on_board = np.ones(STOPS, np.int8)
        self.trips = 0
        return self.observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        seconds = self.distances[action] / SPEED
        seconds += HANDOVER if self.on_board[action] else MISSED_DELIVERY
        self.on_board[action] = 0
        self.position = self.addresses[action]
        self.trips += 1
        return self.observe(), -float(seconds), self.trips == STOPS, False, {}

    def action_masks(self) -> np.ndarray:
        """Allow the addresses that are left, or any address once the round is over."""
        return self.on_board == 1 if self.on_board.any() else np.ones(STOPS, bool)

    def observe(self) -> dict[str, Any]:
        self.distances = np.abs(self.addresses - self.position).sum(axis=1)
        return {"distances": self.distances.astype(np.float32), "on_board": self.on_board.copy()}


def naive(observation: Any) -> Any:
    """Deliver in the order of the list."""
    return int(observation["on_board"].argmax())


def rule(observation: Any) -> Any:
    """Go to the nearest address that is left."""
    return int(np.where(observation["on_board"], observation["distances"], np.inf).argmin())
