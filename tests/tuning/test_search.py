"""The parts of a search that need no clock."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.tuning import proposals, search, stages, trials
from rlopt.tuning.candidates import OPENINGS, VALUES, Candidate
from rlopt.tuning.findings import what_mattered
from rlopt.tuning.record import Champion, Tried
from rlopt.tuning.space import Space, names_in, setup_of

pytestmark = pytest.mark.usefixtures("workdir")


def space_for(seconds=60, **settings):
    base = Setup.of({"agent": "ppo"} | settings)
    return Space(base, names_in(settings, base), seconds)


def random_candidates(space, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        drawn = {name: values[rng.integers(len(values))] for name, values in VALUES.items()}
        yield space.normal_form(Candidate(**drawn))


def tried(number, score, parent=None, **changes):
    return Tried(number, 0, 0, parent, Candidate(**changes), 1000, score)


@given(st.floats(1, 1e5), st.floats(10, 1e7))
def test_stages_use_all_the_time_and_their_trials_grow(seconds, pace):
    planned = stages.stages_for(2, 2 + seconds, pace)
    assert planned[-1].ends_at == 2 + seconds
    starts = [2, *(stage.ends_at for stage in planned[:-1])]
    assert all(start + s.seconds <= s.ends_at + 1e-6 for start, s in zip(starts, planned))
    for shorter, longer in zip(planned, planned[1:]):
        assert longer.seconds == pytest.approx(4 * shorter.seconds)
        assert shorter.seconds * pace >= stages.FEWEST_STEPS


def test_a_slow_task_gets_one_long_run():
    assert stages.stages_for(3, 57, pace=1000) == [(54, 57, 1)]


@pytest.mark.parametrize("env", ["small_tasks.py:Follow", "FrozenLake-v1", "Pendulum-v1"])
def test_every_candidate_makes_a_run(env):
    space = space_for(env=env, engine="gymnasium", max_episode_steps=20)
    for candidate in [*map(space.normal_form, OPENINGS), *random_candidates(space, 12)]:
        assert space.normal_form(candidate) == candidate
        config = space.config(candidate, 4).with_(batch=2)
        training = Training.started(setup_of(vars(config), space.base.sources))
        training.update()
        assert training.history.counts.episodes == 2


def test_the_second_opening_is_the_untuned_ppo():
    space = space_for(env="small_tasks.py:Storage")
    ours = space.config(space.normal_form(OPENINGS[1]), 1)
    usual = {"env": "small_tasks.py:Storage", "agent": "ppo", "policy": "mlp", "hidden": [64, 64]}
    untuned = Training.started(Setup.of(usual)).config
    for name in "lr", "gamma", "schedule", "hidden", "features", "baseline_args", "entropy":
        assert getattr(ours, name) == getattr(untuned, name)
    assert 0.7 < ours.batch / untuned.batch < 1.42


@pytest.mark.parametrize(
    "named",
    [
        {"lr": 0.01},
        {"opt": "sgd", "gamma": 0.5, "batch": 3},
        {"agent": "reinforce", "policy": "linear"},
        {"hidden": [5], "schedule": "constant", "entropy": 0.2},
        {"features": "raw", "log_std": -2.0, "endless": False},
        {"agent_args": {"epochs": 3}, "baseline_args": {"cosines": 7}},
        {"baseline": "running", "policy": "mlp"},
    ],
    ids=lambda named: "-".join(named),
)
def test_what_the_user_names_stays_and_the_rest_varies(named):
    space = space_for(env="Pendulum-v1", **named)
    configs = [space.config(candidate, 1) for candidate in random_candidates(space, 25)]
    for name, value in named.items():
        for config in configs:
            found = getattr(config, name)
            assert value.items() <= found.items() if isinstance(value, dict) else found == value
    assert len({config.to_toml() for config in configs}) == 25
    if "lr" in named:  # It would mean something else to another optimizer.
        assert {(config.agent, config.opt) for config in configs} == {("ppo", "adam")}
    if "hidden" in named:
        assert {config.policy for config in configs} == {"mlp"}


def test_a_users_optimizer_has_its_own_rate_scaled():
    space = space_for(opt="opts.py:Sign")
    rates = [space.config(space.normal_form(Candidate(lr=k)), 1).lr for k in (1, 4)]
    assert rates == pytest.approx([space.base.config.lr, 4 * space.base.config.lr])


def test_a_slow_task_gets_small_batches():
    env = {"env": "small_tasks.py:Follow", "max_episode_steps": 10}
    assert space_for(1e-6, **env).config(Candidate(), 1).batch == 2
    assert space_for(1e6, **env).config(Candidate(), 1).batch == 205


def test_changes_are_new_and_come_from_the_leaders():
    space = space_for()
    peers = [tried(k, k, lr=rate) for k, rate in enumerate([0.25, 0.5, 1, 2, 4])]
    peers.append(tried(5, None, lr=8))
    taken = {peer.candidate for peer in peers}
    rng = np.random.default_rng(0)
    for _ in range(60):
        candidate, parent = proposals.changed_leader(space, peers, taken, rng)
        assert parent in (2, 3, 4) and candidate not in taken
        taken.add(candidate)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_a_theta_without_noise_plays_the_greedy_actions(env):
    training = Training.started(Setup.of({"env": env, "policy": "mlp", "batch": 4}))
    training.theta = np.random.default_rng(0).normal(size=len(training.theta))
    training.update()
    played = training.collector.collect(trials._without_noise(training), 0)
    parameters = training.actor.parameters(training.theta, played.observations)
    greedy = played.distribution.mode(parameters)
    assert np.isclose(played.actions, greedy, atol=1e-4)[..., played.real].mean() > 0.99


def test_a_longer_run_wins_a_close_call_and_loses_a_clear_one():
    luck = np.random.default_rng(0).normal(0, 50, 400)
    noise = np.tile([1.0, -1.0], 200)
    champion = Champion(0, 1.0, True, luck[:100].tolist())

    def wins(lead, seconds):
        outcome = trials.Outcome(None, luck + noise + lead, True, None)
        return search._beats(outcome, seconds, champion)

    assert wins(-0.05, 4) and not wins(-0.5, 4)
    assert wins(0.05, 1) and not wins(-0.05, 1)
    assert wins(0.5, 0.2) and not wins(0.05, 0.2)


def test_the_setting_that_moves_the_score_is_the_one_that_mattered():
    found = [tried(0, 10.0), *(tried(k, float(k)) for k in range(1, 9))]
    assert what_mattered(found) == []
    for gamma in 0.8, 0.9, 0.97:
        found.append(tried(len(found), -gamma, parent=0, gamma=gamma))
    for changes in {"lr": 2}, {"lr": 0.5}, {"epochs": 2}, {"epochs": 8}, {"entropy": 0.1}:
        found.append(tried(len(found), 10.0, parent=0, **changes))
    assert what_mattered(found) == ["gamma"]
