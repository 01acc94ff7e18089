"""Work out the cause of a mistake that is not on the list."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from rlopt.assignment.bench import Bench
from rlopt.assignment.child import Outcome, agrees
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.sheets import Nudge, Sheet
from rlopt.assignment.symptoms import symptom
from rlopt.assignment.tasks import Task


def work_out(bench: Bench, task: Task, sheet: Sheet) -> tuple[str, ...]:
    return tuple(map(_as_in_the_code, _hints(bench, task, sheet)))


def _hints(bench: Bench, task: Task, sheet: Sheet) -> Iterator[str]:
    """Only the handout's probes are used, so a hint gives none of the grader's away."""
    probes, right = sheet.probes[: sheet.shown], [version[: sheet.shown] for version in sheet.right]
    nudges = [Nudge(*row) for row in sheet.nudges]
    with contextlib.suppress(Stopped, ValueError):  # the shapes of a reply can be anything
        outcomes = bench.run(task, probes + [nudge.probe for nudge in nudges])
        answers, nudged = outcomes[: len(probes)], outcomes[len(probes) :]
        change = bench.near_miss(task, probes, right)
        hints = [f"one small change makes the values right, at {change}"] * bool(change)
        hints += _dependence(nudges, answers, nudged) or (
            [] if change else _misread(sheet, answers)
        )
        hints += symptom(task.block, probes, right, answers, vague=False)
        yield from hints or [
            *itertools.islice(_scaling(nudges, answers, nudged), 1),
            *symptom(task.block, probes, right, answers, vague=True),
        ]


def _as_in_the_code(hint: str) -> str:
    """Probes name three arguments after the numbers that stand for them."""
    for ours, theirs in ("scores", "score"), ("fisher", "fisher_product"), ("grads", "grad"):
        hint = hint if hint.startswith("one small") else hint.replace(f"`{ours}`", f"`{theirs}`")
    return hint


def _dependence(nudges: list[Nudge], answers: list[Outcome], nudged: list[Outcome]) -> list[str]:
    """An argument that has no effect."""
    moved: dict[str, bool] = {}
    for nudge, after in zip(nudges, nudged):
        same = np.array_equal(after.values, answers[nudge.original].values) and not after.raised
        moved[nudge.argument] = moved.get(nudge.argument, False) or not same
    idle = " or ".join(f"`{name}`" for name in moved if not moved[name])
    return [f"changing {idle} had no effect on your result, where it should have"] * bool(idle)


def _misread(sheet: Sheet, answers: list[Outcome]) -> list[str]:
    return [
        f"on small inputs, your values are what the right formula gives for {words}"
        for words, outcomes in sheet.misreadings
        if all(agrees(answers[i], Outcome(*outcome)) for i, outcome in outcomes)
        and not any(all(agrees(answers[i], v[i]) for i, _ in outcomes) for v in sheet.right)
    ][:1]


def _scaling(nudges: list[Nudge], answers: list[Outcome], nudged: list[Outcome]) -> Iterator[str]:
    """An argument that enters with the wrong power."""
    for (name, original, _, factor), after in zip(nudges, nudged):
        before = answers[original]
        if factor and not (before.raised or agrees(after, Outcome(factor * before.values))):
            yield f"halving `{name}` does not multiply your result by {factor:.3g}, as it should"
