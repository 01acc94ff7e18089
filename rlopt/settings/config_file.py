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
    if listed is None:
        return ConfigFile(settings, probably_chosen(settings), began_from_theta)
    if not isinstance(listed, dict):
        raise UserError(f"{path}: chosen must be a table of the values that rlopt chose")
    chosen = [name for name, value in listed.items() if settings.get(name) == value]
    if "baseline_args" in settings and not {"baseline", "baseline_args"} <= set(chosen):
        chosen = [name for name in chosen if not name.startswith("baseline")]  # They go together.
    return ConfigFile(settings, chosen, began_from_theta)


def probably_chosen(settings: dict[str, Any]) -> list[str]:
    """Runs of formats 1 and 2 did not record what rlopt chose. Take it to be the usual values."""
    is_a_runs = all(settings.get(name) for name in ("engine", "patience", "baseline", "batch"))
    if not is_a_runs or settings.get("agent", "reinforce") not in NAMES["agent"]:
        return []
    chosen = []
    with contextlib.suppress(UserError):  # A mistake in the file is reported when it is used.
        deciding = {name: settings.get(name) for name in ("batch", "agent")}
        usual: Config = Setup.of(deciding, ["agent", "baseline"]).config
        if settings["engine"] == "compiled":
            chosen.append("engine")
        if settings["patience"] == usual.patience:
            chosen.append("patience")
        has_usual_arguments = settings.get("baseline_args", {}) in ({}, usual.baseline_args)
        if settings["baseline"] == usual.baseline and has_usual_arguments:
            chosen += ["baseline", "baseline_args"]
    return chosen
