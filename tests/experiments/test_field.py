"""The field suite's tasks are sound, and its study scores them fairly."""

import json
import shlex
import sys

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from experiments.field import flattened, held_out, later, measure, tables, tuning
from experiments.field.__main__ import main
from experiments.field.registry import TASKS
from experiments.field.scoring import by_hand, mask_of, play, trained

OWN = [*tuning.TASKS, *held_out.TASKS, *later.TASKS]
# The tasks go by number, so that a test's name gives nothing of the held-out half away.
each_task = pytest.mark.parametrize("task", OWN, ids=[f"{t.half}-{k}" for k, t in enumerate(OWN)])


@pytest.mark.parametrize("half", [tuning.TASKS, held_out.TASKS], ids=["tuning", "held-out"])
def test_a_half_has_five_simulators_and_five_plain_classes(half):
    kinds = [isinstance(task.make(), rlopt.Simulator) for task in half]
    assert sorted(kinds) == [False] * 5 + [True] * 5
    assert all(TASKS[task.name] is task for task in half)


@each_task
@pytest.mark.filterwarnings("ignore:.*Box (action|observation) space")  # Units are natural here.
def test_a_task_passes_gymnasiums_checker(task):
    check_env(task.make(), skip_render_check=True)


@each_task
@pytest.mark.parametrize("policy", ["naive", "rule", "random"])
def test_an_episode_stays_within_its_spaces_and_ends(task, policy):
    env = task.make()
    env.action_space.seed(0)
    observation, info = env.reset(seed=0)
    for _ in range(2000):
        if policy == "random":  # This ignores any mask, as a peer may.
            action = env.action_space.sample()
        else:
            action = getattr(task, policy)(observation)
            assert action in env.action_space
            assert not task.settings.get("action_mask") or mask_of(env, info)[action]
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space and np.isfinite(reward)
        if terminated or truncated:
            return
    pytest.fail("the episode did not end")


@each_task
def test_the_rule_clearly_beats_naive_play(task):
    episodes = max(4, task.episodes // 10)
    naive = play(task, by_hand(task, task.naive), episodes).returns
    rule = play(task, by_hand(task, task.rule), episodes).returns
    gains = rule - naive
    assert gains.mean() > 5 * gains.std() / np.sqrt(episodes)


def test_an_episodes_seed_depends_only_on_its_number():
    task = TASKS["freight"]
    many = play(task, by_hand(task, task.rule), 130).returns
    assert_array_equal(play(task, by_hand(task, task.rule), 110).returns, many[:110])
    assert len(set(many)) > 50


@pytest.mark.parametrize("name", ["battery", "dispatch"])
def test_a_trained_player_does_what_the_run_does(name):
    task = TASKS[name]
    run = rlopt.run(env=task.env, episodes=16, quiet=True, **measure.NETWORK, **task.settings)

    def one_at_a_time(envs, observations, infos):
        masks = [info.get("action_mask") for info in infos]
        return [run.act(seen, True, mask) for seen, mask in zip(observations, masks)]

    together = play(task, trained(run, greedy=True), 3).returns
    assert_allclose(together, play(task, one_at_a_time, 3).returns, rtol=1e-6)


def test_a_peer_can_have_a_dict_observation_flattened():
    assert isinstance(flattened.battery().observation_space, spaces.Box)


def test_only_a_clear_loss_is_flagged():
    def note(loss, error):
        run = {"untrained_return": 50, "trained_return": 50 - loss, "standard_error": error}
        return tables.learner_cells({"naive": 0, "rule": 100}, [run | {"status": ""}])["note"]

    assert "lower" in note(loss=10, error=1)
    assert not note(loss=10, error=5) and not note(loss=0.5, error=0) and not note(-10, 1)


def test_a_study_with_a_peer_resumes_from_a_file_that_was_cut_short(tmp_path, capsys):
    rule = measure.references(TASKS["battery"], TASKS["battery"].episodes)["rule"]
    answer = json.dumps({"cpu_seconds": 7, "greedy_return": rule})
    peer = shlex.join([sys.executable, "-c", f"print({answer!r})"])
    out = tmp_path / "field.jsonl"
    words = [
        *["--tasks", "battery", "--seeds", "1", "--steps", "500"],
        "--out",
        str(out),
        "--peer",
        peer,
    ]
    main(words)
    table = capsys.readouterr().out
    assert "| 1.000 |" in table and "| 7.00 |" in table

    out.write_text(out.read_text()[:-20])
    main(words)
    resumed = capsys.readouterr()
    assert resumed.out == table and resumed.err.startswith("1/1 peer")
    main(words)
    assert not capsys.readouterr().err
