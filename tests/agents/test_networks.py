"""The network's biases, activations and starts, and the value network's arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from agents.networks import MLP
from agents.value_network import Moments, ValueNetwork


@pytest.mark.parametrize(
    "activation, expected", [("relu", 3 * 5 + 7), ("tanh", 3 * np.tanh(5) + 4 * np.tanh(-4) + 7)]
)
def test_each_layer_ends_in_its_biases(activation, expected):
    theta = np.array([2.0, 1, -3, 2, 3, 4, 7])
    outputs, _ = MLP(2, 1, [2], activation).forward(theta, np.array([[2.0], [1.0]]))
    assert_allclose(outputs, [[expected]])


@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_both_chain_rules_match_finite_differences(slope_of, activation, biases):
    rng = np.random.default_rng(0)
    network = MLP(3, 2, (5, 4, 6), activation, biases)
    theta, direction = rng.normal(0, 0.7, (2, len(network.start(rng))))
    features = rng.normal(size=(3, 7))
    weights = rng.normal(size=(2, 7))
    jacobian = slope_of(lambda x: network.forward(x, features)[0], theta)
    _, backward = network.forward(theta, features)
    assert_allclose(backward(weights), (jacobian * weights).sum(axis=(1, 2)), atol=1e-7)
    change = network.tangent(theta, features)(direction)
    assert_allclose(change, np.tensordot(direction, jacobian, 1), atol=1e-7)


def test_relus_weights_start_with_twice_the_variance_and_later_biases_at_zero():
    network = MLP(400, 2, (100, 300), "relu")
    first, second, _ = network.layers(network.start(np.random.default_rng(0)))
    assert_allclose([first.var(), second[:, :-1].var()], [2 / 400, 2 / 100], rtol=0.03)
    assert not second[:, -1].any()


def test_an_orthogonal_start():
    network = MLP(4, 2, (9, 5), orthogonal=True)
    tall, wide, last = network.layers(network.start(np.random.default_rng(0)))
    assert_allclose(tall.T @ tall, np.diag([2, 2, 2, 0]), atol=1e-12)
    assert_allclose(wide @ wide.T, 2 * np.eye(5), atol=1e-12)
    assert not wide[:, -1].any() and not last.any()


def value_network(**settings):
    usual = {"gamma": 0.5, "gae_lambda": 1, "epochs": 1, "minibatch": 100, "lr_factor": 1}
    critic = ValueNetwork(2, [3], **usual | settings)
    critic.theta = critic.start(np.random.default_rng(0))
    return critic


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("standardized", [True, False])
def test_the_value_network_descends_the_squared_error(batch_of, slope_of, activation, standardized):
    """At a lambda of 1, the targets are the returns."""
    rng = np.random.default_rng(1)
    batch = batch_of(rng.normal(5, 3, (4, 3)), (4, 2, 3), rng.normal(size=(1, 12)), gamma=0.5)
    critic = value_network(activation=activation, standardized=standardized)
    critic.theta = rng.normal(size=len(critic.theta))
    targets = batch.returns.ravel()[batch.real]
    if standardized:
        targets = (targets - targets.mean()) / targets.std()
    inputs = np.vstack([np.zeros(9), batch.features[:, batch.real]])

    def loss(theta):
        return ((critic.network.forward(theta, inputs)[0] - targets) ** 2).mean() / 2

    (gradient_at,) = critic.gradients(batch)
    theta = rng.normal(size=len(critic.theta))
    assert_allclose(gradient_at(theta), -slope_of(loss, theta), atol=1e-7)


@pytest.mark.parametrize("endless, after_the_cut", [(True, 8), (False, 0)])
def test_only_an_endless_task_is_worth_something_after_a_cut(batch_of, endless, after_the_cut):
    critic = value_network(endless=endless, gae_lambda=0)
    critic.theta[-1] = 8  # This is the last bias, so V is 8 everywhere.
    batch = batch_of([[1, 1], [2, 2]], terminated=np.array([True, False]), gamma=0.5)
    deltas = np.array([[1 + 4 - 8, 1 + 4 - 8], [2 - 8, 2 + after_the_cut / 2 - 8]])
    assert_allclose(batch.returns - critic(batch), deltas - deltas.mean())


def test_it_learns_the_values_that_only_the_time_tells_apart(batch_of):
    batch = batch_of(np.full((3, 4), 100.0), gamma=0.5)
    critic = value_network(epochs=40, gae_lambda=0.5)
    for _ in range(15):
        theta = critic.theta
        for gradient_at in critic.gradients(batch):
            theta = theta + 0.2 * gradient_at(theta)
        critic.theta = theta
        critic.fit(batch)
    values, _ = critic.values_and_advantages(batch, critic.inputs(batch))
    assert_allclose(values[:, 0], [175, 150, 100], atol=3)
    assert critic.figures(batch)["explained_variance"] > 0.99


def test_moments_add_up():
    numbers = np.random.default_rng(0).normal(1e6, 2, 50)
    moments = Moments().including(numbers[:7]).including(numbers[7:])
    assert_allclose([moments.mean, moments.scale], [numbers.mean(), numbers.std()], rtol=1e-9)
    assert_array_equal(Moments().including(np.ones(3)).scale, 1)
