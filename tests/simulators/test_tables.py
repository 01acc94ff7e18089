"""Environments with a transition table: what is played from it, and what must not be."""

import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv, frozen_lake
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import rlopt
from experiments.corridor_env import ShortCorridor, exact_value
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

LAKE = {"desc": ["SFFH", "FSFF", "HFFG"], "success_rate": 0.6, "reward_schedule": (2.5, -1, 0.1)}
TASKS = [
    {"env": "FrozenLake-v1"},
    {"env": "FrozenLake-v1", "env_args": LAKE, "policy": "mlp"},
    {"env": "FrozenLake8x8-v1", "env_args": {"is_slippery": False}},
    {"env": "CliffWalking-v1", "env_args": {"is_slippery": True}},
    {"env": "Taxi-v4", "env_args": {"is_rainy": True}},
    {"env": "Taxi-v4", "action_mask": True},
]


def training(**settings):
    return Training(Setup.of({"max_episode_steps": 30, **settings}))


@pytest.mark.parametrize("settings", TASKS)
def test_every_step_is_drawn_from_the_table_and_the_policy(settings):
    run = training(engine="compiled", batch=1003, **settings)
    env, theta = run.actor.environment.env, np.random.default_rng(0).normal(size=len(run.theta))
    played = run.collector.collect(theta, 0)
    expected = run.actor.parameters(theta, played.observations, played.masks)
    assert_allclose(played.parameters, expected, atol=1e-6)
    states = np.append(played.observations, played.final_observations).astype(int).reshape(-1, 1003)
    lengths, actions = played.lengths.astype(int), played.actions.reshape(-1, 1003)
    states[lengths, range(1003)] = played.final_observations[0]
    assert env.initial_state_distrib[states[0]].all()

    counts, means = Counter(), Counter()
    for t, b in zip(*np.nonzero(played.alive)):
        ended = t + 1 == lengths[b] and played.terminated[b]
        counts[states[t, b], states[t + 1, b], played.rewards[t, b], ended] += 1
        assert played.masks is None or env.action_mask(states[t, b])[actions[t, b]]
    visited, columns, visits = np.unique(
        played.observations[0, played.real], return_index=True, return_counts=True
    )
    for state, pi, n in zip(visited.astype(int), expected[:, played.real[columns]].T, visits):
        for action, outcomes in env.P[state].items():
            for p, after, reward, ended in outcomes:
                means[state, after, reward, ended] += n * pi[action] * p
    assert all(means[key] > 0 for key in counts)
    common = [key for key, mean in means.items() if mean > 5]
    misfit = sum((counts[key] - means[key]) ** 2 / means[key] for key in common)
    assert stats.chi2.sf(misfit, len(common)) > 0.01


@pytest.mark.parametrize("settings", [TASKS[1], *TASKS[3:5]])
def test_both_engines_give_the_same_returns(settings):
    runs = [training(engine=e, batch=600, **settings) for e in ("compiled", "gymnasium")]
    theta = np.random.default_rng(0).normal(size=len(runs[0].theta))
    ours, theirs = (run.collector.collect(theta, 0).totals.round(6) for run in runs)
    assert ours.std() > 0 and stats.ks_2samp(ours, theirs, method="asymp").pvalue > 0.01


def test_the_corridors_cells_look_alike_and_its_value_is_the_closed_forms():
    run = training(env=ShortCorridor, engine="compiled", batch=20_000, max_episode_steps=200)
    played = run.collector.collect(np.array([0, 0, 0, np.log(0.6 / 0.4)]), 0)
    assert not played.observations.any() and played.terminated.all()
    assert stats.ttest_1samp(played.totals, exact_value(0.6)).pvalue > 0.01


class Grid(gym.Env):
    """A user's own: states are pairs, it starts in either of two, and it slips by its own rule."""

    observation_space = gym.spaces.Box(0, 9, (2,))
    action_space = gym.spaces.Discrete(2, start=-1)
    slip = 0.25

    def __init__(self):
        self.P = {
            (x, y): {a: [(0.75, *self.move(x, y, a)), (0.25, (x, y), 0, False)] for a in (-1, 0)}
            for x in range(3)
            for y in range(3)
        }

    def move(self, x, y, action):
        return (x - action, y + 1 + action), 0.1 * x, max(x - action, y + 1 + action) == 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = (0, int(self.np_random.integers(2)))
        return np.float32(self.at), {}

    def step(self, action):
        slipped = self.np_random.random() < self.slip
        self.at, reward, over = (self.at, 0, False) if slipped else self.move(*self.at, action)
        return np.float32(self.at), reward, over, False, {}


def test_a_users_own_table_with_a_users_own_features():
    settings = {"env": Grid, "batch": 1000, "features": lambda x: np.vstack([x, x**2])}
    runs = [training(engine=engine, **settings) for engine in ("compiled", "gymnasium")]
    ours, theirs = (run.collector.collect(np.arange(8) / 8, 0) for run in runs)
    assert (
        stats.ks_2samp(ours.totals.round(9), theirs.totals.round(9), method="asymp").pvalue > 0.01
    )
    assert_array_equal(ours.final_observations.max(axis=0), 3)
    assert set(map(tuple, ours.observations[:, :1000].T)) == {(0, 0), (0, 1)}


def lake(step=None, reset=None):
    """A FrozenLake whose answers pass through these functions."""

    class Lake(FrozenLakeEnv):
        shared = []

        def __init__(self):
            super().__init__()
            self.count, self.visited, self.rng = 0, set(), np.random.default_rng(0)

        def step(self, action):
            answer = list(super().step(action))
            return tuple(step and step(self, answer) or answer)

        def reset(self, **keywords):
            super().reset(**keywords)
            self.s = reset(self) if reset else self.s
            return int(self.s), {}

    return Lake


def pay(amount):
    return lambda env, answer: answer.__setitem__(1, answer[1] + amount(env))


def counted(env):
    env.count += 1
    return env.count > 10**6


@pytest.mark.parametrize(
    "env, cause",
    [
        (lake(pay(lambda env: env.s == 14 and env.lastaction == 3)), "does not follow P["),
        (lake(pay(lambda env: env.np_random.random() < 1e-6)), "does not follow P["),
        (lake(pay(lambda env: env.np_random.normal() > 9)), "np_random.normal"),
        (lake(pay(counted)), "count"),
        (lake(pay(lambda env: env.visited.add(env.s) or 0)), "besides"),
        (lake(pay(lambda env: env.shared.append(0) or 0)), "besides"),
        (lake(pay(lambda env: env.rng.random() < 1e-9)), "besides"),
        (lake(pay(lambda env: random.random() < 1e-9)), "besides"),
        (lake(lambda env, answer: answer.__setitem__(3, env.s == 10)), "does not follow"),
        (lake(lambda env, answer: answer.__setitem__(0, env.lastaction)), "shows"),
        (lake(reset=lambda env: env.np_random.choice([0, 1])), "`reset`"),
        (lake(reset=lambda env: int(np.random.default_rng().random() < 0.5)), "`reset`"),
        (type("Icy", (Grid,), {"slip": 0.26}), "does not follow"),
        (lambda: gym.wrappers.TransformReward(FrozenLakeEnv(), abs), "wrapper"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: FrozenLakeEnv(success_rate=1.5), "add up"),
    ],
)
def test_an_environment_that_strays_from_its_table_plays_on_gymnasium(env, cause):
    run = training(env=env)
    assert run.collector.engine == "gymnasium" and cause in run.why_gymnasium


def test_a_check_is_not_kept_past_an_edit(monkeypatch):
    harmless, env = lake(), FrozenLakeEnv(is_slippery=False)
    for source in harmless, env, Grid:
        assert training(env=source).collector.engine == "compiled"
    env.P[0] = {action: [(1.0, 5, 7.5, True)] for action in range(4)}
    assert_array_equal(rlopt.run(env=env, engine="compiled", episodes=16).returns, 7.5)
    monkeypatch.setattr(Grid, "slip", 0.5)
    monkeypatch.setattr(frozen_lake, "categorical_sample", lambda p, rng: 0)
    for source in harmless, "FrozenLake-v1", Grid:
        assert "does not follow" in training(env=source).why_gymnasium


def test_an_edit_to_a_masked_table_that_was_checked_before_counts():
    def returns(reward):
        env = gym.make("Taxi-v4", max_episode_steps=5)
        for moves in env.unwrapped.P.values():
            for action, [(chance, successor, _, _)] in moves.items():
                moves[action] = [(chance, successor, reward, False)]
        run = rlopt.run(env=env, action_mask=True, engine="compiled", episodes=4, batch=4)
        return set(run.returns)

    assert returns(-1) == {-5}
    assert returns(-3) == {-15}
