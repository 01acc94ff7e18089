"""A part reports its own figures and declares its own compiled form, with no edit elsewhere."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlopt
from agents.baselines import LeaveOneOut
from agents.compiled_forms import Affine, TanhLayers
from agents.features import RawFeatures, ScaledFeatures
from agents.networks import MLP
from rlopt.optimizers import Adam
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

pytestmark = pytest.mark.usefixtures("workdir")
ROOT = Path(__file__).parents[2]
GRPO = f"{ROOT / 'examples' / 'grpo.py'}:GRPO"
LONGEST = """
from agents.baselines import LeaveOneOut

class Longest(LeaveOneOut):
    def figures(self, batch):
        return {"longest_episode": batch.lengths.max(), "<b>/one": 1}
"""


def logged(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [e.value for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def reporting(base, answer=lambda batch: {"mine": len(batch.totals)}):
    class Reporting(base):
        def figures(self, batch):
            return answer(batch)

    return Reporting


def test_a_new_figure_reaches_the_callback_tensorboard_the_journal_and_the_report():
    Path("longest.py").write_text(LONGEST)
    settings, seen = {"baseline": "longest.py:Longest", "episodes": 64}, []
    run = rlopt.run(**settings, callback=seen.append, out="run")
    longest = run.lengths.reshape(4, 16).max(axis=1)
    assert_array_equal([figures["longest_episode"] for figures in seen], longest)
    assert_array_equal(logged("run")["baseline/longest_episode"], longest)
    assert logged("run")["<b>/one"] == [1] * 4

    rlopt.compare_optimizers(["adam"], **settings, lr=0.2, seeds=1, out="c", jobs=2)
    line = json.loads(Path("c/journal.jsonl").read_text())
    assert line["figures"]["longest_episode"] == longest.mean()
    assert rlopt.load("c")["adam"].figures["longest_episode"] == longest.mean()
    page = Path("c/report.html").read_text(encoding="utf-8")
    assert "longest episode" in page and f"{longest.mean():.2f}"[:4] in page
    assert "&lt;b&gt;/one" in page and "<b>/one" not in page


@pytest.mark.parametrize(
    "setting, base",
    [
        ("features", ScaledFeatures),
        ("policy", MLP),
        ("baseline", LeaveOneOut),
        ("agent", rlopt.Reinforce),
        ("opt", Adam),
    ],
)
def test_any_part_may_have_figures_and_they_cost_it_nothing(setting, base):
    run = rlopt.run(**{setting: reporting(base)}, episodes=32, out="run")
    assert logged("run")[f"{setting}/mine"] == [16, 16] and run.engine == "compiled"
    assert_array_equal(run.theta, rlopt.run(**{setting: base}, episodes=32).theta)


def test_an_environment_may_have_figures():
    rlopt.run(env=reporting(__import__("odd").Hint), episodes=16, out="run")
    assert logged("run")["env/mine"] == [16]


def test_the_built_in_parts_figures_keep_their_tags():
    rlopt.run(agent="ppo", episodes=32, out="run")
    assert {"policy/clipped_share", "critic/explained_variance"} <= logged("run").keys()


@pytest.mark.parametrize(
    "answer, words",
    [
        (lambda batch: {"kl": 1}, "the name 'kl' is taken"),
        (lambda batch: {"policy/entropy": 1}, "is taken"),
        (lambda batch: {"all": batch.totals}, "dict from names to single numbers"),
        (lambda batch: None, "dict from names to single numbers"),
        (lambda batch: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_wrong_figure_gets_one_line(answer, words):
    with pytest.raises(rlopt.UserError, match=f"--baseline: Reporting.figures.*{words}"):
        rlopt.run(baseline=reporting(LeaveOneOut, answer), callback=print)


def test_a_learner_sees_theta_before_and_after_its_update_in_fit():
    thetas = []

    class Watching(rlopt.Reinforce):
        def fit(self, batch):
            thetas.append((batch.theta, batch.new_theta))
            super().fit(batch)

    run = rlopt.run(agent=Watching, episodes=32)
    (first, second), (again, last) = thetas
    assert not first.any() and second.any()
    assert_array_equal([second, last], [again, run.theta])


@pytest.mark.parametrize("task", [{}, {"env": "Pendulum-v1", "policy": "mlp"}], ids=str)
@pytest.mark.parametrize("stop", [8, 24, 32])
def test_grpo_resumes_exactly(task, stop):
    settings = task | {"agent": GRPO, "agent_args": "beta=1 refresh=3", "batch": 8}
    whole = rlopt.run(**settings, episodes=64)
    rlopt.run(**settings, episodes=stop, out="run")
    assert_array_equal(rlopt.run(resume="run", episodes=64).theta, whole.theta)


def test_grpos_penalty_holds_the_policy_near_its_reference():
    def divergence(beta):
        seen = []
        arguments = {"beta": beta, "refresh": 99}
        rlopt.run(agent=GRPO, agent_args=arguments, episodes=320, callback=seen.append)
        return seen[-1]["reference_kl"]

    assert 0 < 20 * divergence(5) < divergence(0)
    settings = {"episodes": 64, "baseline": "leave-one-out"}
    without = rlopt.run(agent=GRPO, agent_args="beta=0", **settings)
    assert_array_equal(without.theta, rlopt.run(agent="ppo", **settings).theta)


def test_the_exact_learner_leaves_its_episodes_and_its_batch_as_they_were():
    training = Training(Setup.of({"agent": "exact", "env": "FrozenLake-v1", "batch": 16}))
    episodes = training.collector.collect(training.theta, 0)
    played = episodes.totals.copy()
    batch = training.agent.prepare(episodes)
    expected, gradient = training.agent.truth(training.theta)
    assert_array_equal(batch.totals, expected)
    (gradient_at,) = training.agent.gradients(batch)
    assert_array_equal(gradient_at(training.theta), gradient)
    assert_array_equal([episodes.totals, batch.totals], [played, [expected] * 16])


class Fixed:
    """A feature map that says what it is, truly or not."""

    def __init__(self, claimed=0.1):
        self.claimed = claimed

    def __call__(self, observations):
        return np.vstack([observations / 0.1, np.ones_like(observations[:1])])

    def compiled_form(self):
        return Affine(0.0, self.claimed)


class Clipped(RawFeatures):
    def __call__(self, observations):
        return super().__call__(np.clip(observations, -1e9, 1e9))


class Misshapen(MLP):
    def compiled_form(self):
        return TanhLayers([(900, 5), (2, 900)])


def test_a_declared_form_is_compiled_only_if_it_is_true():
    training = Training(Setup.of({"features": Fixed}))
    theta = np.random.default_rng(0).normal(size=10)
    played = training.collector.collect(theta, 0)
    assert training.collector.engine == "compiled"
    assert_allclose(
        played.parameters, training.actor.parameters(theta, played.observations), 0, 1e-5
    )
    for untrue in {"features": Fixed(0.11)}, {"policy": Misshapen}:
        with pytest.warns(UserWarning, match="compiled form that they declare"):
            assert rlopt.run(**untrue, episodes=16).engine == "gymnasium"


def test_a_form_is_not_inherited_past_an_override_that_no_trial_would_notice():
    assert "no compiled copy" in rlopt.run(features=Clipped, episodes=16).why_gymnasium


def test_an_argument_added_to_the_mlp_is_not_played_by_the_old_kernel(tmp_path):
    for package in "agents", "rlopt":
        shutil.copytree(ROOT / package, tmp_path / package)
    file = tmp_path / "agents" / "networks.py"
    source = file.read_text()
    for old, new in [
        ("orthogonal\n    ) -> None:\n", "\n        relu=False):\n        self.relu = relu\n"),
        ("[self.activation].function", "['relu' if self.relu else 'tanh'].function"),
    ]:
        assert source.count(old) == 1
        source = source.replace(old, new)
    file.write_text(source)
    code = (
        "import rlopt\nfor relu in False, False, True, False:\n"
        "    print(rlopt.run(policy='mlp', policy_args={'relu': relu}, episodes=16).engine)"
    )
    shown = subprocess.check_output([sys.executable, "-Wignore", "-c", code], cwd=tmp_path)
    assert shown.split() == [b"compiled", b"compiled", b"gymnasium", b"compiled"]
