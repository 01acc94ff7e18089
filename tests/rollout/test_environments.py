import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from agents.distributions import Softmax
from agents.features import StateFeatures
from rlopt.records.checkpoint import Checkpoint
from rlopt.rollout.spaces import flatten

pytestmark = pytest.mark.filterwarnings("ignore:.*(Overriding|share an object)")


def test_the_largest_draw_picks_the_last_action():
    def sample(pi, draw):
        rng = SimpleNamespace(random=lambda size: draw)
        return Softmax(len(pi)).sample(np.array([pi]).T, rng)[0]

    assert sample([0.1] * 10, np.nextafter(1, 0)) == 9
    assert [sample([0, 0.25, 0, 0.75], u) for u in (0, 0.2, 0.25, 0.9)] == [1, 1, 3, 3]


def test_flattening_many_observations_is_flattening_each():
    inner = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiDiscrete([2, 3])])
    parts = {"z": spaces.Box(-1, 1, (2, 2)), "a": inner, "m": spaces.MultiBinary(2)}
    space = spaces.Dict(parts, seed=0)
    observations = [space.sample() for _ in range(5)]
    assert_array_equal(
        flatten(space, observations), [spaces.flatten(space, o) for o in observations]
    )


@pytest.mark.parametrize("states", [5, 500])
def test_a_numbered_state_becomes_its_one_hot_and_a_constant(states):
    features = StateFeatures(states)(np.array([[3.0, 0, 3]]))
    assert_array_equal(features @ np.eye(3), np.vstack([np.eye(states)[:, [3, 0, 3]], np.ones(3)]))


def test_actions_start_where_the_space_says(workdir):
    rlopt.run(env="my_envs:Bandit-v0", env_args={"start": -1, "arms": 3}, episodes=64)
    assert sys.modules["my_envs"].Bandit.seen == {-1, 0, 1}


def test_an_environment_with_a_generator_of_its_own_repeats(workdir):
    first, again = (rlopt.run(env="my_envs:OwnDice-v0", episodes=32).returns for _ in range(2))
    assert_array_equal(first, again)
    assert len(set(first)) > 10


def test_a_one_step_bandit_learns_the_better_arm(workdir):
    assert rlopt.run(env="my_envs:Bandit-v0").final_return > 0.98


@pytest.mark.parametrize("baseline", ["leave-one-out", "running", "value", "none"])
def test_zero_rewards_move_nothing(workdir, baseline):
    run = rlopt.run(env="my_envs:Bandit-v0", env_args={"pay": 0}, baseline=baseline, episodes=48)
    assert run.status == "finished"
    assert_array_equal(run.theta, np.zeros(4))


@pytest.mark.parametrize(
    "env, episodes",
    [("FrozenLake-v1", 9600), ("Blackjack-v1", 3200), ("Taxi-v4", 320), ("my_envs:Grid-v0", 320)],
)
def test_other_observation_spaces_train(workdir, env, episodes):
    trained = rlopt.run(env=env, episodes=episodes).returns[-episodes // 2 :]
    uniform = rlopt.run(env=env, episodes=episodes // 2, lr=0).returns
    assert trained.mean() > uniform.mean() + 4 * uniform.std() / len(uniform) ** 0.5


def test_learning_does_not_depend_on_the_observations_units(workdir):
    metres, microns = (
        rlopt.run(env="my_envs:Grid-v0", env_args={"unit": unit}, opt="sgd", lr=0.05, episodes=160)
        for unit in (1, 1e6)
    )
    assert_array_equal(metres.returns, microns.returns)
    assert_allclose(metres.theta, microns.theta, atol=1e-9)


def test_a_batch_larger_than_the_number_of_copies(workdir):
    run = rlopt.run(env="my_envs:Grid-v0", batch=150, episodes=150)
    assert_array_equal(run.returns, -run.lengths)
    assert run.lengths.min() == 3 and run.lengths.max() == 20


def test_an_environment_without_a_limit_plays_whole_episodes(cli):
    run = rlopt.run(env="CliffWalking-v1", episodes=16, lr=0, out="cliff")
    assert run.lengths.max() > 5000 and run.threshold is None and "olved" not in str(run)
    shown = cli("evaluate", "cliff", "--greedy", "--episodes", 2).stdout
    assert f"the longest had {run.config.max_episode_steps:,} steps" in shown


def test_an_altered_environment_gives_its_own_returns_and_has_no_threshold():
    altered = rlopt.run(env_args=["sutton_barto_reward=True"], episodes=16)
    assert_array_equal(altered.returns, [-1] * 16)
    assert altered.engine == "compiled" and altered.threshold is None
    for engine in "compiled", "gymnasium":
        short = rlopt.run(max_episode_steps=50, episodes=160, engine=engine)
        assert short.returns.max() == 50 and short.threshold is None


@pytest.mark.parametrize(
    "env, words",
    [
        ("Cartpole-v1", "Did you mean: `CartPole`"),
        ("Taxi-v3", "Taxi-v4"),
        ("nowhere:Env-v0", "No module named 'nowhere'"),
    ],
)
def test_a_wrong_environment_gets_one_line(cli, env, words):
    error = cli("train", "--env", env, code=2).stderr
    assert words in error and len(error.splitlines()) == 1
    assert not Path("runs").exists()


def test_a_nan_reward_ends_the_run_at_its_last_good_state(cli):
    shown = cli(
        "train", "--env", "my_envs:NanIn40-v0", "--batch", 16, "--out", "nan", code=1
    ).stdout
    assert "Diverged" in shown and "episode 40 " in shown
    summary = json.loads(Path("nan/summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["status"], summary["episodes"]) == ("diverged", 32)
    good = rlopt.run(env="my_envs:Bandit-v0", episodes=32)
    assert_array_equal(Checkpoint.read(Path("nan")).arrays["theta"], good.theta)
