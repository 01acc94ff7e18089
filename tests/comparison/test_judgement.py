"""The three outcomes, the leaders and the repeated looks, on made-up scores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rlopt.comparison import playoff, rounds
from rlopt.comparison.judgement import Judgement
from rlopt.comparison.looks import Looks
from rlopt.comparison.outcomes import Outcome
from rlopt.comparison.pairs import Rules
from rlopt.comparison.samples import Sample
from rlopt.comparison.tasks import Task

TASK = Task("task", "task", {}, "episodes", [100], None, 0, 500, "")
LOOKS = Looks(first_seeds=160, first_tunings=8, are_repeated=True)
RULES = Rules(LOOKS, "mean", margin=10, span=500)
FIXED = replace(RULES, looks=replace(LOOKS, are_repeated=False))


def judged(scores, rules=RULES, is_tuned=False):
    samples = [
        Sample(label, [TASK], [[Outcome("finished", 100, 100, x, x, x) for x in own]], is_tuned)
        for label, own in scores.items()
    ]
    return Judgement(samples, rules)


def about(mean, spread, seed, n=160):
    """Return scores with just this mean, and with no skew."""
    half = np.random.default_rng(seed).normal(0, spread, n // 2)
    return mean + np.concatenate([half, -half])


def outcomes(judgement):
    return {label: pair.outcome for label, pair in judgement.contrasts.items()}


def test_no_contender_leads_for_being_uncertain():
    scores = {"best": about(470, 5, 0), "near": about(467, 5, 1), "far": about(450, 5, 2)}
    judgement = judged(scores | {"wild": about(440, 400, 3)})
    assert outcomes(judgement) == {"near": "equivalent", "far": "better", "wild": "undecided"}
    assert judgement.leaders == ["best", "near"]
    assert [pair.behind for pair in judgement.doubts] == ["wild"]
    assert [pair.tie for pair in judgement.contrasts.values()] == [True, False, True]


def test_no_contender_leads_from_below_one_that_is_beaten():
    judgement = judged({"a": about(470, 1, 0), "b": about(462, 15, 1), "c": about(461, 1, 2)})
    assert outcomes(judgement) == {"b": "better", "c": "equivalent"}
    assert judgement.leaders == ["a"]


def test_one_failed_tuning_does_not_decide():
    unlucky = about(470, 5, 0)
    unlucky[3::8] = 100
    judgement = judged({"steady": about(450, 5, 1), "unlucky": unlucky}, is_tuned=True)
    assert unlucky.mean() < 450 and judgement.leaders == ["unlucky"]
    assert outcomes(judgement) == {"steady": "better"}
    like = judged({"steady": about(470, 5, 1), "unlucky": unlucky}, is_tuned=True)
    assert like.pairs[0].outcome == "undecided"  # Nor is the failure hidden by "equivalent".


def test_the_luck_of_tuning_stays_in():
    luck = np.tile([-30, 25, -20, 35, 0, -35, 20, 5], 20)
    scores = {"a": about(470, 5, 0) + luck, "b": about(455, 5, 1)}
    assert judged(scores, is_tuned=True).pairs[0].outcome == "undecided"
    assert judged(scores, is_tuned=False).pairs[0].outcome == "better"


def test_a_look_takes_only_its_share_of_the_risk():
    a, b = about(470, 30, 0), about(462, 30, 1)
    (once,), (first,) = (judged({"a": a, "b": b}, rules).pairs for rules in (FIXED, RULES))
    test = stats.ttest_rel(a, b)
    assert (once.p_value, first.p_value) == pytest.approx((test.pvalue, test.pvalue / 0.4))
    assert first.difference[1:] == pytest.approx(test.confidence_interval(0.98))
    assert sum(map(LOOKS.share_of_risk, range(60))) == pytest.approx(1)


@pytest.mark.parametrize("seeds, tunings", [(100, 8), (5, 5), (7, 1), (16, 4)])
def test_a_later_look_only_adds_to_an_earlier_one(seeds, tunings):
    looks = Looks(seeds, tunings, are_repeated=True)
    whole = looks.tuning_of_each(looks.seeds(6))
    for look in range(6):
        assert set(whole[: looks.seeds(look)]) == set(range(looks.tunings(look)))
        assert whole[looks.seeds(look)] == looks.tunings(look) < looks.tunings(look + 1)
        assert looks.look_with(looks.seeds(look)) == look


def test_equivalence_needs_enough_runs_to_have_seen_a_collapse():
    few = replace(RULES, looks=Looks(40, 8, are_repeated=False))
    a, b = about(470, 1, 0, n=40), about(470, 1, 1, n=40)
    assert judged({"a": a, "b": b}, few).pairs[0].outcome == "undecided"
    assert judged({"a": a, "b": b}, replace(few, margin=40)).pairs[0].outcome == "equivalent"
    (same,) = judged({"a": a, "b": a}, few).pairs
    assert (same.difference, same.p_value, same.outcome) == ((0, 0, 0), 1, "equivalent")


def test_one_seed_gives_no_test():
    (pair,) = judged({"a": [1.0], "b": [9.0]}, replace(RULES, looks=Looks(1, 1, False))).pairs
    assert (pair.ahead, pair.p_value, pair.outcome) == ("b", None, "undecided")


def test_against_one_contender_a_pair_stands_alone():
    scores = {"adam": about(462, 30, 1), "mine": about(471, 30, 0)}
    others = {name: about(462, 30, seed) for seed, name in enumerate("xyz", 2)}
    rules = replace(RULES, against="adam")
    alone, among = (judged(some, rules).contrasts["mine"] for some in (scores, scores | others))
    assert (alone.difference, alone.p_value) == (among.difference, among.p_value)
    assert alone.outcome == among.outcome == "better"
    assert among.p_value_holm == pytest.approx(4 * alone.p_value)
    assert len(judged(scores | others, rules).pairs) == 4


def test_equal_contenders_are_rarely_called_different_however_often_one_looks():
    rng = np.random.default_rng(0)
    rules = replace(RULES, looks=Looks(16, 8, are_repeated=True), margin=1e-6)

    def is_any_better(lead):
        units = rules.looks.tuning_of_each(rules.looks.seeds(3))
        scores = {k: rng.normal(size=24)[units] + rng.normal(size=len(units)) for k in "abc"}
        scores["a"] += lead
        for look in range(4):
            so_far = {label: own[: rules.looks.seeds(look)] for label, own in scores.items()}
            if any(not pair.tie for pair in judged(so_far, rules, is_tuned=True).pairs):
                return True
        return False

    assert np.mean([is_any_better(0) for _ in range(150)]) <= 0.05
    assert np.mean([is_any_better(2) for _ in range(20)]) >= 0.9


def test_runs_go_to_the_doubts_from_the_top_down():
    scores = {"best": about(470, 5, 0), "far": about(400, 5, 2)}
    judgement = judged(scores | {"wild": about(460, 400, 3), "wilder": about(450, 900, 4)})
    looks = dict.fromkeys(judgement.ranked, 0)
    assert rounds.next_looks(judgement, looks, lambda _: True) == dict.fromkeys(looks, 1) | {
        "far": 0
    }
    two = rounds.next_looks(judgement, looks, lambda wanted: sum(wanted.values()) <= 2)
    assert two == looks | {"best": 1, "wild": 1}


def test_the_default_wins_a_play_off_unless_it_is_clearly_behind_or_diverges():
    default = about(470, 5, 0, n=16)
    lucky, better = about(472, 40, 1, n=16), about(476, 5, 2, n=16)
    assert playoff.best_of([default, lucky], [0, 0]) == 0
    narrow = default + np.tile([4.2, -2.2], 8)  # This leads by 1.2 standard errors.
    assert playoff.best_of([default, narrow], [0, 0]) == 0
    assert playoff.best_of([default, narrow], [0, 0], lead=1) == 1
    assert playoff.best_of([default, lucky, better], [0, 0, 0]) == 2
    assert playoff.best_of([default, lucky, better], [0, 0, 1]) == 0
    assert playoff.best_of([better, default, lucky], [1, 0, 0]) == 2
