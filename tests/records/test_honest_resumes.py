"""Saved work goes on as the run that it was, or is refused with a way forward."""

import copy
import errno
import json
import linecache
import os
import re
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlopt

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
TASK = """
import gymnasium as gym, numpy as np
REWARD, RESETS = 1, []
class Task(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        RESETS.append(0)
        return np.ones(1, np.float32), {}
    def step(self, action):
        return np.ones(1, np.float32), REWARD * action, True, False, {}
"""
EDITS = [("REWARD, RESETS = 1", "REWARD, RESETS = 1000"), ("* action", "* action * 1000")]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def cell(source, name):
    """Run a notebook's cell, whose text is kept as IPython keeps it."""
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), variables := {"__name__": "__main__"})
    return variables


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_is_refused_and_the_advice_holds(edit):
    Path("task.py").write_text(TASK)
    first = rlopt.run(env="task.py:Task", episodes=320, out="run")
    Path("task.py").write_text(TASK.replace(*edit))
    before = contents("run")
    with pytest.raises(rlopt.UserError, match="task.py changed after run was saved") as caught:
        rlopt.run(resume="run", episodes=640)
    assert contents("run") == before and "\n" not in str(caught.value)
    advised = eval(re.search(r"rlopt\.run\(.*", str(caught.value))[0])
    assert advised.returns[:16].mean() >= 1000 * first.final_return > 900


def test_an_edit_to_a_module_beside_it_is_refused():
    Path("prices.py").write_text("PRICE = 1")
    Path("task.py").write_text("from prices import PRICE\n" + TASK.replace("= 1,", "= PRICE,"))
    rlopt.run(env="task.py:Task", episodes=16, out="run")
    Path("prices.py").write_text("PRICE = 1000")
    with pytest.raises(rlopt.UserError, match="prices.py changed"):
        rlopt.run(resume="run", episodes=32)


def test_a_file_that_was_only_saved_again_resumes():
    Path("task.py").write_text(TASK)
    rlopt.run(env="task.py:Task", episodes=16, out="run")
    Path("task.py").write_bytes(TASK.replace("\n", "\r\n").encode("utf-8-sig"))
    assert len(rlopt.run(resume="run", episodes=32).returns) == 32


@pytest.mark.parametrize("edit, name", [(EDITS[0], "REWARD"), (EDITS[1], "Task")])
def test_a_notebooks_code_resumes_unless_it_was_edited(edit, name):
    task = cell(TASK, "<cell 1>")["Task"]
    rlopt.run(env=task, episodes=16, out="run")
    rlopt.run(env=task, resume="run", episodes=32)  # with the variables as that run left them
    moved = cell("\n\n# The same, further down.\n" + TASK, "<cell 2>")["Task"]
    rlopt.run(env=moved, resume="run", episodes=48)
    with pytest.raises(rlopt.UserError, match=f"^{name} changed"):
        rlopt.run(env=cell(TASK.replace(*edit), "<cell 3>")["Task"], resume="run", episodes=64)


def test_a_lambda_may_be_typed_again_in_another_statement():
    call = "import rlopt\nrlopt.run(features=lambda x: {} * x, {})"
    cell(call.format(2, "episodes=16, out='run'"), "<cell 1>")
    cell(call.format(2, "episodes=32, resume='run'"), "<cell 2>")
    with pytest.raises(rlopt.UserError, match="<lambda> changed"):
        cell(call.format(3, "episodes=48, resume='run'"), "<cell 3>")


@pytest.mark.parametrize("rule", [{"stop_return": 100}, {"stop_plateau": 5}], ids=str)
def test_a_run_that_a_rule_stopped_stays_stopped(rule):
    first = rlopt.run(**rule, out="run")
    again = rlopt.run(resume="run", episodes=3200)
    assert first.status == again.status == "stopped"
    assert_array_equal(again.returns, first.returns)


@pytest.mark.parametrize(
    "learned, used",
    [("scaled", "raw"), ("raw", "scaled"), ("scaled", lambda x: x[[0, 1, 2, 3, 3]])],
)
def test_a_theta_is_refused_on_other_features(learned, used):
    run = rlopt.run(features=learned, episodes=32, out="run")
    for theta in run.theta, rlopt.load("run").theta:
        with pytest.raises(rlopt.UserError, match=f"learned on {learned} features"):
            rlopt.run(theta=theta, features=used)
    assert rlopt.run(theta=np.array(run.theta), features=used, episodes=16).status == "finished"


def test_on_numbered_states_all_built_in_features_are_the_same():
    theta = rlopt.run(env="FrozenLake-v1", agent="exact", episodes=32).theta
    again = rlopt.run(env="FrozenLake-v1", theta=theta, features="raw", lr=0, episodes=16)
    assert_array_equal(again.theta, theta)


def test_the_config_of_a_run_that_began_from_theta_needs_that_theta():
    theta = rlopt.run(episodes=64).theta
    first = rlopt.run(theta=theta, episodes=32, out="run")
    for _ in "before a resume", "and after it":
        with pytest.raises(rlopt.UserError, match="began from theta="):
            rlopt.run(config="run/config.toml")
        with pytest.raises(rlopt.UserError, match="began from theta="):
            rlopt.compare_optimizers(["sgd"], config="run/config.toml")
        rlopt.run(resume="run")
    assert_array_equal(rlopt.run(config="run/config.toml", theta=theta).theta, first.theta)


def test_what_the_user_asked_for_is_kept_and_what_rlopt_chose_is_chosen_again():
    asked = {"baseline": "leave-one-out", "patience": 20, "lr": 0.2}
    rlopt.run(episodes=16, out="chosen")
    rlopt.run(episodes=16, out="asked", **asked)
    change = {"env": "Pendulum-v1", "batch": 4, "agent_args": {}}
    chosen, kept = (rlopt.run(config=f"{f}/config.toml", **change) for f in ("chosen", "asked"))
    assert (chosen.config.lr, chosen.config.patience) == (0.04, 80)
    assert (kept.config.lr, kept.config.patience) == (0.2, 20)
    assert rlopt.run(config="asked/config.toml", agent="ppo").config.baseline == "leave-one-out"

    file = Path("chosen/config.toml")
    assert rlopt.run(**tomllib.loads(file.read_text())).config.lr == 0.2
    file.write_text(file.read_text().replace("lr = 0.2", "lr = 0.3", 1))
    assert rlopt.run(config=file, **change).config.lr == 0.3


def test_what_an_earlier_format_chose_is_chosen_again():
    stored = Path(__file__).parents[1] / "fixtures" / "format2" / "run" / "config.toml"
    config = rlopt.run(config=stored, batch=1, episodes=2).config
    assert (config.baseline, config.patience) == ("running", 320)


def squares(observations):
    return np.vstack([observations, observations**2])


class Centred:
    def __init__(self, n_observations):
        self.mean, self.squash = np.zeros((n_observations, 1)), lambda x: np.tanh(x)

    def __call__(self, observations):
        return self.squash(observations - self.mean)

    def fit(self, episodes):
        self.mean = episodes.observations.mean(axis=1, keepdims=True)


class Lagging(rlopt.Reinforce):
    """It keeps a copy of the features and the policy, which it makes late or at the start."""

    def gradient(self, theta, batch):
        features, policy = getattr(self, "old", (self.features, self.policy))
        spread = policy.parameters(theta, features(batch.observations)).std()
        return super().gradient(theta, batch) + spread

    def fit(self, batch):
        self.old = copy.deepcopy((self.features, self.policy))
        super().fit(batch)


class LaggingFromTheStart(Lagging):
    def __init__(self, policy, features, baseline):
        super().__init__(policy, features, baseline)
        self.old = copy.deepcopy((features, policy))


@pytest.mark.parametrize("agent", [Lagging, LaggingFromTheStart])
@pytest.mark.parametrize("features", [squares, Centred, "scaled", "tiles"])
def test_a_learner_may_hold_its_own_copy_of_other_parts(agent, features):
    parts = {"agent": agent, "features": features, "policy": "mlp"}
    rlopt.run(**parts, episodes=32, out="run")
    resumed = rlopt.run(**parts, resume="run", episodes=64)
    assert_array_equal(resumed.theta, rlopt.run(**parts, episodes=64).theta)


def test_a_full_disk_says_whether_anything_was_saved(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rlopt.run(episodes=16, out="earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rlopt.UserError, match="No space left on device. Nothing was saved.$"):
        rlopt.run(episodes=16, out="run")
    with pytest.raises(rlopt.UserError, match="Nothing was saved.$"):
        rlopt.compare_optimizers(["sgd"], lr=0.1, seeds=1, episodes=16, out="c")
    with pytest.raises(rlopt.UserError, match="--resume goes on from it"):
        rlopt.run(resume="earlier", episodes=32)


def test_a_journal_line_with_an_unknown_field_is_kept():
    first = rlopt.compare_optimizers(["sgd"], lr=0.1, seeds=3, episodes=16, out="c")
    journal = Path("c/journal.jsonl")
    lines = [json.loads(line) | {"note": "mine"} for line in journal.read_text().splitlines()]
    journal.write_text(text := "".join(json.dumps(line) + "\n" for line in lines))
    assert_array_equal(rlopt.load("c")["sgd"].scores, first["sgd"].scores)
    rlopt.compare_optimizers(resume="c")
    assert journal.read_text() == text


def test_a_large_rate_is_not_named_as_a_small_one(cli):
    cli("train", "--lr", "1e6", "--episodes", 16)
    assert [folder.name for folder in Path("runs").iterdir()] == ["adam_lr1e06_CartPole-v1_seed0"]


STEP = "def rule(theta, grad, lr{}):\n    return theta + lr * grad / {}\n"
COUNTERS = {
    "closure": "def make(n=0):\n    def tick():\n        nonlocal n\n        return (n := n + 1)\n"
    "    return tick\ntick = make()\n" + STEP.format("", "tick()"),
    "default": STEP.format(", calls=[]", "(calls.append(0) or len(calls))"),
    "attribute": "def tick():\n    tick.n = getattr(tick, 'n', 0) + 1\n    return tick.n\n"
    + STEP.format("", "tick()"),
    "two names": "import numpy as np\nA = B = np.zeros(1)\n"
    + STEP.format("", "(np.add(A, 1, out=A) * B)"),
    "late import": "def tick():\n    import tally\n    return tally.tick()\n"
    + STEP.format("", "tick()"),
    "no __init__": "import folder.tally\n" + STEP.format("", "folder.tally.tick()"),
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_state_anywhere_in_the_users_code_resumes_and_does_not_leak(kind, monkeypatch):
    tally = "N = 0\ndef tick():\n    global N\n    return (N := N + 1)"
    Path("folder").mkdir()
    for name, text in ("tally", tally), ("folder/tally", tally), ("mine", COUNTERS[kind]):
        Path(f"{name}.py").write_text(text)

    def as_in_a_new_process(function, *contenders, **settings):
        for name in "tally", "folder", "folder.tally":
            monkeypatch.delitem(sys.modules, name, raising=False)
        return function(*contenders, **settings)

    job = {"opt": "mine.py:rule", "lr": 0.01, "episodes": 96}
    whole = as_in_a_new_process(rlopt.run, **job, seed=1)
    as_in_a_new_process(rlopt.run, **job | {"episodes": 48}, seed=1, out="run")
    assert_array_equal(as_in_a_new_process(rlopt.run, resume="run", episodes=96).theta, whole.theta)
    for jobs in 1, 2:
        compared = as_in_a_new_process(rlopt.compare_optimizers, **job, seeds=2, jobs=jobs)
        assert compared.standings[0].scores[1] == whole.mean_return


@pytest.mark.parametrize(
    "source",
    [
        "import itertools\nHELD = itertools.count(1)\n" + STEP.format("", "next(HELD)"),
        "import random\nHELD = random.Random(0).random\n" + STEP.format("", "(1 + HELD())"),
        "import functools, random\n@functools.cache\ndef HELD(): return random.Random(0)\n"
        + STEP.format("", "(1 + HELD().random())"),
    ],
    ids=["iterator", "method", "cache"],
)
def test_a_variable_that_cannot_be_saved_is_named_and_the_resume_refused(source):
    Path("mine.py").write_text(source)
    with pytest.warns(
        UserWarning, match="cannot be resumed, because a checkpoint cannot hold HELD"
    ):
        rlopt.run(opt="mine.py:rule", episodes=32, out="run")
    with pytest.raises(rlopt.UserError, match="cannot hold HELD"):
        rlopt.run(resume="run", episodes=64)


@pytest.mark.parametrize(
    "source, use",
    [
        ("import numba\n@numba.njit\ndef k(): return 7.0", "k()"),
        ("import numpy as np\n@np.vectorize\ndef k(x): return 7.0", "k(0)"),
        ("import enum\nclass K(enum.Enum):\n    A = 7.0", "K.A.value"),
        ("import functools\nk = functools.partial(max, 7.0)", "k(0)"),
        ("class C:\n    def __init__(self, k): self.k = k\nCFG = C(7.0)", "CFG.k"),
        ("CFG = {'name': 'mine', 'k': 7.0}", "CFG['k']"),
        ("def k(x=7.0): return x", "k()"),
    ],
)
def test_an_edit_to_what_a_notebooks_part_uses_is_refused(source, use):
    source += "\n" + STEP.format("", use)
    rlopt.run(opt=cell(source, "<cell 1>")["rule"], episodes=16, out="run")
    rlopt.run(opt=cell(source, "<cell 2>")["rule"], episodes=32, resume="run")
    edited = cell(source.replace("7.0", "9.0"), "<cell 3>")
    with pytest.raises(rlopt.UserError, match="changed after") as caught:
        rlopt.run(opt=edited["rule"], episodes=48, resume="run")
    assert eval(re.search(r"rlopt\.run\(.*", str(caught.value))[0], edited | {"rlopt": rlopt}).steps


def test_a_budget_or_a_start_time_in_a_script_is_no_edit():
    source = "import time\nT0, CFG = time.time(), dict(k=2.0, budget=16)\n"
    source += STEP.format("", "(CFG['k'] + 0 * T0)")
    rlopt.run(opt=cell(source, "<cell 1>")["rule"], episodes=16, out="run")
    rule = cell(source.replace("16", "32"), "<cell 2>")["rule"]
    assert len(rlopt.run(opt=rule, episodes=32, resume="run").returns) == 32


def test_an_edit_to_a_helper_counts_in_the_same_process(monkeypatch):
    monkeypatch.delitem(sys.modules, "sense", raising=False)
    Path("sense.py").write_text("SIGN = 1")
    Path("mine.py").write_text("from sense import SIGN\n" + STEP.format("", "SIGN"))
    job = {"opt": "mine.py:rule", "lr": 0.003, "episodes": 160}
    assert rlopt.run(**job).final_return > 30
    Path("sense.py").write_text("SIGN = -1.0")
    assert rlopt.run(**job).final_return < 20
