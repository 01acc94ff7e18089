"""Ranges that are written in a contender."""

import shlex
from pathlib import Path

import pytest

import rlopt
from rlopt import train
from rlopt.comparison import space, tables
from rlopt.comparison.plan import flags_of

pytestmark = pytest.mark.usefixtures("no_pictures")
SIZES = {"episodes": 64, "seeds": 2, "tunings": 1, "trials": 4, "tune_seeds": 1, "jobs": 1}
MINE = """
import rlopt

class Mine(rlopt.Optimizer):
    def __init__(self, lr=0.01, keep=0.5, gamma=1.0, repeats=2):
        super().__init__(lr)
        self.factor = sum(keep * gamma for _ in range(repeats))

    def step(self, theta, grad):
        return theta + self.lr * self.factor * grad
"""


@pytest.mark.parametrize(
    "spec, name, low, high, kind",
    [
        ("mine.py:Mine,keep=0..1", "keep", 0, 1, float),
        ("mine.py:Mine,gamma=2..3", "gamma", 2, 3, float),
        ("mine.py:Mine,repeats=1..9", "repeats", 1, 9, int),
        ("adam,beta1=0.5..0.6", "beta1", 0.5, 0.6, float),
        ("adam,eps=1e-4..0.1:log", "eps", 1e-4, 0.1, float),
        ("sgd,lr=1e-5..1e-4", "lr", 1e-5, 1e-4, float),
        ("adam,gamma=0.9..0.999:decay", "gamma", 0.9, 0.999, float),
        ("adam,schedule=linear,batch=3..30:log", "batch", 3, 30, int),
        ("adam,policy=mlp,hidden=2..12", "hidden", 2, 12, int),
        ("adam,agent=ppo,epochs=1..8", "epochs", 1, 8, int),
    ],
)
def test_a_range_is_tuned_and_each_trials_command_repeats_it(workdir, spec, name, low, high, kind):
    Path("mine.py").write_text(MINE)
    rlopt.compare_optimizers([spec], **SIZES, out="first")
    result = rlopt.compare_optimizers(resume="first", seeds=3)
    (entry,) = result.plan.entries
    trials = {key: run for key, run in result.outcomes.items() if key.phase == "tune"}
    tried = {dict(key.values)[name] for key in trials}
    assert len(tried) > 2
    assert all(low <= value <= high and type(value) is kind for value in tried)
    assert name in tables.what_was_tuned([entry]).rpartition(": ")[2]

    key, run = trials.popitem()
    command = f"{entry.command()} {flags_of(key.values, entry.owners)} --seed {key.seed}"
    train.main([*shlex.split(command.replace("\\", "/"))[3:], "--out", "again"])
    assert rlopt.load("again").returns.mean() == pytest.approx(run.mean_return, abs=1e-9)


@pytest.mark.parametrize(
    "spec, settings, words",
    [
        ("adam,beta1=0.9..0.1", {}, "LOW below HIGH"),
        ("adam,eps=0..1:log", {}, "above 0"),
        ("adam,eps=0.1..1:cubic", {}, "a scale of"),
        ("adam,beta1=0..2", {}, "beta1 must be"),
        ("adam,gamma=0.5..2", {}, "--gamma must be"),
        ("adam,episodes=16..64", {}, "cannot be set for one contender"),
        ("adam,beta1=0..0.5", {"lr": 0.1}, "nothing is tuned"),
    ],
)
def test_a_range_that_cannot_be_tuned_is_refused(spec, settings, words):
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.compare_optimizers([spec], episodes=16, seeds=2, **settings)


def test_a_narrow_range_keeps_enough_digits():
    narrow = {"x": [0.995, 0.999, "linear"]}
    assert len({space.values_at(narrow, [share / 10])["x"] for share in range(10)}) == 10
