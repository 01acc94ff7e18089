"""An exported policy gives the run's greedy actions, with no rlopt and no NumPy at hand."""

import ast
import copy
import functools
import json
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose

import rlopt
from agents.compiled_forms import Affine
from rlopt import export
from rlopt.rollout.components import leaves_of

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
N = 1000
NASTY = 'a"""\'\n]+__import__("os").abort()#\\é{{ 1 }}'
MEASURED = spaces.Box(np.float32([-1, 290, 5]), np.float32([1, 296, 5]))
MIXED = spaces.Dict(
    {
        NASTY: spaces.Box(-3, 9, (2, 2), np.float64),
        "hour": spaces.Discrete(4, start=-1),
        "more": spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3], start=[5, 0])]),
    }
)
WITH_ITS_MASK = spaces.Dict(x=MEASURED, action_mask=spaces.MultiBinary(4))
MLP = {"policy": "mlp", "hidden": [5, 4]}
CASES = {
    "linear": (MEASURED, spaces.Discrete(3, start=2), {}),
    "sigmoid": (MEASURED, spaces.Discrete(2), {"policy": "sigmoid", "features": "tracking"}),
    "raw": (spaces.Box(-1, 1, ()), spaces.Box(-1, 3, ()), {"features": "raw", **MLP}),
    "tiles": (MIXED, spaces.MultiBinary((2, 2)), {"features": "tiles"}),
    "deep tiles": (MEASURED, spaces.Box(-4, 9, (2,), np.int64), {"features": "tiles", **MLP}),
    "relu": (MIXED, spaces.Box(0, np.inf, (2, 3)), {"activation": "relu", **MLP}),
    "scaled actions": (MEASURED, spaces.Box(-9, 9), {"action_scale": 0.1, "biases": False, **MLP}),
    "states": (spaces.Discrete(9, start=3), spaces.Discrete(4), MLP),
    "masks": (MIXED, spaces.MultiDiscrete([2, 3], start=[1, 7]), {"action_mask": True}),
    "observed masks": (WITH_ITS_MASK, spaces.Discrete(4), {"action_mask": True}),
}


class Anything(gym.Env):
    """It shows random observations, and pays random rewards, so that theta wanders."""

    def __init__(self, observations, actions):
        self.observation_space = copy.deepcopy(observations)
        self.action_space = copy.deepcopy(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.draw()

    def step(self, action):
        observation, info = self.draw()
        return observation, self.np_random.normal(), False, False, info

    def draw(self):
        observation = self.observation_space.sample()
        mask = self.np_random.random(spaces.flatdim(self.action_space)) < 0.5
        mask[[0, -1]] = True
        if isinstance(observation, dict) and "action_mask" in observation:
            return observation | {"action_mask": mask.astype(np.int8)}, {}
        return observation, {"action_mask": mask}


@functools.cache
def case(name):
    """A run, and N observations with their masks and the run's greedy actions."""
    observations, actions, settings = CASES[name]
    env = Anything(observations, actions)
    short = {"batch": 4, "episodes": 8, "max_episode_steps": 8, "lr": 0.3}
    run = rlopt.run(env=env, **short, **settings)
    if "tiles" not in name:  # The tiles that were never visited are to keep their weights of 0.
        run.theta = np.random.default_rng(1).normal(0, 0.5, len(run.theta))
    env.observation_space.seed(0)
    env.reset(seed=0)
    seen, infos = zip(*(env.draw() for _ in range(N)))
    keywords = infos if settings.get("action_mask") else [{}] * N
    expected = [run.act(x, greedy=True, **more) for x, more in zip(seen, keywords)]
    assert len(np.unique(expected, axis=0)) > 1
    return run, seen, keywords, np.array(expected)


@pytest.mark.parametrize("name", CASES)
def test_the_python_file_agrees_without_any_library(name):
    run, seen, keywords, expected = case(name)
    run.export("policy.py")
    script = (
        "import json, runpy, sys; act = runpy.run_path('policy.py')['act'];"
        "print(json.dumps([act(x, **more) for x, more in json.load(sys.stdin)]))"
    )
    given = json.dumps(list(zip(seen, keywords)), default=lambda array: array.tolist())
    shown = subprocess.check_output([sys.executable, "-ISc", script], input=given, text=True)
    found = np.array(json.loads(shown))
    assert (found.shape, found.dtype.kind) == (expected.shape, expected.dtype.kind)
    assert_allclose(found, expected, rtol=1e-6)
    assert runpy.run_path("policy.py")["act"](seen[0], **keywords[0]) == found[0].tolist()


@pytest.mark.parametrize("name", CASES)
def test_onnx_runtime_agrees(name):
    pytest.importorskip("onnx")
    runtime = pytest.importorskip("onnxruntime")
    run, seen, keywords, expected = case(name)
    session = runtime.InferenceSession(str(run.export("policy.onnx")))
    inputs = {key: np.array([more[key] for more in keywords]) for key in keywords[0]}
    for path, space in leaves_of(CASES[name][0]):
        pieces = [functools.reduce(lambda part, key: part[key], path, x) for x in seen]
        inputs[".".join(map(str, ["observation", *path]))] = np.array(pieces, space.dtype)
    (found,) = session.run(["action"], inputs)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(found, expected, rtol=1e-6)


def test_the_python_file_lists_the_observations_names_as_text():
    def named():
        env = gym.make("MountainCar-v0")
        env.unwrapped.observation_names = ["place'''\n", "speed"]
        return env

    path = rlopt.run(env=named, episodes=2, batch=2).export("named.py")
    assert runpy.run_path(str(path))["ABOUT"]["their order"] == "place'''\n; speed"


def test_names_stay_text():
    run = copy.copy(case("relu")[0])
    run.config = run.config.with_(env=NASTY)
    tree = ast.parse(run.export("policy.py").read_text(encoding="ascii"))
    assert "__import__" not in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    assert NASTY in runpy.run_path("policy.py")["ABOUT"]["run"]


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("linear", [[1, 2]]),
        ("linear", [[1, 2, np.nan]]),
        ("states", [2]),
        ("observed masks", [{"x": [0, 0, 0], "action_mask": [0] * 4}]),
        ("masks", [{}]),
    ],
)
def test_the_python_file_refuses_what_is_no_observation(name, arguments):
    act = runpy.run_path(str(case(name)[0].export("policy.py")))["act"]
    with pytest.raises(ValueError):
        act(*arguments)


class Halved:
    claims = 2.0

    def __call__(self, observations):
        return np.vstack([observations / 2, np.ones_like(observations[:1])])

    def compiled_form(self):
        return Affine(0.0, self.claims)


class Untrue(Halved):
    claims = 3.0


def test_own_features_are_exported_by_a_true_form():
    run = rlopt.run(features=Halved, episodes=32, engine="gymnasium")
    match = run.against(f"{run.export('policy.py')}:act", episodes=2, greedy=True)
    assert match.verdict == "The two earn the same in every episode."


def normalized():
    return gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))


@pytest.mark.parametrize(
    "settings, file, words",
    [
        ({"features": lambda observations: observations}, "p.py", "features are your own code"),
        ({"features": Untrue}, "p.py", "not what their compiled forms say"),
        ({"env": normalized}, "p.py", "what the wrapper NormalizeObservation has learned"),
        ({}, "p.txt", "a .py or .onnx file"),
        ({}, "nowhere/p.py", "a folder that exists"),
        ({}, "opts.py", "is no exported policy"),
    ],
)
def test_what_cannot_be_exported_is_refused_in_one_line(settings, file, words):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    run = rlopt.run(**settings, batch=4, episodes=4, engine="gymnasium")
    with pytest.raises(rlopt.UserError, match=words) as refusal:
        run.export(file)
    assert "\n" not in str(refusal.value)
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_the_command_exports_a_stored_run_and_may_write_over_its_own_file():
    folder = Path(__file__).parents[1] / "fixtures" / "format1" / "run-mlp-tiles"
    for _ in range(2):
        assert export.main([str(folder), "policy.py"]) == 0
    match = rlopt.load(folder).against("policy.py:act", episodes=2, greedy=True)
    assert_allclose(match.rule, match.policy)
