"""How quickly should a large block of shares be sold?"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

BLOCK = 1_000_000.0  # shares
SLOTS = 24
MOST = 250_000.0  # shares in one slot
USUAL_VOLUME = 400_000.0
PACE = 0.942
RESERVE = 1.39


class Liquidation(rlopt.Simulator):
    """A fund must sell a million shares in 24 slots of a trading day. It sees the slots and the
    shares that are left, and the market's volume in this slot. Selling a larger part of that volume
    gets a worse price, and whatever remains goes into the closing auction on like terms. The
    reward is minus the commission and the dollars lost to that impact. The episode ends by
    `terminated`, early if everything is sold."""

    observation_space = spaces.Box(0, np.inf, (3,))
    action_space = spaces.Box(0, MOST, (1,))
    max_episode_steps = SLOTS

    impact = 2.0  # dollars off the price, for selling as much as the whole market trades
    commission = 0.05  # dollars for each share
    auction_volume = 600_000.0

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return SLOTS, BLOCK, self.draw_volume(rng)

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        slots, shares, volume = state
        sold = min(action[0], shares)
        shares -= sold
        cost = sold * (self.commission + self.impact * sold / volume)
        if slots == 1:
            cost += shares * (self.commission + self.impact * shares / self.auction_volume)
            shares = 0.0
        return (slots - 1, shares, self.draw_volume(rng)), -cost, shares == 0

    def draw_volume(self, rng: np.random.Generator) -> float:
        return USUAL_VOLUME * math.exp(rng.uniform(-1.5, 1.0))


def naive(observation: Any) -> Any:
    """Sell a tenth of the block in each slot, until it is gone."""
    return np.array([BLOCK / 10], np.float32)


def rule(observation: Any) -> Any:
    """Sell in proportion to this slot's part of all the volume that is still expected."""
    slots, shares, volume = observation
    expected = USUAL_VOLUME * (PACE * (slots - 1) + RESERVE)
    return np.array([min(MOST, shares * volume / (volume + expected))], np.float32)
