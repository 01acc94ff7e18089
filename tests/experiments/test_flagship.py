import numpy as np
import pytest

import rlopt
from experiments import advice, defaults, flagship
from experiments.speed.plain_loop import plain_reinforce


def test_the_flagship_on_a_small_scale(tmp_path, monkeypatch):
    monkeypatch.setattr("rlopt.comparison.report.write_all", lambda result, folder: None)
    opts = {name: flagship.OPTS[name] for name in ("adam", flagship.CONTROL)}
    small = {"opts": opts, "suite": None, "env": ["CartPole-v1"], "steps": 3000, "jobs": 1}
    small |= {"tunings": 2, "trials": 2, "tune_seeds": 1, "seeds": 2, "hidden": [4, 4]}
    results = {name: flagship.measure(name, tmp_path, 1e-6, **small) for name in flagship.LEARNERS}
    parts = [(one.config.agent, one.config.baseline) for one in results["PPO"].standings]
    assert parts == [("ppo", "network"), ("experiments.random_search:Returns", "none")]
    again = flagship.measure("PPO", tmp_path, 1e-6, **small)
    assert list(again.rows()) == list(results["PPO"].rows())
    lead = again[flagship.CONTROL].score.value - again["adam"].score.value
    _, _, row = flagship.table(results).splitlines()
    assert row.split("|")[4].startswith(f" {lead:z.3f} [")
    assert len(flagship.draw(results).axes) == 2


def test_the_study_of_advice_sees_a_broken_promise():
    result = rlopt.compare_optimizers(["adam"], lr=0.2, episodes=32, seeds=20, jobs=1)
    (standing,) = result.standings
    kept = advice.followed(standing, standing.scores, standing.scores - 1)
    assert kept == advice.Followed(True, 1, pytest.approx(1), False)
    broken = advice.followed(standing, standing.scores - 1000, standing.scores)
    assert broken == advice.Followed(False, 0, pytest.approx(-1000), True)


def test_the_coverage_study_sees_what_skew_does():
    rng = np.random.default_rng(0)
    even = defaults.coverage(rng.normal(size=1000), seeds=30, trials=100)
    skewed = defaults.coverage(-rng.lognormal(size=1000), seeds=30, trials=100)
    assert even[:3].min() > 0.9 and even[3] < 0.1
    assert skewed[0] < 0.92 < skewed[1]


def test_the_benchmarks_plain_loop_really_learns():
    assert plain_reinforce("CartPole-v1", 160) > 160 * 35  # a coin lasts 22 steps
