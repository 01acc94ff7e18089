from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt.optimizers import OPTIMIZERS, SGD, Adam
from rlopt.settings.config import Config
from rlopt.settings.setup import Setup
from rlopt.training.history import History
from rlopt.training.loop import Training
from rlopt.training.stopping import Stopping


def spy_on(**settings):
    """The (lr, gradient) of each step that an optimizer of the user's is asked for."""
    calls = []

    class Spy(rlopt.Optimizer):
        def step(self, theta, grad):
            assert theta.dtype == grad.dtype == np.float64 and theta.ndim == grad.ndim == 1
            calls.append((self.lr, grad))
            return theta

    assert rlopt.run(opt=Spy(lr=2), episodes=64, **settings).engine == "compiled"
    return [np.array(column) for column in zip(*calls)]


@pytest.mark.parametrize(
    "settings",
    [{"opt": name} for name in OPTIMIZERS]
    + [{"policy": "sigmoid"}, {"policy": "mlp"}, {"batch": 5}],
    ids=str,
)
def test_the_defaults_solve_cartpole(settings):
    runs = [rlopt.run(seed=seed, **settings) for seed in range(7000, 7100)]
    assert {run.engine for run in runs} == {"compiled"}
    assert sum(run.final_return >= 475 for run in runs) >= (95 if "opt" in settings else 90)


def test_the_defaults_solve_acrobot_on_most_seeds():
    assert sum(rlopt.run(env="Acrobot-v1", seed=s).final_return >= -100 for s in range(20)) > 14


def test_a_batch_of_one_trains_with_the_running_baseline():
    run = rlopt.run(batch=1)
    assert run.config.baseline == "running" and run.solved_at


@pytest.mark.parametrize("engine", ["compiled", "gymnasium"])
def test_the_seed_decides_the_run(engine):
    first, again, other = (
        rlopt.run(seed=s, episodes=64, engine=engine) for s in (np.int64(3), 3, 4)
    )
    assert_array_equal(first.returns, again.returns)
    assert_array_equal(first.theta, again.theta)
    assert not np.array_equal(first.returns, other.returns)


def test_a_lookahead_that_is_taken_up_during_a_run_is_heeded():
    class Late(rlopt.Optimizer):
        def step(self, theta, grad):
            self.lookahead = lambda theta: np.array([0, 0, 0, 0, 0, 1, 5, 50, 20, 0.0])
            return theta

    returns = rlopt.run(opt=Late, features="raw", episodes=32).returns
    assert returns[:16].max() < 200 and returns[16:].min() == 500


def test_nesterov_plays_and_scores_at_the_lookahead_point():
    training, asked = Training(Setup.of({"opt": "nesterov"})), []
    training.update()
    collect, gradient = training.collector.collect, training.agent.gradient
    training.collector.collect = lambda theta, first: asked.append(theta) or collect(theta, first)
    training.agent.gradient = lambda theta, played: asked.append(theta) or gradient(theta, played)
    ahead = 1.9 * training.theta  # the first step, and 0.9 of it again
    training.update()
    assert ahead.any()
    assert_allclose(asked, [ahead, ahead])


def test_the_compiled_batchs_float32_gradient_is_close_to_float64():
    ours, wide = (Training(Setup.of({"features": "raw"})) for _ in range(2))
    theta = np.array([0, 0, 0, 0, 0, 0.2, 1, 8, 3, 0])
    played = ours.collector.collect(theta, 0)
    floats = "observations", "parameters", "rewards", "alive"
    exact = replace(played, **{name: getattr(played, name).astype(float) for name in floats})
    expected = wide.agent.gradient(theta, wide.agent.prepare(exact))
    gradient = ours.agent.gradient(theta, ours.agent.prepare(played))
    assert played.rewards.dtype == np.float32
    assert_allclose(gradient, expected, atol=1e-5 * abs(expected).max())


def test_each_run_works_on_a_copy_and_writes_nothing(workdir):
    before, optimizer = set(workdir.parent.rglob("*")), Adam(lr=0.1, beta1=0.5)
    run = rlopt.run(opt=optimizer, episodes=64)
    assert optimizer.t == 0 and set(workdir.parent.rglob("*")) == before
    assert_array_equal(run.theta, rlopt.run(lr=0.1, opt_args={"beta1": 0.5}, episodes=64).theta)


def test_a_starting_point_is_played_and_left_unchanged():
    theta = np.array([[0, 0, 0, 0, 0], [1, 5, 50, 20, 0.0]])
    assert rlopt.run(theta=theta, features="raw", episodes=32).returns.min() == 500
    with pytest.raises(rlopt.UserError, match="10 finite numbers"):
        rlopt.run(theta=[1, 2])


@pytest.mark.parametrize(
    "schedule, factors",
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [1, 0.75, 0.5, 0.25]),
        ("cosine", [1, 0.8535534, 0.5, 0.1464466]),
        ("inverse-sqrt", [1, 0.7071068, 0.5773503, 0.5]),
    ],
)
def test_schedules_reach_any_optimizer(schedule, factors):
    assert_allclose(spy_on(schedule=schedule)[0] / 2, factors, atol=1e-7)


def test_clipping_shortens_long_gradients_and_keeps_their_direction():
    free = spy_on()[1]
    norms = np.linalg.norm(free, axis=1, keepdims=True)
    most = float(np.median(norms))
    assert_allclose(spy_on(clip=most)[1], free * np.minimum(1, most / norms))


def test_an_overflow_is_divergence():
    run = rlopt.run(opt=SGD(1e300))
    assert run.status == "diverged" and run.final_return is None and not run.theta.any()


@pytest.mark.parametrize(
    "rule, reason",
    [
        ({"stop_return": 475}, "return"),
        ({"stop_gradient": 1}, "gradient"),
        ({"stop_plateau": 5}, "plateau"),
    ],
)
def test_each_stopping_rule_fires_and_is_named(rule, reason):
    run, whole = rlopt.run(**rule), rlopt.run()
    assert (run.status, run.reason, whole.reason) == ("stopped", reason, "budget")
    assert f"--stop-{reason}" in str(run) and run.final_return >= 475
    assert whole.solved_at <= len(run.returns) < 800
    assert_array_equal(run.returns, whole.returns[: len(run.returns)])


def test_one_small_gradient_is_not_convergence():
    config, stopping = Config(stop_gradient=1, patience=3, batch=16, episodes=16), Stopping()
    (history := History(config, None)).extend(np.arange(16.0), np.ones(16))
    said = [stopping.reason(config, history, [norm]) for norm in (0, 0, 5, 0, 0, 0)]
    assert said == ["", "", "", "", "", "gradient"]


def test_acrobots_early_ties_do_not_stop_a_run():
    rules = {"stop_gradient": 1e-3, "stop_plateau": 1, "patience": 2}
    run = rlopt.run(env="Acrobot-v1", max_episode_steps=60, episodes=480, **rules)
    assert set(run.returns) == {-60} and not run.theta.any()
    assert run.status == "finished"


def test_solved_needs_a_full_window():
    run = rlopt.run(episodes=16)
    run.returns = np.full(99, 500.0)
    assert run.solved_at is None
    run.returns = np.concatenate([np.zeros(10), np.full(200, 500.0)])
    assert run.solved_at == 105


def test_rounding_in_tied_batches_moves_nothing():
    tied = {"env": "Acrobot-v1", "max_episode_steps": 60, "episodes": 160}
    for settings in (
        {"entropy": 1e-30},
        {"entropy": 0.1},
        {"baseline": "running"},
        {"agent": "ppo", "baseline": "value"},
    ):
        assert not rlopt.run(**tied, **settings).theta.any()
    plain, tiny = (rlopt.run(env="Acrobot-v1", entropy=weight) for weight in (0, 1e-30))
    assert_array_equal(plain.returns, tiny.returns)


def test_each_penalty_reaches_the_gradient_under_its_own_name():
    theta = np.array([0, 0, 0, 0, 0, 1, 5, 50, 20, 0.0])  # every episode ties at 500
    settings = {"theta": theta, "features": "raw", "opt": "sgd", "lr": 1, "episodes": 16}
    assert_allclose(rlopt.run(l2=0.1, **settings).theta, 0.9 * theta)
    assert_allclose(rlopt.run(l1=0.1, **settings).theta, theta - 0.1 * (theta > 0))


def test_the_gradient_is_taken_at_the_scale_that_its_batch_was_played_with():
    training = Training(Setup.of({"opt": "sgd", "lr": 0.001}))
    training.update()
    theta, agent = training.theta, training.agent
    scale = agent.features.scale
    expected = agent.gradient(theta, agent.prepare(training.collector.collect(theta, 16)))
    training.update()
    assert_allclose(training.theta - theta, 0.001 * expected, rtol=1e-9)
    assert (agent.features.scale != scale).all()


def test_steps_to_solve_are_those_of_the_episodes_up_to_the_solving_one():
    standing = rlopt.compare_optimizers(["adam"], lr=0.2, seeds=1).standings[0]
    run = rlopt.run()
    assert standing.episodes_to_solve.value == run.solved_at
    assert standing.steps_to_solve.value == run.lengths[: run.solved_at].sum()
