from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt.comparison import space, tuning
from rlopt.comparison.unit_rates import _root
from rlopt.optimizers import SGD, Adam

SMALL = {"episodes": 64, "seeds": 2, "trials": 6, "tune_seeds": 2, "jobs": 1}


def tuned(score, seed=0, settings=0):
    points = space.points(24, 1 + settings, "task", seed)
    search, asked = tuning.tune(points, 8, True), []
    runs = next(search)
    try:
        while True:
            asked += runs
            runs = search.send([score(size, *points[k, 1:]) for k, size in runs])
    except StopIteration as end:
        return (end.value[1], *points[end.value[0], 1:]), asked


def trials_of(standing):
    return [dict(key.values) for key, _ in standing.tuning.trials]


@pytest.mark.parametrize("peak", [-3.5, -1, 1.5])
def test_the_peak_is_found_even_outside_the_first_window(peak):
    (size, other), _ = tuned(lambda size, other: -abs(size - peak) - abs(other - 0.2), settings=1)
    assert abs(size - peak) < 0.4 and abs(other - 0.2) < 0.25


def test_poor_trials_are_dropped_and_the_budget_is_always_the_same():
    for score in (lambda size: 0), (lambda size: -abs(size)):
        runs = Counter(tuned(score)[1])
        assert sorted(runs.values()) == 18 * [1] + [2, 2, 2, 4, 8, 8]
    assert runs.total() == tuning.cost(24, 8) and abs(runs.most_common()[0][0][1]) < 0.2


def test_a_safe_setting_is_preferred_to_a_cliffs_edge():
    sizes = [tuned(lambda size: 400 + 60 * size if size < -0.5 else 0, s)[0][0] for s in range(10)]
    assert all(-1.5 < size < -0.7 for size in sizes)


def test_a_small_gain_does_not_pay_for_a_large_step():
    (size,), _ = tuned(lambda size: 0 if size < -1.8 else 400 + size)
    assert -1.8 < size < -1


def test_values_are_spread_evenly_on_their_scales():
    spans = {"a": [0, 0.99, "decay"], "b": [1e-8, 1, "log"], "c": [2, 4, "linear"]}
    assert space.values_at(spans, [0.5] * 3) == {"a": 0.9, "b": 1e-4, "c": 3}
    drawn = [space.values_at({"n": [1, 4, "whole"]}, p)["n"] for p in space.points(16, 1, "", 0)]
    assert Counter(drawn) == {1: 4, 2: 4, 3: 4, 4: 4}


@pytest.mark.parametrize("steps", [lambda x: x - 9, lambda x: (x - 9) / 4, lambda x: 9 - x])
def test_the_unit_rate_is_found_however_steps_depend_on_it(steps):
    assert _root(steps, -2) == pytest.approx(9, abs=1e-3) and _root(lambda x: 1, -2) == -2


def test_neither_the_default_nor_the_scale_of_a_rate_matters():
    @dataclass
    class Timid(Adam):
        lr: float = 1e-9

    class Tiny(rlopt.Optimizer):
        def step(self, theta, grad):
            return theta + self.lr * 1e-12 * grad

    def inverse(theta, grad, lr=5.0):
        return theta + grad / lr

    result = rlopt.compare_optimizers(["adam", Timid, "sgd", Tiny, inverse], **SMALL)
    assert trials_of(result["adam"]) == trials_of(result["Timid"])
    assert_array_equal(result["adam"].scores, result["Timid"].scores)
    assert result["Tiny"].tuning.lr == pytest.approx(1e12 * result["sgd"].tuning.lr)
    assert result["inverse"].mean.value > 25 and list(trials_of(result["inverse"])[0]) == ["lr"]


def test_momentum_and_ema_try_the_same_steps_and_tie():
    result = rlopt.compare_optimizers(["momentum", "ema"], **SMALL | {"seeds": 8})
    heavy, ema = (trials_of(one)[:2] for one in result.standings)
    assert_allclose([t["lr"] for t in heavy], [t["lr"] * (1 - t["beta"]) for t in ema], rtol=0.01)
    assert result.pairs[0].tie


def test_what_is_named_is_fixed_and_the_rest_is_tuned():
    opts = ["adam", "adam,beta1=0.9", "adam,lr=0.001", Adam(eps=1e-3), "sgd,lr=0.0001", SGD(0.5)]
    result = rlopt.compare_optimizers(opts, **SMALL)
    varied = {
        one.label: [
            name for name, *_ in (one.tuning.winners[0]) if len({t[name] for t in tried}) > 1
        ]
        for one in result.standings
        if (tried := trials_of(one))
    }
    assert varied == {
        "adam": ["lr", "beta1", "beta2", "eps"],
        "adam beta1=0.9": ["lr", "beta2", "eps"],
        "adam lr=0.001": ["beta1", "beta2", "eps"],
        "adam eps=0.001": ["lr", "beta1", "beta2"],
    }
    for label, lr in ("adam lr=0.001", 0.001), ("sgd lr=0.0001", 0.0001), ("sgd lr=0.5", 0.5):
        assert {row["lr"] for row in result.rows() if row["optimizer"] == label} == {lr}
    assert "was fixed as named" in " ".join(result.verdict)


def test_a_users_declaration_is_searched_and_checked():
    def rule(span):
        class Mine(rlopt.Optimizer):
            search: ClassVar = span

            def __init__(self, lr=0.1, power=1.0):
                self.lr, self.power = lr, power

            def step(self, theta, grad):
                return theta + self.lr * np.sign(grad) * abs(grad) ** self.power

        return Mine

    (mine,) = rlopt.compare_optimizers([rule({"power": (0.25, 0.5)})], **SMALL).standings
    powers = {trial["power"] for trial in trials_of(mine)}
    assert len(powers) > 6 and 0.25 <= min(powers) < max(powers) <= 0.5
    for span in {"power": (0, 1, "log")}, {"power": (2, 1)}, {"power": 3}, {"pwr": (0, 1)}:
        with pytest.raises(rlopt.UserError, match="search"):
            rlopt.compare_optimizers([rule(span)], **SMALL)


def test_the_verdict_says_when_tuning_told_nothing():
    class Idle(rlopt.Optimizer):
        def step(self, theta, grad):
            return theta

    result = rlopt.compare_optimizers([Idle], env="MountainCar-v0", **SMALL | {"episodes": 16})
    assert "Idle scored the same at every rate" in " ".join(result.verdict)


def test_a_rule_may_need_its_rate_and_other_arguments():
    class Needy:
        def __init__(self, lr, gamma=1.0):
            self.lr, self.gamma = lr, gamma

        def step(self, theta, grad):
            return theta + self.lr * self.gamma * grad

    tuned, fixed = rlopt.compare_optimizers([Needy, Needy(0.002, gamma=2)], **SMALL).standings
    assert len(tuned.tuning.scores) > 6 and fixed.label == "Needy lr=0.002 gamma=2"
    assert fixed.scores[0] == rlopt.run(opt="sgd", lr=0.004, episodes=64).mean_return


def test_the_budget_curve_runs_the_best_trial_so_far():
    sizes = {"trials": 6, "tune_seeds": 1, "tunings": 4, "seeds": 4, "episodes": 320, "jobs": 1}
    outcomes = rlopt.compare_optimizers(["sgd"], **sizes).outcomes
    for number in range(4):
        own = [key for key in outcomes if key.tuning == number]
        first_four = [key for key in own if key.phase == "tune" and key.trial < 4]
        scores = {key.values: outcomes[key].score for key in first_four}
        (rerun,) = (key for key in own if (key.phase, key.trial) == ("budget", 4))
        assert scores[rerun.values] > np.median(list(scores.values()))
