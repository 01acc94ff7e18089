import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from rlopt.comparison import statistics
from rlopt.comparison.statistics import Bootstrap, Mean
from rlopt.intervals import mean_interval

# Four runs on three tasks, whose means are 0.35, 0.9 and 0.75.
SCORES = np.array([[0.0, 1.0, 0.5], [0.2, 1.4, 0.5], [0.4, 0.4, 2.0], [0.8, 0.8, 0.0]])


def test_aggregates_and_profiles_follow_rliables_definitions():
    assert Mean.of(SCORES).value == pytest.approx(8 / 12)
    assert statistics.median(SCORES).value == pytest.approx(0.75)
    assert statistics.interquartile_mean(SCORES).value == pytest.approx(3.4 / 6)
    assert statistics.optimality_gap(SCORES).value == pytest.approx(1 - 6.6 / 12)
    assert_allclose(
        12 * statistics.profile(SCORES, np.array([-1, 0, 0.5, 1])).value, [12, 10, 5, 2]
    )
    assert statistics.improvement(SCORES, np.full((4, 3), 0.5)).value == pytest.approx(6 / 12)
    assert statistics.interquartile_mean(np.array([10, 20, 20] + 7 * [500])).value == 420


def test_without_skew_the_interval_is_students():
    for interval in mean_interval, lambda scores: Mean.of(scores).estimate():
        mean, low, high = interval(np.array([100, 200, 300, 400, 500]))
        assert mean == 300 and (high - low) / 2 / 2.776445 == pytest.approx(70.7107, abs=1e-3)
        assert interval(np.array([7.0])) == (7, None, None)


def test_the_unit_is_the_tuning():
    scores = np.tile([100.0, 200, 300, 400, 500], 20)
    assert_allclose(Mean.of(scores, 5).estimate(), mean_interval(scores[:5]))
    assert Mean.of(scores, 5).p_value() == pytest.approx(stats.ttest_1samp(scores[:5], 0).pvalue)


def test_two_tasks_have_welchs_error_and_freedom():
    a, b = np.array([1.0, 2, 3, 4, 5]), np.array([-9.0, -3, 0, 3, 9])
    mean, welch = Mean.of(np.stack([a, b], axis=1)), stats.ttest_ind(a, -b, equal_var=False)
    assert (mean.freedom, mean.p_value()) == pytest.approx((welch.df, welch.pvalue))


def test_the_bootstrap_resamples_within_tasks():
    apart = np.tile([0.0, 1.0, 5.0], (8, 1))
    assert statistics.interquartile_mean(apart) == pytest.approx((1.5, 1.5, 1.5))
    spread = Bootstrap.of(lambda s, c: (s * c).mean(axis=(1, 2)), SCORES).resampled.std()
    assert spread == pytest.approx(np.sqrt(SCORES.var(axis=0).sum() / 4) / 3, rel=0.05)


@given(st.integers(0, 2**32), st.integers(3, 25))
def test_point_values_agree_with_scipy(seed, n):
    a, b = np.random.default_rng(seed).normal(size=(2, n)).round(1)
    gap = Mean.of(a - b)
    _, low, high = gap.estimate()
    assert gap.p_value() >= stats.ttest_rel(a, b).pvalue - 1e-12
    assert (gap.p_value() < 0.05) == (low * high > 0)
    assert statistics.interquartile_mean(a).value == pytest.approx(stats.trim_mean(a, 0.25))
    assert statistics.improvement(a, b).value == pytest.approx(stats.mannwhitneyu(a, b)[0] / n**2)
    exact = stats.binomtest(int((a > 1).sum()), n).proportion_ci()
    assert_allclose(statistics.share(a > 1)[1:], exact, atol=1e-9)


def test_holm_by_hand():
    assert_allclose(statistics.holm([0.04, 0.01, 0.03, 0.6]), [0.09, 0.04, 0.09, 0.6])


def test_unsolved_runs_are_censored_not_dropped():
    assert statistics.censored_median([10, 20, None, None, None]).value == np.inf
    assert statistics.censored_median([10, 20, 30, 40, 50, None, None]) == (40, 10, np.inf)


def tuned(rng, tasks=1):
    """32 seeds from 8 tunings, whose luck is as large as a seed's."""
    return np.tile(rng.normal(size=(8, tasks)), (4, 1)) + rng.normal(size=(32, tasks))


@pytest.mark.parametrize(
    "interval, truth, trials",
    [
        (lambda rng: Mean.of(500 - 400 * (rng.random(100) < 0.04)).estimate(), 484, 1000),
        (lambda rng: Mean.of(-rng.lognormal(size=100)).estimate(), -np.exp(0.5), 1000),
        (lambda rng: Mean.of(tuned(rng), 8).estimate(), 0, 1000),
        (lambda rng: statistics.mean(np.tile(-rng.exponential(size=8), 4), 8), -1, 1000),
        (lambda rng: statistics.trimmed_mean(tuned(rng), 8), 0, 1000),
        (lambda rng: statistics.trimmed_mean(tuned(rng, 4), 8), 0, 1000),
        (lambda rng: Mean.of(tuned(rng, 5), 8).estimate(), 0, 1000),
        (lambda rng: statistics.interquartile_mean(rng.uniform(0, 1, 8)), 0.5, 300),
        (lambda rng: statistics.interquartile_mean(tuned(rng, 2), 8), 0, 300),
        (lambda rng: statistics.improvement(tuned(rng) + 1, tuned(rng), 8), 0.69146, 500),
        (lambda rng: statistics.share(tuned(rng) > 0, 8), 0.5, 500),
        (lambda rng: statistics.censored_median(rng.exponential(1, 100)), np.log(2), 500),
    ],
)
def test_intervals_cover_about_95_percent(interval, truth, trials):
    rng = np.random.default_rng(0)
    intervals = (interval(rng) for _ in range(trials))
    assert 0.93 <= np.mean([low <= truth <= high for _, low, high in intervals]) <= 0.99


def test_the_trimmed_mean_and_its_error_are_yuens():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=16), rng.exponential(size=16)
    found = Mean.trimmed(np.tile(a, 3), 16)
    yuen = stats.ttest_ind(a, np.zeros(16), trim=1 / 8, equal_var=False)
    assert found.value == pytest.approx(stats.trim_mean(a, 1 / 8))
    assert (found.value / found.error, found.freedom) == pytest.approx((yuen.statistic, yuen.df))
    gap = Mean.trimmed(a, 16, minus=b)
    assert gap.value == pytest.approx(stats.trim_mean(a, 1 / 8) - stats.trim_mean(b, 1 / 8))
    assert Mean.trimmed(a, None) == Mean.of(a)  # Seeds are never left out.
