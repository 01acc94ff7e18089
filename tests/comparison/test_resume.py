import json
import re
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import rlopt

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = {"episodes": 48, "tunings": 3, "trials": 3, "tune_seeds": 2, "jobs": 1}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def read(folder, name="runs.csv"):
    return Path(folder, name).read_bytes()


def test_contenders_tasks_values_and_seeds_can_be_added_and_nothing_is_redone():
    rlopt.compare_optimizers(["opts.py:Mine"], vary="batch=8", seeds=2, out="c", **SMALL)
    for more in {"seeds": 4}, {"opts": ["adam"]}, {"env": "Acrobot-v1"}, {"vary": "batch=16"}:
        before = read("c", "journal.jsonl")
        result = rlopt.compare_optimizers(resume="c", jobs=1, **more)
        assert read("c", "journal.jsonl").startswith(before)
    lines = [json.loads(line) for line in read("c", "journal.jsonl").splitlines()]
    runs = [json.dumps(line) for line in lines if "unused" not in line]
    assert len(runs) == len(set(runs)) == len(result.outcomes) + len(lines) - len(runs)
    whole = {"env": ["CartPole-v1", "Acrobot-v1"], "vary": "batch=8,16", "seeds": 4}
    rlopt.compare_optimizers(["opts.py:Mine", "adam"], out="whole", **whole | SMALL)
    assert read("c") == read("whole") and len(result.summary()["history"]) == 5
    curves = [
        {path.relative_to(name) for path in contents(f"{name}/tensorboard")}
        for name in ("c", "whole")
    ]
    assert curves[0] == curves[1]


def test_a_task_that_is_added_gets_its_preset_too(monkeypatch):
    presets = {"CartPole-v1": {"batch": 4, "episodes": 16, "reaches": 500}}
    presets["Acrobot-v1"] = {"batch": 2, "episodes": 4, "gamma": 0.5, "reaches": -80}
    monkeypatch.setattr("rlopt.comparison.planning.presets", lambda: presets)
    job = {"opts": "sgd", "lr": 0.01, "seeds": 2}
    rlopt.compare_optimizers(**job, preset=True, out="c")
    rlopt.compare_optimizers(resume="c", env="Acrobot-v1")
    rlopt.compare_optimizers(**job, preset=True, env=list(presets), out="whole")
    assert read("c") == read("whole") and b"--gamma 0.5" in read("c")
    rlopt.compare_optimizers(**job, episodes=16, out="plain")
    with pytest.raises(rlopt.UserError, match="cannot change --preset"):
        rlopt.compare_optimizers(resume="plain", env="Acrobot-v1", preset=True)


PAYS = """
import gymnasium as gym

class Pays(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(open("prize.txt").read()) * 1 * int(action), True, False, {}
"""


@pytest.mark.parametrize(
    "edited, old, new", [("pays.py", "* 1 *", "* 90 *"), ("prize.txt", "1", "90")]
)
def test_a_task_whose_rewards_were_edited_is_measured_again(edited, old, new):
    Path("pays.py").write_text(PAYS)
    Path("prize.txt").write_text("1")
    job = {"opts": "sgd", "env": ["CartPole-v1", "pays.py:Pays"], "episodes": 160, "tune_seeds": 0}
    rlopt.compare_optimizers(**job, seeds=2, jobs=1, out="c")
    Path(edited).write_text(Path(edited).read_text().replace(old, new))
    resumed = rlopt.compare_optimizers(resume="c", seeds=3, jobs=1)
    fresh = rlopt.compare_optimizers(**job, seeds=3, jobs=1, out="fresh")
    assert resumed.plan.tasks == fresh.plan.tasks and fresh.plan.tasks[1].high > 50
    assert read("c") == read("fresh")


def test_nothing_else_can_change():
    settings = {"opts": {"a": "sgd", "b": "opts.py:Mine"}, "seeds": 2} | SMALL
    rlopt.compare_optimizers(**settings, out="c")
    before = contents("c")
    changes = {"episodes": 32, "steps": 99, "seeds": 1, "trials": 4, "lr": 1, "metric": "final"}
    changes |= {"gamma": 0.5, "vary": "batch=2,4", "references": "CartPole-v1=0,1"}
    for key, value in *changes.items(), ("opts", {"a": "adam"}), ("opts", {"a": "sgd,batch=4"}):
        with pytest.raises(rlopt.UserError, match="cannot change"):
            rlopt.compare_optimizers(resume="c", **{key: value})
    assert contents("c") == before
    shutil.copytree("c", "sent")
    for more in {}, {"env": "Acrobot-v1"}, {"opts": ["adam"]}:
        with pytest.raises(rlopt.UserError, match="If you trust that code"):
            rlopt.compare_optimizers(resume="sent", **more)
    rlopt.compare_optimizers(resume="sent", **settings)
    assert read("sent", "journal.jsonl") == read("c", "journal.jsonl")


def test_a_sent_folder_runs_no_code_that_its_plan_names():
    Path("trap.py").write_text("open('sprung', 'w').close()")
    rlopt.compare_optimizers(["sgd"], lr=0.1, episodes=16, seeds=1, out="c")
    plan = json.loads(read("c", "comparison.json"))
    for edit in (
        {"shared": ["features='trap.py:f'"]},
        {"vary": ["features=['trap.py:f']"]},
        {"tasks": [plan["tasks"][0] | {"settings": {"features": "trap.py:f"}}]},
    ):
        Path("c/comparison.json").write_text(json.dumps(plan | edit))
        with pytest.raises(rlopt.UserError, match="If you trust that code"):
            rlopt.compare_optimizers(["adam"], resume="c")
    assert not Path("sprung").exists()


def test_a_file_that_the_user_added_is_not_overwritten():
    rlopt.compare_optimizers(["sgd"], seeds=1, out="c", **SMALL)
    Path("c/profiles.png").write_text("mine")
    with pytest.raises(rlopt.UserError, match="profiles.png is not rlopt's"):
        rlopt.compare_optimizers(resume="c", env="Acrobot-v1")
    assert read("c", "profiles.png") == b"mine"


def test_load_only_reads():
    result = rlopt.compare_optimizers(["sgd", "opts.py:Mine"], seeds=3, out="c", **SMALL)
    Path("opts.py").write_text("raise SystemExit")
    before, loaded = contents("c"), rlopt.load("c")
    assert loaded.summary() == result.summary() and list(loaded.rows()) == list(result.rows())
    assert contents("c") == before
    Path("c/journal.jsonl").write_bytes(read("c", "journal.jsonl")[:-9])
    with pytest.raises(rlopt.UserError, match="unfinished"):
        rlopt.load("c")
    for text, words in (
        ('{"format_version": 5}', "upgrade rlopt"),
        ("{", "damaged"),
        ("[]", "damaged"),
    ):
        Path("c/comparison.json").write_text(text)
        with pytest.raises(rlopt.UserError, match=words):
            rlopt.load("c")


def test_runs_from_before_an_edit_are_not_mixed_with_later_ones(capsys):
    rlopt.compare_optimizers(["opts.py:Mine"], lr=0.5, episodes=64, seeds=2, jobs=1, out="c")
    source = Path("opts.py").read_text()
    Path("opts.py").write_text(source.replace("theta + self.lr", "theta - self.lr"))
    result = rlopt.compare_optimizers(resume="c", seeds=3, jobs=1)
    assert result["Mine"].scores.max() < 25 and "was edited" in capsys.readouterr().err
    assert list(rlopt.load("c").rows()) == list(result.rows())


def holds(found, stored):
    """Whether everything stored is still there."""
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == pytest.approx(stored)


def numbers_in(sentences):
    return set(re.findall(r"-?\d+(?:\.\d+)?", " ".join(sentences)))


@pytest.mark.parametrize("version", ["format1", "format2", "format3", "format4"])
def test_stored_comparisons_open_with_the_numbers_that_they_had(version):
    shutil.copytree(FIXTURES / version / "comparison", "c")
    before, result = contents("c"), rlopt.load("c")
    stored = json.loads(read("c", "summary.json"))
    if version == "format4":  # It is worded afresh, so that its command names the folder's place.
        assert numbers_in(stored.pop("verdict")) <= numbers_in(result.verdict)
    assert holds(result.summary(), stored) and contents("c") == before
    assert_allclose(
        [one.scores.mean() for one in result.ranked], [o.mean.value for o in result.ranked]
    )
    rows = [line.split(",")[:10] for line in read("c").decode().splitlines()[1:]]
    found = [["" if v is None else str(v) for v in row.values()][:10] for row in result.rows()]
    assert sorted(found) == sorted(rows)

    more = rlopt.compare_optimizers(["rmsprop"], resume="c", seeds=5, jobs=1)
    assert [len(one.scores) for one in more.standings] == [5, 5, 5]
    assert rlopt.load("c").summary() == more.summary()
    assert more.plan.playoff_lead == 1
    if version != "format4":
        assert read("c/earlier-1") == before[Path("c/runs.csv")]
