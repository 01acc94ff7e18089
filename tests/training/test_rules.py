"""A policy beside a rule, on other data, and in a picture."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal

import rlopt
from rlopt import evaluate
from rlopt.records.picture import _observe, picture_of

pytestmark = pytest.mark.usefixtures("workdir")


class Market(gym.Env):
    """A day's luck is paid whatever is done. Buying earns 1 more, and uses up random numbers."""

    action_space = spaces.Discrete(2)

    def __init__(self, bonus=0.0, hours=3, size=1):
        self.bonus = bonus
        self.hours = hours
        self.observation_space = spaces.Dict(
            {
                "$noise$_^": spaces.Box(-1, 1, (size,)),
                "price": spaces.Box(-1, 1),
                "hour": spaces.Box(0, 1e6),
            }
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.luck = 100 * self.np_random.normal() + np.random.normal()  # noqa: NPY002
        self.hour = 0
        return self.observe(), {}

    def step(self, action):
        self.np_random.random(action)
        self.hour += 1
        return self.observe(), self.luck + self.bonus + action, self.hour == self.hours, False, {}

    def observe(self):
        drawn = {
            key: self.np_random.uniform(-1, 1, part.shape)
            for key, part in self.observation_space.items()
        }
        return drawn | {"hour": np.array([self.hour])}


def market(theta=(0, 0, 0, 0, 0, 0, 0, 50), **settings):
    """By default, a run that always buys. The features are noise, hour, price and 1."""
    fixed = {"features": "raw", "lr": 0, "batch": 2, "episodes": 2}
    return rlopt.run(**{"env": Market, "theta": theta} | fixed | settings)


def test_the_luck_that_both_share_cancels():
    match = market().against(lambda observation: 0, episodes=20)
    assert match.policy.std() > 100
    assert_allclose(match.difference, [3, 3, 3])
    assert match.verdict == "The policy is better."


def test_the_interval_is_students_on_the_differences():
    coin = market(np.zeros(8))
    match = coin.against(lambda observation: 1, episodes=10)
    differences = match.policy - match.rule
    half = 2.262157 * differences.std(ddof=1) / np.sqrt(10)
    assert_allclose(match.difference, differences.mean() + np.array([0, -half, half]), rtol=1e-6)
    assert match.verdict == "The rule is better."
    assert_array_equal(coin.against(lambda observation: 1, episodes=4).policy, match.policy[:4])
    assert "do not tell" in coin.against(lambda observation: 1, episodes=1).verdict


def test_returns_are_the_tasks_own_under_a_wrapper_that_rescales_them():
    run = market(env=lambda: gym.wrappers.NormalizeReward(Market()))
    assert_allclose(run.against(lambda observation: 0, episodes=3).difference.value, 3)


def test_a_rule_may_ask_for_the_mask():
    run = rlopt.run(env="Taxi-v4", action_mask=True, episodes=1, batch=1, engine="gymnasium")
    match = run.against(lambda state, action_mask: np.flatnonzero(action_mask)[-1], episodes=2)
    assert match.rule.min() >= -200  # A forbidden pickup or drop-off would cost 10.


@pytest.mark.parametrize(
    "rule, words",
    [
        (lambda observation: 2, "2 is not in Discrete"),
        (lambda observation: 0.5, "0.5 is not in Discrete"),
        (lambda observation: None, "None is not in Discrete"),
        (
            lambda observation: observation["prize"],
            r"raised KeyError: 'prize' \(test_rules.py, line",
        ),
        ("opts.py", "must name a function"),
        ("absent.py:rule", "there is no file"),
    ],
)
def test_a_wrong_rule_gets_one_line(rule, words):
    with pytest.raises(rlopt.UserError, match=f"--against.*{words}"):
        market().against(rule)


def test_other_arguments_change_the_data_and_nothing_else(capsys):
    run = market(env_args={"hours": 2}, out="run")
    for source in run, rlopt.load("run"):
        assert_allclose(source.with_env_args(bonus=10).evaluate(5), run.evaluate(5) + 20)
        with pytest.raises(rlopt.UserError, match="other spaces|does not fit"):
            source.with_env_args(size=2).evaluate(1)
    Path("rule.py").write_text("def never(observation): return 0")
    evaluate.main(["run", "--against", "rule.py:never", "--env-args", "hours=7", "--episodes", "2"])
    assert "Difference:  +7 [+7, +7]\nThe policy is better.\nWorst episode: " in (
        capsys.readouterr().out
    )


def test_a_limit_that_rlopt_chose_does_not_cut_longer_data_short():
    run = market()
    hours = run.config.max_episode_steps + 1
    assert run.with_env_args(hours=hours).scores(1, greedy=True).lengths == [hours]


def test_a_wrapper_keeps_its_statistics_on_other_data():
    def normalized(**arguments):
        flat = gym.wrappers.FlattenObservation(Market(**arguments))
        return gym.wrappers.NormalizeObservation(flat)

    run = market(env=normalized)
    learned = run.make_env().env.obs_rms.mean
    assert learned.all()
    assert_array_equal(run.with_env_args(hours=50).make_env().env.obs_rms.mean, learned)


def test_the_map_shows_the_two_observations_that_matter_beside_the_rule():
    run = market((0, 0, 0, 0, 0, 0.5, -1, -0.52))  # It buys if price < hour / 2 - 0.52.
    figure = picture_of(run, True, lambda observation: int(observation["price"][0] > 0.5))
    maps = {axes.get_title("left"): axes for axes in figure.axes}
    assert {maps["rule"].get_xlabel(), maps["rule"].get_ylabel()} == {"hour", "price"}
    for name in "policy", "rule":
        mesh = maps[name].collections[0]
        corners = mesh.get_coordinates()
        price, hour = np.moveaxis(corners[1:, 1:] + corners[:-1, :-1], 2, 0) / 2
        if maps["rule"].get_xlabel() == "hour":
            price, hour = hour, price
        expected = price > 0.5 if name == "rule" else price < hour / 2 - 0.52
        assert_array_equal(mesh.get_array(), expected)
    policys, rules = (line.get_ydata()[:-1].sum() for line in maps["reward"].lines)
    match = run.against(lambda observation: int(observation["price"][0] > 0.5), 1, greedy=True)
    assert_allclose([policys, rules], [match.policy[0], match.rule[0]])


class Switch(rlopt.Simulator):
    """The last number of the state is the last action."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))
    action_space = spaces.Discrete(3)
    max_episode_steps = 20

    def initial(self, rng):
        return rng.normal(), 0

    def transition(self, state, action, rng):
        return (rng.normal(), action), 0.0, False


def test_a_rules_map_keeps_to_the_states_that_the_rule_visits():
    theta = np.array([0, 0, 0, 1, 0, 0, -1, 0, 0], float)  # This takes action 1 or 2, and never 0.
    run = rlopt.run(env=Switch, theta=theta, features="raw", lr=0, episodes=16, engine="gymnasium")
    behaviour = _observe(run, True, lambda observation: int(observation[1]))
    _, rule = behaviour.players
    assert behaviour.grid.varied == [0] and not rule.grid_actions.any()


def test_one_observation_that_matters_gets_a_curve_and_names_stay_text():
    market((0, 0, 0, 0, 1, 0, 0, 0), out="run")
    evaluate.main(["run", "--picture", "p.svg", "--episodes", "1"])
    drawing = Path("p.svg").read_text(encoding="utf-8")
    assert "the observation that matters most" in drawing and "$noise$_^" in drawing
    with pytest.raises(rlopt.UserError, match="--picture must name a .png"):
        evaluate.main(["run", "--picture", "p.gif"])
