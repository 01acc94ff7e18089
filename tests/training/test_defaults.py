"""The defaults follow the task, and a value that the user names means just that."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlopt
from rlopt.settings.config import FOLLOW_THE_TASK, MAX_NUMBERS
from rlopt.settings.setup import Setup
from rlopt.training import limits
from rlopt.training.assemble import make_environment
from rlopt.training.defaults import completed

NETWORK = {"agent": "ppo", "policy": "mlp", "hidden": (64, 64)}
FOLLOW = "small_tasks.py:Follow"
pytestmark = pytest.mark.usefixtures("workdir")


def chosen(**settings):
    return completed(Setup.of(settings)).config


def test_the_default_job_keeps_its_settings():
    config = chosen()
    assert (config.lr, config.batch, config.episodes, config.gamma) == (0.2, 16, 1600, 0.99)
    assert (config.features, config.endless) == ("scaled", False)
    assert chosen(opt="sgd").lr == 0.003 and chosen(policy="mlp").lr == 0.2


@pytest.mark.parametrize(
    "length, whole_episodes, with_a_critic, episodes, gamma",
    [(1, 2048, 2048, 204_800, 0.99), (24, 64, 64, 6400, 0.99), (2000, 8, 2, 800, 0.997)],
)
def test_the_batch_and_the_budget_follow_the_episodes_length(
    length, whole_episodes, with_a_critic, episodes, gamma
):
    task = {"env": FOLLOW, "env_args": {"length": length}}
    plain, ppo = chosen(**task), chosen(agent="ppo", **task)
    assert (plain.batch, plain.episodes, plain.gamma) == (whole_episodes, episodes, 0.99)
    assert (ppo.batch, ppo.episodes, ppo.gamma) == (with_a_critic, episodes, gamma)


@pytest.mark.parametrize("episodes, batch", [(32, 16), (100_000, 16), (102_400, 2048)])
def test_a_named_budget_is_kept_and_has_room_for_many_updates(episodes, batch):
    config = chosen(env=FOLLOW, env_args={"length": 1}, episodes=episodes)
    assert (config.episodes, config.batch) == (episodes, batch)


def test_naming_one_value_changes_no_other():
    task = {"env": FOLLOW, "env_args": {"bounds": [100]}, **NETWORK}
    usual = vars(chosen(**task))
    worked_out = {"patience", "max_episode_steps"}  # The safety cap is what memory has room for.
    for name, value in {"lr": 0.5, "batch": 32, "gamma": 0.5, "log_std": -3, "seed": 7}.items():
        now = vars(chosen(**task, **{name: value}))
        assert {key for key in now if now[key] != usual[key]} - worked_out == {name}


def test_the_printed_numbers_give_the_same_run_and_so_does_a_resume():
    task = {"env": FOLLOW, "env_args": {"bounds": [100]}, "agent": "ppo"}
    whole = rlopt.run(**task, episodes=320)
    numbers = {name: getattr(whole.config, name) for name in ("lr", *FOLLOW_THE_TASK)}
    assert "--batch 16 --log-std -5.11 --action-scale 0.01" in str(whole)
    assert_array_equal(rlopt.run(**task, **numbers).returns, whole.returns)
    rlopt.run(**task, episodes=160, out="half")
    resumed = rlopt.run(resume="half", episodes=320)
    assert_array_equal(resumed.theta, whole.theta)
    assert resumed.final_return == whole.final_return == rlopt.load("half").final_return


@pytest.mark.parametrize(
    "arguments, scale",
    [
        ({}, [1]),
        ({"bounds": [100]}, [0.01]),
        ({"bounds": [100], "rent": 1e6, "unit": 1e-3}, [0.01]),
        ({"bounds": [1000, 1]}, [0.001, 1]),
        ({"bounds": [1000], "low": 0}, [0.001]),
        ({"bounds": [np.inf], "low": 0, "size": 1000}, [1000]),
    ],
)
def test_the_first_noise_follows_the_actions_that_matter(arguments, scale):
    task = {"env": FOLLOW, "env_args": arguments, "agent": "ppo", "episodes": 1600}
    run = rlopt.run(**task)
    assert run.config.action_scale == pytest.approx(scale, rel=2.1)
    assert run.final_return / arguments.get("unit", 1) + 10 * arguments.get("rent", 0) > -1.5
    again = rlopt.run(theta=run.theta, lr=0, **task | {"agent": "reinforce", "episodes": 96})
    assert again.final_return == pytest.approx(run.final_return, rel=0.3)


def test_bounds_are_not_loose_just_because_doing_nothing_is_free():
    assert chosen(env="small_tasks.py:Storage").action_scale == [1]
    assert chosen(env="MountainCarContinuous-v0").action_scale == [1]


def test_a_scaled_action_is_the_same_on_both_collectors():
    settings = {"env": "small_tasks.py:Storage", "action_scale": 0.01, "lr": 0, "episodes": 800}
    spreads = [rlopt.run(engine=e, **settings).returns.std() for e in ("compiled", "gymnasium")]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.15) and spreads[0] < 1


def test_the_rate_follows_the_policys_width_and_the_rewards_units():
    assert chosen(**NETWORK).lr == pytest.approx(0.01 * (13 / 133) ** 0.85, rel=0.01)
    assert chosen(env="Taxi-v4").lr == chosen(features="tiles").lr == 0.2
    wide = rlopt.run(env="small_tasks.py:Doors", episodes=1600)
    assert wide.final_return > wide.returns[:100].mean()
    rates = [chosen(env=FOLLOW, env_args={"unit": unit}, opt="sgd").lr for unit in (1e4, 1e6)]
    assert rates[0] / rates[1] == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("agent", ["reinforce", "natural", "ppo"])
def test_a_limit_is_the_tasks_end(agent):
    assert rlopt.run(env="small_tasks.py:Invest", agent=agent, episodes=3200).final_return > 17


def test_a_task_is_endless_if_the_user_says_so_or_rlopt_set_its_limit():
    endless = rlopt.run(env="small_tasks.py:Invest", agent="ppo", endless=True, episodes=3200)
    assert endless.final_return < 17  # It goes on investing, for years that never come.
    assert chosen(env="small_tasks.py:Unlimited").endless
    assert not chosen(env="small_tasks.py:Unlimited", max_episode_steps=10).endless
    assert not chosen(env="small_tasks.py:Storage").endless


def test_a_fixed_cost_changes_nothing():
    def gain(rent):
        run = rlopt.run(env=FOLLOW, env_args={"rent": rent}, agent="ppo", episodes=800)
        return run.final_return + 10 * rent

    assert gain(1e6) == pytest.approx(gain(0), abs=0.1) and gain(1e6) > -1


def test_ppo_does_not_fall_back_as_sigma_shrinks():
    run = rlopt.run(env="small_tasks.py:Storage", steps=400_000, **NETWORK)
    assert run.final_return > 80 and not run.advice


def test_contenders_share_the_defaults_that_follow_the_task():
    sizes = {"seeds": 1, "tune_seeds": 0, "jobs": 1, "steps": 2000, "env_args": {"length": 400}}
    result = rlopt.compare_optimizers(["adam"], env=FOLLOW, vary="agent=reinforce,ppo", **sizes)
    first, second = (entry.config for entry in result.plan.entries)
    assert first.agent != second.agent
    assert all(getattr(first, name) == getattr(second, name) for name in FOLLOW_THE_TASK)


def test_a_problem_that_a_file_draws_is_the_same_in_every_load():
    Path("drawn.py").write_text(
        "import numpy as np, small_tasks\n"
        "RENT = np.random.default_rng().random() + np.random.random()\n"
        "def task(): return small_tasks.Follow(rent=RENT)\n"
    )
    first, second = (rlopt.run(env="drawn.py:task", episodes=16).returns for _ in range(2))
    assert_array_equal(first, second)


@pytest.mark.parametrize("agent", ["ppo", "natural"])
@pytest.mark.parametrize("network", [{}, {"policy": "mlp", "hidden": (32, 32)}])
def test_a_learners_memory_is_within_what_the_limit_counts(agent, network):
    settings = {"env": "Pendulum-v1", "agent": agent, "batch": 600, "episodes": 1200, **network}
    settings["agent_args"] = {"epochs": 1, "minibatch": 4096} if agent == "ppo" else {}
    setup = completed(Setup.of(settings))
    counted = MAX_NUMBERS / limits.largest_batch(setup.config, make_environment(setup)) * 600
    rlopt.run(**settings | {"batch": 16, "episodes": 16})  # This loads the kernel.
    tracemalloc.start()
    rlopt.run(**settings)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 8 * counted / 10 < peak < 8 * counted
