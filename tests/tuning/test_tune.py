"""A search from start to end, for a second or two."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlopt
from rlopt import evaluate
from rlopt.tuning import clock, search
from rlopt.tuning.keeper import Keeper
from rlopt.tuning.stages import Stage

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
FOLLOW = "small_tasks.py:Follow"
BRIEF = {"minutes": 0.03, "jobs": 1}
STORED = Path(__file__).parents[1] / "fixtures" / "tuning1"


def journal(folder):
    path = Path(folder, "journal.jsonl")
    return path.read_text().splitlines() if path.exists() else []


def assert_its_config_gives_its_policy(folder, **parts):
    """A busy machine may cut a run short, and then its settings go on from where it stopped."""
    kept = rlopt.load(folder)
    again = rlopt.run(config=f"{folder}/config.toml", **parts)
    assert_array_equal(again.returns[: len(kept.returns)], kept.returns)
    assert_array_equal(again.theta, rlopt.run(resume=folder, **parts).theta)


@pytest.mark.parametrize("env", [FOLLOW, "small_tasks.py:Storage", "FrozenLake-v1"])
def test_the_result_is_an_ordinary_run_folder(env):
    run = rlopt.tune(env=env, out="t", **BRIEF)
    assert isinstance(run, rlopt.Run) and run.folder == Path("t")
    assert_array_equal(rlopt.load("t").theta, run.theta)
    findings = run.findings
    again = rlopt.load("t").evaluate(len(findings.returns), findings.greedy)
    assert_array_equal(again, findings.returns)
    assert findings.trials == len(journal("t"))
    curve = EventAccumulator("t").Reload().Scalars("episode/return")
    assert curve[-1].step == len(run.returns)
    assert_its_config_gives_its_policy("t")


def test_the_score_comes_from_episodes_that_chose_nothing():
    run = rlopt.tune(env=FOLLOW, out="t", **BRIEF)
    choosing = json.loads(Path("t/tuning.json").read_text())["champion"]["returns"]
    assert not set(choosing) & {*run.findings.returns, *run.final_returns}


def test_a_named_budget_holds_and_the_search_improves_on_its_first_trial():
    run = rlopt.tune(env=FOLLOW, steps=2000, out="t", minutes=0.08, jobs=1)
    scores = [json.loads(line)["score"] for line in journal("t")]
    champion = json.loads(Path("t/tuning.json").read_text())["champion"]
    assert run.config.steps == 2000
    assert np.mean(champion["returns"]) >= scores[0]


def test_short_trials_lead_to_longer_ones(monkeypatch):
    def two_stages(start, end, pace):
        return [Stage(0.05, start + 0.5, 1), Stage(1, end, 1)]

    monkeypatch.setattr(search, "stages_for", two_stages)
    rlopt.run(agent="ppo", policy="mlp", hidden=[32, 32], episodes=2)  # This compiles.
    rlopt.tune(hidden=[32, 32], activation="tanh", out="t", minutes=0.1, jobs=1)
    *earlier, last = map(json.loads, journal("t"))
    assert last["stage"] == 1
    assert last["candidate"] == max(earlier, key=lambda t: t["score"] or 0)["candidate"]


def test_objects_from_python_and_no_folder():
    from small_tasks import Follow

    class Plain(rlopt.Optimizer):
        def step(self, theta, grad):
            return theta + self.lr * grad

    def rule(observation):
        return np.zeros(1)

    run = rlopt.tune(env=Follow(), opt=Plain, against=rule, **BRIEF)
    assert run.folder is None and not Path("runs").exists()
    assert "Plain" in type(run.optimizer).__name__
    match = run.against(rule, len(run.findings.returns), run.findings.greedy)
    assert_array_equal(match.rule, run.findings.match.rule)
    assert match.verdict in str(run)


def test_the_command_with_two_workers_and_the_commands_that_it_prints(cli, capsys):
    Path("rule.py").write_text("def rule(observation):\n    return [0.0]\n")
    flags = "--env", FOLLOW, "--minutes", 0.05, "--against", "rule.py:rule", "--jobs", 2
    said = cli("tune", *flags).stdout
    assert "The rule's:" in said and len(journal("runs/tune_Follow")) >= 2
    words = shlex.split(re.search("Evaluate: +(.*)", said)[1], posix=False)
    assert not evaluate.main([*words[3:-1], "5"])
    assert "The rule's:" in capsys.readouterr().out
    assert_its_config_gives_its_policy("runs/tune_Follow")


@pytest.mark.usefixtures("cluster")
def test_a_dask_cluster_without_the_users_files(free_port):
    rlopt.tune(env=FOLLOW, out="t", minutes=0.03, scheduler=f"127.0.0.1:{free_port}")
    assert len(journal("t")) >= 2
    assert_its_config_gives_its_policy("t")


def test_ctrl_c_leaves_the_best_so_far_and_a_resume_goes_on(monkeypatch, capsys):
    keep = Keeper.keep

    def keep_and_stop(self, *arguments):
        keep(self, *arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Keeper, "keep", keep_and_stop)
        rlopt.tune(env=FOLLOW, steps=500, out="t", minutes=0.1, jobs=1)
    assert "rlopt.tune --resume t" in capsys.readouterr().out
    assert rlopt.load("t").steps >= 500 and len(first := journal("t")) == 1

    assert rlopt.tune(resume="t", jobs=1).findings.is_finished
    finished = journal("t")
    assert finished[:1] == first and len(finished) > 1
    rlopt.tune(resume="t", jobs=1)
    assert journal("t") == finished
    rlopt.tune(resume="t", **BRIEF)
    assert json.loads(journal("t")[-1])["round"] == 1
    assert_its_config_gives_its_policy("t")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT for one process")
@pytest.mark.parametrize("how", ["interrupted", "killed"])
def test_a_real_interruption_leaves_a_policy(start, wait_for, how):
    flags = "--env", FOLLOW, "--steps", 500, "--minutes", 4, "--jobs", 2, "--out", "t"
    process = start("-m", "rlopt.tune", *flags)
    wait_for(Path("t/tuning.json").exists)
    if how == "killed":
        start.kill(process)
    else:
        process.send_signal(signal.SIGINT)
        said = process.communicate()[0]
        assert process.returncode == 130 and "so far" in said and "Traceback" not in said
    assert len(rlopt.load("t").evaluate(2)) == 2
    assert rlopt.tune(resume="t", **BRIEF).findings.is_finished


def test_a_resume_refuses_other_settings_and_other_code():
    rlopt.tune(env=FOLLOW, gamma=0.9, out="t", **BRIEF)
    before = Path("t/checkpoint.npz").read_bytes()
    for change in {"gamma": 0.5}, {"steps": 100}:
        with pytest.raises(rlopt.UserError, match="cannot change"):
            rlopt.tune(resume="t", **change, **BRIEF)
    with Path("small_tasks.py").open("a") as file:
        file.write("\nEDITED = True\n")
    with pytest.raises(rlopt.UserError, match="code has changed"):
        rlopt.tune(resume="t", **BRIEF)
    assert Path("t/checkpoint.npz").read_bytes() == before


def test_a_stored_search_still_opens_and_goes_on():
    shutil.copytree(STORED, "t")
    stored = rlopt.load("t")
    assert_array_equal(rlopt.tune(resume="t").theta, stored.theta)
    assert rlopt.tune(resume="t", **BRIEF).findings.trials > len(journal(STORED))


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"minutes": 0}, "--minutes must be"),
        ({"minutes": 1e9}, "--minutes must be"),
        ({"minuets": 1}, "no setting 'minuets'"),
        ({"against": "nothing"}, "--against must name a function"),
        ({"resume": "."}, "not written by rlopt.tune"),
        ({"env": "Nowhere-v0"}, "Nowhere"),
        ({"env": FOLLOW, "opt": "sgd", "lr": 1e300, **BRIEF}, "every trial diverged"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(settings, words):
    where = {} if "resume" in settings else {"out": "t"}
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.tune(**settings, **where)
    assert not Path("t").exists()


def test_a_rule_that_fails_does_so_before_the_search():
    with pytest.raises(rlopt.UserError, match="must return an action"):
        rlopt.tune(env=FOLLOW, against=lambda observation: "left", out="t", **BRIEF)
    assert not Path("t").exists()


def test_a_folder_with_results_is_not_overwritten():
    rlopt.run(episodes=16, out="t")
    with pytest.raises(rlopt.UserError, match="already holds"):
        rlopt.tune(out="t", **BRIEF)


def test_importing_the_module_does_not_hide_the_function():
    code = "import rlopt.tune\nfrom rlopt import tune\nassert tune is rlopt.tune\ntune(minutes=-1)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "--minutes must be" in done.stderr


def test_a_trial_has_no_more_episodes_than_can_be_written_in_time(monkeypatch):
    monkeypatch.setattr(clock, "EPISODES_FOR_A_SECOND", 10)
    assert len(rlopt.tune(env=FOLLOW, batch=2, **BRIEF).returns) <= 20
