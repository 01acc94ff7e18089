"""What the worker makes of an address, without a browser."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rlopt
from rlopt.playground import race_view, train_view
from rlopt.playground.address import scene_of
from rlopt.playground.answers import as_json
from rlopt.playground.landscapes import LANDSCAPES, Sampling
from rlopt.playground.offer import Offer
from rlopt.playground.race import path

MINE = """
import rlopt

class Heavy(rlopt.Optimizer):
    def __init__(self, lr=0.001, beta=0.8):
        super().__init__(lr)
        self.beta = beta
        self.velocity = 0.0

    def step(self, theta, grad):
        self.velocity = self.beta * self.velocity + grad
        return theta + self.lr * self.velocity
"""


def raced(name, **settings):
    """Return the answer for one optimizer, as the page gets it."""
    offer = Offer({"opts": [name]})
    label = next(iter(offer.optimizers))
    scene = scene_of({"opts": label} | settings, None, offer)
    answer = json.loads(as_json(race_view.answer(scene, with_relief=False)))
    columns = {column["title"]: column["values"] for column in answer["rules"][0]["columns"]}
    return answer["values"][f"lr.{label}"], answer["values"].get(f"beta.{label}"), columns


def trained(own=None, **settings):
    answers = []
    words = {"view": "train", "opts": "adam", "seeds": 5, "episodes": 320} | settings
    train_view.answer(
        scene_of(words, None, Offer(own or {})), False, lambda a=None: answers.append(a)
    )
    return [answer for answer in answers if answer]


@pytest.mark.parametrize(
    ("name", "own_beta", "keyword", "state"),
    [("lion", 0.9, "beta1", "state m"), ("mine.py:Heavy", 0.8, "beta", "state velocity")],
)
def test_a_rule_races_with_its_own_beta_until_that_is_set(workdir, name, own_beta, keyword, state):
    Path("mine.py").write_text(MINE)
    lr, beta, columns = raced(name)
    assert beta == own_beta
    assert columns["θ after the step"] == path("ravine", (-4, 1), opt=name, lr=lr).points.tolist()
    assert [title for title in columns if title.startswith("state")] == [state]
    assert columns["loss"][-1] < columns["loss"][0]  # Its first rate is one that works.

    without = path("ravine", (-4, 1), opt=name, lr=lr, opt_args={keyword: 0}).points.tolist()
    assert raced(name, beta=0)[2]["θ after the step"] == without != columns["θ after the step"]


@pytest.mark.parametrize(
    ("name", "average"), [("torch.optim:Adam", "state exp_avg"), ("optax:adam", "state mu")]
)
def test_another_librarys_adam_races_like_rlopts(name, average):
    pytest.importorskip(name.split(":")[0])
    ours = raced("adam", lr=0.1, beta=0.5, steps=20)[2]
    theirs = raced(name, lr=0.1, beta=0.5, steps=20)[2]
    assert np.allclose(theirs["θ after the step"], ours["θ after the step"])
    assert np.allclose(theirs[average][1:], -np.array(ours["state m"][1:]))  # They descend.
    assert raced(name, lr=0.1, steps=1)[1] == 0.9


def test_a_film_has_every_move_and_the_end(monkeypatch):
    pytest.importorskip("pygame")
    lake = type(gym.make("FrozenLake-v1").unwrapped)
    render = lake.render
    squares = []
    monkeypatch.setattr(lake, "render", lambda env: squares.append(int(env.s)) or render(env))
    answers = trained(env="FrozenLake-v1")
    scores = rlopt.run(env="FrozenLake-v1", episodes=320, batch=16).scores(1, greedy=False)

    assert sum("frame" in answer for answer in answers) == len(squares) == scores.lengths[0] + 1
    assert squares[0] == 0 and squares[-1] in (5, 7, 11, 12, 15)  # the holes and the goal
    assert set(abs(np.diff(squares))) <= {0, 1, 4}
    assert answers[-1] == {"film_ended": {"return": f"{scores.returns[0]:g}"}}


def test_a_task_that_cannot_draw_itself_still_has_its_curves():
    thermostat = f"{Path(__file__).parents[2] / 'examples' / 'parts.py'}:Thermostat"
    *_, curves, film = trained({"env": [thermostat]})
    returns = curves["figure"].panels[0]
    assert all(returns.y.low <= line.y.min() <= returns.y.high for line in returns.lines)
    assert "cannot draw itself" in film["film"]["excuse"]


@pytest.mark.parametrize(
    "settings",
    [
        {"opts": "os:system"},
        {"opts": "mine.py:Mine"},  # It is on offer, but only by its label.
        {"landscape": "__class__"},
        {"lr": "nan"},
        {"beta.adam": "1"},
        {"start": "1"},
        {"start": "1 1e999"},
        {"steps": "1000000"},
        {"seeds": "1000"},
        {"batch": "1000000"},
        {"panels": "nothing"},
        {"view": "train", "episodes": "1000000000"},
        *({"view": "train", part: "x.py:X"} for part in ("opts", "env", "agent", "policy")),
        *({"view": "train", part: "x:X"} for part in ("features", "baseline", "film")),
    ],
)
def test_an_address_can_ask_only_for_what_is_on_offer(settings):
    with pytest.raises(rlopt.UserError, match="address"):
        scene_of({"opts": "adam"} | settings, None, Offer({"opts": ["mine.py:Mine"]}))


def test_the_earlier_settings_in_an_address_are_checked_too():
    with pytest.raises(rlopt.UserError, match="does not offer"):
        scene_of({"opts": "adam"}, {"opts": "x.py:X"}, Offer({}))


def test_parts_of_one_name_get_labels_of_their_own():
    labels = Offer({"opts": ["a.py:Mine", "b.py:Mine", "a.py:adam", "sgd"]}).optimizers
    assert list(labels)[:4] == ["Mine", "Mine-2", "adam-2", "sgd"]
    assert labels["adam"] == "adam"


def test_the_lakes_gradient_is_the_slope_of_its_return_and_the_mean_of_its_estimates():
    lake = LANDSCAPES["FrozenLake"]
    point = np.array([1.0, 2])
    exact = lake.sample(point, Sampling())[1]
    slope = [
        (lake.sample(point + d, Sampling())[0] - lake.sample(point - d, Sampling())[0]) / 2e-4
        for d in 1e-4 * np.eye(2)
    ]
    assert exact == pytest.approx(slope, rel=1e-4)
    estimates = [lake.sample(point, Sampling(64, draw=k))[1] for k in range(1000)]
    assert np.mean(estimates, axis=0) == pytest.approx(exact, abs=0.004)
