import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt.comparison.space import declared
from rlopt.more_optimizers import Muon, ScheduleFree
from rlopt.settings.setup import Setup

OPTAX = json.loads((Path(__file__).parent / "fixtures" / "optax.json").read_text())


@pytest.mark.parametrize("name", OPTAX["rules"])
def test_the_iterates_are_optaxs(name):
    arguments = dict(OPTAX["rules"][name])
    expected, lr = np.array(arguments.pop("iterates")), arguments.pop("lr")
    optimizer = Setup.of({"opt": name, "lr": lr, "opt_args": arguments}).optimizer()
    optimizer.shapes, theta = OPTAX["shapes"], np.array(OPTAX["start"])
    for target, theirs in zip(OPTAX["targets"], expected):
        theta = optimizer.step(theta, target - optimizer.lookahead(theta))
        assert_allclose(theta, theirs, rtol=1e-8, atol=1e-8)
    assert abs(theta - OPTAX["start"]).max() > 0.01


@pytest.mark.parametrize("name", OPTAX["rules"])
def test_each_solves_cartpole_at_its_default_rate_and_resumes(workdir, name):
    runs = [rlopt.run(opt=name, seed=seed) for seed in range(10)]
    assert sum(run.final_return >= 475 for run in runs) >= 9
    rlopt.run(opt=name, episodes=48, out="run")
    assert_array_equal(rlopt.run(resume="run", episodes=1600).theta, runs[0].theta)


@pytest.mark.parametrize("name", OPTAX["rules"])
def test_zero_gradients_and_a_zero_rate_give_no_nan(name):
    for lr, grad in (1, np.zeros(3)), (0, np.ones(3)):
        optimizer, theta = Setup.of({"opt": name, "lr": lr}).optimizer(), np.zeros(3)
        assert not optimizer.step(optimizer.step(theta, grad), grad).any()


def test_muon_takes_a_vector_as_a_matrix_of_one_row():
    muon, length = Muon(lr=1), 1.0
    muon.shapes = [(2,), (1, 2)]
    for _ in range(5):
        length = 3.4445 * length - 4.7750 * length**3 + 2.0315 * length**5
    step = muon.step(np.zeros(4), np.array([3.0, -4, 30, -40]))
    assert_allclose(step, length * np.array([0.6, -0.8, 0.6, -0.8]), rtol=1e-6)


def test_optimizers_are_told_the_shapes_of_thetas_blocks():
    run = rlopt.run(opt="muon", env="Pendulum-v1", policy="mlp", hidden=[5, 3], episodes=16)
    assert run.optimizer.shapes == [(5, 4), (3, 6), (1, 4), (1,)]


def test_schedule_free_plays_at_one_point_and_keeps_the_average():
    fast, played = [], []

    class Watched(ScheduleFree):
        def lookahead(self, theta):
            played.append((theta, super().lookahead(theta)))
            return played[-1][1]

        def step(self, theta, grad):
            theta = super().step(theta, grad)
            fast.append(self.z)
            return theta

    run = rlopt.run(opt=Watched, episodes=80)
    assert_allclose(run.theta, np.mean(fast, axis=0))
    assert_allclose(played[-1][1], 0.9 * np.mean(fast[:-1], axis=0) + 0.1 * fast[-2])


def test_prodigys_first_step_is_as_long_as_d0_which_is_searched():
    setup = Setup.of({"opt": "prodigy", "opt_args": "d0=0.01"})
    assert_allclose(setup.optimizer().step(np.zeros(2), np.array([3.0, -4])), [0.01, -0.01], 1e-6)
    assert "d0" in declared(setup.sources["opt"], fixed=())
