"""Verdicts as plain text."""

import textwrap
from typing import Any

import numpy as np

from rlopt.assignment.child.probing import unpack
from rlopt.assignment.marking import Key, earned
from rlopt.assignment.tasks import PERSONAL, Task
from rlopt.assignment.verdicts import PASSED, Example, Verdict

CHECKERS_OWN = "state", "keeper", "with stand-ins"  # parts of a probe that are no arguments
STANDING_IN = {
    "finite_difference": "f(x) is (c * x**3).sum() + x.prod(), with the c that is shown for f",
    "training_loop": "`play` and `optimizer` are the checker's own, made from the numbers shown",
}


def report(key: Key, verdicts: dict[str, Verdict]) -> str:
    """A line for each task, then an explanation of each wrong one, then the total."""
    points, width = earned(key, verdicts), max(10, *(len(name) + 1 for name in verdicts))
    tasks = {name: key.tasks[name] for name in verdicts}
    table = []
    for name, task in tasks.items():
        worth = f"{points[name]:>4g} / {task.points:<4g}" if task.points else ""
        table.append(
            f"{verdicts[name].status:<13}{name:<{width}}{worth:<11} {task.block} in {task.file}"
        )
    wrong = [explain(tasks[name], verdict) for name, verdict in verdicts.items() if verdict.reason]
    scored = [name for name in tasks if tasks[name].points]
    total = (
        f"{sum(verdicts[name].status == PASSED for name in scored)} of {len(scored)} tasks passed: "
        f"{sum(points.values()):g} of {sum(task.points for task in tasks.values()):g} points."
    )
    if len(scored) < len(tasks):
        unscored = ", ".join(name for name in PERSONAL if name in tasks and name not in scored)
        total = f"{total if scored else ''} Counted with the written answers: {unscored}.".strip()
    return "\n\n".join(["\n".join(table), *wrong, total])


def explain(task: Task, verdict: Verdict) -> str:
    lines = [f"{task.title}: {verdict.reason or verdict.status}"]
    lines += [_beside("    hint      ", textwrap.fill(hint, 86)) for hint in verdict.hints]
    if verdict.example:
        lines += _details(task.block, verdict.example)
    return printable("\n".join(lines))


def printable(text: str) -> str:
    """Without control codes, which a student's text could aim at the reader's terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def _details(block: str, example: Example) -> list[str]:
    probe, expected, got = example
    given = unpack(probe)
    for name in CHECKERS_OWN:
        given.pop(name, None)
    if block == "estimate" and "scores" in given:
        given["grad log pi at [t, b]"] = given.pop("scores")
    rows = {"input": "\n".join(_beside(f"{k} = ", _show(v)) for k, v in given.items())}
    rows["where"] = STANDING_IN.get(block, "")
    if "." in block:
        result = "theta after" if block.endswith("step") else "the look-ahead point before"
        rows["result"] = f"{result} each step; a step takes one row of grads"
    ours, yours = np.asarray(expected.values, float), np.asarray(got.values, float)
    rows["expected"], rows["yours"] = _show(ours), got.error or _show(yours)
    if not got.raised and yours.shape != ours.shape:
        rows["shape"] = f"{yours.shape}, where {ours.shape} is expected"
    rows["changed"], rows["printed"] = got.changed, "\n".join(got.printed.splitlines())
    return [_beside(f"    {label:<10}", text) for label, text in rows.items() if text]


def _show(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    number = "{:.6g}".format
    text = np.array2string(
        value, 80, separator=", ", threshold=60, formatter={"float_kind": number, "int": str}
    )
    kind = "" if value.dtype == float else f"  ({value.dtype})"
    return text.replace("\n\n", "\n") + kind


def _beside(label: str, text: str) -> str:
    return label + textwrap.indent(text, " " * len(label)).lstrip(" ")
