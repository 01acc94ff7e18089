"""The students' own trainers: a dozen designs, each with every bug in turn."""

import functools
import itertools
from typing import Any

import jinja2
import numpy as np

from rlopt.assignment.personal import Trainer, number
from rlopt.assignment.staff.probes import record
from rlopt.assignment.staff.questions import TEMPLATES
from rlopt.assignment.task_key import TaskKey

DESIGNS = 12

# The right code, the wrong code, and what the instructor is told.
BUGS = [
    ("states / TYPICAL", "states * TYPICAL", "the features are multiplied by their typical sizes"),
    ("np.exp(-x @ theta)", "np.exp(x @ theta)", "the sigmoid has the wrong sign"),
    ("rng.random(BATCH) < p", "rng.random(BATCH) > p", "actions are drawn with probability 1 - p"),
    ("scores += ", "scores = ", "only the last step's score counts"),
    ("alive * (right - p)", "(right - p)", "steps after the fall count in the score"),
    ("alive * (right - p)", "alive * (right * (1 - p))", "pushes to the left have no score"),
    ("abs(states[:, 2])", "states[:, 2]", "a fall to the left does not end the episode"),
    ("returns - baseline", "returns + baseline", "the baseline is added"),
    ("advantages @ scores / BATCH", "advantages.mean() * scores.mean(0)", "a mean times a mean"),
    ("length > LONGEST", "length < LONGEST", "short gradients are stretched, and long ones kept"),
    ("update / UPDATES", "update // UPDATES", "the step size never shrinks"),
    ("theta = theta + step", "theta = step", "theta is replaced by the step"),
]  # fmt: skip
PLANTED = list(itertools.product(range(DESIGNS), range(len(BUGS))))


def planted_for(salt: str, student: str) -> tuple[int, int]:
    """The design and the bug. The handout picks from `PLANTED` in the same way."""
    return PLANTED[number(salt, student) % len(PLANTED)]


def trainer(salt: str, design: int, bug: int, hidden: bool) -> Trainer:
    right, wrong, _ = BUGS[bug]
    text = healthy_text(salt, design).replace(right, wrong)
    return Trainer(text, *_recorded(salt, design, hidden))


@functools.cache
def healthy_text(salt: str, design: int) -> str:
    """Designs differ in their rules and numbers, so that one cannot stand in for another."""
    rng = np.random.default_rng(number(salt, design))
    template = jinja2.Template(
        (TEMPLATES / "trainer.py.jinja").read_text("utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return template.render(
        baseline=design % 3,
        schedule=design % 4,
        batch=rng.integers(12, 21),
        rate=rng.integers(70, 91) / 10_000,
        longest=rng.integers(15, 26),
        typical=(rng.uniform(0.8, 1.2, 4) * [0.5, 0.5, 0.07, 0.5]).round(3).tolist(),
    )


@functools.cache
def _recorded(salt: str, design: int, hidden: bool) -> tuple[TaskKey, Any]:
    """The grader needs no whole run, and the handout gets no second probe."""
    module: dict[str, Any] = {}
    exec(healthy_text(salt, design), module)
    probes = [{"seed": seed, "updates": 3} for seed in range(1 + hidden)]
    task_key = TaskKey(probes, 1, [record("train", module["train"], probes)], [], [], [], [])
    return task_key, [] if hidden else module["train"](0).round(4).tolist()
