"""Four environments from PyPI, which `pip install ".[field]"` installs.

Each factory imports its package only when it is called. The environments are their authors' work:

- Minigrid is the Farama Foundation's: https://minigrid.farama.org
- or-gym-inventory is Reza Barati's: https://github.com/r2barati/or-gym-inventory-pkg
- POPGym is by Steven Morad and others: https://popgym.readthedocs.io
- Gym Trading Env is Clement Perroud's: https://github.com/ClementPerroud/Gym-Trading-Env
"""

from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.signal import lfilter

from experiments.field.task import Task

LEFT, RIGHT, FORWARD, PICK_UP, TOGGLE = 0, 1, 2, 3, 5  # Minigrid's actions
HEADINGS = (1, 0), (0, 1), (-1, 0), (0, -1)
Situation = tuple[int, int, int, bool, bool]  # x, y, heading, key is held, door is open

RETAILER_LEVEL = 88.3  # units on hand and on order
DISTRIBUTOR_LEVEL = 116.0
FACTORY_LEVEL = 219.0

MARKET_HOURS = 10_000
PERSISTENCE = 0.6  # the part of one hour's move that carries on into the next
SHORT, OUT, LONG = 0, 1, 2


def door_key() -> Any:
    """Make Minigrid's smallest room with a key and a door, seen as a flattened 7 x 7 view."""
    from minigrid.wrappers import ImgObsWrapper

    return gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make("MiniGrid-DoorKey-5x5-v0")))


def door_key_naive(env: Any) -> Any:
    """Act at random."""
    return env.action_space.sample()


def door_key_rule(env: Any) -> Any:
    """Take a shortest way to the goal. This planner sees the whole map, as no learner does."""
    world = env.unwrapped
    door = next(cell for cell in world.grid.grid if cell and cell.type == "door")
    x, y = world.agent_pos
    start = x, y, world.agent_dir, world.carrying is not None, door.is_open
    queue = deque(moves(world.grid, start))
    seen = {start}
    while True:
        first_action, situation = queue.popleft()
        if kind_at(world.grid, *situation[:2]) == "goal":
            return first_action
        if situation not in seen:
            seen.add(situation)
            queue.extend((first_action, later) for _, later in moves(world.grid, situation))


def moves(grid: Any, situation: Situation) -> list[tuple[int, Situation]]:
    """Return each useful action, with the situation that it leads to."""
    x, y, heading, has_key, is_open = situation
    found = [
        (LEFT, (x, y, (heading - 1) % 4, has_key, is_open)),
        (RIGHT, (x, y, (heading + 1) % 4, has_key, is_open)),
    ]
    next_x = x + HEADINGS[heading][0]
    next_y = y + HEADINGS[heading][1]
    ahead = kind_at(grid, next_x, next_y)
    if ahead == "key" and not has_key:
        found.append((PICK_UP, (x, y, heading, True, is_open)))
    elif ahead == "door" and not is_open:
        found.append((TOGGLE, (x, y, heading, has_key, has_key)))
    elif ahead != "wall":
        found.append((FORWARD, (next_x, next_y, heading, has_key, is_open)))
    return found


def kind_at(grid: Any, x: int, y: int) -> str:
    cell = grid.get(x, y)
    return cell.type if cell else "floor"


def supply_chain() -> Any:
    """Make or-gym-inventory's chain of three stocks, in which unmet demand is lost."""
    from or_gym_inventory.inventory_management import InvManagementLostSalesEnv

    return InvManagementLostSalesEnv()


def supply_chain_naive(env: Any) -> Any:
    """Order nothing."""
    return np.zeros(3, np.int64)


def supply_chain_rule(env: Any) -> Any:
    """Order each stock up to a level. This looks inside for the shipments that are on their way."""
    today = env.period
    orders = []
    for stage, level in enumerate([RETAILER_LEVEL, DISTRIBUTOR_LEVEL, FACTORY_LEVEL]):
        oldest = max(0, today - env.lead_time[stage])
        on_the_way = env.R[oldest:today, stage].sum()
        is_in_time = today + env.lead_time[stage] < env.num_periods
        orders.append(level - env.I[today, stage] - on_the_way if is_in_time else 0)
    return np.clip(orders, 0, env.supply_capacity).astype(np.int64)


def higher_lower() -> Any:
    """Make POPGym's game of guessing whether a deck's next card is higher or lower."""
    from popgym.envs.higher_lower import HigherLowerEasy

    return HigherLowerEasy()


def higher_lower_naive(rank: Any) -> Any:
    """Always guess higher."""
    return 0


def higher_lower_rule(rank: Any) -> Any:
    """Guess lower above the middle rank, which is the best that can be done without memory."""
    return int(rank > 6)


def trading() -> Any:
    """Make Gym Trading Env's market, on synthetic hourly prices whose moves tend to persist."""
    import gym_trading_env  # noqa: F401  This registers the environment.
    import pandas as pd

    shocks = np.random.default_rng(0).normal(0, 0.005, MARKET_HOURS)
    changes = lfilter([1], [1, -PERSISTENCE], shocks)
    hours = pd.date_range("2020-01-01", periods=MARKET_HOURS, freq="h")
    prices = pd.DataFrame({"close": 100 * np.exp(changes.cumsum())}, index=hours)
    prices["feature_close"] = prices["close"].pct_change()
    return gym.make(
        "TradingEnv",
        df=prices.dropna(),
        positions=[-1, 0, 1],
        trading_fees=0.0001,
        max_episode_duration=100,
        verbose=0,
    )


def trading_naive(observation: Any) -> Any:
    """Stay out of the market."""
    return OUT


def trading_rule(observation: Any) -> Any:
    """Follow the last hour's move."""
    return LONG if observation[0] > 0 else SHORT


def published(name: str, naive: Any, rule: Any, episodes: int, looks_inside: bool = False) -> Task:
    """Return the task that the factory of this name makes."""
    return Task(name, "published", f"{__name__}:{name}", naive, rule, episodes, {}, looks_inside)


TASKS = [
    published("door_key", door_key_naive, door_key_rule, 100, looks_inside=True),
    published("supply_chain", supply_chain_naive, supply_chain_rule, 200, looks_inside=True),
    published("higher_lower", higher_lower_naive, higher_lower_rule, 500),
    published("trading", trading_naive, trading_rule, 300),
]
