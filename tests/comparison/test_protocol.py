import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt.comparison import runner
from rlopt.comparison.contenders import contenders_from
from rlopt.comparison.tasks import suite

SMALL = {"episodes": 160, "seeds": 4, "tunings": 2, "trials": 3, "tune_seeds": 2, "jobs": 1}
FIXED = {"lr": 0.2, "episodes": 160, "seeds": 2, "jobs": 1}
pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding")


def test_reported_seeds_are_fresh_and_shared_and_nothing_is_written(workdir):
    before, counts = set(workdir.parent.rglob("*")), []
    result = rlopt.compare_optimizers(
        ["sgd", "adam"], seed=10, callback=lambda *both: counts.append(both), **SMALL
    )
    rows = list(result.rows())
    sgd, adam = ([r["seed"] for r in rows if r["optimizer"] == name] for name in ("sgd", "adam"))
    assert set(sgd) == set(adam) and sorted(sgd)[:5] == [*range(10, 14), 1000011]
    phases = {(row["phase"], row["seed"]) for row in rows}
    assert len(phases) == len(set(sgd))  # No seed serves in two phases.
    first, second = winners = result["adam"].tuning.winners
    assert first != second
    runs = [
        rlopt.run(lr=lr, opt_args=dict(rest), seed=seed, episodes=160)
        for seed, ((_, lr), *rest) in enumerate(2 * winners, 10)
    ]
    assert_array_equal(result["adam"].scores, [run.returns.mean() for run in runs])
    assert_allclose(result["adam"].returns, [run.returns.reshape(10, 16).mean(1) for run in runs])
    assert (
        counts[0] == (0, len(rows)) and counts[-1] == (len(rows),) * 2 and counts == sorted(counts)
    )
    assert set(workdir.parent.rglob("*")) == before


def test_a_clear_winner_is_named():
    result = rlopt.compare_optimizers(["adam,lr=0.001", "adam"], tune_seeds=0, seeds=10)
    use, expect, others, caveat = result.verdict
    assert use == "Use adam. Train with:\npython -m rlopt.train --opt adam --lr 0.2"
    assert f"a mean return over training of {result['adam'].scores.mean():.1f} " in expect
    assert "adam lr=0.001 is worse than adam, by 4" in others and "not tuned" in caveat
    assert str(result).startswith("Use adam") and result.leaders == ["adam"]
    assert result.summary()["optimizers"][1]["solved"]["value"] == 0


def test_contenders_and_their_labels(workdir):
    specs = ["Adam", "adam,beta1=0.5", "adam:beta1=0.5", "opts.py:Sign shrink=2,label=my own"]
    found = contenders_from(specs)
    assert [c.label for c in found] == ["adam", "adam beta1=0.5", "adam beta1=0.5 (2)", "my own"]
    assert [one.named for one in found[2:]] == [{"beta1": 0.5}, {"shrink": 2}]


def test_any_setting_can_be_a_contender():
    def clipped(theta, grad, lr, clip=1.0):
        return theta + lr * grad.clip(-clip, clip)

    opts = [
        "adam,schedule=cosine,clip=none",
        "sgd,agent=ppo,epochs=2",
        "adam,policy=mlp,hidden=3,2",
    ]
    cosine, ppo, mlp = rlopt.compare_optimizers(opts, clip=9, **FIXED).standings
    assert cosine.scores[0] == rlopt.run(schedule="cosine", episodes=160).mean_return
    assert (ppo.config.agent_args["epochs"], ppo.config.baseline) == (2, "critic")
    assert (mlp.config.hidden, mlp.config.clip) == ([3, 2], 9)
    (own,) = rlopt.compare_optimizers([clipped], vary="clip=2", **FIXED).standings
    assert (own.config.clip, own.config.opt_args) == (None, {"clip": 2})


def test_every_combination_is_scored_over_the_same_budget():
    vary = ["batch=16,256", "baseline=none,value"]
    result = rlopt.compare_optimizers(["adam"], vary=vary, **FIXED | {"episodes": 320})
    assert len(result.standings) == len(result.figures()["facets"].axes) == 4
    run = rlopt.run(batch=256, baseline="value", episodes=320)
    assert len(run.returns) == 512
    assert result["adam batch=256 baseline=value"].scores[0] == run.returns[:320].mean()


def test_a_budget_in_steps_weighs_each_step_alike():
    result = rlopt.compare_optimizers(["adam"], **FIXED | {"episodes": None, "steps": 5000})
    run = rlopt.run(steps=5000)
    by_step = np.repeat(run.returns, run.lengths)[:5000]
    assert run.steps > 5000 and result["adam"].scores[0] == pytest.approx(by_step.mean())
    assert_allclose(result["adam"].returns[0], by_step.reshape(50, 100).mean(axis=1))


def test_the_metric_chooses_what_is_ranked():
    run = rlopt.run(episodes=160)
    final, evaluated = (
        rlopt.compare_optimizers(["adam"], metric=name, **FIXED) for name in ("final", "evaluated")
    )
    assert final["adam"].scores[0] == run.final_return and "a final return" in final.verdict[1]
    fresh = run.evaluate(30)
    assert abs(evaluated["adam"].scores[0] - fresh.mean()) <= 0.8 * fresh.std() + 10
    assert evaluated["adam"].scores[0] == run.final_return > run.returns[-100:].mean()


def test_several_tasks_have_references_of_their_own():
    tasks = {"env": ["CartPole-v1", "Acrobot-v1"], "references": "Acrobot-v1=-500,-80"}
    both, alone = (
        rlopt.compare_optimizers(o, **tasks | SMALL) for o in (["sgd", "adam"], ["adam"])
    )
    pole, arm = both.plan.tasks
    assert 20 < pole.low < 25 and (pole.high, arm.low, arm.high) == (475, -500, -80)
    assert_array_equal(both["adam"].scores, alone["adam"].scores)
    assert_allclose(both["adam"].scores[:, 1], (both.tasks[arm.name]["adam"].scores + 500) / 420)
    apart = rlopt.compare_optimizers(["adam"], env="Acrobot-v1", **SMALL)
    assert_array_equal(apart["adam"].scores, both.tasks[arm.name]["adam"].scores)
    singles = [row for row in alone.rows() if row["phase"] == "single"]
    scores = []
    for row in singles:
        run = rlopt.run(**alone["adam"].recommended, env=row["env"], seed=row["seed"])
        scores.append(both.tasks[row["env"]].task.normalized(run.mean_return))
    assert len(scores) == 8 and "env" not in alone["adam"].recommended
    assert alone["adam"].recommendation.score.value == pytest.approx(np.mean(scores))
    assert alone.tasks[arm.name]["adam"].recommended == apart["adam"].recommended


def test_a_preset_brings_its_settings_and_gives_no_head_start(monkeypatch):
    preset = {"opt": "adam", "lr": 0.5, "opt_args": {"beta1": 0.1}, "batch": 4, "steps": 900}
    monkeypatch.setattr("rlopt.comparison.planning.presets", lambda: {"CartPole-v1": preset})
    sizes = SMALL | {"episodes": None, "preset": True}
    result = rlopt.compare_optimizers(["sgd", "adam"], **sizes)
    assert "900 steps in batches of 4" in result.setup and "beta1" in result["adam"].tuning.typical
    result = rlopt.compare_optimizers(["sgd", "adam"], **sizes | {"tune_seeds": 0})
    assert [one.tuning.lr for one in result.standings] == [0.003, 0.5]


def test_what_explains_a_result_is_what_training_reports():
    figures = []
    rlopt.run(episodes=80, callback=figures.append)
    (one,) = rlopt.compare_optimizers(["adam"], **FIXED | {"episodes": 80, "seeds": 1}).standings
    for name in "kl", "signal_to_noise":
        assert one.figures[name] == pytest.approx(np.mean([each[name] for each in figures]))
    stuck = rlopt.compare_optimizers(["adam"], env="MountainCar-v0", **FIXED)["adam"]
    assert (one.figures["zero_gradients"], stuck.figures["zero_gradients"]) == (0, 1)


def test_a_diverged_run_is_counted_by_one_rule_everywhere(workdir):
    result = rlopt.compare_optimizers(["opts.py:Explodes"], **FIXED | {"lr": 0.5})
    sound = np.array([rlopt.run(opt="opts.py:Mine", seed=s, episodes=96).returns for s in range(2)])
    worst, (one,) = np.full(2, sound.min()), result.standings
    expected = (sound[:, :80].sum(axis=1) + 80 * worst) / 160
    for means in (
        one.scores,
        one.returns.mean(axis=1),
        [row["mean_return"] for row in result.rows()],
    ):
        assert_allclose(means, expected)
    assert [row["final_return"] for row in result.rows()] == list(worst)
    assert one.final_return.value == worst.mean() and "diverged in 2 of 2" in result.verdict[-1]


def test_a_comparison_goes_on_after_a_nan_reward(workdir):
    result = rlopt.compare_optimizers(["adam"], env="my_envs:NanIn40-v0", **FIXED)
    assert [row["status"] for row in result.rows()] == 2 * ["diverged"]  # as each would alone
    json.dumps(result.summary(), allow_nan=False)


@pytest.mark.parametrize("target", [200, 475])
def test_stopping_neither_lowers_a_score_nor_bends_a_curve(target):
    sizes = FIXED | {"episodes": 800}
    stopped, whole = (
        rlopt.compare_optimizers(["adam"], stop_return=x, **sizes) for x in (target, None)
    )
    assert_array_equal(stopped["adam"].returns, whole["adam"].returns)
    row, other = next(stopped.rows()), next(whole.rows())
    assert row == other | {"stopped_at": len(rlopt.run(stop_return=target).returns)}


def test_a_slow_comparison_starts_with_an_estimate(monkeypatch, capsys):
    monkeypatch.setattr("rlopt.comparison.planning._seconds", lambda setup: (60, 3600))
    rlopt.compare_optimizers(["sgd", "adam"], quiet=False, **FIXED)
    assert "4 runs will take about 4 min, or up to 4.0 h" in capsys.readouterr().err
    assert "up to" not in runner._estimate(4, 100, 100)


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"seeds": 0}, "--seeds"),
        ({"opts": []}, "--opts"),
        ({"opts": ["adam", "adm"]}, "Did you mean adam"),
        ({"opts": ["sgd,beta=0.5"]}, "SGD takes lr"),
        ({"opts": ["sgd,episodes=5"]}, "cannot be set for one contender"),
        ({"opts": ["sgd,batch=x"]}, "--batch must be"),
        ({"opts": ["sgd,hidden=[1"]}, "brackets closed"),
        ({"opts": {"two\nlines": "sgd"}}, "one line"),
        ({"seeds": 1_000_000}, "the limit is"),
        ({"vary": "batch"}, "--vary must be"),
        ({"vary": "batch=1,2,3,4 gamma=0.9,1"}, "56 contenders"),
        ({"vary": "batch=2,4", "opts": "sgd,batch=8"}, "fixes batch"),
        ({"env": ["CartPole-v1", "Nope-v0"]}, "Nope"),
        ({"env": []}, "--env"),
        ({"references": "Acrobot-v1=0,1"}, "not one of the tasks"),
        ({"references": "CartPole-v1=1,1"}, "LOW under HIGH"),
        ({"against": "adm"}, "one of the contenders"),
        ({"margin": "0%"}, "--margin must be"),
        ({"margin": 9, "env": ["CartPole-v1", "Acrobot-v1"]}, "more than a whole task's range"),
        ({"minutes": -1}, "--minutes must be"),
        ({"metric": "best"}, "one of mean, final, evaluated"),
        ({"epsodes": 3}, "Did you mean episodes"),
        ({"callback": 3}, "must be a function"),
        ({"resume": "nowhere", "out": None}, "not a comparison"),
    ],
)
def test_mistakes_are_refused_and_leave_no_folder(workdir, settings, words):
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.compare_optimizers(**{"out": "c"} | settings)
    assert not Path("c").exists()


def test_the_suite_is_compiled_and_its_references_are_true():
    result = rlopt.compare_optimizers(["sgd"], suite="quick", lr=0, seeds=3, jobs=1)
    assert list(result.tasks) == list(suite("classic")) and len(result.tasks) == 8
    assert result.engine == "compiled collector"
    assert abs(result["sgd"].scores.mean(axis=0)).max() < 0.05  # at a rate of 0, it stays untrained


def test_tasks_of_one_name_are_all_kept(workdir):
    for folder in "a", "b":
        Path(folder).mkdir()
        Path(folder, "envs.py").write_text("from my_envs import Bandit")
    result = rlopt.compare_optimizers(
        ["sgd"], env=["a/envs.py:Bandit", "b/envs.py:Bandit"], **FIXED
    )
    assert list(result.tasks) == ["Bandit", "Bandit (2)"]
