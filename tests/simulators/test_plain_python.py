"""These are Python's less common forms. Before a run with `engine="compiled"` starts, both
copies have been stepped from the same states with the same draws, and have agreed."""

import ast
import importlib
import linecache
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_array_equal

import rlopt
from rlopt.simulators.own.check import trials
from rlopt.simulators.own.copies import Copies
from rlopt.simulators.own.translation import translated

MOVES, TRAPS = {0: (0, 1), 1: (1, 0), 2: (-1, -1)}, {(1, 2), (2, 2)}


class Place(NamedTuple):
    x: float
    y: float


class Plane(rlopt.Simulator):
    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Discrete(3)
    max_episode_steps = 20

    def initial(self, rng):
        return tuple(rng.integers(3) for _ in range(3))

    def transition(self, state, action, rng):
        return state, 1.0 + action, False


class Doubled(Plane):
    def transition(self, state, action, rng):
        state, reward, over = super().transition(state, action, rng)
        return state, 2 * reward, over


class Shifted(Plane):
    def transition(self, state, action, rng):
        state, reward, over = super().transition(state, action, rng)
        return state, reward + 10, over


class Forms(Doubled, Shifted):
    """Its parent's `super()` is not that parent's parent."""

    def transition(self, state, action, rng):
        first, *middle, last = state
        *_, again = state
        reward = super().transition(state, action, rng)[1] + {0: -1, 2: 0.5, 1: 7}[action]
        reward += sum(x * x for x in state) + again + math.dist(state, (1, 2.5, 3))
        here = Place(*state[:2])
        over = any(x > 2.9 for x in state) and not all(x > 1 for x in state)
        return (*middle, last, round(first * 0.5 + rng.integers(4), 2)), reward + here.y, over


class Tables(Plane):
    costs = {"step": 0.25, "trap": 5, "name": "maze", "by_action": [1, 2.5, 4]}
    bonus = {(1, 1): 2, (0, 2): 0.5}

    def transition(self, state, action, rng):
        dx, dy = MOVES[action]
        cell = int(state[0] + dx) % 3, int(state[1] + dy) % 3
        reward = self.bonus.get(cell, 0) - self.costs["step"] - self.costs["by_action"][action]
        reward += len(MOVES) * (cell in self.bonus) - self.costs["trap"] * (cell in TRAPS)
        for key, (x, y) in MOVES.items():
            reward += key * x * y
        return (*[x for x in cell if x >= 0], 0), reward, False


class Arrays(Plane):
    low, high = np.zeros(3), np.array([1, 2, 3])

    def transition(self, state, action, rng):
        x = np.array(state, float).astype(int) + np.ones(3, dtype=bool)
        x = np.asarray(x, dtype=float) + rng.uniform(self.low, self.high) + rng.normal(state, 0.1)
        reward = np.linalg.norm(state) + np.dot(state, (1, 0.5, 2)) + np.mean([1.0, action])
        reward += rng.normal() + rng.uniform(-1, [1, 2], size=(3, 2)).sum() + np.argmax(state)
        x = np.clip(x.tolist(), 0, (3, 4.5, 9))
        return (action, *x[1:]), reward, False


@pytest.mark.parametrize("kind", [Forms, Tables, Arrays])
def test_it_compiles_and_agrees_with_python(kind):
    assert len(set(rlopt.run(env=kind, engine="compiled", episodes=16).returns)) > 8


def test_rounding_is_pythons():
    class Rounded(Plane):
        def transition(self, state, action, rng):
            half = (int(rng.integers(-3000, 3000)) + 0.5) / 10**action
            return (round(half, action), round(half / 10, action + 1), round(half, -1)), 0, False

    for trial in trials(Copies(Rounded(), translated(Rounded()), batch=1), 3000):
        assert trial.compiled == trial.python


def test_an_edit_to_a_dict_is_seen_and_a_missing_key_is_named():
    class Priced(Plane):
        max_episode_steps, prices = 600, {0: 1.0, 1: 9.0}

        def transition(self, state, action, rng):
            return (state[0] + 1, 0, 0), self.prices[int(state[0] // self.span)], False

    Priced.span = 1000
    assert rlopt.run(env=Priced, engine="compiled", episodes=16).returns[0] == 600
    Priced.prices[0] = 2.0
    assert rlopt.run(env=Priced, engine="compiled", episodes=16).returns[0] == 1200
    Priced.span = 280
    with pytest.raises(rlopt.UserError, match=r"KeyError: 2.*test_plain_python.py, line"):
        rlopt.run(env=Priced, engine="compiled", episodes=16)


class Counting(Plane):
    visits = {0: 0, 1: 0, 2: 0}

    def transition(self, state, action, rng):
        self.visits[action] += 1
        return state, 1.0, False


class Lazy(Plane):
    def transition(self, state, action, rng):
        return state, any(rng.random() < 0.5 for _ in range(3)) + rng.random(), False


@pytest.mark.parametrize("kind, cause", [(Counting, "self.visits"), (Lazy, "may stop early")])
def test_what_would_change_its_meaning_is_not_compiled(kind, cause):
    with pytest.raises(rlopt.UserError, match=cause):
        rlopt.run(env=kind, engine="compiled")


CELL = """
import math
import rlopt
from gymnasium import spaces

class Summed(rlopt.Simulator):
    observation_space, action_space = spaces.Box(0, 9, (1,)), spaces.Discrete(2)

    def initial(self, rng):
        return (1.0,)

    def transition(self, state, action, rng):
        return state, sum(3 * x + math.floor(action) for x in state), True
"""


def test_it_is_the_loaded_code_that_is_compiled_and_not_its_source(workdir, monkeypatch):
    Path("summed.py").write_text(CELL)
    monkeypatch.syspath_prepend(Path.cwd())
    kind = importlib.import_module("summed").Summed
    Path("summed.py").write_text(CELL.replace("3 * x", "3.0000001 * x"))
    assert set(rlopt.run(env=kind, engine="compiled", episodes=16).returns) == {3, 4}


def test_workers_compile_a_notebooks_cell_without_its_source(monkeypatch, capsys):
    cell, variables = CELL.replace("3 * x", "4 * x"), {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, "/no/cell.py", (0, None, cell.splitlines(True), ""))
    for statement in ast.parse(cell).body:  # as IPython does
        exec(compile(ast.Module([statement], []), "/no/cell.py", "exec"), variables)
    job = {"env": variables["Summed"], "opts": ["adam"], "lr": 0.1, "seeds": 4, "episodes": 64}
    there, here = (rlopt.compare_optimizers(**job, engine="compiled", jobs=n) for n in (2, 1))
    assert_array_equal(here["adam"].scores, there["adam"].scores)
    assert "one process" not in capsys.readouterr().err
