import numpy as np

from experiments import twins

SMALL = {"episodes": 64, "tunings": 4, "trials": 6, "tune_seeds": 2, "seeds": 12, "jobs": 1}


def test_a_rule_is_not_called_better_than_its_rescaled_twin():
    outcomes = twins.against_twins("sgd", 2, **SMALL) + twins.against_twins("adam", 2, **SMALL)
    assert outcomes.total() == 4 and not outcomes["better"]


def test_the_least_number_of_runs_guards_against_collapses_that_no_run_shows(monkeypatch):
    rng = np.random.default_rng(0)
    steady = rng.normal(470, 5, (200, 50))
    collapsing = rng.permuted(steady, axis=0)
    collapsing[:, 0] = 20  # One run in fifty collapses, and that makes all of the gap.
    assert twins.falsely_equivalent(steady, collapsing, False, trials=400) <= 0.06
    monkeypatch.setattr("rlopt.comparison.pairs.RULE_OF_THREE", 0)
    assert twins.falsely_equivalent(steady, collapsing, False, trials=400) >= 0.1
