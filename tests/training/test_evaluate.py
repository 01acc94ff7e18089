import re

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import rlopt
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training


@pytest.mark.parametrize(
    "settings", [{"episodes": 64}, {"env": "Acrobot-v1", "policy": "mlp", "episodes": 800}], ids=str
)
def test_a_policy_from_the_compiled_collector_scores_the_same_on_gymnasium(workdir, settings):
    rlopt.run(out="run", **settings)
    theirs = rlopt.load("run").evaluate(150)
    compiled = Training(Setup.of(settings | {"batch": 1000, "seed": 99}), rlopt.load("run").theta)
    ours = compiled.collector.collect(compiled.theta, 0).totals
    assert len(theirs) == 150 and theirs.std() > 5
    assert stats.mannwhitneyu(ours, theirs).pvalue > 0.01  # too skewed for a t-test


def test_the_command_prints_an_interval_and_films(cli):
    pytest.importorskip("pygame")
    rlopt.run(out="run", episodes=32, max_episode_steps=40, lr=0)
    shown = cli("evaluate", "run", "--episodes", 30, "--video", "pole.gif").stdout
    returns = rlopt.load("run").evaluate(30)
    assert returns.std() > 1  # Otherwise any formula would give the same interval.
    expected = returns.mean(), *stats.ttest_1samp(returns, 0).confidence_interval()
    printed = re.search(r"Mean return: (.*) \[(.*), (.*)\]", shown).groups()
    assert np.array(printed, float) == pytest.approx(expected, abs=1e-3)
    with Image.open("pole.gif") as film:
        assert film.n_frames > 5 and film.size == (600, 400)


def test_evaluation_uses_fresh_seeds_and_can_be_greedy(workdir):
    run = rlopt.run(out="still", engine="gymnasium", lr=0, episodes=16)
    assert not np.array_equal(run.evaluate(16), run.returns)
    assert run.evaluate(16, greedy=True).max() <= 11  # always to the left


@pytest.mark.parametrize(
    "env, library", [("LunarLander-v3", "Box2D"), ("InvertedPendulum-v5", "mujoco")]
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_extras_tasks_are_filmed(cli, env, library):
    pytest.importorskip(library)
    rlopt.run(env=env, episodes=2, batch=2, max_episode_steps=3, out="run")
    cli("evaluate", "run", "--episodes", 1, "--video", "film.gif")
    with Image.open("film.gif") as film:
        assert film.n_frames > 1 and len(film.convert("RGB").getcolors()) > 3


def test_a_run_in_memory_and_its_folder_evaluate_alike(workdir):
    run = rlopt.run(out="run", episodes=32)
    assert list(run.evaluate(3)) == list(rlopt.load("run").evaluate(3))
