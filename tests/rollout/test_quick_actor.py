"""One copy with a quick actor plays the episodes that the policy's own code would."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose

import rlopt
from agents import policies
from rlopt.rollout import gymnasium_collector
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

MIXED = spaces.Dict(
    far=spaces.Box(1000, 1001, (2, 2)),
    fixed=spaces.Box(3, 3, (1,)),
    pair=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
    some=spaces.MultiDiscrete([2, 3], start=[1, 0]),
)
ACTIONS = [
    spaces.Discrete(3, start=5),
    spaces.MultiDiscrete([2, 3]),
    spaces.MultiBinary(2),
    spaces.Box(-2, 5, (2, 1)),
    spaces.Box(0, 9, (2,), np.int64),
]


class Anything(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space = observation_space
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        reward = np.sum(action) + self.np_random.random()
        return self.observation_space.sample(), reward, self.np_random.random() < 0.1, False, {}

    def action_masks(self):
        return [False, True, True, False, True][: spaces.flatdim(self.action_space)]


CASES = [(MIXED, actions, False) for actions in ACTIONS]
CASES += [(MIXED, ACTIONS[1], True), (spaces.Discrete(6, start=2), ACTIONS[0], True)]


@pytest.mark.filterwarnings("ignore:.*equal")
@pytest.mark.parametrize("observations, actions, masked", CASES)
def test_it_gives_the_general_results(monkeypatch, observations, actions, masked):
    settings = {"env": Anything(observations, actions), "action_mask": masked, "policy": "mlp"}
    settings |= {"batch": 1, "episodes": 12, "max_episode_steps": 20, "lr": 0.05}
    settings |= {"activation": "relu" if masked else "tanh"}
    assert Training(Setup.of(settings)).collector.quick
    quick = rlopt.run(**settings)
    quick_scores = quick.evaluate(1, greedy=True)
    monkeypatch.setattr(gymnasium_collector, "quick_actor", lambda actor: None)
    general = rlopt.run(**settings)
    assert_allclose(quick.returns, general.returns, rtol=1e-6)
    assert_allclose(quick.theta, general.theta, atol=1e-6)
    assert_allclose(quick_scores, general.evaluate(1, greedy=True), rtol=1e-6)


def test_it_is_not_used_once_the_policy_has_been_edited(monkeypatch):
    softmax = policies.softmax
    monkeypatch.setattr(policies, "softmax", lambda logits: softmax(0.9 * logits))
    assert Training(Setup.of({"engine": "gymnasium"})).collector.quick is None


class Drawn(gym.Env):
    """Its one step pays a number that follows from the seed, and is the same without one."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, needs_a_seed):
        self.needs_a_seed = needs_a_seed

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng = np.random.default_rng(seed or 0) if self.needs_a_seed else self.np_random
        self.pay = rng.random()
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self.pay, True, False, {}


@pytest.mark.parametrize("needs_a_seed", [False, True])
def test_short_episodes_share_a_seed_only_if_that_makes_no_difference(needs_a_seed):
    training = Training(Setup.of({"env": Drawn(needs_a_seed), "batch": 100}))
    assert training.actor.environment.habits.needs_every_seed == needs_a_seed
    assert len(set(training.collector.collect(training.theta, 0).totals)) == 100
