"""Whoever does what a comparison says must get what it promised."""

import json
import re
import shlex
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rlopt
from rlopt import compare, train
from rlopt.comparison.verdict import _wins_that_may_be_luck

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
SMALL = {"episodes": 64, "seeds": 4, "tunings": 2, "trials": 3, "tune_seeds": 2, "jobs": 1}
OPEN = {"episodes": 32, "tune_seeds": 0, "jobs": 1}


class Lost(rlopt.Optimizer):
    def step(self, theta, grad):
        return theta * np.nan


class Prizes(gym.Env):
    """Ten steps, in each of which one of eight actions pays."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(8)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 10
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, float(action == 3), not self.left, False, {}


@pytest.mark.parametrize("budget", [{"episodes": 50}, {"episodes": None, "steps": 1500}])
def test_the_number_beside_a_command_is_what_that_command_prints(budget, capsys):
    result = rlopt.compare_optimizers(["rmsprop,gamma=0.9..0.999"], **SMALL | budget)
    _, command = result.verdict[0].splitlines()
    seeds = [row["seed"] for row in result.rows() if row["phase"] == "recommended"]
    printed = []
    for seed in seeds:
        train.main([*shlex.split(command)[3:], "--seed", str(seed)])
        line = re.search("Mean return over training: .*", capsys.readouterr().out)[0]
        printed.append(float(re.findall(r"[\d.]+", line)[-1]))
    (standing,) = result.standings
    assert standing.recommendation.scores == pytest.approx(printed, rel=1e-5)
    assert f" of {np.mean(printed):.2f} (95%" in result.verdict[1]
    run = rlopt.run(**standing.recommended, seed=seeds[-1])
    assert re.search("Mean return over training: .*", str(run))[0] == line


def test_code_that_is_in_no_file_is_recommended_as_itself():
    class Halved(rlopt.optimizers.RMSProp):
        def step(self, theta, grad):
            return super().step(theta, grad / 2)

    result = rlopt.compare_optimizers([Halved, Halved(beta=0.5)], env=Prizes, **SMALL)
    assert result.verdict[0].startswith("Use Halved") and "lr=" in result.verdict[0]
    for standing in result.standings:
        run = rlopt.run(**standing.recommended, seed=1_800_000)
        assert run.mean_return == standing.recommendation.scores[0]


def test_a_tuning_that_misses_leaves_the_default(monkeypatch):
    monkeypatch.setattr("rlopt.comparison.tuning.CENTRE", -6)  # Every trial's steps are tiny.
    (adam,) = rlopt.compare_optimizers(["adam"], **SMALL).standings
    assert adam.recommendation.is_default and adam.recommended["lr"] == 0.2
    assert adam.recommendation.score.value > 2 * adam.score.value


def test_a_sweep_moves_one_value_and_keeps_the_seeds():
    (one,) = rlopt.compare_optimizers(["momentum"], **SMALL).standings
    assert list(one.sweeps) == ["lr", "beta"]
    for name, points in one.sweeps.items():
        (centre,) = (point for point in points if point.is_recommended)
        assert centre.value == dict(one.recommendation.values)[name]
        moved = points[-1].value
        settings = one.recommended | (
            {"lr": moved} if name == "lr" else {"opt_args": {name: moved}}
        )
        runs = [rlopt.run(**settings, seed=1_900_000 + k).mean_return for k in range(2)]
        assert points[-1].score.value == pytest.approx(np.mean(runs))


def test_runs_go_where_the_doubt_is_and_sizes_can_be_fixed():
    opts = ["adam", "adam,lr=0.19", "adam,lr=0.001"]
    result = rlopt.compare_optimizers(opts, margin=0.01, **OPEN)
    assert [len(standing.scores) for standing in result.standings] == [204, 204, 100]
    for size in {"seeds": 100}, {"tunings": 8}:
        fixed = rlopt.compare_optimizers(opts, margin=0.01, **OPEN | size)
        assert [len(standing.scores) for standing in fixed.standings] == [100, 100, 100]


def test_the_command_for_a_doubt_settles_it_and_a_resume_repeats_it():
    first = rlopt.compare_optimizers(["adam", "adam,lr=0.19"], seeds=20, out="c", **OPEN)
    (doubt,) = (sentence for sentence in first.verdict if sentence.startswith("Undecided"))
    assert re.search(r"About [\d,]+ more runs \(under a minute\)", doubt)
    compare.main([*shlex.split(doubt.splitlines()[1])[3:], "--jobs", "1"])
    settled = rlopt.load("c")
    assert settled.pairs[0].outcome == "equivalent" and len(settled.leaders) == 2

    rows = Path("c/runs.csv").read_bytes()
    lines = Path("c/journal.jsonl").read_bytes().splitlines(keepends=True)
    Path("c/journal.jsonl").write_bytes(b"".join(lines[:50]))
    rlopt.compare_optimizers(resume="c", jobs=1)
    assert Path("c/runs.csv").read_bytes() == rows


def test_no_round_is_begun_that_would_pass_the_time():
    opts = ["adam", "adam,lr=0.19"]
    usual, hurried = (
        rlopt.compare_optimizers(opts, margin=0.01, minutes=minutes, **OPEN)
        for minutes in (None, 1e-9)
    )
    assert list(hurried.rows()) == list(usual.rows()) and "minutes=" in usual.verdict[-2]


def test_against_one_contender_no_result_moves_when_others_join():
    job = {
        "episodes": 16,
        "trials": 2,
        "tune_seeds": 1,
        "jobs": 1,
        "against": "adam",
        "margin": 0.5,
    }
    two = rlopt.compare_optimizers(["adam", "sgd"], **job)
    four = rlopt.compare_optimizers([Lost, "adam", "sgd", "ema"], **job)
    (alone,), among = two.pairs, four.overall.judgement.contrasts["sgd"]
    assert (alone.difference, alone.p_value) == (among.difference, among.p_value)
    assert len(four.pairs) == 3 and "p (Holm)" in str(four)


def test_an_interval_within_the_margin_is_explained_if_it_stays_undecided():
    close = ["adam,lr=0.01", "adam,lr=0.02"]
    result = rlopt.compare_optimizers(close, episodes=48, seeds=10, jobs=1)
    (pair,) = result.pairs
    assert pair.outcome == "undecided"
    assert pair.difference.lies_within(-result.margin, result.margin)
    assert "already within the margin" in str(result.verdict)


def test_a_win_that_does_not_survive_the_correction_is_called_unsure():
    result = rlopt.compare_optimizers(
        ["adam", "sgd,lr=1e-9"], lr=0.2, episodes=64, seeds=8, against="sgd,lr=1e-9", jobs=1
    )
    (pair,) = result.pairs
    assert pair.outcome == "better" and not list(_wins_that_may_be_luck(result.overall))
    pair.p_value_holm = 0.2
    (said,) = _wins_that_may_be_luck(result.overall)
    assert "adam is no longer clearly ahead" in said


@pytest.mark.parametrize("metric", ["mean", "final"])
def test_nothing_gains_by_diverging(metric):
    job = {"env": "MountainCarContinuous-v0", "lr": 1, "episodes": 48, "seeds": 4, "jobs": 1}
    result = rlopt.compare_optimizers([Lost, "sgd"], metric=metric, **job)
    assert result.leaders == ["sgd"] and result.verdict[0].startswith("Use sgd")
    assert result["Lost"].score.value <= result["sgd"].score.value
    assert result["Lost"].returns.max() <= result["sgd"].returns.min() + 1e-9
    rows = [row["score"] for row in result.rows() if row["optimizer"] == "Lost"]
    assert rows == list(result["Lost"].scores)
    alone = rlopt.compare_optimizers([Lost], **job)
    assert not alone.leaders and "nothing to rank" in alone.verdict[0]


def test_no_task_outweighs_the_others_by_accident():
    job = {"opts": "adam", "tune_seeds": 0, "seeds": 2, "episodes": 800, "jobs": 1}
    own = rlopt.compare_optimizers(env=["CartPole-v1", Prizes], **job)
    cut = rlopt.compare_optimizers(env=["CartPole-v1", Prizes], max_episode_steps=50, **job)
    assert 9 < own.plan.tasks[1].high <= 10 and 48 < cut.plan.tasks[0].high <= 50
    for result in own, cut:
        assert (result["adam"].scores > 0.7).all() and (result["adam"].scores < 1.1).all()
    assert own.plan.tasks[1].normalized([-1e6, 1e6]).tolist() == [-1, 2]


def test_no_interval_goes_past_what_is_possible():
    result = rlopt.compare_optimizers(
        ["sgd", "adam"], **SMALL | {"trials": 1, "episodes": 480}, out="c"
    )
    stored = json.loads(Path("c/summary.json").read_bytes())
    names = "score", "mean", "final_return"
    ends = [
        one[name][end] for one in stored["optimizers"] for name in names for end in ("low", "high")
    ]
    assert min(ends) >= 8 and max(ends) == 500
    assert max(map(abs, result.pairs[0].difference)) <= 492
