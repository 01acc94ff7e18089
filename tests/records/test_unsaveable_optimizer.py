"""An optimizer may hold what no checkpoint can. The run trains, and only a resume is refused."""

import itertools
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

import rlopt
from rlopt.optimizers import SGD


class HoldsAnIterator(SGD):
    def step(self, theta, grad):
        self.held = itertools.count()
        return super().step(theta, grad)


class HoldsANewFunction(SGD):
    def step(self, theta, grad):
        self.held = lambda: grad
        return super().step(theta, grad)


@pytest.mark.parametrize("opt", [HoldsAnIterator, HoldsANewFunction])
def test_it_trains_and_says_once_that_it_cannot_be_resumed(workdir, opt):
    with pytest.warns(UserWarning, match="cannot be resumed.*'held'") as warned:
        run = rlopt.run(opt=opt, lr=0.003, episodes=48, out="run")
    assert len(warned) == 1
    assert_array_equal(run.theta, rlopt.run(opt="sgd", lr=0.003, episodes=48).theta)
    assert_array_equal(rlopt.load("run").theta, run.theta)
    with pytest.raises(rlopt.UserError, match="cannot be resumed.*'held'"):
        rlopt.run(resume="run", opt=opt, episodes=96)


def test_a_run_imports_no_library_that_it_does_not_name(workdir):
    code = "import sys, rlopt; rlopt.run(episodes=16, out='run'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rlopt.guests.adapting" in loaded
    assert not {"torch", "jax", "optax"} & set(loaded)
