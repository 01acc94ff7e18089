"""Every learner with every kind of action, setting and budget, and the figures of a run."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import rlopt
from rlopt.optimizers import OPTIMIZERS
from rlopt.settings.setup import Setup
from rlopt.settings.sources import gather, presets
from rlopt.training import loop
from rlopt.training.loop import Training

pytestmark = pytest.mark.usefixtures("workdir")
AGENTS = "reinforce", "natural", "ppo"


def figures_of(**settings):
    seen = []
    return rlopt.run(callback=seen.append, **settings), seen


@pytest.mark.parametrize("agent", AGENTS[1:])
@pytest.mark.parametrize("opt", OPTIMIZERS)
def test_each_learner_solves_cartpole_with_each_optimizer(agent, opt):
    assert rlopt.run(agent=agent, opt=opt, stop_return=475).solved_at


@pytest.mark.parametrize("agent", AGENTS)
def test_each_learner_learns_between_lopsided_bounds(agent):
    run = rlopt.run(env="odd.py:Dial", agent=agent)
    assert run.returns[:16].mean() < -40 and run.final_return > -10
    assert run.act([0.0], greedy=True) == pytest.approx([38], abs=2)


@pytest.mark.parametrize(
    "box",
    [
        {"low": 0.1, "high": 0.3, "shape": (2, 3)},
        {"low": 7, "high": np.inf, "shape": ()},
        {"low": -np.inf, "high": -5, "dtype": "float64"},
        {"low": -np.inf, "high": np.inf},
        {"low": 3, "high": 3},
        {"low": -2, "high": 9, "dtype": "int64"},
    ],
    ids=str,
)
def test_no_action_leaves_its_space(box):
    run = rlopt.run(env="odd.py:Dial", env_args=box, log_std=5, episodes=32)  # which checks each
    assert run.status == "finished"
    wild = rlopt.run(env="odd.py:Dial", env_args=box, lr=1e5, episodes=160)
    assert wild.status in ("finished", "diverged")


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("binary", [False, True])
def test_several_choices_at_once_are_learned(agent, binary):
    run = rlopt.run(
        env="odd.py:Switches", env_args={"binary": binary}, agent=agent, lr=0.1, episodes=640
    )
    assert run.evaluate(10, greedy=True).min() == 4


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    "settings",
    [
        {
            "env": "Pendulum-v1",
            "policy": "mlp",
            "hidden": [5, 4],
            "baseline": "critic",
            "opt": "nesterov",
        },
        {"env": "odd.py:Rules", "action_mask": True, "entropy": 0.01, "l2": 0.01, "clip": 0.1},
        {"env": "Taxi-v4", "opt": "schedulefree", "schedule": "inverse-sqrt"},
    ],
    ids=lambda settings: settings["env"],
)
def test_a_resumed_run_has_the_files_of_an_unbroken_one(agent, settings):
    settings = settings | {"agent": agent, "batch": 4, "steps": 3000, "max_episode_steps": 100}
    rlopt.run(out="whole", **settings)
    assert rlopt.run(out="part", callback=lambda f: f["steps"] > 1000, **settings).steps < 2000
    rlopt.run(resume="part")
    for name in "episodes.csv", "summary.json", "config.toml", "checkpoint.npz", "curve.png":
        assert Path("part", name).read_bytes() == Path("whole", name).read_bytes(), name


def test_ppo_takes_every_minibatch_at_nesterovs_lookahead_point(monkeypatch):
    training, asked = Training(Setup.of({"agent": "ppo", "opt": "nesterov"})), []
    optimizer, real = training.optimizer, training.agent.minibatch_gradient

    def spy(theta, minibatch):
        asked.append((theta, optimizer.delta))
        return real(theta, minibatch)

    monkeypatch.setattr(training.agent, "minibatch_gradient", spy)
    training.update()
    points, deltas = np.array(asked[1:]).transpose(1, 0, 2)
    assert len(points) == 7
    assert_allclose(points, deltas.cumsum(axis=0) + 0.9 * deltas, atol=1e-15)


def test_a_budget_of_steps_ends_with_the_batch_that_reaches_it():
    run, seen = figures_of(steps=5000, schedule="linear", out="run")
    assert run.lengths[:-16].sum() < 5000 <= run.steps and run.status == "finished"
    before = [0] + [figures["steps"] for figures in seen[:-1]]
    assert_allclose([f["learning_rate"] for f in seen], 0.2 * (1 - np.array(before) / 5000))
    assert rlopt.load("run").summary() == run.summary()
    rlopt.run(steps=2000, out="short")
    assert_array_equal(rlopt.run(resume="short", steps=5000).theta, rlopt.run(steps=5000).theta)
    for wrong, words in [
        ({"steps": 9, "episodes": 9}, "two budgets"),
        ({"resume": "short", "steps": 9}, "already played"),
    ]:
        with pytest.raises(rlopt.UserError, match=words):
            rlopt.run(**wrong)


@pytest.mark.parametrize("env", presets())
def test_a_preset_is_valid_and_flags_win(env):
    settings, _ = gather({"env": env, "preset": True})
    config = Setup.of(settings, ["agent", "policy", "features", "baseline", "opt"]).config
    assert config.steps and config.lr == presets()[env]["lr"]
    settings, _ = gather({"env": env, "preset": True, "episodes": 7, "opt": "rmsprop"})
    assert not settings.keys() & {"steps", "lr", "opt_args", "reaches"}


def test_the_preset_swings_the_pendulum_up_and_a_run_without_it_mentions_it():
    run = rlopt.run(env="Pendulum-v1", preset=True, seed=77)
    assert run.evaluate(30).mean() > -220 and "--preset" not in str(run)
    assert "With --preset" in str(rlopt.run(env="Pendulum-v1", episodes=32))
    assert "--preset" not in str(rlopt.run())
    with pytest.raises(rlopt.UserError, match="none for Blackjack-v1, only for CartPole-v1"):
        rlopt.run(env="Blackjack-v1", preset=True)


def test_the_figures_of_an_update_by_hand():
    settings = {"env": "odd.py:Hint", "features": "raw", "opt": "sgd", "lr": 0.05, "batch": 4}
    _, (first,) = figures_of(episodes=4, log_info="left", **settings)
    pi = np.exp(first["theta"].reshape(2, 2) @ [[-1, 1], [1, 1]])
    training = Training(Setup.of(settings))
    batch = training.agent.prepare(training.collector.collect(training.theta, 0))
    kls = stats.entropy(np.ones((2, 2)), pi)[(batch.observations[0] > 0) * 1]
    assert first["kl"] == pytest.approx(kls.mean())
    assert_allclose(first["effective_step"], 0.05)
    advantages = batch.returns - training.baseline(batch)
    each = [
        training.actor.policy.score(training.theta, batch, (advantages * one).ravel())
        for one in np.eye(4)
    ]
    noise = np.var(each, axis=0, ddof=1).sum() / 4
    assert first["signal_to_noise"] == pytest.approx((np.mean(each, axis=0) ** 2).sum() / noise - 1)
    assert (first["info/left"], first["zero_gradients"]) == (4.5, 0)


def test_the_share_of_zero_gradients_is_that_of_tied_batches():
    run, seen = figures_of()
    assert (
        seen[-1]["zero_gradients"]
        == np.mean(np.ptp(run.returns.reshape(100, 16), axis=1) == 0)
        > 0.5
    )
    assert seen[-1]["signal_to_noise"] == 0 and np.isnan(seen[-1]["effective_step"]).all()


def test_ppo_reports_its_clipped_share_and_its_critics_explained_variance():
    settings = {"env": "Pendulum-v1", "preset": True, "episodes": 96}
    still, moving = (figures_of(lr=lr, **settings)[1] for lr in (0, 0.02))
    assert "explained_variance" not in still[0] and 0.5 < still[-1]["explained_variance"] < 1
    assert still[-1]["clipped_share"] == still[-1]["kl"] == 0 < moving[-1]["clipped_share"] < 0.9


@pytest.mark.parametrize("agent", AGENTS)
def test_figures_cost_nothing_unless_asked_for_and_change_nothing(monkeypatch, agent):
    watched, _ = figures_of(agent=agent, episodes=64)
    monkeypatch.setattr(loop, "figures_of", pytest.fail)
    assert_array_equal(rlopt.run(agent=agent, episodes=64).theta, watched.theta)
