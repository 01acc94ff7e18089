"""The planted bug and the experiments, from the student's command to the grader's verdict."""

import json
import shutil

import numpy as np
import pytest

import rlopt
from experiments.course_findings import FINDINGS, failures
from rlopt.assignment.child.probing import agrees
from rlopt.assignment.experiments import confirmations, episodes, runs, studies, surfaces
from rlopt.assignment.experiments.own_work import run_trainer
from rlopt.assignment.experiments.studies import EXPERIMENTS, starts_as_recorded
from rlopt.assignment.personal import seeds_of
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.kit import write_kit
from rlopt.assignment.staff.probes import record
from rlopt.assignment.staff.questions import BUILT_IN
from rlopt.assignment.staff.trainers import BUGS, DESIGNS, healthy_text, planted_for, trainer
from rlopt.training.loop import Training


def run(text):
    module = {}
    exec(text, module)
    return module["train"]


@pytest.mark.parametrize("stage", [1, 2])
def test_every_bug_is_one_line_and_shows_on_the_handouts_probe(stage):
    salt = Course(stage=stage).salt
    for design in range(DESIGNS):
        healthy = healthy_text(salt, design)
        for bug, (right, _, meaning) in enumerate(BUGS[stage]):
            own = trainer(salt, design, bug, hidden=True)
            assert healthy.count(right) == 1
            (got,) = record("train", run(own.text), own.task_key.probes[:1])
            assert not got.raised and not agrees(got, own.task_key.right[0][0]), (design, meaning)
        (other,) = record("train", run(healthy_text(salt, design + 1)), own.task_key.probes[:1])
        assert not agrees(other, own.task_key.right[0][0])


def test_the_second_stages_trainer_is_its_own_and_can_be_drawn_with_any_bug():
    first = set(healthy_text(Course().salt, 0).splitlines())
    salt = Course(stage=2).salt
    assert not any(bug.right in line for bug in BUGS[2] for line in first)
    for bug in range(len(BUGS[2])):
        own = trainer(salt, bug, bug, hidden=False)
        assert np.isfinite(run_trainer(own.text, "trainer.py")).all()
        assert own.healthy[0][0] < -15 and own.healthy[-1][0] > -5


def test_a_second_stage_handed_out_with_the_first_trainer_keeps_its_mark(answers, grade, tmp_path):
    salt = Course(stage=2).salt
    design, _ = planted_for(salt, "s1")
    mended = healthy_text(salt, design, stage=1).encode()
    answers.save(tmp_path / "class/s1", {"student.txt": b"s1", "agents/trainer.py": mended})
    assert grade(tmp_path / "class", "--stage", "2")["s1"]["bug"] == "passed"


def test_a_trainer_mended_for_one_stage_or_term_is_no_answer_in_another():
    courses = Course(), Course(stage=2), Course(term="spring")
    assert len({healthy_text(course.salt, 0) for course in courses}) == len(courses)


def test_the_healthy_trainers_learn():
    returns = np.array(
        [trainer(Course().salt, design, 0, hidden=False).healthy for design in range(DESIGNS)]
    )
    assert (returns[:, 0, 0] < 35).all() and (returns[:, -1, 0] > 80).all()


def test_every_experiment_is_asked_about_and_has_findings():
    asked = {name for name in BUILT_IN if BUILT_IN[name].seconds}
    assert asked == set(EXPERIMENTS) == set(FINDINGS) - {"open_task"}


@pytest.mark.parametrize("name", [*confirmations.EXPERIMENTS, *surfaces.EXPERIMENTS, "baselines"])
def test_the_rubrics_findings(name):
    assert failures(name, "s1", seeds=2 if name == "choose" else None)[0] == []


def test_sgd_zigzags_in_the_ravine_and_diverges_just_above_that_rate():
    safe, unsafe = (
        surfaces.in_the_ravine("sgd", lr, 0)(1)[surfaces.ACROSS]
        for lr in (surfaces.SAFE_RATE, surfaces.UNSAFE_RATE)
    )
    assert (safe[:-1] * safe[1:] < 0).all() and abs(safe[5]) > 0.5 > abs(safe[-1])
    assert abs(unsafe[-1]) > 100 and surfaces.UNSAFE_RATE < 1.1 * surfaces.SAFE_RATE


def test_a_tables_mean_is_the_ordinary_one_and_best_step_sizes_are_shown():
    ravine = studies.panels_of(EXPERIMENTS["ravine"])["d"]
    assert studies.estimate(ravine, np.array([[1.0], [100.0]])).value == 50.5

    choose = EXPERIMENTS["choose"]
    valley = 1 + abs(np.arange(25.0) - 8) + np.zeros((2, 1))  # lowest at a step size of 0.001
    curves = {letter: {"adam": valley} for letter in "abc"}
    assert studies.table(choose, curves)[-1].endswith("at η 0.001")
    first_panel = studies.draw(choose, curves, 0).axes[0]
    assert first_panel.get_legend_handles_labels()[1] == ["adam, best at 0.001"]


@pytest.mark.parametrize("name", episodes.EXPERIMENTS)
def test_an_experiment_that_trains_draws_a_cause_beside_the_return(name):
    measures = {panel.measure for panel in studies.panels_of(EXPERIMENTS[name]).values()}
    assert measures & {runs.KL, runs.ENTROPY, runs.VARIANCE, runs.ADVANTAGES, runs.EFFECTIVE}


@pytest.mark.parametrize(("name", "count"), [("step", 6), ("baselines", 4), ("critic", 6)])
def test_no_run_is_trained_twice(monkeypatch, name, count):
    trained = []
    updates = Training.updates

    def counted(training):
        trained.append(training.config)
        return updates(training)

    monkeypatch.setattr(Training, "updates", counted)
    episodes.run_with_a_baseline.cache_clear()
    episodes.run_with_a_critic.cache_clear()
    studies.measure(EXPERIMENTS[name], [5])
    assert len(trained) == count


def test_a_poor_critic_biases_the_gradient_unless_lambda_is_one():
    measures = [episodes.bias_by_lambda(seed) for seed in range(4)]
    good = np.median([angles[episodes.GOOD_BIAS] for angles in measures], axis=0)
    poor = np.median([angles[episodes.POOR_BIAS] for angles in measures], axis=0)
    assert poor[0] > good[0] and poor[0] > 2 * poor[-1]


def test_measuring_the_causes_leaves_the_run_as_it_is_and_agrees_with_its_figures():
    figures = []
    plain = rlopt.run(seed=3, episodes=16, callback=figures.append, **episodes.PENDULUM)
    measured = runs.learning(episodes.PENDULUM, np.arange(4, 17, 4), with_advantages=True)(3)
    assert measured[runs.RETURN] == pytest.approx(plain.returns.reshape(4, 4).mean(axis=1))
    assert measured[runs.STEP] == pytest.approx([x["step_norm"] for x in figures])
    assert measured[runs.ENTROPY] == pytest.approx([x["entropy"] for x in figures], rel=1e-4)
    assert measured[runs.KL].mean() == pytest.approx(np.mean([x["kl"] for x in figures]), rel=0.6)


@pytest.mark.parametrize("name", [*surfaces.EXPERIMENTS, *episodes.EXPERIMENTS])
def test_the_value_that_the_grader_replays_depends_on_the_seed(name):
    first = EXPERIMENTS[name].starts[0](1)
    assert starts_as_recorded(name, {"seed": 1, "first": first})
    assert not starts_as_recorded(name, {"seed": 2, "first": first})
    assert not starts_as_recorded(name, {"seed": 1, "first": "?"})


def test_personal_work_is_checked_against_the_id(tmp_path, answers, python, grade):
    course = Course(points={"ema": 6}, bug_points=3, seeds_points=1, experiments=["ravine"])
    write_kit(course, tmp_path / "kit")
    own = answers.save(tmp_path / "kit/handout", answers.files(answers.loops))
    assert "--id YOUR_ID" in python(own, "-m", "rlopt.experiment", "ravine").stderr
    assert "not started  bug" in python(own, "-m", "rlopt.check", "--id", " S1 ").stdout
    assert "delete that file" in python(own, "-m", "rlopt.check", "--id", "s2").stderr
    assert "momentum" in python(own / "agents", "-m", "rlopt.experiment", "ravine").stdout
    python(own, "-m", "rlopt.experiment", "bug")
    assert sorted(path.parent.name for path in own.glob("figures/*/*.png")) == ["bug", "ravine"]

    def hand_in(name, **changes):
        folder = shutil.copytree(own, tmp_path / "class" / name, ignore=lambda *_: [".engine"])
        answers.save(folder, {file: text.encode() for file, text in changes.items()})

    trainer_file, results = "agents/trainer.py", "figures/ravine/results.json"
    design, bug = planted_for(course.salt, "s1")
    assert (own / trainer_file).read_text() == trainer(course.salt, design, bug, hidden=True).text
    (own / trainer_file).write_text(healthy_text(course.salt, design))
    assert python(own, "-m", "rlopt.check").returncode == 0
    faulty = (own / "figures/bug/figure.png").read_bytes()
    python(own, "-m", "rlopt.experiment", "bug")
    assert (own / "figures/bug/figure.png").read_bytes() == faulty
    assert (own / "figures/bug/edited.png").read_bytes() != faulty
    hand_in("s1")
    hand_in("copier")
    hand_in("s2", **{"student.txt": "s2"})
    forged = json.loads((own / results).read_text()) | {
        "seed": seeds_of(course.salt, "s3", "ravine", 1)[0]
    }
    hand_in("s3", **{"student.txt": "s3", results: json.dumps(forged)})
    rows = grade(tmp_path / "class", "--config", tmp_path / "kit/course.toml")
    assert {name: row["score"] for name, row in rows.items()} == dict.fromkeys(rows, "60") | {
        "s1": "100"
    }
    assert "another student's" in rows["copier"]["notes"]
    assert "not run with the seeds of s2" in rows["s2"]["notes"]
    assert "not from its seeds" in rows["s3"]["notes"]
    more = tmp_path / "more.toml"  # a course in which each has left an experiment out
    more.write_text('experiments = ["ravine", "stall"]\n[points]\nema = 1')
    rows = grade(tmp_path / "class", "--config", more, out="more.csv")
    assert "have no results: stall" in rows["s1"]["notes"]
    assert "not from its seeds" in rows["s3"]["notes"]
