"""The students' own trainers: for each stage a dozen designs, each with every bug in turn."""

import functools
import itertools
from typing import Any, NamedTuple

import jinja2
import numpy as np

from rlopt.assignment.personal import Trainer, number
from rlopt.assignment.staff.probes import record
from rlopt.assignment.staff.questions import TEMPLATES
from rlopt.assignment.task_key import TaskKey

DESIGNS = 12


class Bug(NamedTuple):
    right: str
    wrong: str
    meaning: str  # what the instructor is told


REINFORCE_BUGS = [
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
PPO_BUGS = [
    ("np.exp(theta[1]) * rng", "np.exp(2 * theta[1]) * rng", "the noise has sigma squared"),
    ("actions.append(action)", "actions.append(push)", "the clipped action is stored"),
    ("/ 2 - theta[1]", "/ 2", "the density lacks its normalizer, log sigma"),
    ("positions**2]", "positions]", "the critic is linear in x, and cannot fit a bowl"),
    ("GAMMA * values[1:]", "GAMMA * values[:-1]", "the target has this position's value"),
    ("log_pi(played,", "log_pi(theta,", "the old policy moves with the new, so every ratio is 1"),
    ("np.exp(new - old)", "np.exp(old - new)", "the ratio is upside down"),
    ("1 - EPSILON, 1 + EPSILON", "-EPSILON, EPSILON", "the ratio is clipped around 0, not 1"),
    ("np.minimum(", "np.maximum(", "the objective takes the larger term, so nothing holds it back"),
    ("targets - values[:-1]", "targets + values[:-1]", "the TD error adds the value"),
    ("errors / errors", "errors * errors", "the advantages are multiplied by their spread"),
    ("targets.ravel()", "errors.ravel()", "the critic is fitted to its own errors"),
]  # fmt: skip
BUGS = {1: [Bug(*bug) for bug in REINFORCE_BUGS], 2: [Bug(*bug) for bug in PPO_BUGS]}  # by stage
CURVES = {
    1: ["mean return", "size of the advantages", "gradient's length", "step's length"],
    2: ["mean return", "size of the TD errors", "sigma", "step's length"],
}
PLANTED = list(itertools.product(range(DESIGNS), range(len(BUGS[1]))))


def stage_of(salt: str, handed_in: bytes = b"") -> int:
    """Return the stage whose trainer a student has. A course's salt ends with its stage.

    Handouts of earlier releases gave the first stage's trainer in the second too.
    """
    return 1 if b"def shortened" in handed_in else int(salt[-1])


def planted_for(salt: str, student: str) -> tuple[int, int]:
    """The design and the bug. The handout picks from `PLANTED` in the same way."""
    return PLANTED[number(salt, student) % len(PLANTED)]


def trainer(salt: str, design: int, bug: int, hidden: bool, stage: int = 0) -> Trainer:
    stage = stage or stage_of(salt)
    right, wrong, _ = BUGS[stage][bug]
    text = healthy_text(salt, design, stage).replace(right, wrong)
    return Trainer(text, *_recorded(salt, design, hidden, stage), CURVES[stage])


@functools.cache
def healthy_text(salt: str, design: int, stage: int = 0) -> str:
    """Designs differ in their rules and numbers, so that one cannot stand in for another."""
    rng = np.random.default_rng(number(salt, design))
    template = jinja2.Template(
        (TEMPLATES / f"trainer{stage or stage_of(salt)}.py.jinja").read_text("utf-8"),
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
def _recorded(salt: str, design: int, hidden: bool, stage: int) -> tuple[TaskKey, Any]:
    """The grader needs no whole run, and the handout gets no second probe."""
    module: dict[str, Any] = {}
    exec(healthy_text(salt, design, stage), module)
    probes = [{"seed": seed, "updates": 3} for seed in range(1 + hidden)]
    task_key = TaskKey(probes, 1, [record("train", module["train"], probes)], [], [], [], [])
    return task_key, [] if hidden else module["train"](0).round(4).tolist()
