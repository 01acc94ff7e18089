import csv
import json
import os
import shlex
import signal
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import pytest

import rlopt
from rlopt import compare, train
from rlopt.comparison.isolation import Isolated, Shipped
from rlopt.comparison.jobs import Job
from rlopt.comparison.outcomes import Key
from rlopt.settings.setup import Setup

pytestmark = pytest.mark.filterwarnings("ignore:.*(Overriding|share an object)")
JOBS = {
    "compiled": "--opts adam,beta1=0.5 opts.py:Hoarder --episodes 160 --seeds 5 --tune-seeds 2 "
    "--tunings 2 --trials 4 "
    "--policy mlp --hidden 3 --schedule cosine --l2 1e-5 --exact-discount --stop-return=-1e-05",
    "gymnasium": "--opts sgd opts.py:Sign --env my_envs:Grid-v0 --env-args goals=(0,1) "
    "--episodes 8 --batch 1 --seeds 3 --tune-seeds 1 --tunings 1 --trials 3",
}
LONG = "--opts", "sgd", "adam", "--seeds", 60, "--tunings", 2, "--episodes", 480, "--jobs", 2


def table(folder):
    return Path(folder, "runs.csv").read_text(encoding="utf-8")


def journal(folder):
    path = Path(folder, "journal.jsonl")
    return path.read_bytes().splitlines() if path.exists() else []


@pytest.mark.parametrize("job", JOBS)
def test_one_worker_two_workers_and_a_rows_command_agree(workdir, no_pictures, job):
    for workers in "1", "2":
        compare.main([*JOBS[job].split(), "--jobs", workers, "--out", workers])
    assert table("1") == table("2")
    for number, row in enumerate(list(csv.DictReader(table("1").splitlines()))[::-5]):
        words = [word.strip('"') for word in shlex.split(row["command"], posix=os.name != "nt")]
        assert words[:3] == ["python", "-m", "rlopt.train"]
        train.main([*words[3:], "--out", f"row{number}"])
        summary = json.loads(Path(f"row{number}/summary.json").read_text())
        for name in "mean_return", "final_return", "steps", "status":
            assert str(summary[name]) == row[name]


@pytest.mark.usefixtures("cluster", "no_pictures")
def test_a_dask_cluster_without_the_users_files_agrees_and_reports_a_death(tmp_path, free_port):
    address = f"127.0.0.1:{free_port}"
    for name, job in JOBS.items():
        compare.main([*job.split(), "--jobs", "1", "--out", name])
        compare.main([*job.split(), "--scheduler", address, "--out", f"{name}-dask"])
        assert table(name) == table(f"{name}-dask")
    (tmp_path / "elsewhere" / "die").touch()
    with pytest.raises(rlopt.UserError, match="worker process died"):
        rlopt.compare_optimizers(["opts.py:Fragile"], lr=0.01, seeds=2, scheduler=address)


def test_a_dask_cluster_without_workers_says_so(start, wait_for, free_port):
    distributed = pytest.importorskip("distributed")
    place = {"host": "127.0.0.1", "scheduler_port": free_port, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, **place) as empty:
        process = start(
            "-m", "rlopt.compare", "--opts", "sgd", "--scheduler", empty.scheduler_address
        )
        assert "has no workers" in process.stdout.readline()
        start.kill(process)


def test_a_worker_with_another_learner_refuses():
    setup = Setup.of({})
    shipped = replace(Shipped.of(Isolated.of(setup.sources), setup.config), version="another")
    key = Key("adam", "CartPole-v1", "report", 0, 0, (("lr", 0.1),), 0)
    done, failure, _ = Job([key], setup.config, shipped, None, "mean")()
    assert not done and "other code" in str(failure[1])


def test_classes_from_a_notebook_reach_the_workers(monkeypatch, capsys):
    class Halved(rlopt.optimizers.SGD):
        def step(self, theta, grad):
            return super().step(theta, grad / 2)

    class Windy(gym.envs.classic_control.CartPoleEnv):
        pass

    monkeypatch.setitem(gym.registry, "Windy-v0", gym.envs.registration.EnvSpec("Windy-v0", Windy))
    for env in "CartPole-v1", "Windy-v0":
        opts = [Halved(lr=0.002), "sgd,lr=0.001"]
        result = rlopt.compare_optimizers(opts, env=env, tune_seeds=0, seeds=3, episodes=48, jobs=2)
        assert result.pairs[0].difference == (0, 0, 0)
        assert [bool(row["command"]) for row in result.rows()][::3] == [False, env != "Windy-v0"]
    assert "one process" not in capsys.readouterr().err


def test_a_class_that_repeats_its_parents_value_reaches_the_workers(capsys):
    class Steady(rlopt.optimizers.SGD):
        repeats = 1

    class Same(Steady):
        repeats = 1

    job = {"lr": 0.001, "seeds": 3, "episodes": 48}
    rlopt.compare_optimizers([Same], **job, jobs=2)
    assert "one process" not in capsys.readouterr().err


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_broken_off_comparison_resumes_to_the_unbroken_one(no_pictures, start, wait_for, how):
    if how == "interrupt" and os.name == "nt":
        pytest.skip("needs POSIX signals")
    process = start("-m", "rlopt.compare", *LONG, "--out", "broken", start_new_session=True)
    wait_for(lambda: len(journal("broken")) > 30)
    if how == "kill":
        process.kill()
        process.communicate()  # which returns once the workers, who share its output, are gone too
        with Path("broken/journal.jsonl").open("ab") as file:
            file.write(b'{"status":"fini')
    else:
        os.killpg(process.pid, signal.SIGINT)
        shown = process.communicate()[0]
        assert "--resume broken" in shown and "Traceback" not in shown and process.returncode == 130
    assert len(journal("broken")) < 2 * (60 + 2 * 47 + 100)
    compare.main(["--resume", "broken", "--jobs", "1"])
    compare.main([*map(str, LONG), "--out", "whole", "--jobs", "1"])
    assert table("broken") == table("whole")
    assert len(journal("broken")) <= len(journal("whole")) + 2  # nothing was run twice


@pytest.mark.parametrize(
    "fault, words", [("raise", "the spring broke"), ("die", "worker process died")]
)
def test_a_failure_names_its_cause_and_loses_no_finished_run(cli, no_pictures, fault, words):
    flags = "--opts", "adam", "opts.py:Fragile", "--lr", 0.2, "--seeds", 100, "--jobs", 2
    Path(fault).touch()
    error = cli("compare", *flags, "--out", "c", code=2).stderr
    assert words in error and "--resume c" in error
    kept = journal("c")
    assert len(kept) >= (100 if fault == "raise" else 60)  # a dead worker takes its own job along
    Path(fault).unlink()
    compare.main(["--resume", "c", "--jobs", "1"])
    assert journal("c")[: len(kept)] == kept and len(journal("c")) == 200


def test_a_process_that_has_trained_already_still_uses_its_workers(capsys):
    rlopt.run(agent="ppo", episodes=32, callback=len)
    rlopt.compare_optimizers(["sgd"], lr=0.001, seeds=3, episodes=48, jobs=2)
    assert "one process" not in capsys.readouterr().err
