"""Comparisons of formats 2 and 3, in today's terms. They had one round, and no play-off."""

import tomllib
from collections import Counter
from typing import Any

import numpy as np
import tomli_w

from rlopt.comparison.outcomes import Key, Outcome, Values
from rlopt.comparison.plan import Plan
from rlopt.settings.config_file import before_format_4

FIGURES_OF_FORMAT_2 = ("kl", "signal_to_noise", "zero_gradients")
DEFAULTS = {
    "batch": 16,
    "gamma": 0.99,
    "endless": True,
    "action_scale": [1.0],
    "log_std": -0.5,
    "features": "scaled",
}


def upgraded(plan: dict[str, Any]) -> dict[str, Any]:
    """Return a plan whose tasks have the defaults of its time, for any contender that joins it."""
    defaults = dict(DEFAULTS)
    for entry in plan["entries"]:
        config = before_format_4(tomllib.loads(entry["config"]))
        entry["config"] = tomli_w.dumps(config)
        if "biases" in config:  # Its networks had none after their first layers.
            defaults["biases"] = config["biases"]
    for task in plan["tasks"]:
        budget = {} if "steps" in task["settings"] else {"episodes": 1600}
        task["settings"] = defaults | budget | task["settings"]
    return plan


def upgraded_line(line: dict[str, Any]) -> dict[str, Any]:
    """Return a line of a journal. One of format 2 has three figures of its own, and no `format`.

    Its version of any code that is in no file cannot be worked out again, so that is dropped. A
    resume then tells an edit by repeating a run. A journal may have later lines after these.
    """
    if "format" in line or "code" not in line:
        return line
    figures = {k: line[k] for k in FIGURES_OF_FORMAT_2 if k in line}
    return line | {"figures": figures, "code": str(line["code"]).partition("+")[0]}


def settle(plan: Plan, runs: dict[Key, Outcome]) -> None:
    """Note in the plan whether the comparison was finished, which these formats did not store."""
    reported = Counter(key[:2] for key in runs if key.phase == "report")
    if any(reported[entry.label, entry.task] < plan.protocol.seeds for entry in plan.entries):
        return
    wanted = len(plan.tasks) * -(-plan.protocol.seeds // 4)
    for label in {entry.label for entry in plan.entries if entry.is_tuned and len(plan.tasks) > 1}:
        singles = "single", single_values(plan, label, runs)
        if sum(key.label == label and (key.phase, key.values) == singles for key in runs) != wanted:
            return
    plan.runs = len(runs)


def single_values(plan: Plan, label: str, runs: dict[Key, Outcome]) -> Values:
    """Return a contender's one setting for all tasks. A resume may have left runs of others."""
    tasks = {task.name: task for task in plan.tasks}
    scores: dict[Values, list[Any]] = {}
    for key in sorted(key for key in runs if (key.label, key.phase) == (label, "transfer")):
        scores.setdefault(key.values, []).append(tasks[key.task].normalized(runs[key].score))
    return max(scores, key=lambda values: float(np.mean(scores[values])), default=())
