"""How much tile adhesive should a depot buy, and send on to each of its four shops?"""

from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt

DEMAND = np.array([20.0, 35.0, 50.0, 95.0])  # bags a week in each shop, on average
MAX_ORDER = 500.0  # bags a week from the factory
MAX_DELIVERY = 250.0  # bags a week to each shop
CHAIN_WEEKS = 5.9  # weeks of demand to hold in the whole chain
SHOP_WEEKS = 2.85  # weeks of demand to hold in a shop or on the way to it
TREND_WEIGHT = 0.508


class Depot(rlopt.Simulator):
    """Each week for a year, a depot orders bags from a factory and sends bags to four shops. An
    order can be sent on three weeks later, and a delivery can be sold a week later. If the depot
    is short, all deliveries are cut alike. It sees its own stock and two open orders, and each
    shop's stock, delivery on the way and recent weekly demand. Demand drifts, and a customer who
    finds no stock goes elsewhere. The reward is the week's margin less storage, in dollars."""

    observation_space = spaces.Box(0, np.inf, (15,))
    action_space = spaces.Box(0, np.array([MAX_ORDER] + 4 * [MAX_DELIVERY], np.float32))
    max_episode_steps = 52

    margin = 5.0  # dollars for each bag sold
    depot_storage = 0.15  # dollars a week for each bag
    shop_storage = 0.5  # dollars a week for each bag

    def initial(self, rng: np.random.Generator) -> tuple[float, ...]:
        return (300.0, 200.0, 200.0, *(2 * DEMAND), *DEMAND, *DEMAND, *DEMAND)

    def observe(self, state: tuple[float, ...]) -> Any:
        return state[:15]

    def transition(self, state: tuple[float, ...], action: Any, rng: np.random.Generator) -> Any:
        depot, due_soon, due_later = state[:3]
        shelves, on_the_way, recent, usual = np.array(state[3:]).reshape(4, 4)
        asked = action[1:].astype(np.float64)
        sent = asked * min(1.0, depot / max(asked.sum(), 1.0))
        depot = max(0.0, depot - sent.sum())
        demand = usual * rng.gamma(8, 1 / 8, 4)
        sold = np.minimum(shelves + on_the_way, demand)
        shelves = shelves + on_the_way - sold
        profit = self.margin * sold.sum()
        profit -= self.depot_storage * depot + self.shop_storage * shelves.sum()
        recent = recent + 0.25 * (demand - recent)
        usual = (usual + 0.05 * (DEMAND - usual)) * rng.lognormal(0, 0.07, 4)
        upstream = (depot + due_soon, due_later, float(action[0]))
        return (*upstream, *shelves, *sent, *recent, *usual), profit, False


def naive(observation: Any) -> Any:
    """Order and send the average demand every week."""
    return np.array([DEMAND.sum(), *DEMAND], np.float32)


def rule(observation: Any) -> Any:
    """Top up each shop, and the chain as a whole, to so many weeks of forecast demand."""
    shelves, on_the_way, recent = observation[3:].reshape(3, 4)
    forecast = DEMAND + TREND_WEIGHT * (recent - DEMAND)
    in_chain = observation[:3].sum() + shelves.sum() + on_the_way.sum()
    order = np.clip(CHAIN_WEEKS * forecast.sum() - in_chain, 0, MAX_ORDER)
    deliveries = np.clip(SHOP_WEEKS * forecast - shelves - on_the_way, 0, MAX_DELIVERY)
    return np.array([order, *deliveries], np.float32)
