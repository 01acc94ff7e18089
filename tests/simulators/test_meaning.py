"""A compiled simulator gives Python's number or Python's error, in every branch."""

import math
import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_array_equal

import rlopt
from experiments import fuzz_simulators as fuzz
from rlopt.rollout.choose import choose_collector
from rlopt.settings.setup import Setup
from rlopt.simulators.compiler import arithmetic
from rlopt.training.loop import Training

STOCK = np.array([3, 5], np.uint8)
SINGLES = np.array([2**24], np.float32)
PRICES = list(range(70))


def training(env, **settings):
    return Training(Setup.of({"env": env, "engine": "compiled", **settings}))


@pytest.mark.parametrize("first_seed", range(0, 80, 20))
def test_generated_programs_mean_what_python_means(first_seed):
    totals = Counter()
    for seed in range(first_seed, first_seed + 20):
        body = fuzz.random_body(seed)
        totals += fuzz.compared(body, steps=30)
        assert not totals["WRONG"], body
    assert not totals["programs not compiled"]
    assert totals["errors left to Python"]
    assert totals["the same"] > 5 * totals["results left to Python"]


@pytest.mark.parametrize(
    "letter, statement", [("N", "v = {}"), ("L", "q = list({})"), ("A", "a = {}")]
)
def test_every_form_is_compiled_and_means_what_python_means(letter, statement):
    """Each step of a program takes one of eight forms, since fewer programs compile sooner."""
    chance = random.Random(0)
    forms = [fuzz.expanded(form, 0, chance) for form in fuzz.forms_in(fuzz.FORMS[letter])]
    for first in range(0, len(forms), 8):
        lines = ["form = rng.integers(8)"]
        for number, form in enumerate(forms[first : first + 8]):
            lines.append(f"if form == {number}: {statement.format(form)}")
        counts = fuzz.compared("\n".join(lines), steps=200)
        assert counts["the same"] and not counts["WRONG"], lines


def test_the_comparison_notices_a_wrong_translation(monkeypatch):
    monkeypatch.setitem(arithmetic.RULES, math.floor, arithmetic.RULES[math.trunc])
    assert fuzz.compared("v = math.floor(x)")["WRONG"]

    class Floored(Late):
        def transition(self, state, action, rng):
            return state, math.floor(rng.normal()), False

    with pytest.raises(rlopt.UserError, match=r"other results once compiled: test_meaning.py"):
        training(Floored)


class Late(rlopt.Simulator):
    """It pays only on day 700, which the check at the start of a run never reaches."""

    observation_space = spaces.Box(0, 999, (1,))
    action_space = spaces.Discrete(2)
    max_episode_steps = 702

    def initial(self, rng):
        return (0,)

    def transition(self, state, action, rng):
        (day,) = state
        return (day + 1,), self.pay(day // 100, rng) if day == 700 else 0.0, False


def paying(pay):
    return type("Rare", (Late,), {"pay": staticmethod(pay)})


@pytest.mark.parametrize(
    "pay",
    [
        lambda day, rng: 1000 * 2**-day,
        lambda day, rng: 2 ** (10 * day) / 1e21,
        lambda day, rng: (day << 60) % 1000,
        lambda day, rng: int(day * 1e30) % 1000,
        lambda day, rng: abs((-day) ** 0.5),
        lambda day, rng: float(STOCK[day - 7] - STOCK[1]),
        lambda day, rng: SINGLES[day - 7] + 1 - 2**24,
        lambda day, rng: min(1.0, np.float64(day) / (day - 7)),
        lambda day, rng: (np.sqrt(day) > 0) + (np.sqrt(day) > 1),
        lambda day, rng: len(PRICES[:day] + PRICES[:day]),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_rare_branch_gives_pythons_number(pay):
    run = rlopt.run(env=paying(pay), engine="compiled", episodes=2, batch=2)
    assert_array_equal(run.returns, float(pay(7, None)))


def unbound(day, rng):
    if day < 7:
        bonus = 5.0
    return bonus


@pytest.mark.parametrize(
    "pay, error",
    [
        (lambda day, rng: min(5.0, math.sqrt(3 - day)), "ValueError"),
        (lambda day, rng: min(5.0, 1.0 / (day - 7)), "ZeroDivisionError"),
        (lambda day, rng: PRICES[day / 7], "TypeError"),
        (lambda day, rng: rng.binomial(10, day / 5), "ValueError"),
        (lambda day, rng: rng.binomial(100, np.nan * day), "ValueError"),
        (lambda day, rng: rng.normal(0, 3 - day), "ValueError"),
        (unbound, "UnboundLocalError"),
    ],
)
def test_a_rare_branch_gives_pythons_error_and_its_line(pay, error):
    line = pay.__code__.co_firstlineno + 3 * (pay is unbound)
    with pytest.raises(rlopt.UserError, match=rf"{error}.*test_meaning.py, line {line}\)"):
        rlopt.run(env=paying(pay), engine="compiled", episodes=2, batch=2)


def test_a_simulator_that_catches_errors_plays_on_gymnasium():
    def pay(day, rng):
        try:
            return math.sqrt(3 - day)
        except ValueError:
            return -100.0

    with pytest.warns(match="no `try`"):
        assert_array_equal(rlopt.run(env=paying(pay), episodes=2, batch=2).returns, -100)


def test_a_loop_that_never_ends_is_left_to_python_where_ctrl_c_stops_it():
    class Spinning(Late):
        def pay(self, day, rng):
            while day:
                day = self.tick(day)
            return 0

        def tick(self, day):
            return day

    def interrupt(day):
        raise KeyboardInterrupt

    run = training(Spinning, batch=1, max_episode_steps=3)  # Its trials stop short of the loop.
    run.actor.environment.limit = Spinning.max_episode_steps
    collector, _ = choose_collector(run.actor, "compiled", 1, 0, ())
    collector.copies.python.env.tick = interrupt
    with pytest.raises(KeyboardInterrupt):
        collector.collect(run.theta, 0)


class Shop(rlopt.Simulator):
    """Now and then it counts beyond 64 bits, if `rarely` is above 0."""

    observation_space = spaces.Box(0, np.inf, (2,))
    action_space = spaces.Box(0, 5, (1,))
    max_episode_steps = 20
    rarely = 0.0

    def initial(self, rng):
        return 3, 0

    def transition(self, state, action, rng):
        stock, day = state
        sold = min(stock, rng.poisson(2 + day))
        digits = 30 if rng.random() < self.rarely else 3
        prize = 10**digits // 10 ** (digits - 1)
        return (stock - sold + action[0], day + 1), sold + prize, rng.random() < 0.05


def test_a_batch_that_is_replayed_is_the_batch_that_would_have_been_compiled():
    always, never = (training(Shop, env_args={"rarely": p}, batch=37) for p in (1, 0))
    theta = np.random.default_rng(0).normal(0, 0.3, len(never.theta))
    replayed, compiled = (run.collector.collect(theta, 5) for run in (always, never))
    assert (always.collector.replays, never.collector.replays) == (1, 0)
    for name in "observations", "actions", "rewards", "alive", "terminated", "final_observations":
        assert_array_equal(getattr(replayed, name), getattr(compiled, name))


def test_a_run_with_replays_resumes_exactly_and_names_the_line(workdir):
    settings = {"env": Shop, "env_args": {"rarely": 0.003}, "batch": 16}
    with pytest.warns(match=r"plain Python.*test_meaning.py, line \d+: prize ="):
        whole = rlopt.run(**settings, episodes=640)
    rlopt.run(**settings, episodes=64, out="run")
    with pytest.warns(match="plain Python"):
        assert_array_equal(rlopt.run(env=Shop, resume="run", episodes=640).returns, whole.returns)


def test_whole_numbers_stay_whole_until_python_makes_them_floats():
    class Tariff(Late):
        observation_space = spaces.Box(0, 9, (3,))
        prices = (3.0, -1.0, 2.0, -4.0)

        def initial(self, rng):
            return np.int64(0), 0, np.False_

        def transition(self, state, action, rng):
            hour, level, _ = state
            reward = self.prices[hour] + (self.prices[level] if hour < 2 else level)
            return (hour + 1, level + (0.5 if hour == 1 else 1), hour > 1), reward, hour == 3

    env = Tariff()
    env.reset()
    assert [*map(type, env.state)] == [int, int, bool]
    run = training(Tariff)
    assert_array_equal(run.collector.collect(run.theta, 0).totals, 6)
    assert run.collector.replays == 0 and run.collector.copies.state_of(0) == (4, 3.5, True)


def test_rewards_and_wide_observations_keep_a_small_signal_beside_a_large_offset():
    class Cue(Late):
        observation_space = spaces.Box(0, np.inf, (1,), np.float64)
        max_episode_steps = 3

        def transition(self, state, action, rng):
            return (1e12 + action,), 1e8 + action, False

    run = training(Cue)
    played = run.collector.collect(run.theta, 0)
    assert_array_equal(played.rewards.ravel() - 1e8, played.actions)
    assert_array_equal(played.final_observations[0] - 1e12, played.actions[-len(played.totals) :])

    lake = gym.make("FrozenLake-v1", reward_schedule=(1e8 + 1, 1e8 + 1, 1e8 + 3))
    run = training(lake)
    assert set(run.collector.collect(run.theta, 0).rewards.ravel()) == {0, 1e8 + 1, 1e8 + 3}


@pytest.mark.parametrize("network", [{"activation": "relu"}, {"biases": False}], ids=str)
def test_the_network_for_small_batches_plays_the_same_episodes(network):
    class Steady(Shop):
        def transition(self, state, action, rng):
            return (0.9 * state[0] + action[0], state[1] + 1), state[0], False

    few, many = (
        training(Steady, policy="mlp", hidden=(64, 70, 5), batch=n, **network) for n in (3, 16)
    )
    assert few.collector.policy.shape.narrow and not many.collector.policy.shape.narrow
    theta = np.random.default_rng(0).normal(0, 0.3, len(few.theta))
    totals = [run.collector.collect(theta, 0).totals[:3] for run in (few, many)]
    np.testing.assert_allclose(*totals, rtol=1e-5)
