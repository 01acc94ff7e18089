"""Promises about the project as a whole: its start, its manual and its stored formats."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt import play
from rlopt.comparison.config import Protocol
from rlopt.records.checkpoint import Checkpoint
from rlopt.settings.config import Config, Files
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.tuning.options import Options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
STORED = sorted((ROOT / "tests" / "fixtures").glob("format*/run*"))


@pytest.mark.parametrize(
    "words",
    [
        "-c 'import rlopt'",
        *(
            f"-m rlopt.{name} --help"
            for name in ("train", "evaluate", "export", "compare", "check", "course", "play")
        ),
        "-m rlopt.tune --help",
        "-m rlopt --help",
        "-m rlopt.train --lr nan",
        "-m rlopt.train --opt adm",
        "-m rlopt.train --nonsense",
        "-m rlopt.compare --gamma 2",
        "-m rlopt.evaluate nowhere",
    ],
)
def test_quick_answers_load_no_heavy_library(workdir, words):
    command = [sys.executable, "-X", "importtime", *shlex.split(words)]
    loaded = re.findall(
        r"\| +([\w.]+)$", subprocess.run(command, capture_output=True, text=True).stderr, re.M
    )
    assert "rlopt" in loaded and not {"numba", "matplotlib"} & set(loaded)


def test_a_package_that_hides_agents_is_named(cli):
    Path("agents.py").touch()
    assert "agents.py hides" in cli("train", code=2).stderr


def test_the_readmes_commands(cli):
    """Their install steps are run by .ci/run, which takes both lines from the README."""
    train, tests = re.findall(r"```sh\n(.*)\n```", PAGES[0].read_text(encoding="utf-8"))
    name, *flags = train.split("python -m rlopt.")[1].split()
    assert "Solved at episode" in cli(name, *flags).stdout
    assert re.findall(r"pip install (.*?) &&", train + tests) == [".", '-e ".[test]"']


def test_the_manuals_links_and_flags():
    texts = {page: page.read_text(encoding="utf-8") for page in PAGES}
    for page, text in texts.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page, file)
            titles = re.findall(r"^#+ (.*)", texts.get(target, ""), re.M)
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert not anchor or anchor in slugs, (page, anchor)
    groups = Config, Files, Protocol, play.Options, Options
    for item in (item for group in groups for item in fields(group)):
        assert f"`--{item.name.replace('_', '-')}`" in "".join(texts.values())


each_stored_run = pytest.mark.parametrize(
    "folder", STORED, ids=lambda f: f"{f.parent.name}-{f.name}"
)


@each_stored_run
def test_stored_runs_still_open(workdir, folder):
    shutil.copytree(folder, name := folder.name)
    summary = json.loads(Path(name, "summary.json").read_text())
    returns = np.loadtxt(f"{name}/episodes.csv", delimiter=",", skiprows=1)[:, 1]
    with np.load(f"{name}/checkpoint.npz") as stored:
        before = dict(stored)
    assert rlopt.run(resume=name).summary() == summary
    with np.load(f"{name}/checkpoint.npz") as saved_again:
        for key in "theta", "returns", "lengths":
            assert_array_equal(saved_again[key], before[key])
    further = rlopt.run(resume=name, episodes=2 * len(returns))
    assert further.status == "finished"
    assert_array_equal(further.returns[: len(returns)], returns)
    assert rlopt.run(config=f"{name}/config.toml", episodes=16).config.env == further.config.env


def test_a_stored_policy_still_balances_the_pole():
    defaults = [rlopt.load(folder) for folder in STORED if folder.name == "run"]
    assert [run.evaluate(10).mean() > 450 for run in defaults] == [True] * 4


@each_stored_run
def test_a_stored_policy_is_the_one_that_was_saved(folder):
    """Against the distribution's parameters, as the release that wrote the folder gave them."""
    recorded = json.loads(folder.with_name("probabilities.json").read_text())[folder.name]
    run = rlopt.load(folder)
    assert run.summary() == json.loads((folder / "summary.json").read_text())
    now = run.trained.actor().parameters(np.array(run.theta), np.array(recorded["observations"]))
    assert_allclose(now, recorded["probabilities"], rtol=1e-12)
    assert run.optimizer.lr == run.config.lr and len(run.evaluate(2)) == 2


@pytest.mark.parametrize("release", ["format2", "format3"])
def test_a_stored_critic_keeps_its_steps_and_takes_its_task_to_be_endless(release):
    """The numbers are those that the release which wrote the folder gave."""
    checkpoint = Checkpoint.read(ROOT / "tests" / "fixtures" / release / "run-ppo")
    checkpoint.restore(training := Training(Setup.of(vars(checkpoint.config))))
    critic, examples = training.baseline, training.baseline.examples
    assert critic.endless and training.agent.kl_weight == training.agent.pull == 0
    assert examples.observations.shape == (3, 80)
    assert_allclose(examples.targets.sum(), -6670.022, rtol=1e-5)
    errors = critic.value(examples.observations, examples.times) - examples.targets
    assert errors.std() < examples.targets.std() / 2
