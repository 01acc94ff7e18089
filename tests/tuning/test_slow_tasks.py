"""A search keeps to its time. The clock is a made-up one, which only the task's steps move."""

import os
import time

import gymnasium as gym
import pytest

import rlopt

pytestmark = pytest.mark.usefixtures("workdir")


class Slow(gym.Wrapper):
    def __init__(self, name="CartPole-v1", seconds=0.01, has_a_limit=True):
        env = gym.make(name)
        super().__init__(env if has_a_limit else env.unwrapped)
        self.seconds = seconds

    def step(self, action):
        os.environ["NOW"] = str(now() + self.seconds)  # A variable would be put back after a trial.
        return self.env.step(action)


def now():
    return float(os.environ["NOW"])


@pytest.fixture(autouse=True)
def made_up_clock(monkeypatch):
    monkeypatch.setenv("NOW", "0")
    monkeypatch.setattr(time, "monotonic", now)
    monkeypatch.setattr(time, "perf_counter", now)


def search(against=None, **env_args):
    return rlopt.tune(env=Slow, env_args=env_args, against=against, minutes=1, jobs=1)


@pytest.mark.parametrize(
    "name, seconds",
    [("CartPole-v1", 0.01), ("CartPole-v1", 0.05), ("Pendulum-v1", 0.02), ("Acrobot-v1", 0.02)],
)
def test_the_time_is_overrun_by_a_tenth_at_most(name, seconds):
    run = search(name=name, seconds=seconds)
    assert now() <= 66
    assert run.steps > 0 and "more --minutes" in str(run)


def test_most_of_the_time_goes_to_training_and_the_result_is_scored():
    run = search(lambda observation: [0.0], name="Pendulum-v1", seconds=0.003)
    assert now() <= 66
    assert run.status == "finished" and run.steps * 0.003 > 30
    assert len(run.findings.match.rule) == len(run.findings.returns) >= 2


@pytest.mark.parametrize(
    "env_args, words",
    [
        ({"has_a_limit": False, "seconds": 0.01}, "a first look"),
        ({"seconds": 0.09}, "one batch"),
    ],
)
def test_too_little_time_is_refused_in_time(env_args, words):
    with pytest.raises(rlopt.UserError, match=f"too short for {words}.*more --minutes"):
        search(name="Pendulum-v1", **env_args)
    assert now() <= 66
