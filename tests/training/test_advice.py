"""A run's headline is its last policy's return, and it says when it went wrong."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rlopt

FOLLOW = "small_tasks.py:Follow"
pytestmark = pytest.mark.usefixtures("workdir")


def followed(advice, **settings):
    """Run again, with the flags that the advice names."""
    for flag, values in re.findall(
        r"--([\w-]+)((?: (?!--)[\w.-]*\w)+)", advice.partition(", without")[0]
    ):
        words = values.split()
        settings[flag.replace("-", "_")] = words if len(words) > 1 else words[0]
    return rlopt.run(**settings)


def test_the_headline_is_the_last_policys_return_and_not_trainings():
    run = rlopt.run(agent="ppo", policy="mlp", hidden=(32, 32), steps=25_000, batch=4)
    assert run.returns[-100:].mean() < 350 and run.evaluate(10).mean() > 475
    assert run.final_return > 475 and run.solved_at == len(run.returns) and not run.advice
    assert f"over 100 fresh episodes: {run.final_return:.6g}\n" in str(run)
    assert "Solved at" in str(run)


def test_a_comparisons_final_and_solved_are_the_last_policys():
    settings = {"agent": "ppo", "policy": "mlp", "hidden": (32, 32), "steps": 25_000, "batch": 4}
    sizes = {"seeds": 1, "tune_seeds": 0, "jobs": 1, "metric": "final"}
    standing = rlopt.compare_optimizers(["adam"], **settings, **sizes)["adam"]
    assert standing.scores[0] == rlopt.run(**settings).final_return and standing.solved.value == 1


def test_the_exact_learner_reports_its_last_policys_true_return():
    run = rlopt.run(env="FrozenLake-v1", agent="exact", batch=2, episodes=40)
    one_more = rlopt.run(env="FrozenLake-v1", agent="exact", batch=2, episodes=42)
    assert run.final_return == pytest.approx(one_more.returns[-1], rel=1e-12)


def test_scoring_long_episodes_takes_few_of_them():
    run = rlopt.run(env=FOLLOW, env_args={"length": 3000}, batch=2, episodes=2)
    assert len(run.final_returns) == 2


def test_a_stuck_run_says_so_and_its_advice_helps():
    run = rlopt.run(env="small_tasks.py:Storage", policy="mlp", hidden=(64, 64), steps=200_000)
    assert run.final_return == 0 and "is stuck" in run.advice and run.advice in str(run)
    assert followed(run.advice, env="small_tasks.py:Storage").final_return > 80


def test_a_run_with_no_signal_says_so_and_its_advice_helps():
    task = {"env": "Acrobot-v1", "episodes": 320}
    run = rlopt.run(max_episode_steps=60, **task)
    assert "no gradient" in run.advice and "--preset" not in run.advice
    assert followed(run.advice, **task).final_return > -300


def test_a_run_below_the_untrained_policy_says_so_and_its_advice_helps():
    run = rlopt.run(env="small_tasks.py:Doors", lr=0.2, batch=16, episodes=800)
    assert "worse than untrained" in run.advice and "the default rate" in run.advice
    assert not rlopt.run(env="small_tasks.py:Doors", batch=16, episodes=6400).advice


def test_after_far_too_small_a_rate_the_default_rate_is_advised():
    assert "Try the default rate" in rlopt.run(env=FOLLOW, lr=1e-9, episodes=320).advice
    on_a_task_with_a_preset = rlopt.run(lr=1e-9).advice
    assert "the default rate" in on_a_task_with_a_preset and "--preset" in on_a_task_with_a_preset


def test_a_preset_does_not_hide_that_the_rate_of_ones_own_optimizer_is_too_large():
    def sign(theta, grad, lr):
        return theta + lr * np.sign(grad)

    advice = rlopt.run(opt=sign, lr=10, seed=3).advice
    assert "Try a smaller rate: --lr 2." in advice and "without --lr or --opt" in advice


def test_an_own_optimizer_without_a_rate_is_sent_to_a_comparison_that_finds_one():
    Path("timid.py").write_text("def step(theta, grad, lr=1e-5): return theta + lr * grad")
    run = rlopt.run(opt="timid.py:step")
    assert run.final_return < 100 and "rlopt.compare and --opts" in run.advice
    result = rlopt.compare_optimizers(["timid.py:step"], seeds=3, tune_seeds=2, tunings=1, jobs=1)
    assert rlopt.run(**result.ranked[0].recommended).final_return > 475


@pytest.mark.parametrize(
    "curve, end, words",
    [
        ([0, 5, 10, 10], 10, ""),
        ([0, 5, 10, 10], 9.5, ""),
        ([0, 10, 10, 4], 4, "fell back from its best, a mean return of about 10"),
        ([0, 10, 10, 10], 2, "fell back"),
        ([0, 0, 0, 0], -0.05, "no better than untrained"),
    ],
)
def test_the_verdict_on_a_curve(curve, end, words):
    rng = np.random.default_rng(0)
    run = rlopt.run(env=FOLLOW, episodes=16)
    returns = np.repeat(curve, 400) + rng.normal(size=1600)
    advice = replace(run, returns=returns, final_returns=end + rng.normal(size=100)).advice
    assert words in advice and bool(advice) == bool(words)


def test_ties_at_the_best_return_are_no_trouble():
    assert not rlopt.run(max_episode_steps=100).advice


def test_a_preset_is_not_offered_for_another_limit():
    assert "--preset" in rlopt.run(episodes=16).advice
    assert "--preset" not in str(rlopt.run(episodes=16, max_episode_steps=100))


def test_an_entropy_bonus_that_blows_sigma_up_is_named():
    run = rlopt.run(env="Pendulum-v1", agent="ppo", lr=0.5, entropy=5, steps=100_000)
    assert run.status == "diverged" and "sigma grew" in run.reason and "--entropy" in run.reason
