"""Agents and batches made by hand, with no collector."""

import numpy as np
import pytest

from agents.baselines import LeaveOneOut
from agents.distributions import Gaussian, Sigmoid, Softmax
from agents.episodes import Episodes
from agents.features import RawFeatures
from agents.independent import Independent
from agents.networks import MLP, Linear, WithLogStd
from agents.policies import LinearSoftmax, Policy
from agents.reinforce import Reinforce

DISTRIBUTIONS = {
    "softmax": Softmax(3),
    "sigmoid": Sigmoid(),
    "gaussian": Gaussian(2),
    "multi-discrete": Independent([Softmax(2), Softmax(3)]),
    "multi-binary": Independent([Sigmoid()] * 3),
}
LAYERS = {"linear": (), "one layer": (4,), "three layers": (4, 2, 3)}


def make_policy(distribution, hidden, n_features):
    outputs = getattr(distribution, "size", distribution.n_outputs)
    network = MLP(n_features, outputs, hidden) if hidden else Linear(n_features, outputs)
    if isinstance(distribution, Gaussian):
        network = WithLogStd(network, outputs, -0.5)
    is_default = not hidden and type(distribution) is Softmax
    return (LinearSoftmax if is_default else Policy)(network, distribution)


@pytest.fixture(params=[(d, n) for d in DISTRIBUTIONS for n in LAYERS], ids=" ".join)
def any_policy(request):
    """Takes the number of features."""
    distribution, layers = request.param
    return lambda n_features=4: make_policy(DISTRIBUTIONS[distribution], LAYERS[layers], n_features)


def make_episodes(rewards, lengths=None, observations=None, **given):
    rewards = np.array(rewards, float)
    steps, batch = rewards.shape
    lengths = np.array([steps] * batch if lengths is None else lengths)
    alive = (np.arange(steps)[:, None] < lengths) * 1.0
    observations = (
        np.zeros((1, alive.size)) if observations is None else np.array(observations, float)
    )
    usual = {
        "theta": np.zeros(4),
        "actions": np.arange(alive.size) % 2,
        "distribution": Softmax(2),
        "parameters": np.full((2, alive.size), 0.5),
        "terminated": np.ones(batch, bool),
        "final_observations": observations[:, -batch:],
        "masks": None,
        "info": {},
    }
    played = {"rewards": rewards * alive, "alive": alive, "totals": (rewards * alive).sum(0)}
    return Episodes(observations=observations, lengths=lengths, **played, **usual | given)


@pytest.fixture(scope="session")
def episodes_of():
    return make_episodes


@pytest.fixture(scope="session")
def batch_of():
    """As `episodes_of`, with raw features and returns discounted by `gamma`."""

    def batch(*arguments, gamma=0.0, **given):
        agent = Reinforce(None, RawFeatures(), LeaveOneOut(), gamma)
        return agent.prepare(make_episodes(*arguments, **given))

    return batch


@pytest.fixture(scope="session")
def played():
    """A random theta, and three uneven episodes that the agent might have played at it."""

    def play(agent, seed, masked=False):
        rng, policy = np.random.default_rng(seed), agent.policy
        theta = 0.6 * rng.normal(size=policy.network.start(rng).shape)
        theta += 0.01 * np.sign(theta)  # away from the kink of |theta|
        observations = rng.normal(size=(3, 12))
        features = agent.features(observations)
        masks = None
        if masked and not isinstance(policy.distribution, Gaussian):
            masks = np.ones(policy.parameters(theta, features).shape, bool)
            masks[1, ::2] = False
        parameters = policy.parameters(theta, features, masks)
        drawn = {"actions": policy.distribution.sample(parameters, rng), "parameters": parameters}
        drawn |= {"distribution": policy.distribution, "masks": masks}
        return theta, agent.prepare(
            make_episodes(rng.normal(size=(4, 3)), (4, 2, 3), observations, **drawn)
        )

    return play


@pytest.fixture(scope="session")
def slope_of():
    """By central differences, along each axis."""
    return lambda f, x, h=1e-6: (
        np.array([f(x + d) - f(x - d) for d in h * np.eye(len(x))]) / (2 * h)
    )
