"""A run meets one task throughout: in its copies, in evaluation, on resuming and in workers."""

import contextlib
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.settings.setup import Setup
from rlopt.training.assemble import make_environment
from rlopt.training.defaults import settled

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")

SOURCES = ["np_random", "default_rng", "RandomState", "Random", "random", "reseeded", "own space"]
SHELVES = [("Shelf", {"source": source}) for source in [*SOURCES, "the class's space"]]
SHELVES += [(name, {}) for name in ("ModuleShelf", "SimulatedShelf")]
SHELVES += [(name, {}) for name in ("ResetShelf", "ClassShelf", "StepShelf")]
RAW = {"features": "raw", "lr": 0.1, "gamma": 0}


def run(name, **settings):
    return rlopt.run(env=f"strangers.py:{name}", **{"episodes": 32} | settings)


def stranger(name):
    return runpy.run_path("strangers.py")[name]


def environment_of(name, **settings):
    return make_environment(Setup.of({"env": f"strangers.py:{name}"} | settings))


@pytest.mark.parametrize("name, arguments", SHELVES, ids=str)
def test_a_problem_that_is_drawn_is_one_problem(name, arguments):
    first = run(name, env_args=arguments, seed=3, out="run")
    saved = rlopt.load("run")
    met = [
        first.returns,
        first.evaluate(5),
        saved.evaluate(5),
        run(name, env_args=arguments, seed=3, batch=2).returns,
        run(name, env_args=arguments, seed=4, theta=saved.theta, out="second").returns,
        rlopt.run(resume="second", episodes=48).returns,
    ]
    assert_allclose(np.concatenate(met), first.returns[0], rtol=1e-5)
    assert run(name, env_args=arguments, seed=4).returns[0] != pytest.approx(first.returns[0])


@pytest.mark.parametrize("name", ["KeptGenerator", "IgnoredSeed", "NewGenerators"])
def test_chance_that_no_seed_reaches_still_repeats_and_resumes(name):
    whole = run(name)
    run(name, episodes=16, out="run")
    assert_array_equal(rlopt.run(resume="run", episodes=32).returns, whole.returns)
    assert len(set(whole.returns)) == 32


def test_a_new_process_meets_the_same_problem(cli):
    first = run("Shelf", out="run")
    cli("train", "--resume", "run", "--episodes", 64)
    assert_array_equal(rlopt.load("run").returns, [first.returns[0]] * 64)


def test_contenders_on_two_workers_meet_the_same_problems():
    settings = {"env": "strangers.py:Shelf", "lr": 0.1, "episodes": 16, "seeds": 3, "jobs": 2}
    result = rlopt.compare_optimizers(["sgd", "adam"], **settings)
    assert_array_equal(result["sgd"].scores, result["adam"].scores)
    assert len(np.unique(result["sgd"].scores)) == 3


def test_a_random_lake_is_one_lake():
    lake = {"env": "FrozenLake-v1", "env_args": {"map_name": None, "is_slippery": False}}
    result = rlopt.run(**lake, agent="exact")
    assert result.final_return > 0.95 and result.evaluate(20).mean() > 0.9


def test_a_problem_that_cannot_be_drawn_again_is_refused():
    with pytest.raises(rlopt.UserError, match="each copy is another problem.*self.np_random"):
        run("Shelf", env_args={"source": "urandom"})


@pytest.mark.parametrize(
    "name", ["in_a_wrapper", "in_a_closure", "in_gymnasiums_wrapper", "CentredLevel"]
)
def test_learned_statistics_stay_with_the_run(name):
    whole = run(name, episodes=480, **RAW)
    scores = whole.evaluate(10, greedy=True)
    assert scores.mean() > 9
    assert_array_equal(whole.evaluate(10, greedy=True), scores)

    run(name, episodes=240, out="run", **RAW)
    assert_array_equal(rlopt.run(resume="run", episodes=480).returns, whole.returns)
    saved = rlopt.load("run")
    assert_array_equal(saved.evaluate(10, greedy=True), scores)
    assert run(name, theta=saved.theta, episodes=16, **RAW).returns.mean() > 7

    env = saved.make_env()
    observations = [env.reset(seed=seed)[0] for seed in range(20)]
    assert 5 <= sum(saved.act(observation, greedy=True) for observation in observations) <= 15


def test_statistics_that_cannot_be_saved_are_refused():
    with pytest.raises(rlopt.UserError, match="wrapper learns from earlier episodes.*arrays"):
        run("in_a_generator")


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.NormalizeReward,
        lambda env: wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(env)),
        lambda env: wrappers.ClipReward(wrappers.NormalizeReward(env), -0.1, 0.1),
        lambda env: stranger("Shrunk")(env),
    ],
)
def test_returns_are_in_the_tasks_own_units(wrap):
    result = rlopt.run(env=lambda: wrap(gym.make("CartPole-v1")), episodes=32)
    assert_array_equal(result.returns, result.lengths)
    scores = result.scores(5, greedy=False)
    assert_array_equal(scores.returns, scores.lengths)


def test_a_fixed_change_to_the_rewards_is_part_of_the_task():
    def make():
        return wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 2 * reward)

    result = rlopt.run(env=make, episodes=16)
    assert_array_equal(result.returns, 2 * result.lengths)


@pytest.mark.parametrize("batch", [1, 16])
@pytest.mark.parametrize("name", ["MethodDoors", "wrapped_doors", "doors_in_the_observation"])
def test_every_kind_of_mask_is_heeded(name, batch):
    result = run(name, action_mask=True, batch=batch, episodes=16)
    assert set(result.returns) == set(result.evaluate(5)) == {10}
    with pytest.raises(rlopt.UserError, match="must give"):
        run("Doors", action_mask=True, batch=batch)


def test_act_finds_the_mask_in_an_observation():
    result = run("doors_in_the_observation", action_mask=True)
    observation = {"x": np.zeros(4), "action_mask": np.array([0, 0, 1, 0])}
    assert {result.act(observation) for _ in range(20)} == {2}


@pytest.mark.parametrize("name", ["Series", "Ledger"])
def test_a_long_series_is_played_whole(name):
    result = run(name, batch=1, episodes=1)
    assert result.final_return == 40_000 and not result.cut_off


def test_a_series_is_not_cut_short_to_fit_into_memory():
    with pytest.raises(rlopt.UserError, match="x 40,000 steps.*lower --batch to 47$"):
        run("Series", policy="mlp", hidden=(64, 64), batch=64)


def test_a_large_batch_of_one_step_episodes_fits():
    settings = {"policy": "mlp", "hidden": (64, 64), "batch": 4096, "episodes": 4096}
    assert run("Day", env_args={"length": 1}, **settings).steps == 4096


def test_evaluate_says_how_long_the_episodes_were(cli):
    run("Day", out="run")
    assert "the longest had 24 steps" in cli("evaluate", "run", "--episodes", 2).stdout


def test_a_guess_at_an_endless_task_is_told_from_a_safety_cap():
    ending = environment_of("Day")
    assert (ending.limit_is_a_guess, set(ending.trial_lengths)) == (False, {24})
    endless = environment_of("Day", env_args={"length": -1})
    assert (endless.limit_is_a_guess, endless.limit, endless.trial_lengths) == (True, 1000, [])
    given = {"env_args": {"length": -1}, "max_episode_steps": 1000}
    assert not environment_of("Day", **given).limit_is_a_guess
    assert environment_of("Day", chosen=["max_episode_steps"], **given).limit_is_a_guess


@pytest.mark.parametrize("low, high", [(0, 10**10), (2**62 + 1, 2**62 + 5001), (0, 10**18)])
def test_large_whole_actions_reach_their_bounds_and_stay_within_them(low, high):
    assert run("Bytes", env_args={"low": low, "high": high}, episodes=480).final_return > 9.5


@pytest.mark.parametrize("is_made", [False, True])
@pytest.mark.parametrize("name", ["KeptOpen", "Reopened", "Logged"])
def test_a_log_holds_the_episodes_of_training_and_no_others(name, is_made):
    result = rlopt.run(env=stranger(name)() if is_made else stranger(name), episodes=32)
    expected = ["heading", *["episode"] * 32]
    assert Path("log.txt").read_text().split() == expected
    result.evaluate(3)
    result.act([0.0])
    assert Path("log.txt").read_text().split() == expected


@pytest.mark.parametrize("name", ["KeptOpen", "Reopened", "in_a_wrapper"])
def test_a_rehearsal_leaves_no_trace(name):
    setup = Setup.of({"env": f"strangers.py:{name}"})
    environment = make_environment(setup)
    with environment.rehearsal() as twin:
        _, actor = settled(setup, twin)
        with contextlib.closing(GymnasiumCollector(actor, 4, seed=0)) as collector:
            assert collector.collect(np.zeros(4), 0).steps == 40
    assert not Path("log.txt").exists()
    assert environment.env.reset(seed=0)[0] == stranger(name)().reset(seed=0)[0]


def test_a_vector_of_environments_is_refused():
    for env in stranger("Vector")(), stranger("Vector"), gym.make_vec("CartPole-v1", 2):
        with pytest.raises(rlopt.UserError, match="one environment, and not a vector of them"):
            rlopt.run(env=env)
