"""A run that falls back keeps its best policy."""

import runpy
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from agents.features import ScaledFeatures
from rlopt import evaluate, export
from rlopt.optimizers import Adam

pytestmark = pytest.mark.usefixtures("workdir")
STATES = np.random.default_rng(0).normal(0, 0.05, (4, 9))


@dataclass
class Forgetful(Adam):
    """It learns for 20 steps, and then sets theta to one number."""

    then: float = 0.0

    def step(self, theta, grad):
        stepped = super().step(theta, grad)
        return stepped if self.t <= 20 else np.full_like(theta, self.then)


class WritingInPlace(ScaledFeatures):
    def fit(self, episodes):
        scale = self.scale
        super().fit(episodes)
        scale[:] = self.scale
        self.scale = scale


def policy_of(run):
    return run.trained.actor().parameters(np.array(run.theta), STATES)


@pytest.mark.parametrize("features", ["scaled", "tracking", WritingInPlace])
def test_it_is_the_policy_that_played_the_best_batch_with_its_own_scale(features):
    run = rlopt.run(opt=Forgetful, features=features, episodes=480, out="run")
    means = run.returns.reshape(-1, 16).mean(axis=1)
    assert means[run.best.kept_at // 16 - 1] == means.max()
    assert run.final_return < 30 and run.best.final_return > 400
    assert run.summary()["best_return"] == run.best.final_return
    assert f"best policy is from episode {run.best.kept_at}" in repr(run)

    until_then = rlopt.run(opt=Forgetful, features=features, episodes=run.best.kept_at - 16)
    for best in run.best, rlopt.load("run").best:
        assert_allclose(policy_of(best), policy_of(until_then), rtol=1e-12)
        assert_array_equal(
            best.theta.learned_on.state["scale"], until_then.theta.learned_on.state["scale"]
        )
    last_scale = rlopt.load("run").theta.learned_on.state["scale"]
    assert not np.allclose(last_scale, run.best.theta.learned_on.state["scale"])


def test_evaluate_export_and_theta_take_it_after_a_resume(capsys):
    rlopt.run(opt=Forgetful, episodes=400, out="run")
    resumed = rlopt.run(resume="run", opt=Forgetful, episodes=480)
    whole = rlopt.run(opt=Forgetful, episodes=480)
    assert_array_equal(
        resumed.theta.learned_on.state["scale"], whole.theta.learned_on.state["scale"]
    )
    assert_array_equal(policy_of(resumed.best), policy_of(whole.best))
    assert resumed.summary() == whole.summary() == rlopt.load("run").summary()

    evaluate.main(["run", "--best", "--episodes", "3"])
    assert f"Mean return: {whole.best.evaluate(3).mean():.5g}" in capsys.readouterr().out
    export.main(["run", "policy.py", "--best"])
    act = runpy.run_path("policy.py")["act"]
    assert [act(state) for state in STATES.T] == policy_of(whole.best).argmax(axis=0).tolist()
    assert rlopt.run(theta=whole.best.theta, lr=0, episodes=16).mean_return > 400


def test_a_diverged_run_keeps_it():
    run = rlopt.run(opt=Forgetful, opt_args={"then": 1e40}, episodes=480)
    assert run.status == "diverged" and run.best.kept_at and run.best.evaluate(3).mean() > 300


def test_a_lucky_batch_does_not_displace_the_last_policy():
    """Untrained throughout, the best of 300 batches looks better than it is."""
    run = rlopt.run(lr=0, episodes=4800)
    assert run.returns.reshape(-1, 16).mean(axis=1).max() > run.final_return + 7
    assert run.best is run and "best_return" not in run.summary()
