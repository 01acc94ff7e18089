"""Users' own simulators."""

import contextlib
import enum
import importlib
import json
import math
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import rlopt
from examples.inventory import Inventory
from rlopt.rollout.kernels import play
from rlopt.settings.setup import Setup
from rlopt.simulators.compiler.poisson import poisson_quantile
from rlopt.training.loop import Training

EXAMPLE = importlib.import_module("examples.inventory").__file__
PRICES, WALLS = [1, 2.5, 4], np.eye(3)


def training(env, **settings):
    return Training(Setup.of({"env": env, **settings}))


def damped(x, by=0.9):
    return by * x


@dataclass
class Motor:
    power: float = 0.5

    def push(self, throttle):
        return self.power * np.clip(throttle, -0.9, None)


class Boat(rlopt.Simulator):
    """Box actions with lopsided bounds, float64 observations far from 0, and many ways to write."""

    observation_space = spaces.Box(-np.inf, np.inf, (2, 2), float)
    action_space = spaces.Box(np.float32([-1, 0]), np.float32([3, np.inf]))
    max_episode_steps, mode, motor = 20, "calm", Motor()

    def __init__(self, **arguments):
        super().__init__(**arguments)
        self._goal = np.array([1.0, 2.0])

    @property
    def noise(self):
        return 0.1 if self.mode == "calm" else 1

    def distance(self, x, y):
        return math.hypot(x - self._goal[0], y - self._goal[1])

    def initial(self, rng):
        return tuple(rng.uniform(-1, 1, size=2))

    def transition(self, state, action, rng):
        x, y = state
        x = damped(x) + self.motor.push(action[0]) + rng.normal(0, self.noise)
        y = min(damped(y, by=0.5) + action[1], self.action_space.high[0])
        if x > 4:
            return (4, 0), -10, True
        return (x, y), -self.distance(x, y), False

    def observe(self, state):
        return np.array([[1e9 + state[0], state[1]], [np.sin(state[0]), 1]])


class Market(rlopt.Simulator):
    """Numbered states, several choices at once, and each kind of draw."""

    observation_space = spaces.Discrete(3, start=1)
    action_space = spaces.MultiDiscrete([3, 2], start=[0, 5])
    max_episode_steps = 10

    @staticmethod
    def fee(amount):
        return amount - 5

    def initial(self, rng):
        return (rng.integers(1, 3, endpoint=True),)

    def transition(self, state, action, rng):
        luck = rng.choice([-1, 1]) + rng.choice(3, p=(0.5, 0.5, 0)) + rng.integers(2, size=3).sum()
        luck += rng.binomial(4, 0.3) + rng.exponential(scale=0.5) + rng.random()
        reward = PRICES[action[0]] * WALLS[action[0], int(state[0]) - 1] - self.fee(action[1])
        after = rng.choice((1, 2, 3, 99), p=np.array([0.3, 0.3, 0.3, 0.1]))
        return (after,), reward + 0.1 * luck - float(after == 99), after == 99


class Side(enum.IntEnum):
    LEFT = 0


class Switches(rlopt.Simulator):
    """More numbers than a vector has lanes."""

    observation_space = spaces.Box(0, 9, (20,), np.int64)
    action_space = spaces.MultiBinary(3)
    max_episode_steps = 5

    def initial(self, rng):
        return np.zeros(20)

    def transition(self, state, action, rng):
        after = np.array(state)
        after[action.sum()] += 1.5
        return after, after[3] + (0, 0.5)[action[Side.LEFT]], all([x > 0 for x in after])  # noqa: C419


class Levers(Inventory):
    """Two choices, each between two logits."""

    action_space = spaces.MultiDiscrete([2, 2])

    def transition(self, state, action, rng):
        return (state[0] * 0.5 + action[0],), action[0] + math.pi * action[1], False


@pytest.mark.parametrize("kind", [Inventory, Boat, Market, Switches, Levers])
@pytest.mark.filterwarnings("ignore:.*WARN")
def test_it_is_a_valid_environment_and_both_engines_agree(kind):
    if kind is not Market:  # whose last observation is outside its space
        check_env(kind(), skip_render_check=True)
    runs = [training(kind, engine=e, batch=n) for e, n in [("compiled", 2000), ("gymnasium", 300)]]
    theta = np.random.default_rng(0).normal(0, 0.3, len(runs[0].theta))
    if kind is Boat:
        runs[0].actor.features.centre[0] = runs[1].actor.features.centre[0] = 1e9
    ours, theirs = (run.collector.collect(theta, 0) for run in runs)
    assert ours.totals.std() > 0 and len(ours.alive) == kind.max_episode_steps
    assert stats.ks_2samp(ours.totals, theirs.totals, method="asymp").pvalue > 0.01
    assert_allclose(ours.parameters, runs[0].actor.parameters(theta, ours.observations), 0, 1e-5)
    assert ours.actions.shape[:-1] == theirs.actions.shape[:-1]


@pytest.mark.parametrize("mean", [0.0, 0.01, 2.0, 7.5, 9.99])
def test_the_poisson_quantile_is_scipys(mean):
    shares = np.append(np.linspace(1e-9, 1, 2000, endpoint=False), 1 - np.logspace(-4, -12, 9))
    expected = stats.poisson.ppf(shares, mean) if mean else 0
    assert_array_equal([poisson_quantile(share, mean) for share in shares], expected)


class Arrivals(Inventory):
    def transition(self, state, action, rng):
        first, others = rng.poisson(lam=self.demand), rng.poisson(self.demand, size=(1, 2))
        return state, first + others.sum() + rng.poisson() + rng.poisson(3), False


@pytest.mark.parametrize("mean", [0, 0.3, 9.9, 10, 400])
def test_compiled_poisson_draws_have_their_distribution(mean):
    run = training(Arrivals, env_args={"demand": mean}, engine="compiled", batch=200)
    drawn, truth = run.collector.collect(run.theta, 0).rewards, stats.poisson(3 * mean + 4)
    values = np.arange(drawn.max() + 1)
    seen = np.bincount(drawn.ravel().astype(int)).cumsum() / drawn.size
    assert abs(seen - truth.cdf(values)).max() < 1.63 / math.sqrt(drawn.size)


def test_a_negative_poisson_mean_is_an_error_and_not_a_zero():
    class Late(Inventory):
        max_episode_steps = 600

        def transition(self, state, action, rng):
            return (state[0] + 1,), rng.poisson(560 - state[0]), False

    with pytest.raises(rlopt.UserError, match=r"ValueError.*test_own.py, line"):
        rlopt.run(env=Late, engine="compiled")


def test_it_learns_repeats_and_truncates():
    run = rlopt.run(env=Inventory)
    assert run.engine == "compiled" and run.final_return > run.returns[:16].mean() + 30
    assert_array_equal(rlopt.run(env=Inventory).returns, run.returns)
    assert len(set(run.returns[:16])) > 8
    assert abs(run.evaluate(100).mean() - run.final_return) < 20
    env = Inventory(max_episode_steps=2)
    env.reset()
    assert [env.step(0)[3] for _ in range(2)] == [False, True]
    for engine in "compiled", "gymnasium":
        longer = rlopt.run(env=Inventory, max_episode_steps=150, episodes=16, engine=engine)
        assert longer.steps == 16 * 150


def test_new_arguments_need_no_new_kernel():
    training(Inventory)
    kernels = len(play._kernels)
    run = rlopt.run(env=Inventory, env_args="demand=0,storage=0,cost=2", episodes=16)
    assert run.engine == "compiled" and len(play._kernels) == kernels
    assert run.returns.mean() == pytest.approx(-2 * 2 * 100, rel=0.05)


@pytest.mark.parametrize(
    "changes, arguments, message",
    [
        ({}, "demnad=3", "demand"),
        ({}, "demand=lots", "demand must be a number"),
        ({"max_episode_steps": 0.5}, "", "max_episode_steps must be a whole number"),
        ({"initial": lambda self, rng: 10.0}, "", "initial must return a state that is a tuple"),
        ({"transition": rlopt.Simulator.transition}, "", "needs a method transition"),
        ({"transition": lambda self, s, a, rng: (s, 0.0)}, "", "must return a state, a reward"),
        ({"observe": lambda self, s: (1.0, 2.0)}, "", "observe must return"),
    ],
)
def test_mistakes_are_named(changes, arguments, message):
    with pytest.raises(rlopt.UserError, match=message):
        rlopt.run(env=type("Mine", (Inventory,), changes), env_args=arguments, episodes=16)


class Forgetful(Inventory):
    def transition(self, state, action, rng):
        self.calls = 1
        return state, 1.0, False


class Lucky(Inventory):
    def transition(self, state, action, rng):
        return state, 1.0 + (np.random.rand() > 2), False  # noqa: NPY002


class Tossed(Inventory):
    def transition(self, state, action, rng):
        return state, 1.0 + (random.random() > 2), False


class Named(Inventory):
    def transition(self, state, action, rng):
        return state, len(str(action)), False


class Stepped(Inventory):
    def step(self, action):
        return super().step(action)[0], 1.0, False, False, {}


@pytest.mark.parametrize(
    "env, reason",
    [
        (Forgetful, r"nothing but the state: test_own.py, line \d+: self.calls = 1"),
        (Lucky, r"only from `rng`: test_own.py, line \d+: .*np.random.rand"),
        (Tossed, r"only from `rng`: test_own.py, line \d+: .*random.random"),
        (Named, r"cannot call `str`: test_own.py, line \d+: return state, len"),
        (Stepped, "of its own"),
        (lambda: gym.wrappers.TransformReward(Inventory(), lambda _: 1.0), "wrapper"),
    ],
)
def test_what_cannot_be_compiled_plays_on_gymnasium(env, reason):
    with pytest.warns(match=reason) if "line" in reason else contextlib.nullcontext():
        assert_array_equal(rlopt.run(env=env, episodes=2, batch=2).returns, 100)
    with pytest.raises(rlopt.UserError, match=reason):
        rlopt.run(env=env, engine="compiled")


def test_a_late_error_names_its_line_and_a_late_nan_ends_the_run():
    class Late(Inventory):
        max_episode_steps, index = 600, 0

        def transition(self, state, action, rng):
            reward = WALLS[self.index, 0] * math.inf if state[0] > 550 else 0.0
            return (state[0] + 1,), reward, False

    run = rlopt.run(env=Late, engine="compiled")
    assert run.status == "diverged" and "episode 1 " in run.reason
    with pytest.raises(rlopt.UserError, match=r"IndexError.*test_own.py, line"):
        rlopt.run(env=Late, env_args="index=3", engine="compiled")


def test_an_edit_to_anything_that_it_reaches_is_seen(monkeypatch):
    class Constant(Inventory):
        def transition(self, state, action, rng):
            return state, damped(PRICES[0]), True

    def reward():
        return rlopt.run(env=Constant, episodes=16, engine="compiled").returns[0]

    assert reward() == 0.9
    monkeypatch.setitem(globals(), "PRICES", [2, 3])
    assert reward() == 1.8
    monkeypatch.setattr(damped, "__defaults__", (0.25,))
    assert reward() == 0.5


def test_from_a_file_it_resumes_goes_to_workers_and_is_never_stale(cli):
    file = Path(shutil.copy(EXAMPLE, "shop.py"))
    source = file.read_text().replace("import rlopt\n", "import rlopt\nimport tax\n")
    file.write_text(source.replace(", profit, False", ", tax.after(profit), False"))
    Path("tax.py").write_text("def after(x):\n    return 1 * x\n")
    settings = {"env": "shop.py:Inventory", "opt": "adam", "lr": 0.1}
    whole = rlopt.run(**settings, episodes=64)
    rlopt.run(**settings, episodes=32, out="run")
    cli("train", "--resume", "run", "--episodes", 64)
    assert whole.engine == "compiled"
    assert_array_equal(rlopt.load("run").returns, whole.returns)
    assert "100" in cli("evaluate", "run", "--episodes", 4).stdout

    job = {"env": Inventory, "opts": ["adam"], "lr": 0.1, "seeds": 4, "episodes": 64}
    here, there = (rlopt.compare_optimizers(**job, jobs=jobs) for jobs in (1, 2))
    assert_array_equal(here["adam"].scores, there["adam"].scores)

    Path("tax.py").write_text("def after(x):\n    return 0.0 * x\n")
    cli("train", "--env", "shop.py:Inventory", "--episodes", 16, "--out", "edited")
    summary = json.loads(Path("edited/summary.json").read_text())
    assert (summary["engine"], summary["final_return"]) == ("compiled", 0)
