import numpy as np

from experiments import twins

SMALL = {"episodes": 96, "tunings": 4, "trials": 6, "tune_seeds": 2, "seeds": 12, "jobs": 1}


def test_a_rule_is_not_called_better_than_its_rescaled_twin():
    outcomes = twins.against_twins("sgd", 4, **SMALL) + twins.against_twins("adam", 4, **SMALL)
    assert outcomes.total() == 8 and outcomes["better"] <= 1


def test_a_gap_that_is_made_of_rare_collapses_is_seldom_called_equivalent():
    rng = np.random.default_rng(0)
    steady = rng.normal(470, 5, (200, 50))
    collapsing = np.where(rng.random(steady.shape) < 0.02, 20, rng.permuted(steady, axis=0))
    for is_tuned in True, False:
        assert twins.falsely_equivalent(steady, collapsing, is_tuned, trials=300) <= 0.07


def test_the_study_sees_a_verdict_that_is_too_quick(monkeypatch):
    monkeypatch.setattr("rlopt.comparison.pairs.RULE_OF_THREE", 0)
    rng = np.random.default_rng(0)
    steady = rng.normal(470, 5, (200, 50))
    collapsing = np.where(rng.random(steady.shape) < 0.02, 20, rng.permuted(steady, axis=0))
    assert twins.falsely_equivalent(steady, collapsing, False, trials=300) > 0.08
