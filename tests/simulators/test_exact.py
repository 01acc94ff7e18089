"""The true return and gradient, and the estimators' means against them."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logit, softmax

import rlopt
from experiments.corridor_env import ShortCorridor, exact_value
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

LAKE = {
    "env": "FrozenLake-v1",
    "env_args": {"desc": ["SFH", "FFG"], "success_rate": 0.7, "reward_schedule": (3, -1, -0.1)},
    "max_episode_steps": 6,
}


def training(**settings):
    return Training(Setup.of(settings))


def value(run, theta):
    """By the Bellman equation, straight from Gymnasium's table."""
    env, config = run.actor.environment.env, run.config
    masks = np.array([env.action_mask(s) for s in env.P], bool).T if config.action_mask else None
    pi = run.actor.parameters(theta, np.arange(float(len(env.P)))[None], masks)
    values = np.zeros((len(env.P), 2))  # undiscounted and discounted
    listed = [(s, a, *one) for s in env.P for a in env.P[s] for one in env.P[s][a]]
    s, a, p, after, reward, over = map(np.array, zip(*listed))
    for _ in range(config.max_episode_steps):
        terms = reward[:, None] + np.outer(~over, [1, config.gamma]) * values[after]
        values = np.zeros_like(values)
        np.add.at(values, s, (pi[a, s] * p)[:, None] * terms)
    return env.initial_state_distrib @ values


@pytest.mark.parametrize(
    "settings",
    [
        LAKE | {"gamma": 0.8},
        LAKE | {"max_episode_steps": 2},
        {"env": "FrozenLake8x8-v1", "gamma": 1, "policy": "mlp"},
        {"env": "CliffWalking-v1", "max_episode_steps": 700, "env_args": "is_slippery=True"},
        {"env": "Taxi-v4", "max_episode_steps": 40, "env_args": "is_rainy=True"},
        {"env": "Taxi-v4", "max_episode_steps": 40, "action_mask": True},
    ],
)
def test_the_return_and_gradient_against_the_bellman_equation(settings):
    run, rng = training(agent="exact", **settings), np.random.default_rng(0)
    theta, direction = rng.normal(size=(2, len(run.theta)))
    expected, gradient = run.agent.truth(theta)
    assert expected == pytest.approx(value(run, theta)[0], rel=1e-10)
    ahead, behind = (value(run, theta + step * direction)[1] for step in (1e-5, -1e-5))
    assert gradient @ direction == pytest.approx((ahead - behind) / 2e-5, rel=1e-5)


def test_the_corridor_against_its_closed_form():
    run = training(agent="exact", env=ShortCorridor, policy="sigmoid", gamma=1)
    expected, gradient = run.agent.truth(np.array([0, logit(0.5)]))
    assert_allclose([expected, *gradient], [exact_value(0.5), 2, 2])
    best = rlopt.run(agent="exact", env=ShortCorridor, gamma=1, opt="sgd", lr=0.03)
    assert softmax(best.theta.reshape(2, 2).sum(axis=1))[1] == pytest.approx(2 - 2**0.5)
    assert best.returns[-1] == pytest.approx(exact_value(2 - 2**0.5))


@pytest.mark.parametrize("engine, batches", [("compiled", 1500), ("gymnasium", 200)])
@pytest.mark.parametrize("baseline", ["none", "leave-one-out", "running", "value"])
def test_each_unbiased_estimators_mean_is_the_exact_gradient(baseline, engine, batches):
    settings = LAKE | {"gamma": 0.8, "exact_discount": True, "entropy": 0.1, "l2": 0.01}
    run = training(batch=16, baseline=baseline, engine=engine, **settings)
    theta, estimates = np.random.default_rng(0).normal(size=len(run.theta)), []
    for k in range(batches):
        batch = run.agent.prepare(run.collector.collect(theta, 16 * k))
        estimates.append(run.agent.gradient(theta, batch))
        run.agent.fit(batch)
    truth = training(agent="exact", **settings).agent.truth(theta)[1]
    mean, error = np.mean(estimates, axis=0), stats.sem(estimates) + 1e-9
    assert abs((mean - truth) / error).max() < 4
    assert abs(truth / error).max() > 15  # so that a bias could not hide in the noise


def test_a_run_owes_nothing_to_chance_and_resumes(tmp_path):
    settings = {"agent": "exact", "env": "FrozenLake-v1"}
    first = rlopt.run(**settings, seed=1, episodes=1600)
    rlopt.run(**settings, seed=2, episodes=160, engine="gymnasium", out=tmp_path / "run")
    second = rlopt.run(resume=tmp_path / "run", episodes=1600)
    assert_array_equal(first.theta, second.theta)
    assert_array_equal(first.returns, second.returns)
    assert first.returns[0] == pytest.approx(0.01394, abs=1e-5) and first.final_return > 0.7


@pytest.mark.parametrize(
    "settings, message",
    [
        ({}, "cannot be used on CartPole-v1: it has no transition table"),
        ({"env": "Taxi-v4", "env_args": "fickle_passenger=True"}, "fickle"),
        ({"env": lambda: gym.wrappers.ClipReward(gym.make("Taxi-v4"), 0)}, "wrapper"),
        ({"env": "Taxi-v4", "max_episode_steps": 10**6, "batch": 1}, "lower --max-episode-steps"),
    ],
)
def test_it_is_refused_where_it_would_be_wrong_or_endless(settings, message):
    with pytest.raises(rlopt.UserError, match=message):
        rlopt.run(agent="exact", **settings)
