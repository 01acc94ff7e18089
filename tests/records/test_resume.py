import json
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlopt
from rlopt.optimizers import OPTIMIZERS, Adam
from rlopt.records import files

pytestmark = [
    pytest.mark.usefixtures("no_pictures"),
    pytest.mark.filterwarnings("ignore:.*(Overriding|share an object)"),
]
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")
LONG = "--episodes", 200_000, "--opt", "rmsprop", "--baseline", "running", "--max-episode-steps", 60
LONG += "--batch", 16

EVERY_OPTIMIZER = [
    {"opt": opt, "engine": engine, "max_episode_steps": 60}
    for opt in [*OPTIMIZERS, "opts.py:Hoarder"]
    for engine in ("compiled", "gymnasium")
]
EVERY_SETTING = [
    {"policy": "mlp", "hidden": 4, "baseline": "value", "l2": 0.1, "entropy": 0.01},
    {"policy": "sigmoid", "batch": 1, "clip": 5, "l1": 0.1, "exact_discount": True},
    {"features": "tiles", "schedule": "inverse-sqrt", "env": "Acrobot-v1"},
    {"stop_plateau": 1000, "stop_gradient": 1e-9, "stop_return": 499, "patience": 9},
    {"env": "my_envs:Grid-v0", "env_args": {"goals": (0, 1)}},
]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_resume_in_a_new_process_is_exact(start):
    cases = dict(enumerate(EVERY_OPTIMIZER + EVERY_SETTING))
    for name, settings in cases.items():
        rlopt.run(episodes=160, out=f"part{name}", **settings)
    code = f"import rlopt\nfor n in {list(cases)}: rlopt.run(resume=f'part{{n}}', episodes=320)"
    process = start("-c", code)
    for name, settings in cases.items():
        rlopt.run(episodes=320, out=f"whole{name}", **settings)
    assert process.wait() == 0, process.stdout.read()
    for name in cases:
        for file in "episodes.csv", "summary.json", "config.toml":
            assert contents(f"part{name}")[file] == contents(f"whole{name}")[file], cases[name]
        with (
            np.load(f"part{name}/checkpoint.npz") as a,
            np.load(f"whole{name}/checkpoint.npz") as b,
        ):
            assert_array_equal(a["theta"], b["theta"])


@pytest.mark.parametrize(
    "first, then, words",
    [
        ({}, {"opt": "sgd"}, "--opt from adam to sgd"),
        ({}, {"opt": Adam(beta1=0.1)}, "--opt-args"),
        ({}, {"seed": 1}, "--seed"),
        ({}, {"opt": Adam(lr=0.001)}, "--lr"),
        ({}, {"out": "other"}, "--out"),
        ({}, {"episodes": 16}, "already played"),
        ({"schedule": "linear"}, {"episodes": 64}, "linear schedule"),
        ({"schedule": "cosine"}, {"episodes": 64}, "cosine schedule"),
    ],
)
def test_a_resume_that_would_be_another_run_is_refused(workdir, first, then, words):
    rlopt.run(episodes=32, out="run", **first)
    before = contents("run")
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.run(resume="run", **then)
    assert contents("run") == before


def test_an_edit_to_the_saved_config_is_followed_or_refused(workdir):
    rlopt.run(episodes=32, out="run")
    file = Path("run/config.toml")
    file.write_text(file.read_text().replace("episodes = 32", "episodes = 48"))
    assert len(rlopt.run(resume="run").returns) == 48
    file.write_text(file.read_text().replace("lr = 0.2", "lr = 0.3"))
    with pytest.raises(rlopt.UserError, match="was edited.*--lr from 0.2 to 0.3"):
        rlopt.run(resume="run")


def test_the_original_settings_may_be_repeated(workdir):
    settings = {"opt": "Adam", "opt_args": {"beta1": 0.5}, "engine": "auto", "schedule": "linear"}
    first = rlopt.run(episodes=30, out="run", **settings)
    assert_array_equal(rlopt.run(resume="run", episodes=30, **settings).theta, first.theta)


def test_a_class_from_no_file_resumes_when_passed_again(workdir):
    class Local(Adam):
        pass

    rlopt.run(opt=Local(), episodes=32, out="run")
    with pytest.raises(rlopt.UserError, match="pass the Local again"):
        rlopt.run(resume="run")
    resumed = rlopt.run(resume="run", opt=Local(), episodes=64)
    assert_array_equal(resumed.theta, rlopt.run(episodes=64).theta)


def unbroken():
    run = rlopt.run(
        episodes=200_000, batch=16, opt="rmsprop", baseline="running", max_episode_steps=60
    )
    return np.array([np.arange(1, 200_001), run.returns, run.lengths]).T


def rows(folder):
    return np.loadtxt(f"{folder}/episodes.csv", delimiter=",", skiprows=1)


@posix
def test_ctrl_c_saves_and_prints_the_resume_command(cli, start, wait_for):
    process = start("-m", "rlopt.train", *LONG, "--out", "a run")
    wait_for(Path("a run/summary.json").exists)
    process.send_signal(signal.SIGINT)
    shown = process.communicate()[0]
    assert process.returncode == 130 and "python -m rlopt.train --resume 'a run'" in shown
    summary = json.loads(Path("a run/summary.json").read_text())
    assert (
        summary["status"] == "interrupted" and summary["episodes"] == len(rows("a run")) < 200_000
    )
    cli("train", "--resume", "a run")
    assert_array_equal(rows("a run"), unbroken())


def test_a_killed_run_resumes_and_holds_its_folder_until_then(cli, start, wait_for):
    Path("slow.py").write_text(
        "import time, rlopt, rlopt.optimizers as o\n"
        "step = o.RMSProp.step\n"
        "o.RMSProp.step = lambda *a: time.sleep(0.01) or step(*a)\n"
        "import sys, rlopt.train; rlopt.train.main(sys.argv[1:])"
    )
    process = start("slow.py", *LONG, "--out", "run")
    wait_for(lambda: Path("run/summary.json").exists() and len(rows("run")) > 16)
    assert "another process" in cli("train", "--resume", "run", code=2).stderr
    start.kill(process)
    with Path("run/episodes.csv").open("a") as file:
        file.write("99999,1.0,1\n100000,2")  # as if the kill had come in the middle of a save
    cli("train", "--resume", "run")
    assert_array_equal(rows("run"), unbroken())


@posix
def test_a_full_disk_leaves_the_last_checkpoint_whole(cli):
    import resource

    cli("train", *LONG, "--episodes", 160, "--out", "run")
    small = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))  # noqa: E731
    error = cli("train", "--resume", "run", *LONG, code=2, preexec_fn=small).stderr
    assert "cannot write to run: File too large" in error
    assert len(rlopt.load("run").returns) >= 160
    cli("train", "--resume", "run", *LONG)
    assert_array_equal(rows("run"), unbroken())


def test_a_failed_write_keeps_the_old_file(tmp_path):
    files.write_text(tmp_path / "file", "old")
    with pytest.raises(OSError), files.replacing(tmp_path / "file") as file:
        file.write(b"half")
        raise OSError
    assert contents(tmp_path) == {"file": b"old"}


@pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, which not even root can write to")
def test_a_read_only_place_is_explained(cli):
    assert "cannot write to /proc/run" in cli("train", "--out", "/proc/run", code=2).stderr


@pytest.mark.parametrize("damage", ["cut", "empty", "flipped", "foreign", "pickled", "newer"])
def test_a_bad_checkpoint_is_refused(cli, damage):
    rlopt.run(episodes=32, out="run")
    path = Path("run/checkpoint.npz")
    whole, arrays = path.read_bytes(), dict(np.load(path))
    if damage in ("cut", "empty", "flipped"):
        flipped = whole.replace(arrays["theta"].tobytes(), (-arrays["theta"]).tobytes())
        path.write_bytes({"cut": whole[:-200], "empty": b"", "flipped": flipped}[damage])
    elif damage == "foreign":
        np.savez(path, weights=np.zeros(3))
    else:
        change = {"theta": np.array([{}])} if damage == "pickled" else {"format_version": 5}
        np.savez(path, **arrays | change)
    before, words = contents("run"), "upgrade rlopt" if damage == "newer" else "damaged"
    with pytest.raises(rlopt.UserError, match=words):
        rlopt.run(resume="run")
    assert words in cli("evaluate", "run", code=2).stderr
    assert contents("run") == before


def test_a_folder_from_elsewhere_runs_its_code_only_when_asked(cli):
    for file in "opts.py", "my_envs.py":
        with Path(file).open("a") as source:
            source.write(f"\nopen('{file}.ran', 'w').close()\n")
    own = "--opt", "opts.py:Mine", "--env", "my_envs:Grid-v0"
    cli("train", *own, "--episodes", 32, "--out", "mine")
    cli("train", "--resume", "mine", "--episodes", 48)
    shutil.copytree("mine", "sent")
    for marker in Path().glob("*.ran"):
        marker.unlink()
    for command in (
        ["train", "--resume", "sent"],
        ["train", "--config", "sent/config.toml"],
        ["evaluate", "sent"],
    ):
        assert "If you trust that code" in cli(*command, code=2).stderr
    assert not list(Path().glob("*.ran"))
    cli("evaluate", "sent", *own[2:])
    assert [marker.name for marker in Path().glob("*.ran")] == ["my_envs.py.ran"]
    assert "after 64 episodes" in cli("train", "--resume", "sent", *own, "--episodes", 64).stdout
