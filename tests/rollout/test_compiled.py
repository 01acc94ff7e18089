"""The kernel's policies against those in agents/, and when the kernel is used at all."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import AcrobotEnv, CartPoleEnv, acrobot, pendulum
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import rlopt
from agents import policies
from agents.distributions import Gaussian, Softmax
from agents.features import RawFeatures, ScaledFeatures
from agents.networks import WithLogStd
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

BALANCING = np.array([0, 0, 0, 0, 0, 1, 5, 50, 20, 0.0])


def training(**settings):
    return Training(Setup.of({"engine": "compiled", **settings}))


def reason(**settings):
    run = training(engine="auto", **settings)
    assert (run.collector.engine == "gymnasium") == bool(run.why_gymnasium)
    return run.why_gymnasium


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize("name, limit", [("CartPole-v0", 200), ("CartPole-v1", 500)])
def test_time_limits(name, limit):
    played = training(env=name).collector.collect(BALANCING, 0)
    assert_array_equal([played.totals, played.lengths], limit)
    assert not played.terminated.any()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"features": "raw"},
        {"policy": "sigmoid"},
        {"policy": "mlp", "hidden": 5},
        {"policy": "mlp", "hidden": [7, 33, 2]},
        {"policy": "mlp", "hidden": [4, 3], "activation": "relu"},
        {"features": "tiles"},
        {"features": "tiles", "policy": "mlp"},
        {"env": "Acrobot-v1"},
        {"env": "MountainCar-v0", "policy": "mlp", "features": "tiles"},
        {"env": "Pendulum-v1"},
        {"env": "Pendulum-v1", "policy": "mlp", "hidden": [6, 9]},
    ],
)
def test_actions_are_drawn_from_the_numpy_policy(settings):
    run, rng = training(batch=200, max_episode_steps=60, **settings), np.random.default_rng(1)
    theta, features = rng.normal(size=len(run.theta)), run.actor.features
    if isinstance(features, ScaledFeatures):
        features.centre, features.scale = rng.uniform(0.1, 0.5, (2, len(features.scale)))
        features.scale[1] = np.inf
    played = run.collector.collect(theta, 0)
    expected = run.actor.parameters(theta, played.observations)
    assert_allclose(played.parameters, expected, 1e-5, 3e-5)
    expected, actions = expected[:, played.real], played.actions[..., played.real]
    if isinstance(played.distribution, Gaussian):
        assert abs(actions).max() > 1  # as drawn, and not clipped
        assert stats.kstest((actions[0] - expected[0]) / np.exp(theta[-1]), "norm").pvalue > 0.01
        return
    for action, p in enumerate(expected):
        errors = (actions == action) - p
        for weight in 1, p - p.mean():  # right on average, and right for high and low p
            assert abs((errors * weight).sum()) < 4 * np.sqrt((p * (1 - p) * weight**2).sum())


@pytest.mark.parametrize("batch", [1, 5, 17, 40, 256, 300])
def test_an_episode_does_not_depend_on_its_batch(batch):
    whole = training(batch=304).collector.collect(BALANCING / 20, 0)
    part = training(batch=batch).collector.collect(BALANCING / 20, 3)
    steps, these, alive = len(part.alive), slice(3, 3 + batch), part.alive > 0
    assert_array_equal(part.rewards, whole.rewards[:steps, these])
    assert_array_equal(part.final_observations, whole.final_observations[:, these])
    expected = whole.observations.reshape(4, -1, 304)[:, :steps, these]
    assert_array_equal(part.observations.reshape(4, -1, batch)[:, alive], expected[:, alive])


@pytest.mark.parametrize("batch", [1, 7, 300])
def test_noise_that_is_drawn_ahead_is_used_once(batch):
    run = training(env="Pendulum-v1", batch=batch, max_episode_steps=6000 // batch)
    noise = run.collector.collect(0 * run.theta, 0).actions.ravel()
    assert len(set(noise)) > len(noise) - 10 and stats.kstest(noise, "norm").pvalue > 0.01


def test_what_follows_an_episodes_end():
    run = training(batch=40, max_episode_steps=90)
    played = run.collector.collect(BALANCING / 40, 0)
    lengths, seen = played.lengths.astype(int), played.observations.reshape(4, -1, 40)
    assert_array_equal(played.alive, np.arange(len(played.alive))[:, None] < lengths)
    assert_array_equal(played.rewards, played.alive)
    assert_array_equal(
        played.terminated, (abs(played.final_observations.T) > [2.4, 9, np.pi / 15, 9]).any(1)
    )
    assert 0 < played.terminated.mean() < 1
    for b, length in enumerate(lengths):
        occurred = {tuple(seen[:, length - 1, b]), tuple(played.final_observations[:, b])}
        assert set(map(tuple, seen[:, length:, b].T)) <= occurred
    expected = run.actor.parameters(BALANCING / 40, played.observations)
    assert_allclose(played.parameters, expected, atol=1e-6)


def test_a_long_episodes_return_loses_no_digits():
    run = training(env="Pendulum-v1", batch=2, max_episode_steps=200_000)
    played = run.collector.collect(run.theta, 0)
    assert_allclose(played.totals, played.rewards.sum(axis=0, dtype=float), rtol=1e-9)


def explore(sample):
    return lambda self, p, rng: np.where(rng.random(p.shape[1]) < 1e-4, 0, sample(self, p, rng))


def once_fitted(call):
    return lambda self, x: call(self, x) * (0.5 if self.episodes else 1)


def floored(stacked):
    return lambda self, means, log_stds: stacked(self, means, np.maximum(log_stds, -5))


@pytest.mark.parametrize(
    "owner, name, edit, settings",
    [
        (policies, "softmax", lambda f: lambda z: f(z / 1.1), {}),
        (policies, "softmax", lambda f: lambda z: 0.998 * f(z) + 0.001, {}),
        (policies, "softmax", lambda f: lambda z: f(np.clip(z, -10, 10)), {}),
        (Softmax, "sample", explore, {}),
        (ScaledFeatures, "__call__", lambda f: lambda s, x: np.clip(f(s, x), -100, 100), {}),
        (ScaledFeatures, "__call__", once_fitted, {}),
        (
            RawFeatures,
            "__call__",
            lambda f: lambda s, x: f(s, np.vstack([x, x**2])),
            {"features": "raw"},
        ),
        (WithLogStd, "_stacked", floored, {"env": "Pendulum-v1"}),
    ],
)
def test_an_edit_to_agents_is_noticed_after_a_run_without_it(
    monkeypatch, owner, name, edit, settings
):
    assert not reason(**settings)
    monkeypatch.setattr(owner, name, edit(getattr(owner, name)))
    with pytest.warns(UserWarning, match="agents/ differ"):
        assert rlopt.run(episodes=32, max_episode_steps=20, **settings).engine == "gymnasium"
    with pytest.raises(rlopt.UserError, match="--engine compiled"):
        training(**settings)
    monkeypatch.undo()
    assert not reason(**settings)


def test_a_proof_is_not_kept_for_code_that_can_change_unseen(monkeypatch):
    usual, temperature = policies.softmax, [1]
    assert not reason()
    with monkeypatch.context() as patch:
        patch.setattr(usual, "__code__", (lambda z: 0 * z + 0.5).__code__)
        assert "agents/" in reason()
    monkeypatch.setattr(policies, "softmax", lambda z: usual(z / temperature[0]))
    assert not reason()
    temperature[0] = 2
    assert "agents/" in reason()


def test_edited_physics_is_noticed_or_followed(monkeypatch):
    assert not reason(env="Acrobot-v1")
    for owner, name, value, cause in [
        (acrobot, "wrap", lambda x, low, high: x, "physics"),
        (acrobot, "cos", np.sin, "physics"),
        (AcrobotEnv, "_terminal", functools.partialmethod(lambda self: False), "physics"),
        (AcrobotEnv, "torque_noise_max", 0.1, "noise"),
        (AcrobotEnv, "AVAIL_TORQUE", [-1, 0, 1, 2], "attributes"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value)
            assert cause in reason(env="Acrobot-v1")
    env = CartPoleEnv()
    env.x_threshold = 0.001
    assert rlopt.run(env=env, engine="compiled", episodes=16).returns.mean() < 2
    env.action_space = gym.spaces.Discrete(2, start=1)
    assert "spaces" in reason(env=env, max_episode_steps=9)
    monkeypatch.setattr(pendulum, "DEFAULT_X", 0.01)
    run = training(env="Pendulum-v1")
    assert abs(run.collector.collect(run.theta, 0).observations[1, :16]).max() < 0.01


def test_the_id_alone_proves_nothing(monkeypatch):
    class Lookalike(CartPoleEnv):
        pass

    spec = gym.spec("CartPole-v1")
    with monkeypatch.context() as patch:
        patch.setattr(spec, "entry_point", Lookalike)
        assert reason()
    monkeypatch.setattr(spec, "entry_point", lambda: gym.wrappers.ClipReward(CartPoleEnv(), 0, 0.5))
    assert "wrapper" in reason()
    monkeypatch.setattr(spec, "entry_point", lambda: gym.wrappers.TimeLimit(CartPoleEnv(), 20))
    assert rlopt.run(episodes=64, engine="compiled").returns.max() == 20


def test_users_own_features_play_on_gymnasium():
    assert "features" in reason(features=lambda x: np.vstack([x, x**2]))


def test_caches_neither_outlast_an_edit_nor_stop_a_run(tmp_path):
    for package in Path(policies.__file__).parent, Path(rlopt.__file__).parent:
        shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("*.nb?"))

    def outcome(**variables):
        code = "import rlopt; r = rlopt.run(episodes=160); print(r.engine, r.final_return)"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        printed = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=env)
        return printed.split()[0].decode(), float(printed.split()[1])

    def edit(file, old, new):
        source = (tmp_path / file).read_text()
        assert old in source
        (tmp_path / file).write_text(source.replace(old, new))

    first = engine, final = outcome()
    assert engine == "compiled" and final > 60
    (index,), (code,) = (list(tmp_path.glob(f"cache/*/*.{end}")) for end in ("nbi", "nbc"))
    code.write_bytes(b"")
    index.unlink()
    index.mkdir()  # which can be neither read nor replaced
    assert outcome() == first
    assert outcome(NUMBA_DISABLE_JIT="1")[0] == "gymnasium"
    edit("rlopt/simulators/functions.py", "STREAM = 2**20 + 7", "STREAM = 2**20 + 17")
    assert outcome() not in [first, ("gymnasium", final)]
    edit("agents/policies.py", "np.exp(logits - logits.max(axis=0))", "np.exp(0 * logits)")
    engine, final = outcome()
    assert engine == "gymnasium" and final < 30  # a coin's score
