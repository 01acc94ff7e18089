"""Work out the cause of a mistake that is not on the list."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from rlopt.assignment.child.probing import Outcome, agrees
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.symptoms import symptom
from rlopt.assignment.task_key import Perturbation, TaskKey
from rlopt.assignment.task_runner import TaskRunner
from rlopt.assignment.tasks import Task


def find_hints(runner: TaskRunner, task: Task, task_key: TaskKey) -> tuple[str, ...]:
    return tuple(map(_as_in_the_code, _hints(runner, task, task_key)))


def _hints(runner: TaskRunner, task: Task, task_key: TaskKey) -> Iterator[str]:
    """Only the handout's probes are used, so a hint gives none of the grader's away."""
    probes = task_key.probes[: task_key.shown]
    right = [version[: task_key.shown] for version in task_key.right]
    perturbations = [Perturbation(*row) for row in task_key.perturbations]
    with contextlib.suppress(Stopped, ValueError):  # the shapes of a reply can be anything
        outcomes = runner.run(task, probes + [perturbation.probe for perturbation in perturbations])
        answers = outcomes[: len(probes)]
        perturbed = outcomes[len(probes) :]
        change = runner.near_miss(task, probes, right)
        hints = [f"one small change makes the values right, at {change}"] * bool(change)
        hints += _dependence(perturbations, answers, perturbed) or (
            [] if change else _misread(task_key, answers)
        )
        hints += symptom(task.block, probes, right, answers, vague=False)
        yield from hints or [
            *itertools.islice(_scaling(perturbations, answers, perturbed), 1),
            *symptom(task.block, probes, right, answers, vague=True),
        ]


def _as_in_the_code(hint: str) -> str:
    """Probes name three arguments after the numbers that stand for them."""
    for ours, theirs in ("scores", "score"), ("fisher", "fisher_product"), ("grads", "grad"):
        hint = hint if hint.startswith("one small") else hint.replace(f"`{ours}`", f"`{theirs}`")
    return hint


def _dependence(
    perturbations: list[Perturbation], answers: list[Outcome], perturbed: list[Outcome]
) -> list[str]:
    """Return a hint that names the arguments which have no effect, if there are any."""
    moved: dict[str, bool] = {}
    for perturbation, after in zip(perturbations, perturbed):
        same = (
            np.array_equal(after.values, answers[perturbation.original].values) and not after.raised
        )
        moved[perturbation.argument] = moved.get(perturbation.argument, False) or not same
    idle = " or ".join(f"`{name}`" for name in moved if not moved[name])
    return [f"changing {idle} had no effect on your result, where it should have"] * bool(idle)


def _misread(task_key: TaskKey, answers: list[Outcome]) -> list[str]:
    return [
        f"on small inputs, your values are what the right formula gives for {words}"
        for words, outcomes in task_key.misreadings
        if all(agrees(answers[i], Outcome(*outcome)) for i, outcome in outcomes)
        and not any(all(agrees(answers[i], v[i]) for i, _ in outcomes) for v in task_key.right)
    ][:1]


def _scaling(
    perturbations: list[Perturbation], answers: list[Outcome], perturbed: list[Outcome]
) -> Iterator[str]:
    """Yield a hint for each argument that enters with the wrong power."""
    for (name, original, _, factor), after in zip(perturbations, perturbed):
        before = answers[original]
        if factor and not (before.raised or agrees(after, Outcome(factor * before.values))):
            yield f"halving `{name}` does not multiply your result by {factor:.3g}, as it should"
