"""Simulators as engineers write them must compile, agree with Python, and never need a replay."""

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium import spaces

import rlopt
from rlopt.simulators.own.check import trials
from rlopt.simulators.own.copies import Copies
from rlopt.simulators.own.translation import translated

YEAR = 50 + 30 * np.sin(np.arange(8760) / 3.8)


def box(size):
    return spaces.Box(-np.inf, np.inf, (size,))


class Pipeline(rlopt.Simulator):
    action_space = spaces.Box(0, 20, (1,))

    def __init__(self, lead_time=12):
        super().__init__()
        self.lead_time = lead_time
        self.observation_space = box(lead_time + 2)

    def initial(self, rng):
        return (20, 0) + (0,) * self.lead_time

    def transition(self, state, action, rng):
        stock, day, *on_order = state
        stock += on_order.pop(0)
        on_order.append(float(np.clip(action, self.action_space.low, self.action_space.high)[0]))
        demand = rng.poisson((4, 4, 5, 6, 12, 15, 2)[day % 7])
        cost = 0.1 * max(stock - demand, 0) + 3 * max(demand - stock, 0) + 8 * (on_order[-1] > 1)
        return (max(stock - demand, 0), day + 1, *on_order), -cost, False


class Battery(rlopt.Simulator):
    observation_space = box(27)
    action_space = spaces.Box(-1, 1, (1,))
    prices = YEAR.astype(np.float32)
    loads = (YEAR / 10).tolist()
    curve = {"charge": [0, 0.2, 0.8, 1], "efficiency": [0.8, 0.95, 0.95, 0.7]}

    def initial(self, rng):
        return 24 * rng.integers(300), rng.uniform(0.2, 0.8)

    def transition(self, state, action, rng):
        hour, charge = state
        efficiency = np.interp(charge, self.curve["charge"], self.curve["efficiency"])
        flow = np.clip(action.item() / 4, -charge, 1 - charge)
        bought = flow / efficiency if flow > 0 else flow * efficiency
        load = self.loads[hour] + rng.choice(self.loads) / 10
        return (hour + 1, charge + flow), -self.prices[hour] * (load + bought), hour % 168 == 167

    def observe(self, state):
        hour, charge = state
        ahead = self.prices[hour : hour + 24]
        angle = 2 * math.pi * hour / 24
        scaled = (ahead - ahead.mean()) / (ahead.std() + 1e-6)
        return np.concatenate(([charge, np.sin(angle), np.cos(angle)], scaled)).astype(np.float32)


class Perishables(rlopt.Simulator):
    observation_space = box(5)
    action_space = spaces.Discrete(10)

    def initial(self, rng):
        return np.zeros(5, dtype=int)

    def transition(self, state, action, rng):
        shelf = np.array(state)
        wanted = demand = rng.negative_binomial(4, 0.5)
        for age in reversed(range(len(shelf))):
            taken = min(shelf[age], wanted)
            shelf[age] -= taken
            wanted -= taken
            if wanted == 0:
                break
        wasted = shelf[-1]
        shelf = np.roll(shelf, 1)
        shelf[0] = rng.binomial(action, 0.9)
        return tuple(shelf), 2.5 * (demand - wanted) - action - wasted, False


class Queues(rlopt.Simulator):
    observation_space = box(4)
    action_space = spaces.MultiDiscrete([4, 4])
    rates = np.array([0.3, 0.5, 0.2, 0.7])

    def initial(self, rng):
        return [int(n) for n in rng.integers(0, 3, size=4, dtype=int)]

    def transition(self, state, action, rng):
        lengths = list(state)
        waits = []
        for queue in action:
            clock = 0.0
            while lengths[queue] > 0 and (clock := clock + rng.exponential(0.6)) < 1:
                lengths[queue] -= 1
                waits.append(clock)
        arrivals = rng.poisson(self.rates)
        work = rng.exponential(2.0, size=arrivals.sum()).sum()
        longest = max(range(4), key=lambda k: lengths[k])
        delay = sum(waits) / len(waits) if waits else 0
        after = np.minimum(lengths + arrivals, 30)
        return after, -delay - work - sorted(lengths)[-2] - (longest not in action), False


class Mode(enum.Enum):
    RUN = 0
    SERVICE = 1
    REPLACE = 2


@dataclass
class Part:
    name: str
    cost: float
    shape: float

    def hazard(self, age):
        return 1 - math.exp(-((age / 20) ** self.shape))


class Plant(NamedTuple):
    age: int
    part: int
    broken: bool


class Maintenance(rlopt.Simulator):
    observation_space = box(3)
    action_space = spaces.Discrete(3)
    parts = [Part("cheap", 10, 1.2), Part("fair", 25.5, 2), Part("dear", 60, 3)]
    moves = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.0, 0.5, 0.5]])

    def initial(self, rng):
        return Plant(age=0, part=1, broken=False)

    def quote(self, plant):
        if plant.broken:
            return None
        return self.parts[plant.part].cost / 5

    def transition(self, state, action, rng):
        plant = Plant(*state)
        mode = Mode(action)
        quote = self.quote(plant)
        if mode is Mode.REPLACE:
            plant = Plant(0, rng.choice(3, p=self.moves[plant.part]), False)
            cost = self.parts[plant.part].cost
        elif mode == Mode.SERVICE and quote is not None:
            plant = plant._replace(age=plant.age // 2)
            cost = quote
        elif mode in (Mode.RUN, Mode.SERVICE):
            cost = 9 if plant.broken else 0
        assert cost >= 0, f"a cost of {cost}"
        tier = "high" if self.parts[plant.part].name == "dear" else "low"
        fails = rng.random() < self.parts[plant.part].hazard(plant.age)
        income = {"high": 3, "low": 2}[tier]
        return (plant.age + 1, plant.part, plant.broken or fails), income - cost, False


class Portfolio(rlopt.Simulator):
    observation_space = box(4)
    action_space = spaces.Box(-3, 3, (3,))
    root = np.linalg.cholesky([[4, 1, 0], [1, 2, 0], [0, 0, 1]]) / 100

    def initial(self, rng):
        return np.append(rng.dirichlet(np.ones(3)), 1)

    def transition(self, state, action, rng):
        held = np.asarray(state[:3])
        weights = np.exp(action - action.max())
        weights /= weights.sum()
        returns = 0.001 + self.root @ rng.standard_normal(3)
        growth = 1 + weights.dot(returns) - 0.002 * np.abs(weights - held).sum()
        loss = np.where(returns < 0, returns, 0)[weights > 0.2].sum()
        return np.r_[weights, state[-1] * growth], np.log(growth) + loss, state[-1] < 0.5


class Tank(rlopt.Simulator):
    observation_space = box(2)
    action_space = spaces.Box(0, 1, (1,))

    def initial(self, rng):
        return rng.uniform([0.5, 300], [1, 350])

    def transition(self, state, action, rng):
        def slope(x):
            rate = 7e3 * np.exp(-3000 / x[1]) * x[0]
            return np.array([1 - x[0] - rate, 320 - x[1] + 20 * rate - 30 * action[0]])

        x = np.array(state)
        for _ in range(10):
            k1 = slope(x)
            k2 = slope(x + 0.005 * k1)
            k3 = slope(x + 0.005 * k2)
            k4 = slope(x + 0.01 * k3)
            x += 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        alarm = any(np.linalg.norm(x - limit) < 0.1 for limit in ((0, 400), (1, 280)))
        return x, -((x[0] - 0.5) ** 2), alarm


class Field(rlopt.Simulator):
    """A state of 144 numbers."""

    observation_space = spaces.Box(0, 1, (12, 12))
    action_space = spaces.Discrete(12)

    def initial(self, rng):
        return tuple(int(rng.random() < 0.1) for _ in range(144))

    def transition(self, state, action, rng):
        grid = np.reshape(state, (12, 12))
        after = grid.copy()
        for row in range(12):
            for column in range(12):
                near = grid[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].sum()
                if row != action and rng.random() < 0.02 * near:
                    after[row, column] = 1
        after[action] = 0
        return after.ravel(), -after.mean(), after.all()


ORDINARY = [Pipeline, Battery, Perishables, Queues, Maintenance, Portfolio, Tank, Field]


@pytest.mark.parametrize("kind", ORDINARY)
def test_every_step_is_compiled_and_is_pythons(kind):
    simulator = kind()
    for trial in trials(Copies(simulator, translated(simulator), batch=1), 200):
        assert trial.compiled and trial.agrees(tolerance=1e-12), trial
