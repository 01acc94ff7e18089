"""Optimizers and environments written in the many ways that people write them."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.envs.toy_text import FrozenLakeEnv
from numpy.testing import assert_array_equal

import rlopt
from rlopt.optimizers import SGD, Adam

pytestmark = [
    pytest.mark.usefixtures("no_pictures"),
    pytest.mark.filterwarnings("ignore:.*Overriding"),
]
QUICK = {"episodes": 96, "tune_seeds": 0, "seeds": 3}


@dataclass
class InADict(rlopt.Optimizer):
    state: dict = field(default_factory=dict)

    def step(self, theta, grad):
        self.state["s"] = self.state.get("s", 1e-8) + grad**2
        return theta + self.lr * grad / np.sqrt(self.state["s"])


@dataclass(slots=True)
class InSlots(rlopt.Optimizer):
    m: float = field(default=0.0, init=False)

    def step(self, theta, grad):
        self.m = 0.9 * self.m + np.sign(grad)
        return theta + self.lr * self.m


class Entangled(rlopt.Optimizer):
    def __init__(self, lr=0.01, most=1.0):
        super().__init__(lr)
        self.m, self.log, self.helper = np.zeros(10), logging.getLogger("mine"), SGD()
        self.buffers, self.helper.owner = [self.m], self
        self.clip = lambda grad: np.clip(grad, -most, most)

    def step(self, theta, grad):
        self.buffers[0] += self.clip(grad)
        return theta + self.lr * self.m


class Noisy(rlopt.Optimizer):
    def __init__(self, lr=0.1):
        super().__init__(lr)
        self.rng = np.random.default_rng(0)

    def step(self, theta, grad):
        return theta + self.lr * self.rng.normal(size=len(theta))


@pytest.mark.parametrize("kind", [InADict, InSlots, Entangled, Noisy])
def test_state_is_shared_with_no_other_run_and_survives_a_resume(workdir, kind):
    original = kind(lr=0.1)
    whole = rlopt.run(opt=original, episodes=96)
    rlopt.run(opt=original, episodes=48, out="run")
    assert_array_equal(rlopt.run(opt=original, episodes=96, resume="run").theta, whole.theta)
    (standing,) = rlopt.compare_optimizers([original], **QUICK, jobs=1).standings
    alone = [rlopt.run(opt=kind(lr=0.1), episodes=96, seed=s).mean_return for s in range(3)]
    assert_array_equal(standing.scores, alone)


def test_an_argument_kept_in_a_closure_is_not_lost():
    assert abs(rlopt.run(opt=Entangled(lr=1, most=1e-6), episodes=16).theta).max() == 1e-6


def test_each_seed_gives_an_optimizer_its_own_noise():
    first, other = (rlopt.run(opt=Noisy(), episodes=16, seed=s).theta for s in (0, 1))
    assert (first != other).all()


def test_a_rate_set_on_a_subclass_counts():
    class Slow(Adam):
        lr = 0.01

    assert rlopt.run(opt=Slow, episodes=16).config.lr == 0.01


@pytest.fixture
def rivals(workdir):
    for name, sign in ("up", "+"), ("down", "-"):
        Path(name).mkdir()
        Path(name, "sense.py").write_text(f"def direction(grad): return {sign}grad")
        Path(name, "opt.py").write_text(
            "import rlopt, sense\nclass Mine(rlopt.Optimizer):\n"
            "    def step(self, theta, grad): return theta + self.lr * sense.direction(grad)"
        )
    return {name: f"{name}/opt.py:Mine" for name in ("up", "down")}


@pytest.mark.parametrize("jobs", [1, 2])
def test_two_folders_keep_their_own_neighbours(rivals, jobs):
    result = rlopt.compare_optimizers(rivals, **QUICK, jobs=jobs)
    assert result["up"].scores.min() > 25 > result["down"].scores.max()


def test_an_edit_outside_the_optimizers_file_is_not_mixed_in(workdir, monkeypatch, capsys):
    rlopt.compare_optimizers(["sgd", "adam"], **QUICK, jobs=1, out="c")
    monkeypatch.setattr(SGD, "step", lambda self, theta, grad: theta - self.lr * grad)
    for _ in range(2):
        assert rlopt.compare_optimizers(resume="c", seeds=4, jobs=1)["sgd"].scores.max() < 25
    assert re.findall(r"Running (\w+) again", capsys.readouterr().err) == ["sgd"]


def test_a_script_resumes_with_its_own_class_without_starting_again(start):
    Path("script.py").write_text(
        "import rlopt\nclass Own(rlopt.optimizers.SGD): pass\n"
        "rlopt.run(opt=Own(), episodes=16, out='run')\n"
        "print(len(rlopt.run(resume='run', episodes=32).returns))"
    )
    assert start("script.py").communicate()[0] == "32\n"


def test_a_wrapper_with_a_generator_of_its_own_repeats(monkeypatch):
    class Sticky(gym.ActionWrapper):
        def reset(self, *, seed=None, options=None):
            self.rng = np.random.default_rng(seed)
            return super().reset(seed=seed)

        def action(self, action):
            return action * (self.rng.random() < 0.5)

    spec = EnvSpec("Sticky-v0", lambda: Sticky(FrozenLakeEnv()), reward_threshold=np.float32(1))
    monkeypatch.setitem(gym.registry, spec.id, spec)
    first, again = (rlopt.run(env=spec.id, episodes=64) for _ in range(2))
    assert_array_equal(first.lengths, again.lengths)
    assert type(first.threshold) is float


def test_diverging_at_once_scores_the_batch_that_was_played():
    result = rlopt.compare_optimizers([SGD(1e300)], env="Acrobot-v1", baseline="none", **QUICK)
    assert result["sgd"].diverged == 3 and result["sgd"].mean.value == -500


def test_commands_are_usable_or_empty(monkeypatch):
    def command(opt="sgd", **settings):
        return next(rlopt.compare_optimizers([opt], **QUICK, jobs=1, **settings).rows())["command"]

    assert command(Adam(lr=np.float64(0.01))).endswith("--lr 0.01 --seed 0")
    lake = np.asarray(["SF", "FG"], dtype="c")
    assert command(env="FrozenLake-v1", env_args={"desc": lake}) == ""
    spec = EnvSpec("Long-v0", gym.spec("CartPole-v1").entry_point, max_episode_steps=900)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    assert command(env=spec.id) == ""


def test_evaluate_can_be_told_where_an_environment_is(cli):
    __import__("my_envs")
    rlopt.run(env="Bandit-v0", episodes=800, out="run")
    assert (
        "Mean return: 1 " in cli("evaluate", "run", "--env", "my_envs:Bandit-v0", "--greedy").stdout
    )
