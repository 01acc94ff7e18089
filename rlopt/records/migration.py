"""What earlier formats stored, in today's terms."""

from typing import Any

import numpy as np

from agents.critic import Critic, Examples
from agents.features import SETTLED
from agents.value_functions import RidgeRegression
from rlopt.inspection.state import contents
from rlopt.optimizers import OPTIMIZERS
from rlopt.settings.config_file import before_format_4, probably_chosen

REMEMBERED = ("observations", "targets", "weights")  # by a critic of format 3
ATTRIBUTES_OF_FORMAT_2 = ("sample", "n_states", "frequencies", "phases", "centre", "scale", "mean",
                          "lowest", "highest", "w")  # fmt: skip


def upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    """A saved config. Those that name no agent were written beside checkpoints of format 1."""
    settings = before_format_4(settings)
    if "agent" in settings:
        return settings
    opt, settings = str(settings.get("opt", "adam")), dict(settings)
    if opt not in OPTIMIZERS and ":" not in opt:  # an object that no flags could make
        settings["opt"] = f"<{opt}>"
    if settings.get("policy") == "softmax":
        settings["policy"] = "linear"
    if settings.get("baseline") == "running":
        settings.setdefault("baseline_args", {"memory": 0.9})
    return settings


def header_of_format_1(header: dict[str, Any], summary: dict[str, Any]) -> dict[str, Any]:
    """Its features had a centre of 0, as new ones have, so its policy stays what it was."""
    state = header["state"]
    features, baseline = state["features"][1], state["baseline"][1]
    unused = ("size", "unseen") if "squares" in features else tuple(features)
    state["features"][1] = {key: value for key, value in features.items() if key not in unused}
    if "squares" in features:
        state["features"][1]["episodes"] = SETTLED
    if "average" in baseline:  # it started from 0, and counted that as experience
        baseline["weight"] = 1.0
    if "w" in baseline:  # it had no running part
        baseline["running"] = ["object", {"weight": 1.0}]
    diverged = summary.get("status") == "diverged"
    ending = {"divergence": summary["reason"] if diverged else "", "why_gymnasium": ""}
    return header | ending | {"threshold": summary.get("threshold"), "counts": {}, "shared": {}}


def header_of_format_2(header: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """It recorded neither the version of the user's code nor what rlopt had chosen."""
    shared = [[[label], ["tuple", [tree], "tuple"]] for label, tree in header["shared"].items()]
    unknown = {"versions": {}, "unsaveable": [], "began_from_theta": False}
    return header | unknown | {"shared": shared, "chosen": probably_chosen(settings)}


def header_of_format_3(header: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """It saved nothing of the environment, whose constructor drew by the run's seed."""
    return header | {"task": {"seed": settings.get("seed", 0), "memory": {}}}


def upgrade_critics(part: Any) -> None:
    """Refit any critic of format 2 or 3 that a restored part holds, to the steps it remembers.

    Those have no times, which such a critic does not use: it takes its task to be endless.
    """
    for critic in contents(part):
        old = getattr(critic, "__dict__", {})
        if not isinstance(critic, Critic) or not old.keys() & {"sample", "past_targets"}:
            continue
        if "sample" in old:  # Format 2 kept them in one array.
            observations = old["sample"][:-2]
            targets, weights = old["sample"][-2:]
        else:
            observations, targets, weights = (old[f"past_{name}"] for name in REMEMBERED)
        for name in old.keys() & {*ATTRIBUTES_OF_FORMAT_2, *(f"past_{k}" for k in REMEMBERED)}:
            del old[name]
        critic.endless = True
        critic.examples = Examples(observations, np.zeros(len(targets), int), targets, weights)
        if isinstance(critic.values, RidgeRegression):
            critic.values = RidgeRegression(len(observations) + 2, len(critic.values.waves))
        if len(targets):
            critic.refit()
