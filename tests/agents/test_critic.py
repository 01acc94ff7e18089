"""The critic, and the features that follow the states, against values worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from agents.baselines import LeaveOneOut
from agents.critic import Critic, Horizon, gae
from agents.features import ScaledFeatures, TrackingFeatures
from agents.value_functions import RidgeRegression, ValueTable


def value_of(critic, observations, time=0):
    observations = np.array(observations, float)
    return critic.value(observations, np.full(observations.shape[1], time))


def advantages_of(critic, batch):
    return (batch.returns - critic(batch)) * batch.alive


def with_values(values, gamma, lam):
    critic = Critic(1, len(values), gamma, lam, endless=True)
    critic.values.w = np.array(values, float)
    critic.b = np.zeros(1)  # as if it had been fitted
    return critic


@pytest.mark.parametrize("n_states", [0, 1])
@pytest.mark.parametrize(
    "endless, terminated, value", [(True, False, 2), (True, True, 1), (False, False, 1)]
)
def test_it_bootstraps_only_where_an_endless_task_was_cut_off(
    batch_of, n_states, endless, terminated, value
):
    critic = Critic(1, n_states, 0.5, 0.9, endless=endless)
    for _ in range(20):
        critic.fit(batch_of([[1] * 8], gamma=0.5, terminated=np.full(8, terminated)))
    assert value_of(critic, [[0]]) == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize("n_states", [0, 1])
def test_it_knows_the_time_that_is_left_though_the_observation_does_not(batch_of, n_states):
    critic = Critic(1, n_states, 0.5, 0.9)
    for _ in range(3):
        critic.fit(batch_of(np.ones((3, 4)), gamma=0.5, terminated=np.zeros(4, bool)))
    assert_allclose([value_of(critic, [[0]], t)[0] for t in range(3)], [1.75, 1.5, 1], atol=1e-6)


@pytest.mark.parametrize("endless", [False, True])
def test_a_cost_that_no_action_changes_leaves_the_advantages_as_they_are(batch_of, endless):
    def advantages(costs):
        rng, critic = np.random.default_rng(0), Critic(1, 0, 0.99, 0.95, endless=endless)
        for _ in range(4):
            x = rng.normal(size=(1, 40 * 6))
            rewards = x.reshape(40, 6) + rng.normal(size=(40, 6)) - costs
            batch = batch_of(rewards, None, x, gamma=0.99, terminated=np.zeros(6, bool))
            found = advantages_of(critic, batch)
            critic.fit(batch)
        true_values = x.reshape(40, 6)  # but for a number that depends only on the time
        true = gae(rewards + costs, true_values, np.zeros(6), batch.alive, 0.99, 0.95)
        return found, np.corrcoef(found.ravel(), true.ravel())[0, 1]

    weekly = 1e6 * (np.arange(40)[:, None] % 7 == 0)
    plain, plain_accuracy = advantages(0)
    with_costs, accuracy = advantages(1e7 if endless else 1e7 + weekly)
    assert accuracy > max(0.8, plain_accuracy - (1e-3 if endless else 0.02))
    assert with_costs.std() == pytest.approx(plain.std(), rel=0.05)


def test_the_horizon_is_the_longest_length_once_two_episodes_have_had_it(batch_of):
    horizon = Horizon()
    horizon.fit(batch_of([[1, 2], [4, 0]], (2, 1), gamma=1.0))
    assert not horizon.is_known
    horizon.fit(batch_of([[9, 9]], gamma=1.0))
    horizon.fit(batch_of([[3, 2], [6, 0]], (2, 1), gamma=1.0))
    assert horizon.is_known and horizon.mean_returns.tolist() == [7, 5]
    horizon.fit(batch_of([[1], [1], [1]], gamma=1.0))
    assert not horizon.is_known and horizon.mean_returns.tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    "steps, batches, width, error", [(30, 30, 2, 0.25), (30_000, 2, 2, 0.1), (2000, 3, 300, 0.35)]
)
def test_it_is_sound_on_tiny_huge_and_wide_batches(batch_of, steps, batches, width, error):
    rng, critic = np.random.default_rng(0), Critic(width, 0, 0, 0.9)

    def draw(n):
        x = rng.uniform(-2, 2, (width, n))
        values = np.sin(1.5 * x[-2]) + x[-2] * x[-1] / 2 + x[-1] / 2 + 100
        x[-2:] = x[-2:] * [[1e-4], [50]] + [[0], [1e4]]
        return x, values

    for _ in range(batches):
        observations, values = draw(steps)
        critic.fit(batch_of([values + rng.normal(0, 0.2, steps)], observations=observations))
    observations, values = draw(5000)
    assert np.std(value_of(critic, observations) - values) < error < values.std() / 3
    assert len(critic.examples.targets) <= critic.capacity
    assert abs(value_of(critic, 1e9 * observations) - 100).max() < 6


def test_its_fits_follow_the_steps_and_not_the_batches(batch_of, monkeypatch):
    fits = []
    real_fit = RidgeRegression.fit
    monkeypatch.setattr(RidgeRegression, "fit", lambda *given: fits.append(real_fit(*given)))
    critic = Critic(1, 0, 0.9, 0.9)
    for _ in range(500):
        critic.fit(batch_of(np.ones((2, 8))))
    assert 10 < len(fits) < 30


def test_as_a_baseline_it_gives_the_centred_generalized_advantage(batch_of):
    critic = with_values([2, 6], 0.5, 0.5)
    ending = {"terminated": np.array([True, False]), "final_observations": np.ones((1, 2))}
    batch = batch_of([[1, 3], [4, 0]], (2, 1), [[0, 0, 1, 1]], gamma=0.5, **ending)
    assert_allclose(advantages_of(critic, batch).ravel()[:3], np.array([1.5, 4, -2]) - 3.5 / 3)
    assert_allclose(critic.targets(batch)[:3], [3, 6, 4])


def test_before_its_first_fit_it_is_leave_one_out_and_learns_whole_returns(batch_of):
    critic = Critic(1, 2, 0.5, 0.9)
    batch = batch_of([[1, 2], [4, 8], [0, 8]], (2, 3), [[0, 0, 1, 1, 1, 1]], gamma=0.5)
    assert_array_equal(critic(batch), LeaveOneOut()(batch))
    assert_allclose(critic.targets(batch)[batch.real], [3, 8, 4, 12, 8])
    critic.fit(batch)
    assert_allclose(value_of(critic, [[0, 1]]), [(3 + 8) / 2, (4 + 12 + 8) / 3], atol=0.01)


def test_a_table_tells_the_states_values_from_the_trend_that_they_share():
    states = np.repeat([0, 1], 500)
    trend = np.tile(np.linspace(0, 1, 500), 2) + 3 * states
    inputs = np.array([states, trend, trend])
    table = ValueTable(2)
    table.fit(inputs, 10 * states - 2 * trend, np.ones(1000))
    assert table.slope == pytest.approx(-2, abs=1e-3)
    assert_allclose(table(inputs), 10 * states - 2 * trend, atol=1e-3)


@pytest.mark.parametrize("error, kept", [(1e-13, False), (1e-8, True)])
def test_its_rounding_errors_are_no_advantage(batch_of, error, kept):
    critic = with_values([100, 100 + error], 0.99, 0.9)
    cut_off = np.zeros(2, bool)
    batch = batch_of(np.ones((2, 2)), None, [[0, 1, 0, 1]], gamma=0.99, terminated=cut_off)
    assert np.isfinite(critic(batch)).all() and advantages_of(critic, batch).any() == kept


def test_a_large_batch_leaves_half_of_its_sample_to_earlier_ones(batch_of):
    critic = Critic(1, 0, 0, 0.9, cosines=2, memory=0.5)
    for reward in 1, 2, 3:
        critic.fit(batch_of([[reward] * 100]))
    half = critic.capacity // 2
    assert_allclose(critic.examples.targets, np.repeat([2, 3], half))
    assert value_of(critic, [[0]]) == pytest.approx(8 / 3)


def test_tracking_features_follow_a_far_mean_and_keep_a_near_one_at_zero(episodes_of):
    rng, features = np.random.default_rng(0), TrackingFeatures(np.array([True, True, False]))
    seen = [rng.normal([[level], [0.5], [7]], 1, (3, 60)) for level in (300, 310, 320)]
    features.calibrate(episodes_of(np.ones((6, 10)), None, seen[0]))
    for observations in seen:
        features.fit(episodes_of(np.ones((6, 10)), None, observations))
    far, near, _ = np.hstack(seen)
    assert_allclose(features.centre, [far.mean() - far.var() / far.mean(), 0, 0])
    offsets = np.array([far, near]) - features.centre[:2, None]
    assert_allclose(features.scale, [*np.sqrt(np.mean(offsets**2, axis=1)), 1])


@pytest.mark.parametrize("kind", [ScaledFeatures, TrackingFeatures])
def test_rounding_noise_gets_no_feature_and_a_faint_signal_does(episodes_of, kind):
    x = np.random.default_rng(0).random(200)
    single = x.astype(np.float32)
    noise = [(x + 0.3) - x, (single + np.float32(0.7)) - single, (x + 0.3) - x - 0.3]
    signals = [1e-19 * x, 1.7e9 + 60 * x, 1e7 + (x > 0.5), 293 + single / 1000]
    observations = np.array(noise + signals, float)
    assert all(len(set(row)) > 1 for row in observations)
    features, episodes = kind(np.ones(7, bool)), episodes_of(np.ones((10, 20)), None, observations)
    features.calibrate(episodes)
    features.fit(episodes)
    assert (features(observations)[:-1].std(axis=1) > 0.3).tolist() == [False] * 3 + [True] * 4
