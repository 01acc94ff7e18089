"""Merge the places that settings come from: a preset, a config file, and flags or keywords."""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlopt.errors import UserError
from rlopt.settings import config_file, trust
from rlopt.settings.config import PARTS, Config, Files
from rlopt.settings.parts import same_part

# What was set for one part is not to be kept for another that takes its place.
BELONGS_TO = {"opt": ["lr"], "agent": ["lr"], "env": ["max_episode_steps"]}

# None of rlopt's choices depends on these, so a config file's choices outlast a change to them.
HARMLESS = {"seed", "episodes", "steps", "config", "out", "resume"}


def gather(given: Mapping[str, Any], has_theta: bool = False) -> tuple[dict[str, Any], Files]:
    """Return a run's settings, and apart from them the names of its files.

    `has_theta` says whether the run has a starting point, which a config file may call for.
    """
    given = _without_none(given)
    settings = dict(given)
    if "config" in given:
        file = Files(config=given["config"]).config
        settings = _over_a_file(Path(str(file)), given, has_theta)
    files = Files(**{name: settings.pop(name, None) for name in Files.__dataclass_fields__})
    if files.resume and "out" in given and Path(str(files.out)) != Path(files.resume):
        raise UserError("--resume goes on in its own folder: leave out --out")
    if files.preset:
        settings = overlaid(_preset_for(settings.get("env", Config().env)), settings)
    return settings, files


@functools.cache
def presets() -> dict[str, dict[str, Any]]:
    """Return the tuned settings for each task, with the return that they reach."""
    return tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))


def overlaid(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two sets of settings, of which `above` wins.

    A part's arguments are merged key by key, unless `above` names another part.
    """
    below = dict(below)
    above = dict(above)
    for part in PARTS:
        arguments = f"{part}_args"
        if _replaces(part, below, above):
            for stale in [arguments, *BELONGS_TO.get(part, [])]:
                below.pop(stale, None)
        if arguments in above and below.get(arguments):
            above[arguments] = _read(arguments, below) | _read(arguments, above)
    if "episodes" in above or "steps" in above:  # A run has only one budget.
        below.pop("episodes", None)
        below.pop("steps", None)
    return _without_none(below | above)


def _over_a_file(file: Path, given: dict[str, Any], has_theta: bool) -> dict[str, Any]:
    stored, chosen, began_from_theta = config_file.read(file)
    if began_from_theta and not has_theta and "resume" not in given:
        raise UserError(
            f"{file} is from a run that began from theta=, which it does not hold. Pass that theta "
            "again, from Python, or delete the line `theta` to start from an untrained policy."
        )
    if file.with_name("checkpoint.npz").exists():  # This is a run's folder, maybe someone else's.
        named = [part for part in PARTS if part in stored and part not in given]
        trust.require(file.parent, {part: str(stored[part]) for part in named})
    if given.keys() - HARMLESS:  # What rlopt chose for that run may not suit this one.
        stored = {name: value for name, value in stored.items() if name not in chosen}
    elif chosen:
        stored["chosen"] = [name for name in chosen if name not in given]
    return overlaid(stored, given)


def _preset_for(env: Any) -> dict[str, Any]:
    if not isinstance(env, str) or env not in presets():
        raise UserError(f"--preset: there is none for {env}, only for {', '.join(presets())}")
    return {name: value for name, value in presets()[env].items() if name != "reaches"}


def _replaces(part: str, below: Mapping[str, Any], above: Mapping[str, Any]) -> bool:
    """Say whether `above` names another part than `below` does."""
    new = above.get(part)
    if part == "opt" and new is None:
        new = above.get("opts")  # A comparison's contenders take the optimizer's place.
    if new is None or part not in below:
        return False
    return not (isinstance(new, str) and same_part(new, str(below[part])))


def _read(name: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    return getattr(Config.of({name: settings[name]}), name)


def _without_none(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
