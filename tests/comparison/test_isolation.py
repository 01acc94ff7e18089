"""Each run of a comparison is the run that its settings name: no other run or code gets into it."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.utils import EzPickle
from numpy.testing import assert_array_equal

import rlopt
from agents import reinforce
from rlopt.optimizers import SGD

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
SMALL = {"lr": 0.003, "seeds": 3, "episodes": 64}
CELL = """
import numpy as np, rlopt
SIGN, LOG = 1, []
class Mine(rlopt.Optimizer):
    seen = []
    def step(self, theta, grad, calls=[]):
        self.seen.append(grad), LOG.append(0), calls.append(0)
        type(self).total = getattr(self, "total", 0) + 1
        rate = self.lr * len(LOG) / len(calls) ** 2 * self.total
        return theta + SIGN * rate * np.mean(self.seen, axis=0)
"""


def scores(opt, jobs, **settings):
    return rlopt.compare_optimizers([opt], jobs=jobs, **SMALL | settings).standings[0].scores


def notebook(source=CELL):
    exec(compile(source, "<cell>", "exec"), cell := {"__name__": "__main__"})
    return cell


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "owner, name, edit",
    [
        (SGD, "step", lambda self, theta, grad: theta - self.lr * grad),
        (reinforce, "returns_to_go", lambda rewards, gamma: -rewards),
        (CartPoleEnv, "step", lambda self, action: (self.state, 0.5, True, False, {})),
    ],
)
@pytest.mark.filterwarnings("ignore:using Gymnasium")
def test_workers_do_not_miss_an_edit_made_in_this_process(monkeypatch, owner, name, edit):
    usual = scores("sgd", 1)
    monkeypatch.setattr(owner, name, edit)
    assert_array_equal(scores("sgd", 2), edited := scores("sgd", 1))
    assert (edited != usual).all()


def test_workers_see_a_modules_variable(monkeypatch, capsys):
    Path("knobs.py").write_text("SIGN = 1")
    Path("turned.py").write_text(
        "import knobs\ndef rule(theta, grad, lr): return theta + knobs.SIGN * lr * grad"
    )
    monkeypatch.delitem(sys.modules, "knobs", raising=False)
    rule, usual = __import__("turned").rule, scores("sgd", 2)
    sys.modules["knobs"].SIGN = -1
    assert_array_equal(scores(rule, 2), turned := scores(rule, 1))
    assert (turned < usual).all() and not capsys.readouterr().err


@pytest.mark.parametrize("jobs", [1, 2])
def test_state_on_a_class_or_in_a_module_does_not_leak(jobs, capsys):
    Path("mine.py").write_text(CELL)
    alone = [
        rlopt.run(opt="mine.py:Mine", lr=0.003, episodes=64, seed=s).mean_return for s in range(3)
    ]
    cell = notebook()
    for opt in "mine.py:Mine", cell["Mine"]:
        assert_array_equal(scores(opt, jobs), alone)
    assert cell["LOG"] == cell["Mine"].seen == [] and not capsys.readouterr().err


@pytest.mark.parametrize("edit", [("theta + SIGN", "theta - SIGN"), ("= 1, []", "= -1, []")])
def test_a_finished_comparison_is_neither_mixed_with_an_edit_nor_replaced(edit):
    Path("mine.py").write_text(CELL)
    first = scores(notebook()["Mine"], 1, out="cell")
    scores("mine.py:Mine", 1, out="file")
    assert_array_equal(scores(notebook()["Mine"], 1, resume="cell"), first)
    Path("mine.py").write_text(edited := CELL.replace(*edit))
    for folder, opt in ("cell", notebook(edited)["Mine"]), ("file", "mine.py:Mine"):
        before = contents(folder)
        with pytest.raises(rlopt.UserError, match="Mine has changed since"):
            scores(opt, 1, resume=folder)
        assert contents(folder) == before
        assert (scores(opt, 1, resume=folder, seeds=4)[:3] < first).all()
        assert Path(folder, "earlier-1/runs.csv").read_bytes() == before[Path(folder, "runs.csv")]


@pytest.mark.parametrize("name", ["curves.png", "intervals.pdf", "rates.png", "runs.csv"])
def test_a_users_file_is_never_overwritten(name):
    Path("notes").mkdir()
    Path("notes", name).write_text("mine")
    with pytest.raises(rlopt.UserError, match=f"already holds {name}"):
        scores("sgd", 1, out="notes")
    assert contents("notes") == {Path("notes", name): b"mine"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_module_and_its_functions_still_share_their_variables(jobs, monkeypatch, capsys):
    Path("clock.py").write_text("T = 0\ndef tick():\n    global T\n    T += 1")
    Path("timed.py").write_text(
        "import clock\ndef rule(theta, grad, lr):\n"
        "    clock.tick()\n    return theta + lr * clock.T * grad"
    )

    def alone(seed):
        monkeypatch.delitem(sys.modules, "clock", raising=False)
        return rlopt.run(opt="timed.py:rule", lr=0.003, episodes=64, seed=seed).mean_return

    expected = [alone(seed) for seed in range(3)]
    del sys.modules["clock"]
    assert_array_equal(scores("timed.py:rule", jobs), expected)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    "unpicklable",
    [
        "import threading\nHELD = threading.Lock()",
        "import functools\nHELD = functools.cache(lambda: 1)",
    ],
    ids=["lock", "cache"],
)
def test_code_that_cannot_be_pickled_does_not_leak_either(jobs, unpicklable, capsys):
    source = unpicklable + CELL.replace("        rate =", "        assert HELD\n        rate =")
    Path("mine.py").write_text(source)
    alone = [
        rlopt.run(opt="mine.py:Mine", lr=0.003, episodes=64, seed=s).mean_return for s in range(3)
    ]
    assert_array_equal(scores("mine.py:Mine", jobs), alone)
    assert not capsys.readouterr().err
    assert_array_equal(scores(notebook(source)["Mine"], jobs), alone)
    assert ("one process" in capsys.readouterr().err) == (jobs == 2)


@pytest.mark.parametrize("jobs", [1, 2])
def test_state_in_an_installed_package_does_not_leak(jobs, monkeypatch, start):
    Path("site-packages").mkdir()
    Path("site-packages/theirs.py").write_text(CELL)
    monkeypatch.setenv("PYTHONPATH", str(Path("site-packages").absolute()), prepend=os.pathsep)
    Path("mine.py").write_text(CELL)
    code = (
        "import rlopt\n"
        f"result = rlopt.compare_optimizers(['theirs:Mine'], jobs={jobs}, **{SMALL})\n"
        "print(result.standings[0].scores.tolist())"
    )
    assert start("-c", code).communicate()[0] == f"{scores('mine.py:Mine', 1).tolist()}\n"


def test_an_edit_to_an_object_whose_pickle_forgets_it_is_kept(capsys):
    class Forgetful(CartPoleEnv, EzPickle):
        def __init__(self):
            CartPoleEnv.__init__(self)
            EzPickle.__init__(self)

    env = Forgetful()
    env.theta_threshold_radians = 0.001
    assert scores("sgd", 2, env=env, max_episode_steps=50).max() < 4
    assert "one process" in capsys.readouterr().err


def test_an_error_in_a_copy_names_the_users_file_and_line():
    Path("mine.py").write_text("def rule(theta, grad):\n    return 1 / 0")
    with pytest.raises(rlopt.UserError, match=r"mine.py, line 2"):
        scores("mine.py:rule", 2)


def test_copying_an_optimizer_or_declaring_one_in_a_script_keeps_all_workers(start):
    """Python 3.14 adds functions to a class once it is asked for its annotations."""
    Path("script.py").write_text(
        "import copy, dataclasses, rlopt\n"
        "copy.copy(rlopt.optimizers.Adam())\n"
        "@dataclasses.dataclass\n"
        "class Mine(rlopt.optimizers.Adam):\n"
        "    gain: float = 2.0\n"
        "if __name__ == '__main__':\n"
        f"    result = rlopt.compare_optimizers(['adam', Mine], jobs=2, **{SMALL})\n"
        "    print(result.pairs[0].difference.value)"
    )
    assert start("script.py").communicate()[0] == "0.0\n"


def test_workers_do_not_run_a_file_that_was_saved_after_this_process_read_it(tmp_path, start):
    for package in Path(reinforce.__file__).parent, Path(rlopt.__file__).parent:
        shutil.copytree(package, tmp_path / "clone" / package.name)
    code = (
        "import pathlib, rlopt\n"
        "def scores(jobs):\n"
        f"    return rlopt.compare_optimizers(['sgd'], jobs=jobs, **{SMALL})['sgd'].scores\n"
        "before, file = scores(1), pathlib.Path('rlopt/optimizers.py')\n"
        "file.write_text(file.read_text().replace('theta + self.lr', 'theta - self.lr'))\n"
        "print((scores(2) == before).all())"
    )
    shown = start("-c", code, cwd=tmp_path / "clone").communicate()[0]
    assert "one process" in shown and shown.endswith("True\n")
