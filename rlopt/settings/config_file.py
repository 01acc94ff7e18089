"""A run's config.toml lists every setting, and says which of them rlopt chose and the user did not.

Its table `chosen` repeats those values. So one that the user has edited since is theirs again.
"""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from rlopt.errors import UserError
from rlopt.settings.config import NAMES, Config
from rlopt.settings.fields import read_toml
from rlopt.settings.setup import Setup

FROM_PYTHON = "<given from Python>"  # the value of `theta`, for a run that began from one


class ConfigFile(NamedTuple):
    settings: dict[str, Any]
    chosen: list[str]  # the names of those settings that rlopt chose
    began_from_theta: bool


def text_of(setup: Setup, began_from_theta: bool) -> str:
    table = setup.config.to_table()
    table["chosen"] = {name: table[name] for name in sorted(setup.chosen) if name in table}
    if began_from_theta:
        table["theta"] = FROM_PYTHON
    return tomli_w.dumps(table)


def read(path: str | Path) -> ConfigFile:
    """Read a run's config.toml, or a file that the user wrote."""
    settings = read_toml(path)
    began_from_theta = settings.get("theta") == FROM_PYTHON
    if began_from_theta:
        del settings["theta"]
    listed = settings.pop("chosen", None)
    as_written = settings
    if _is_a_runs(settings):
        settings = before_format_4(settings)
    if listed is None:
        return ConfigFile(settings, probably_chosen(settings), began_from_theta)
    if not isinstance(listed, dict):
        raise UserError(f"{path}: chosen must be a table of the values that rlopt chose")
    chosen = [name for name, value in listed.items() if as_written.get(name) == value]
    if "baseline_args" in settings and not {"baseline", "baseline_args"} <= set(chosen):
        chosen = [name for name in chosen if not name.startswith("baseline")]  # They go together.
    return ConfigFile(settings, chosen, began_from_theta)


def before_format_4(settings: dict[str, Any]) -> dict[str, Any]:
    """Give a stored run the values that keep its meaning, for settings that it did not have.

    A critic took every task to be endless, actions had their whole range, and PPO no penalties.
    A network had biases only in its first layer.
    """
    if "action_scale" in settings:
        return settings
    has_no_critic = settings.get("baseline") in NAMES["baseline"].keys() - {"critic"}
    settings = {"endless": not has_no_critic, "action_scale": [1.0], **settings}
    if settings.get("policy", "linear") not in ("linear", "softmax", "sigmoid"):
        settings = {"biases": False, **settings}
    if settings.get("agent") == "ppo" and isinstance(settings.get("agent_args"), dict):
        settings["agent_args"] = {"kl_weight": 0.0, "pull": 0.0} | settings["agent_args"]
    if settings.get("baseline") == "critic" and isinstance(settings.get("baseline_args"), dict):
        settings["baseline_args"] = {"optimistic": False} | settings["baseline_args"]
    if settings.get("opt") == "prodigy" and isinstance(settings.get("opt_args"), dict):
        settings["opt_args"] = {"d0": 1e-6} | settings["opt_args"]
    return settings


def _is_a_runs(settings: dict[str, Any]) -> bool:
    """Say whether rlopt wrote these settings. People do not write out all of them."""
    always_written = ("engine", "patience", "baseline", "batch", "gamma", "seed", "l1", "l2")
    return all(name in settings for name in always_written)


def probably_chosen(settings: dict[str, Any]) -> list[str]:
    """Runs of formats 1 and 2 did not record what rlopt chose. Take it to be the usual values."""
    if not _is_a_runs(settings) or settings.get("agent", "reinforce") not in NAMES["agent"]:
        return []
    chosen = []
    with contextlib.suppress(UserError):  # A mistake in the file is reported when it is used.
        deciding = {name: settings.get(name) for name in ("batch", "agent")}
        usual: Config = Setup.of(deciding, ["agent", "baseline"]).config
        if settings["engine"] == "compiled":
            chosen.append("engine")
        if settings["patience"] == max(10, 320 // usual.batch):
            chosen.append("patience")
        has_usual_arguments = settings.get("baseline_args", {}) in ({}, usual.baseline_args)
        if settings["baseline"] == usual.baseline and has_usual_arguments:
            chosen += ["baseline", "baseline_args"]
    return chosen
