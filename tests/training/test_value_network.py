"""A value network in a whole run, under its own copy of the optimizer."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from agents.networks import MLP
from agents.value_network import ValueNetwork
from experiments import usual_ppo
from rlopt.inspection.fingerprints import fingerprint
from rlopt.optimizers import SGD, Adam
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

USUAL = {"agent": "ppo", "policy": "mlp", "baseline": "network", "batch": 4}
SHORT = USUAL | {"env": "Pendulum-v1", "max_episode_steps": 30}


def test_cleanrls_settings_learn_as_stable_baselines_did():
    run = rlopt.run(config=str(usual_ppo.CONFIG), steps=usual_ppo.STEPS, clip=1e9)
    assert run.engine == "compiled"
    ours = np.mean(usual_ppo.curve(run.returns, run.lengths.cumsum()))
    theirs = np.mean(json.loads(usual_ppo.STORED.read_text())["CartPole-v1, not clipped"]["curves"])
    assert ours == pytest.approx(theirs, rel=0.35)


def test_its_optimizer_has_the_runs_settings_schedule_and_minibatches():
    class Noting(Adam):
        def step(self, theta, grad):
            self.seen = [*getattr(self, "seen", []), (self.lr, np.linalg.norm(grad))]
            return super().step(theta, grad)

    settings = {"opt": Noting, "opt_args": "beta1=0.3", "lr": 0.1, "schedule": "linear"}
    settings |= {"agent_args": "epochs=3 minibatch=60", "baseline_args": "lr_factor=2"}
    training = Training(Setup.of(SHORT | settings | {"episodes": 8, "clip": 1e-3}))
    list(training.updates())
    optimizer = training.baseline_trainer.optimizer
    assert optimizer is not training.optimizer and optimizer.beta1 == 0.3
    assert optimizer.shapes == [(8, 5), (1, 9)]
    assert_allclose(optimizer.seen, [(0.2, 1e-3)] * 6 + [(0.1, 1e-3)] * 6)


@pytest.mark.parametrize(
    "settings",
    [
        {"opt": "schedulefree", "activation": "relu", "endless": True},
        {"opt": "nesterov", "features": "tiles", "schedule": "inverse-sqrt"},
        {"env": "Taxi-v4", "agent": "reinforce", "policy": "linear"},
    ],
    ids=str,
)
def test_it_resumes_exactly(workdir, settings):
    settings = SHORT | settings
    rlopt.run(**settings, episodes=12, out="run")
    resumed = rlopt.run(resume="run", episodes=24)
    assert_array_equal(resumed.theta, rlopt.run(**settings, episodes=24).theta)
    frozen = rlopt.run(**settings, episodes=24, baseline_args="lr_factor=1e-9")
    assert not np.allclose(resumed.theta, frozen.theta)


def test_a_failure_in_its_training_undoes_the_whole_update():
    class Failing(ValueNetwork):
        def gradients(self, batch):
            yield from super().gradients(batch)
            if self.batches == 2:
                yield lambda theta: theta * np.nan

    training = Training(Setup.of(SHORT | {"baseline": Failing}))
    states = [fingerprint([training.theta, training.parts()]) for _ in training.updates()]
    assert len(states) == 2 and "the baseline's training overflowed" in training.divergence
    assert fingerprint([training.theta, training.parts()]) == states[-1]


def test_watching_changes_nothing_and_an_optimizers_figures_appear_once():
    @dataclass
    class Telling(SGD):
        def figures(self, batch):
            return {"inputs": self.shapes[0][1]}

    seen = []
    watched = rlopt.run(**SHORT, opt=Telling, episodes=12, callback=seen.append)
    assert_array_equal(watched.theta, rlopt.run(**SHORT, opt=Telling, episodes=12).theta)
    assert seen[-1]["inputs"] == 4 and "explained_variance" in seen[-1]


def test_a_theta_brings_its_activation_along():
    run = rlopt.run(**SHORT, activation="relu", biases=False, episodes=8)
    again = rlopt.run(**SHORT, theta=run.theta, lr=0, episodes=4)
    assert (again.config.activation, again.config.biases) == ("relu", False)


def test_a_part_keeps_its_own_default_for_an_activation():
    def mine(n_features, n_outputs, activation="relu"):
        return MLP(n_features, n_outputs, [3], activation)

    assert Training(Setup.of({"policy": mine})).actor.written_network.activation == "relu"


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("hidden=64", "hidden must be a list"),
        ("hidden=[0]", "hidden must be a list"),
        ("activation=gelu", "tanh or relu"),
        ("epochs=0", "a whole number above 0"),
    ],
)
def test_bad_arguments_are_refused(arguments, words):
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.run(**SHORT, baseline_args=arguments)
