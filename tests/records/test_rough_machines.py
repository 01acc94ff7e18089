"""Machines on which caches, locks, homes and files do not behave."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlopt
from rlopt.records import run_folder


def test_a_tilde_is_the_home_folder(workdir, tmp_path):
    (tmp_path / "job.toml").write_text("episodes = 16")
    assert rlopt.run(out="~/x", config="~/job.toml").folder == tmp_path / "x"
    assert len(rlopt.run(resume=Path("~/x"), episodes=32).returns) == len(rlopt.load("~/x").returns)
    assert not Path("~").exists()


def test_no_home_folder(workdir, monkeypatch):
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    rlopt.run(opt="opts.py:Mine", episodes=16, out="run")
    with pytest.raises(rlopt.UserError, match="name it yourself"):
        rlopt.run(resume="run")
    assert len(rlopt.run(resume="run", opt="opts.py:Mine", episodes=32).returns) == 32


def test_the_users_own_agents_folder(cli):
    Path("agents").mkdir()
    Path("agents/dqn.py").write_text("raise SystemExit('mine')")
    cli("train", "--episodes", 16, "--engine", "gymnasium")
    Path("agents/reinforce.py").write_text("raise SystemExit('mine')")
    assert "reinforce.py hides" in cli("train", code=2).stderr


def test_running_out_of_memory_is_one_line():
    with pytest.raises(rlopt.UserError, match="not enough memory: lower --batch"):
        rlopt.run(baseline=lambda batch: np.empty(2**58, np.uint8))


def test_a_damaged_or_unwritable_numba_cache_stops_nothing(cli):
    env = {"NUMBA_CACHE_DIR": str(Path("cache").absolute())}
    expected = cli("train", "--episodes", 32, env=env).stdout.splitlines()[:3]
    (index,) = Path("cache").rglob("*.nbi")
    index.write_bytes(b"")
    assert cli("train", "--episodes", 32, env=env).stdout.splitlines()[:3] == expected
    assert index.stat().st_size  # and it is mended
    index.unlink()
    index.mkdir()  # which not even root can write to
    assert cli("train", "--episodes", 32, env=env).stdout.splitlines()[:3] == expected


def test_numba_switched_off(cli):
    shown = cli("train", "--episodes", 32, env={"NUMBA_DISABLE_JIT": "1"}).stdout
    assert "gymnasium collector" in shown and "Finished" in shown


@pytest.mark.parametrize("name", ["checkpoint.npz", "summary.json", "episodes.csv", "curve.png"])
@pytest.mark.parametrize("failures", [2, 9])
def test_a_file_that_is_held_open_for_a_while_is_saved_later(workdir, monkeypatch, name, failures):
    real, refused = os.replace, []

    def replace(source, target):
        if Path(target).name == name and len(refused) < failures:
            refused.append(target)
            raise PermissionError(errno.EACCES, "in use")
        real(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(run_folder, "SECONDS_BETWEEN_SAVES", 0)
    run = rlopt.run(episodes=96, out="run")
    assert len(refused) == failures and rlopt.load("run").summary() == run.summary()
    assert_array_equal(np.loadtxt("run/episodes.csv", delimiter=",", skiprows=1)[:, 1], run.returns)
    assert not list(Path("run").glob("*.partial"))


@pytest.mark.parametrize("code", ["ENOLCK", "EOPNOTSUPP", "ENOSYS"])
@pytest.mark.filterwarnings("ignore:flock")
def test_a_file_system_without_locks(workdir, monkeypatch, code):
    def flock(*_):
        raise OSError(getattr(errno, code), "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    rlopt.run(episodes=16, out="run")
    assert len(rlopt.run(resume="run", episodes=32).returns) == 32


def test_running_out_of_memory_anywhere_in_training_is_a_sentence(monkeypatch):
    monkeypatch.setattr("agents.reinforce.estimate", lambda *_: np.empty(2**58, np.uint8))
    with pytest.raises(rlopt.UserError, match="^training failed, because there is not enough"):
        rlopt.run()


@pytest.mark.parametrize(
    "missing",
    [
        "numba.np.arrayobj.populate_array",
        "numba.core.caching.FunctionCache",
        "numba.core.cgutils.alloca_once",
    ],
)
@pytest.mark.parametrize("task", ["CartPole-v1", "FrozenLake-v1"])
def test_a_numba_that_lacks_a_private_name_leaves_the_run_to_gymnasium(start, missing, task):
    code = (
        f"import numba, {missing.rpartition('.')[0]}, rlopt.train\n"
        f"del {missing}\n"
        f"rlopt.train.main(['--episodes', '32', '--env', '{task}'])"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(Path("empty").absolute())}
    shown = start("-c", code, env=env).communicate()[0]
    assert "gymnasium collector (the compiled collector could not be built" in shown
    assert "Finished after 32 episodes" in shown
