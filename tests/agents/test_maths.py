import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from agents.baselines import LeaveOneOut, NoBaseline, RunningBaseline, ValueBaseline, leave_one_out
from agents.distributions import Softmax
from agents.features import RawFeatures, ScaledFeatures, StateFeatures
from agents.networks import MLP, Linear
from agents.policies import LinearSoftmax, Policy, score, softmax
from agents.regularizers import Regularizer
from agents.reinforce import Reinforce, estimate
from agents.returns import returns_to_go
from agents.rounding import exact_mean
from agents.tiles import TILINGS, TileFeatures

seeds = st.integers(0, 2**32)


def plain_agent(baseline, actions=2, features=None, **settings):
    policy = LinearSoftmax(Linear(2, actions), Softmax(actions))
    return Reinforce(policy, features or RawFeatures(), baseline, **settings)


def test_softmax_survives_huge_logits():
    for logits in [800.0, 799.0], [-800.0, -801.0]:
        assert_allclose(softmax(np.array(logits)), [0.731059, 0.268941], atol=1e-6)


def test_a_certain_policy_has_finite_entropy_and_gradient(batch_of):
    pi = softmax(np.array([[800.0], [-800.0]]))
    assert_array_equal(pi, [[1], [0]])
    assert Softmax(2).entropy(pi) == 0
    batch = batch_of([[1]], observations=[[1]], parameters=pi, actions=np.array([1]))
    agent = plain_agent(NoBaseline(), regularizer=Regularizer(entropy=1))
    assert_array_equal(agent.gradient(np.array([800.0, 0, -800, 0]), batch), [-1, -1, 1, 1])


def test_returns_of_integer_rewards():
    assert_allclose(returns_to_go(np.array([0, 0, 1]), 0.9), [0.81, 0.9, 1])


def test_returns_of_a_long_episode_are_exact():
    ones, left = np.ones(5000), np.arange(5000, 0, -1)
    assert_allclose(returns_to_go(ones, 0.5), 2 - 2 * 0.5**left, rtol=1e-15)
    assert_array_equal(returns_to_go(ones, 0.0), ones)
    assert_array_equal(returns_to_go(ones, 1.0), left)
    assert_allclose(returns_to_go(np.append(ones, 0), 0.5)[:-1], 2 - 2 * 0.5**left, rtol=1e-15)
    same = returns_to_go(np.full((3, 2), -4, np.float32), 0.5)
    assert same.tolist() == [[-7, -7], [-6, -6], [-4, -4]] and same.dtype == np.float32


@given(seeds, st.integers(1, 700), st.floats(0, 1))
def test_returns_obey_their_recursion(seed, steps, gamma):
    rewards = np.random.default_rng(seed).normal(size=(steps, 3))
    before = rewards.copy()
    returns = returns_to_go(rewards, gamma)
    assert_allclose(returns, rewards + gamma * np.vstack([returns[1:], np.zeros(3)]), atol=1e-11)
    assert_array_equal(rewards, before)


@given(st.integers(1, 1100), st.integers(1, 5), st.floats(0, 1), st.integers(-9, 9))
def test_returns_of_one_reward_throughout_are_new_arrays_each_time(steps, batch, gamma, reward):
    rewards = np.full((steps, batch), reward, float)
    returns_to_go(rewards, gamma)[...] = 99
    returns = returns_to_go(rewards, gamma)
    assert_allclose(returns, rewards + gamma * np.vstack([returns[1:], 0 * returns[0]]), 1e-11)


@pytest.mark.parametrize("n_actions", [2, 3])
@pytest.mark.parametrize("n_states, steps", [(3, 50), (20, 50), (20, 11_000), (300, 50)])
def test_the_score_on_numbered_states_is_a_sum_for_each_state(n_actions, n_states, steps):
    """Few features and many, dense and sparse."""
    rng = np.random.default_rng(0)
    states, actions = rng.integers(n_states, size=steps), rng.integers(n_actions, size=steps)
    pi, weights = softmax(rng.normal(size=(n_actions, steps))), rng.normal(size=steps)
    expected = np.zeros((n_actions, n_states + 1))
    for state, action, p, weight in zip(states, actions, pi.T, weights):
        expected[:, [state, -1]] += weight * (np.eye(n_actions)[action] - p)[:, None]
    features = StateFeatures(n_states)(states[None] * 1.0)
    assert_allclose(score(pi, actions, features, weights), expected, atol=1e-10)


def test_the_worked_example():
    features, actions = np.array([[1.0, 0, 1], [0, 1, 1]]), np.array([0, 1, 0])
    returns = returns_to_go(np.array([[1], [2], [4]]), 0.5)
    assert_array_equal(returns.ravel(), [3, 4, 4])
    pi = softmax(np.zeros((2, 2)) @ features)
    gradient = estimate(
        returns,
        np.zeros((3, 1)),
        np.ones((3, 1)),
        lambda w: score(pi, actions, features, w.ravel()),
    )
    assert_array_equal(gradient, [[3.5, 0], [-3.5, 0]])


def objective(agent, batch, exact, terms):
    steps, episodes = batch.alive.shape
    returns = np.array([0.9 ** np.arange(steps - t) @ batch.rewards[t:] for t in range(steps)])
    others = np.array([np.delete(returns, b, axis=1).mean(axis=1) for b in range(episodes)]).T
    weights = (returns - others) * batch.alive * (0.9 ** np.arange(steps)[:, None]) ** exact

    def value(theta):
        distribution = agent.policy.distribution
        parameters = agent.policy.parameters(theta, batch.features, batch.masks)
        likelihood = distribution.log_probabilities(parameters, batch.actions) @ weights.ravel()
        entropy = distribution.entropy(parameters) @ batch.alive.ravel()
        penalty = terms["l2"] * (theta @ theta) / 2 + terms["l1"] * abs(theta).sum()
        return (likelihood + terms["entropy"] * entropy) / episodes - penalty

    return value


@pytest.mark.parametrize("exact, masked", [(False, False), (True, True)])
@pytest.mark.parametrize("terms", [(0, 0, 0), (0.3, 0, 0), (0, 0.2, 0), (0.3, 0.2, 0.5)])
def test_the_gradient_agrees_with_finite_differences(
    any_policy, played, slope_of, exact, masked, terms
):
    terms = dict(zip(["l2", "l1", "entropy"], terms))
    agent = Reinforce(any_policy(), RawFeatures(), LeaveOneOut(), 0.9, exact, Regularizer(**terms))
    theta, batch = played(agent, 0, masked)
    expected = slope_of(objective(agent, batch, exact, terms), theta)
    assert_allclose(agent.gradient(theta, batch), expected, atol=1e-6)


@pytest.mark.parametrize("kind, hidden", [(LinearSoftmax, ()), (Policy, (3,))])
def test_the_gradient_on_sparse_features(played, kind, hidden):
    policy = kind(MLP(4096, 3, hidden), Softmax(3))
    agent = Reinforce(policy, TileFeatures(np.ones(3, bool)), LeaveOneOut(), 0.9)
    theta, batch = played(agent, 1)
    value = objective(agent, batch, False, {"l2": 0, "l1": 0, "entropy": 0})
    for d in np.random.default_rng(0).normal(size=(4, len(theta))):
        slope = (value(theta + 1e-6 * d) - value(theta - 1e-6 * d)) / 2e-6
        assert agent.gradient(theta, batch) @ d == pytest.approx(slope, rel=1e-5)


def test_every_policy_starts_by_ignoring_the_state(any_policy):
    rng, policy = np.random.default_rng(0), any_policy(5)
    parameters = policy.parameters(policy.network.start(rng), rng.normal(size=(5, 7)))
    assert not np.ptp(parameters, axis=1).any()
    assert set(parameters[:, 0]) <= {1 / 2, 1 / 3} or list(parameters[:, 0]) == [0, 0, -0.5, -0.5]


def test_hidden_weights_start_with_a_variance_of_one_over_their_inputs():
    network = MLP(400, 2, (100, 300))
    first, second, last = network.layers(network.start(np.random.default_rng(0)))
    assert_allclose(
        [first.var(), second[:, :-1].var(), last.var()], [1 / 400, 1 / 100, 0], rtol=0.03
    )
    assert abs(first.mean()) < 0.001


@pytest.mark.parametrize("baseline", [LeaveOneOut, RunningBaseline, lambda: ValueBaseline(2)])
@pytest.mark.parametrize("dtype", [np.float32, float])
def test_tied_episodes_have_advantages_of_exactly_zero(episodes_of, baseline, dtype):
    rng, agent = np.random.default_rng(0), plain_agent(baseline(), actions=3)
    tied = rng.normal(size=(300, 1)).repeat(13, axis=1)
    for _ in range(4):
        episodes = episodes_of(tied, observations=rng.normal(size=(1, tied.size)))
        episodes.rewards = episodes.rewards.astype(dtype)
        batch = agent.prepare(episodes)
        assert_array_equal(agent.baseline(batch), batch.returns)
        agent.fit(batch)


def test_a_tied_batch_keeps_the_entropy_term(batch_of):
    agent = plain_agent(LeaveOneOut(), regularizer=Regularizer(entropy=2))
    batch = batch_of([[1, 1]], parameters=np.array([[0.25, 0.25], [0.75, 0.75]]))
    slope = 2 * 0.25 * 0.75 * np.log(3)
    assert_allclose(agent.gradient(np.zeros(4), batch), [0, slope, 0, -slope])


def test_the_entropy_of_a_uniform_policy_has_a_slope_of_exactly_zero():
    assert not Softmax(7).entropy_gradient(np.full((7, 2), 1 / 7, np.float32)).any()


def test_equal_totals_are_no_tie(batch_of):
    batch = batch_of([[1, 0], [0, 1]], gamma=1)  # the second episode still has its reward to come
    assert_allclose(plain_agent(LeaveOneOut()).gradient(np.zeros(4), batch), [0, -0.5, 0, 0.5])


def test_a_gradient_changes_nothing_and_fit_does(episodes_of):
    agent = plain_agent(ValueBaseline(2), features=ScaledFeatures(np.array([True])))
    episodes = episodes_of([[1, 3]], observations=[[-5, 5]])
    for _ in range(2):  # at a scale of 1, and against the other episode's return
        assert_array_equal(agent.gradient(np.zeros(4), agent.prepare(episodes)), [0, -1, 0, 1])
    agent.fit(agent.prepare(episodes))
    assert agent.features.scale == 5
    assert_allclose(agent.baseline.w, [0.2, 0])  # fitted on the features as they were, -5 and 5


def test_leave_one_out_counts_ended_episodes_as_zero():
    assert_allclose(leave_one_out(np.array([[3.0, 1, 8], [2, 0, 4]])), [[4.5, 5.5, 2], [2, 3, 1]])


def test_the_running_baseline_knows_only_earlier_batches(batch_of):
    baseline, said = RunningBaseline(memory=0.5), []
    for rewards in [[4], [2]], [[7]], [[99]] * 3:
        said.append(baseline(batch := batch_of(rewards)).ravel())
        baseline.fit(batch)
    assert_array_equal(said[0], [4, 2])  # with nothing to go by, the first has no advantage
    assert_array_equal(said[1], [4])
    assert_allclose(said[2], [(4 + 2 * 7) / 3, 2 / 3, 0])


def test_the_running_baseline_forgets_by_the_episode(batch_of):
    baseline = RunningBaseline(memory=0.5)
    for rewards in [[0, 0, 0]], [[8, 9, 10]]:
        baseline.fit(batch_of(rewards))
    assert_allclose(baseline(batch_of([[0]])), [[9 / (1 + 0.5**3)]])


def test_the_value_baseline_finds_a_linear_value_from_earlier_batches(batch_of):
    rng, baseline = np.random.default_rng(0), ValueBaseline(3)
    for _ in range(150):
        observations = rng.normal(size=(2, 80))
        rewards = (np.array([2, -1]) @ observations + 1000).reshape(2, 40)
        baseline.fit(batch := batch_of(rewards, observations=observations))
    assert_allclose(baseline.w[:2], [2, -1], atol=0.05)
    assert abs(baseline(batch) - batch.returns).mean() < 0.5


def test_scaling_is_by_root_mean_square_over_real_steps_and_spares_one_hots(episodes_of):
    features = ScaledFeatures(np.array([True, True, False]))
    observations = [[-1, 7, 99, 99], [0, 0, 0, 0], [1, 0, 0, 0]]
    features.fit(episodes_of(np.ones((2, 2)), (1, 1), observations))
    assert_allclose(features(np.array([[10.0], [3], [1]])).ravel(), [2, 0, 1, 1])
    features.fit(episodes_of(np.ones((1, 2)), None, [[5, 5], [4, -4], [1, 1]]))
    assert_allclose(features.scale, [5, 8**0.5, 1])


def test_a_measurement_far_from_zero_is_centred_by_the_first_sixteen_episodes(episodes_of):
    features, swing = ScaledFeatures(np.ones(3, bool)), np.tile([-1, 1], 8)
    first = episodes_of(np.ones((1, 16)), None, [293 + swing, 0.9 + swing, 0.1 + 0 * swing])
    features.calibrate(first)
    for _ in range(2):
        assert_allclose(features.centre, [293, 0, 0.1])
        assert_allclose(features.scale, [1, 1.81**0.5, np.inf])
        features.fit(first)
    features.fit(episodes_of(np.ones((1, 16)), None, [300 + 0 * swing] * 3))
    assert_allclose(features.centre, [293, 0, 0.1])
    assert features.scale[0] == pytest.approx(17**0.5)


def test_a_few_episodes_must_lie_very_far_from_zero_to_be_centred(episodes_of):
    features, centres = ScaledFeatures(np.ones(2, bool)), []
    for _ in range(4):
        features.fit(episodes_of(np.ones((2, 1)), None, [[299, 301], [19, 21]]))
        centres.append(list(features.centre))
    assert centres == [[300, 0]] * 3 + [[300, 20]]
    assert_allclose(features.scale, [1, 1])


@given(seeds)
def test_tiles_are_sparse_and_shared_by_neighbours(seed):
    point = np.random.default_rng(seed).normal(size=(3, 1))
    phi = TileFeatures(np.ones(3, bool))(point + np.array([0, 0.01, 50])).toarray()
    assert ((phi > 0).sum(axis=0) == TILINGS).all()
    assert_allclose((phi**2).sum(axis=0), 1)
    assert phi[:, 0] @ phi[:, 1] > 0.6 > 0.3 > phi[:, 0] @ phi[:, 2]


def test_tiles_stay_where_the_first_batch_put_them(episodes_of):
    features = TileFeatures(np.array([True, True]))
    batches = [
        episodes_of([[1, 1]], None, np.outer(x, [1, -1])) for x in ([3, 0], [100, 5], [9, 70])
    ]
    features.calibrate(batches[0])
    for episodes in batches:
        features.fit(episodes)
    assert_allclose(features.scale, [3, 5 / 2**0.5])
    assert_allclose(features.resolution(), 2 / features.scale)


def test_a_mean_that_is_exact_for_ties_is_still_the_mean():
    assert_allclose(exact_mean(np.array([[1.0, 2, 9], [0.1, 0.1, 0.1]])), [4, 0.1], rtol=1e-15)


def test_the_value_baselines_step_by_hand_ignores_the_padding(batch_of):
    baseline = ValueBaseline(2)
    baseline.running.weight = 1.0  # as after many returns of 0
    batch = batch_of([[2, 4], [6, 0]], (2, 1), [[1, -1, 2, 50]])
    baseline.fit(batch)
    direction = np.array([2 - 4 + 12, 12])
    assert_allclose(baseline.w, 0.5 * 244 / (22**2 + 2**2 + 32**2) * direction)
    assert_allclose(baseline.running.average, 0.19 * np.array([3, 3]))


def test_calibration_leaves_one_hots_alone_and_a_second_batch_cannot_move_the_centre(episodes_of):
    features = ScaledFeatures(np.array([True, False]))
    batches = [
        episodes_of(np.ones((1, 32)), None, [x + np.tile([-1, 1], 16), np.ones(32)])
        for x in (1.2, 9)
    ]
    features.calibrate(batches[0])
    assert_allclose([features.centre, features.scale], [[1.2, 0], [1, 1]])
    features.episodes = 16
    features.fit(batches[1])
    assert_allclose(features.centre, [1.2, 0])


def test_a_tile_is_four_scales_wide_and_each_grid_starts_an_eighth_earlier():
    features = TileFeatures(np.array([True]))
    features.scale = np.array([10.0])
    phi = features(np.array([[1.0, 6, 21, 39, 41]])).toarray()
    assert_allclose(8 * phi[:, 0] @ phi, [8, 7, 4, 1, 0])
    assert np.flatnonzero(phi[:, 0] != phi[:, 1]).min() // 512 == 7


def test_the_penalties_have_no_slope_at_zero():
    assert_array_equal(
        Regularizer(l2=2, l1=3).penalized(np.ones(3), np.array([-2.0, 0, 5])), [8, 1, -12]
    )


def test_a_batch_that_is_mostly_padding_gives_the_same_gradient(any_policy, episodes_of):
    agent, rng = Reinforce(any_policy(2), RawFeatures(), LeaveOneOut()), np.random.default_rng(0)
    theta, observations = (
        rng.normal(size=agent.policy.network.start(rng).shape),
        rng.normal(size=(1, 5000)),
    )
    parameters = agent.policy.parameters(theta, agent.features(observations))
    drawn = {"parameters": parameters, "actions": agent.policy.distribution.sample(parameters, rng)}
    batch = agent.prepare(
        episodes_of(rng.normal(size=(100, 50)), [100] + [3] * 49, observations, **drawn)
    )
    weights = (batch.returns - agent.baseline(batch)) * batch.alive / 50
    assert_allclose(agent.gradient(theta, batch), agent.policy.score(theta, batch, weights.ravel()))
