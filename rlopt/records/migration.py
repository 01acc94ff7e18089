"""What earlier formats stored, in today's terms."""

from typing import Any

from agents.features import SETTLED
from rlopt.inspection.state import contents
from rlopt.optimizers import OPTIMIZERS
from rlopt.settings.config_file import probably_chosen


def upgraded(settings: dict[str, Any]) -> dict[str, Any]:
    """A saved config. Those that name no agent were written beside checkpoints of format 1."""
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
    """In format 2, a critic was one flat object, whose remembered steps were one array.

    This moves those attributes to where they are now, in any critic that a restored part holds.
    """
    for holder in contents(part):
        old = getattr(holder, "__dict__", {})
        if not {"sample", "frequencies", "past_targets"} <= old.keys():
            continue
        sample = old.pop("sample")
        holder.past_observations = sample[:-2]
        holder.past_targets = sample[-2]
        holder.past_weights = sample[-1]
        del old["n_states"]
        for name in "frequencies", "phases", "centre", "scale", "mean", "lowest", "highest", "w":
            value = old.pop(name)
            if holder.is_fitted and hasattr(holder.values, name):
                setattr(holder.values, name, value)
