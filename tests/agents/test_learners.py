"""The distributions, GAE, the natural gradient and PPO, against independent calculations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from agents.baselines import LeaveOneOut
from agents.critic import gae
from agents.distributions import Gaussian, Sigmoid, Softmax
from agents.features import RawFeatures
from agents.independent import Independent
from agents.natural import Natural, conjugate_gradients, natural_direction
from agents.networks import Linear, WithLogStd
from agents.policies import Policy
from agents.ppo import PPO, clipped_weights
from agents.regularizers import Regularizer
from agents.reinforce import Reinforce
from examples.grpo import GRPO, Reference
from rlopt.inspection.fingerprints import fingerprint


def test_the_gaussian_agrees_with_scipy():
    gaussian, rng = Gaussian(2), np.random.default_rng(0)
    old, new = np.array([[1.0, -2, 0.3, -1]]).T, np.array([[0.5, -2.2, 0.1, -0.6]]).T
    theirs = stats.multivariate_normal([1, -2], np.exp([0.6, -2]))
    actions = gaussian.sample(old.repeat(200_000, axis=1), rng)
    assert_allclose(gaussian.log_probabilities(old, actions), theirs.logpdf(actions.T))
    assert_allclose([actions.mean(1), np.log(actions.std(1))], old.reshape(2, 2), atol=0.01)
    assert gaussian.entropy(old) == pytest.approx(theirs.entropy())
    gaps = gaussian.log_probabilities(old, actions) - gaussian.log_probabilities(new, actions)
    assert gaussian.kl(old, new) == pytest.approx(gaps.mean(), abs=0.005)
    assert_array_equal(gaussian.mode(old), old[:2])


def test_several_choices_multiply_their_probabilities():
    both = Independent([Sigmoid(), Softmax(3)])
    pi = both.parameters(np.log([[3], [1], [2], [5]]), None)
    assert_allclose(pi.ravel(), [1 / 4, 3 / 4, 1 / 8, 2 / 8, 5 / 8])
    joint = np.outer(pi[:2], pi[2:]).ravel()
    assert both.log_probabilities(pi, np.array([[1], [0]])) == pytest.approx(np.log(3 / 32))
    assert both.entropy(pi) == pytest.approx(stats.entropy(joint))
    assert both.kl(pi, both.parameters(np.zeros((4, 1)), None)) == pytest.approx(
        stats.entropy(joint, [1] * 6)
    )
    first, second = both.sample(pi.repeat(20_000, axis=1), np.random.default_rng(0))
    assert stats.chisquare(np.bincount(3 * first + second), 20_000 * joint).pvalue > 0.01
    assert_array_equal(both.mode(pi), [[1], [2]])
    masked = both.parameters(np.log([[3], [1], [2], [5]]), np.array([[1, 0, 1, 1, 0]], bool).T)
    assert_allclose(masked.ravel(), [1, 0, 1 / 3, 2 / 3, 0])


@pytest.mark.parametrize(
    "lam, terminated, truncated",
    [
        (0, [1, 2, -2], [1, 2, 2]),
        (0.5, [1.375, 1.5, -2], [1.625, 2.5, 2]),
        (1, [1.5, 1, -2], [2.5, 3, 2]),
    ],
)
def test_gae_by_hand(lam, terminated, truncated):
    rewards = np.array([[1.0, 1], [2, 2], [4, 4], [0, 0]])
    values, alive = np.array([[1.5, 1.5], [3, 3], [6, 6], [77, 77]]), (rewards > 0) * 1.0
    advantages = gae(rewards, values, np.array([0, 8.0]), alive, 0.5, lam)
    assert_allclose(advantages.T, [[*terminated, 0], [*truncated, 0]])
    assert_allclose(
        gae(rewards[:3], values[:3], np.array([0, 8.0]), alive[:3], 0.5, lam), advantages[:3]
    )


def learner(kind, policy, **settings):
    return kind(policy, RawFeatures(), LeaveOneOut(), 0.9, **settings)


def mean_kl(agent, batch):
    def kl(theta):
        now = agent.policy.parameters(theta, batch.features, batch.masks)
        return agent.policy.distribution.kl(batch.parameters, now)[batch.real].mean()

    return kl


@pytest.mark.parametrize("masked", [False, True])
def test_the_fisher_product_is_the_curvature_of_the_kl_divergence(
    any_policy, played, slope_of, masked
):
    agent = learner(Natural, any_policy(), damping=0.25)
    theta, batch = played(agent, 2, masked)
    v, kl = np.random.default_rng(0).normal(size=len(theta)), mean_kl(agent, batch)
    curvature = slope_of(lambda x: (kl(x + 1e-4 * v) - kl(x - 1e-4 * v)) / 2e-4, theta, 1e-4)
    assert_allclose(agent.fisher(theta, batch)(v), curvature + 0.25 * v, rtol=1e-4, atol=1e-5)


def test_the_natural_direction_is_that_of_a_dense_solve(any_policy, played):
    agent = learner(Natural, any_policy(), damping=0.05, kl=0.03)
    theta, batch = played(agent, 3)
    fisher = np.array([agent.fisher(theta, batch)(axis) for axis in np.eye(len(theta))])
    x = np.linalg.solve(fisher, Reinforce.gradient(agent, theta, batch))
    (gradient_at,) = agent.gradients(batch)
    assert_allclose(gradient_at(theta), x * np.sqrt(0.06 / (x @ fisher @ x)), atol=1e-5)


def test_a_natural_step_moves_the_policy_by_the_divergence_asked_for(any_policy, played):
    agent = learner(Natural, any_policy(), damping=1e-3, kl=1e-8)
    theta, batch = played(agent, 4)
    step = agent.gradient(theta, batch)
    moved = mean_kl(agent, batch)(theta + step)
    assert moved + 1e-3 * step @ step / 2 == pytest.approx(1e-8, rel=0.01, abs=0) and moved > 5e-9


def test_conjugate_gradients_by_hand():
    matrix = np.array([[4.0, 1], [1, 3]])
    assert_allclose(conjugate_gradients(matrix.dot, np.array([1.0, 2])), [1 / 11, 7 / 11])
    assert not natural_direction(matrix.dot, np.zeros(2), 0.1).any()


def test_clipping_by_hand():
    ratios = np.array([0.7, 0.9, 1.1, 1.3])
    assert_allclose(clipped_weights(ratios, np.full(4, 2), 0.2), [1.4, 1.8, 2.2, 0])
    assert_allclose(clipped_weights(ratios, np.full(4, -2), 0.2), [0, -1.8, -2.2, -2.6])


@pytest.mark.parametrize("masked", [False, True])
def test_ppos_gradient_is_that_of_the_clipped_objective(any_policy, played, slope_of, masked):
    regularizer = Regularizer(0.1, 0.2, 0.3)
    agent = learner(PPO, any_policy(), epsilon=0.05, kl_weight=0.4, regularizer=regularizer)
    start, batch = played(agent, 5, masked)
    advantages = (batch.returns - agent.baseline(batch)).ravel()[batch.real]
    advantages /= np.sqrt(np.mean(advantages**2))
    distribution, clipped = agent.policy.distribution, []

    def objective(theta):
        now = agent.policy.parameters(theta, batch.features, batch.masks)
        log_ratios = distribution.log_probabilities(now, batch.actions) - batch.log_probabilities
        ratios = np.exp(log_ratios[batch.real])
        both = ratios * advantages, np.clip(ratios, 0.95, 1.05) * advantages
        clipped.append(np.mean(both[1] < both[0]))
        bonus = 0.3 * distribution.entropy(now)[batch.real].mean()
        bonus -= 0.4 * np.mean(np.log(ratios) ** 2) / 2
        return np.minimum(*both).mean() + bonus - 0.05 * theta @ theta - 0.2 * abs(theta).sum()

    gradient_at = next(agent.gradients(batch))
    for theta in start + np.random.default_rng(0).normal(0, 0.3, (3, len(start))):
        assert_allclose(gradient_at(theta), slope_of(objective, theta), rtol=1e-5, atol=1e-6)
    assert 0 < np.mean(clipped) < 1


def test_a_mean_is_pulled_back_only_from_two_deviations_past_a_bound(played):
    gaussian = Gaussian(2, low=[-1, 0], high=[1, np.inf])
    means = np.array([[-3, -1.9, 0, 1.9, 4], [-5, -0.1, 0, 9, 1e9]])
    parameters = np.vstack([means, np.full((2, 5), np.log(0.5))])
    wanted = [[-1, 0, 0, 0, 2], [-4, 0, 0, 0, 0], [0] * 5, [0] * 5]
    assert_allclose(gaussian.overshoot(parameters), wanted, atol=1e-12)

    policy = Policy(WithLogStd(Linear(4, 2), 2, -0.5), gaussian)
    pulled, free = (learner(PPO, policy, pull=pull) for pull in (0.5, 0))
    theta, batch = played(pulled, 0)
    theta[:4] = 0, 0, 0, 11  # The first mean is 11 in every state,
    theta[4:] = 0, 0, 0, 1, 0, 0  # and both deviations are 1.
    added = next(pulled.gradients(batch))(theta) - next(free.gradients(batch))(theta)
    assert added[3] == pytest.approx(-0.5 * 8) and not added[4:].any()


@pytest.mark.parametrize("exact", [False, True])
def test_ppos_first_gradient_is_parallel_to_reinforces(any_policy, played, exact):
    agent = learner(PPO, any_policy(), exact_discount=exact)
    theta, batch = played(agent, 6)
    first, plain = next(agent.gradients(batch))(theta), Reinforce.gradient(agent, theta, batch)
    assert_allclose(first / np.linalg.norm(first), plain / np.linalg.norm(plain), atol=1e-10)


def test_each_epoch_uses_every_step_once_in_a_new_order(any_policy, played):
    agent = learner(PPO, any_policy(), epochs=2, minibatch=3)
    theta, batch = played(agent, 7)
    gradients = np.array([at(theta) for at in agent.gradients(batch)]).reshape(2, 3, -1)
    whole = next(learner(PPO, agent.policy).gradients(batch))(theta)
    assert_allclose(gradients.mean(axis=1), [whole, whole], atol=1e-12)
    assert not np.allclose(*gradients)
    assert_array_equal(next(agent.gradients(batch))(theta), gradients[0, 0])
    agent.baseline.fit = (fitted := []).append
    agent.fit(batch)
    assert len(fitted) == 1 and not np.allclose(
        next(agent.gradients(batch))(theta), gradients[0, 0]
    )


@pytest.mark.parametrize("masked", [False, True])
def test_grpos_gradient_is_that_of_its_objective_and_changes_nothing(
    any_policy, played, slope_of, masked
):
    agent, plain = learner(GRPO, any_policy(), beta=0.7), learner(PPO, any_policy())
    start, batch = played(agent, 8, masked)
    frozen, theta = start + np.random.default_rng(1).normal(0, 0.2, (2, len(start)))
    agent.reference = Reference(frozen, RawFeatures())

    def log_probabilities(theta):
        parameters = agent.policy.parameters(theta, batch.features, batch.masks)
        return agent.policy.distribution.log_probabilities(parameters, batch.actions)[batch.real]

    def penalty(theta):
        log_u = log_probabilities(frozen) - log_probabilities(theta)
        return 0.7 * np.mean(np.exp(log_u) - log_u - 1)

    before = fingerprint(agent)
    added = next(agent.gradients(batch))(theta) - next(plain.gradients(batch))(theta)
    assert_allclose(added, -slope_of(penalty, theta), rtol=1e-5, atol=1e-7)
    assert added.any() and fingerprint(agent) == before
