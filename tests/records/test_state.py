"""Whatever state a part keeps comes back exactly, or is refused by name."""

import random
from collections import Counter, OrderedDict, defaultdict, namedtuple
from enum import Enum, IntEnum
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rlopt
from rlopt.optimizers import SGD, Adam

pytestmark = pytest.mark.usefixtures("workdir", "no_pictures")
Pair = namedtuple("Pair", "first second")


class Phase(Enum):
    EARLY, LATE = "early", "late"


class Gear(IntEnum):
    LOW, HIGH = 1, 2


def halve(grad):
    return grad / 2


def double(grad):
    return grad * 2


def switching(before, after, use):
    """An optimizer whose attribute `held` is replaced in its second step."""

    class Switching(rlopt.Optimizer):
        def __init__(self, lr=0.002):
            super().__init__(lr)
            self.held, self.t = before(), 0

        def step(self, theta, grad):
            self.t += 1
            self.held = after(self.held) if self.t == 2 else self.held
            return theta + self.lr * use(self.held, grad)

    return Switching


def bump(table):
    table["a"]["b"] += 3
    return table


@pytest.mark.parametrize(
    "before, after, use",
    [
        (Adam, lambda _: SGD(1), lambda inner, g: inner.step(0 * g, g)),
        (lambda: None, lambda _: [Adam(9)], lambda held, g: held[0].step(0 * g, g) if held else g),
        (lambda: Phase.EARLY, lambda _: Phase.LATE, lambda phase, g: g * (phase is Phase.LATE)),
        (lambda: None, lambda _: Gear.HIGH, lambda gear, g: g * (gear is Gear.HIGH)),
        (lambda: halve, lambda _: double, lambda rule, g: rule(g)),
        (
            lambda: defaultdict(Counter),
            bump,
            lambda table, g: g * (table["a"]["b"] + table["a"][g[0]]),
        ),
        (lambda: Pair(1, 2), lambda p: Pair(3, p.first), lambda pair, g: g * pair.first),
        (random.Random, lambda dice: dice, lambda dice, g: g * dice.random()),
        (np.random.RandomState, lambda dice: dice, lambda dice, g: g * dice.normal()),
    ],
)
def test_state_that_changes_its_kind_comes_back(before, after, use):
    kind = switching(before, after, use)
    rlopt.run(opt=kind, episodes=48, out="run")
    resumed = rlopt.run(resume="run", opt=kind, episodes=96)
    assert_array_equal(resumed.theta, rlopt.run(opt=kind, episodes=96).theta)


class Tally(bytearray):
    """Like a tensor, it has attributes and keeps its content elsewhere."""


def counter():
    count = 0

    def tick():
        nonlocal count
        return (count := count + 1)

    return tick


@pytest.mark.parametrize(
    "before, after",
    [
        (lambda: lambda: 1, lambda _: lambda: 2),
        (counter, lambda tick: tick() and tick),
        (lambda: None, lambda _: defaultdict(int)),
        (lambda: defaultdict(int), lambda _: defaultdict(lambda: 5)),
        (dict, lambda _: OrderedDict()),
        (lambda: np.sign, lambda _: np.tanh),
        (Tally, lambda tally: tally.append(1) or tally),
        (lambda: b"a", lambda _: b"b"),
        (lambda: Path("a"), lambda _: Path("b")),
    ],
)
def test_state_that_would_not_come_back_is_named_and_only_a_resume_is_refused(before, after):
    rule = switching(before, after, lambda _, g: g)
    with pytest.warns(UserWarning, match="cannot hold the attribute 'held'"):
        assert rlopt.run(opt=rule, episodes=48, out="run").status == "finished"
    with pytest.raises(rlopt.UserError, match="'held'"):
        rlopt.run(opt=rule, episodes=96, resume="run")


def test_state_on_a_class_and_in_a_module_comes_back():
    Path("shared.py").write_text(
        "import numpy as np, rlopt\n"
        "class Mine(rlopt.Optimizer):\n"
        "    seen = []\n"
        "    def step(self, theta, grad):\n"
        "        global STEPS\n"
        "        STEPS = globals().get('STEPS', 0) + 1\n"
        "        self.seen.append(grad)\n"
        "        Mine.last = getattr(Mine, 'last', 0) / 2 + np.random.normal()\n"
        "        return theta + self.lr * np.mean(self.seen, axis=0) / STEPS + Mine.last\n"
    )
    rlopt.run(opt="shared.py:Mine", episodes=32, out="run")
    rlopt.run(resume="run", episodes=32)
    resumed = rlopt.run(resume="run", episodes=96)
    assert_array_equal(resumed.theta, rlopt.run(opt="shared.py:Mine", episodes=96).theta)


def test_a_generator_anywhere_in_a_part_is_seeded():
    class Noise:
        def __init__(self):
            self.sources = {"dice": [np.random.default_rng()]}

    kind = switching(Noise, lambda x: x, lambda noise, g: noise.sources["dice"][0].normal(size=10))
    first, again, other = (rlopt.run(opt=kind, episodes=16, seed=s).theta for s in (0, 0, 1))
    assert (first == again).all() and (first != other).all()


@pytest.mark.parametrize("agent", ["reinforce", "ppo"])
def test_a_diverged_run_keeps_its_last_good_state(agent):
    class InPlace(rlopt.Optimizer):
        def __init__(self, lr=0.001, fails_at=np.inf):
            super().__init__(lr)
            self.m, self.inner, self.norms, self.fails_at = np.zeros(10), Adam(), [], fails_at

        def step(self, theta, grad):
            self.norms.append(np.linalg.norm(grad))
            self.m += grad * (np.nan if len(self.norms) == self.fails_at else 1)
            self.spoiled = np.isnan(self.m).any() or getattr(self, "spoiled", False)
            theta += self.lr * self.inner.step(self.m, self.m)
            return theta

    settings = {"agent": agent, "schedule": "inverse-sqrt"}
    good = rlopt.run(opt=InPlace, episodes=32, **settings)
    fails_at = len(good.optimizer.norms) + (1 if agent == "reinforce" else 3)
    run = rlopt.run(opt=InPlace(fails_at=fails_at), out="run", **settings)
    assert run.status == "diverged" and "episodes 33 to 48" in run.reason
    assert_array_equal(run.theta, good.theta)
    assert_array_equal(run.trained.features.scale, good.trained.features.scale)
    for kept in run.optimizer, rlopt.load("run", opt=InPlace(fails_at=fails_at)).optimizer:
        assert_array_equal([kept.m, kept.inner.v], [good.optimizer.m, good.optimizer.inner.v])
        assert (kept.norms, kept.lr, kept.spoiled) == (good.optimizer.norms, 0.001, False)
