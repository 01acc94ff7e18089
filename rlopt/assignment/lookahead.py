"""Mark Nesterov's look-ahead by itself, whatever has become of the momentum that it inherits.

It is right if it fits the steps that the student's `step` takes, the state that their `step` keeps,
or the `delta` of the text. So a slip in `step` neither costs this task's points nor earns them.
"""

import contextlib

import numpy as np

from rlopt.assignment.child.probing import Outcome, Probe, close, unpack
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.task_runner import TaskRunner
from rlopt.assignment.tasks import Task
from rlopt.assignment.verdicts import PASSED, WRONG, Verdict, examine

MISMATCH = (
    "it passes, since it is right for the text's `delta`. But your `Momentum.step` keeps something "
    "else, so make the two agree before you run experiments with Nesterov"
)


def examine_lookahead(
    runner: TaskRunner, task: Task, task_key: TaskKey, momentum: Verdict
) -> tuple[TaskKey, Verdict]:
    """Return the key that hints are to use, and the verdict. `momentum` is that on `step`."""

    def kept_by(keeper: str, states: list[Probe] = task_key.base_states[0]) -> TaskKey:
        probes = [a | b | {"keeper": keeper} for a, b in zip(task_key.probes, states)]
        return task_key._replace(probes=probes, perturbations=[], misreadings=[])

    def passes(other_key: TaskKey) -> bool:
        return examine(runner, task, other_key).status == PASSED

    if momentum.status == PASSED:
        verdict = examine(runner, task, task_key)
        if verdict.status == WRONG and passes(kept_by("text")):
            return task_key, Verdict(PASSED, MISMATCH)
        return task_key, verdict

    by_the_text = examine(runner, task, kept_by("text"))
    if by_the_text.status != WRONG or not by_the_text.example:
        return task_key, by_the_text
    step_runs = momentum.example is not None and momentum.example.got.raised in ("", "BadAnswer")
    if step_runs:
        is_right = _fits_own_steps(runner, task, task_key, times_lr=False) or (
            passes(kept_by("student"))
            and not _fits_own_steps(runner, task, task_key, times_lr=True)
        )
    else:  # There is no telling what the state is called, or what form it has.
        is_right = any(passes(kept_by("any name", states)) for states in task_key.base_states)
    if is_right:
        return task_key, Verdict(PASSED)
    under_any_name = examine(runner, task, kept_by("any name"))
    if under_any_name.status == PASSED:  # Then it reads a name that `step` never sets.
        return kept_by("text"), by_the_text
    return kept_by("any name"), under_any_name


def _fits_own_steps(runner: TaskRunner, task: Task, task_key: TaskKey, times_lr: bool) -> bool:
    """Say whether each look-ahead adds beta times the step that was really taken before it.

    With `times_lr`, say whether it adds lr times that, which applies the step size twice.
    """

    def fits(probe: Probe, steps: Outcome, looks: Outcome) -> bool:
        if steps.raised or looks.raised or looks.changed:
            return False
        given = unpack(probe)
        thetas = np.vstack([given["theta"], given["theta"], steps.values[:-1]])
        moves = np.diff(thetas, axis=0)
        share = given.get("beta", 0.9) * (given["lr"] if times_lr else 1)
        return bool(moves.any() and close(looks.values, thetas[1:] + share * moves).all())

    step = task._replace(block=task.block.replace("lookahead", "step"))
    with contextlib.suppress(Stopped, ValueError):
        steps = runner.run(step, task_key.probes)
        looks = runner.run(task, task_key.probes)
        return all(map(fits, task_key.probes, steps, looks))
    return False
