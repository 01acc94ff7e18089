"""The settings with which saved work goes on: its own, checked against any that are given again."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlopt.errors import UserError
from rlopt.records import migration
from rlopt.records.checkpoint import Checkpoint
from rlopt.settings import config_file, flag, trust
from rlopt.settings.arguments import is_maker
from rlopt.settings.config import PARTS, Config
from rlopt.settings.parts import same_part
from rlopt.settings.schedules import NEED_THE_BUDGET
from rlopt.settings.setup import Setup

BUDGETS = ("episodes", "steps")


def resumed(checkpoint: Checkpoint, given: dict[str, Any]) -> Setup:
    """Return the setup with which a saved run goes on. Only its budget may change."""
    saved, folder = checkpoint.config, checkpoint.path.parent
    budget = {name: given.get(name) for name in BUDGETS}
    if (file := folder / "config.toml").exists():  # an edit to it must not pass in silence
        listed = Config.of(migration.upgraded(config_file.read(file).settings))
        try:
            refuse_changes(saved, listed)
        except UserError as error:
            raise UserError(f"{file} was edited, but {error}") from None
        grown = any((getattr(listed, name) or 0) > (getattr(saved, name) or 0) for name in BUDGETS)
        if grown and not any(budget.values()):
            budget = {name: getattr(listed, name) for name in BUDGETS}
    setup = reopened(saved, given | budget if any(budget.values()) else given, folder)
    moved = [name for name in BUDGETS if getattr(setup.config, name) != getattr(saved, name)]
    if moved and saved.schedule in NEED_THE_BUDGET:
        raise UserError(
            f"--resume cannot change --{moved[0]}: the {saved.schedule} schedule was laid out "
            f"for {saved.episodes or saved.steps:,}"
        )
    return replace(setup, chosen=frozenset(checkpoint.header["chosen"]))


def reopened(
    saved: Config, given: dict[str, Any], folder: Path, wanted: Collection[str] = PARTS
) -> Setup:
    """A saved config with its code. The user may name a part again, to allow it or to say where it
    is now, but not another part."""
    trust.require(folder, {name: getattr(saved, name) for name in wanted if name not in given})
    settings = vars(saved) | given
    if given.get("engine") == "auto":
        settings["engine"] = saved.engine
    for name in given.keys() & PARTS:
        part, arguments = given[name], f"{name}_args"
        if isinstance(part, str) and not same_part(part, getattr(saved, name)):
            raise changed(name, getattr(saved, name), part)
        if not (isinstance(part, str | Path) or is_maker(part)):  # an object brings its own
            settings[arguments] = given.get(arguments)
            if name == "opt":
                settings["lr"] = given.get("lr")
    for name in given.keys() & {f"{part}_args" for part in PARTS}:
        settings[name] = getattr(saved, name) | getattr(Config.of({name: given[name]}), name)
    setup = Setup.of(settings, wanted)
    refuse_changes(saved, setup.config)
    return setup


def refuse_changes(saved: Config, config: Config) -> None:
    """In anything but the budget."""
    for name, new in vars(replace(config, episodes=saved.episodes, steps=saved.steps)).items():
        old = getattr(saved, name)
        if not (same_part(new, old) if name in PARTS else new == old):
            raise changed(name, old, new)


def changed(name: str, old: Any, new: Any) -> UserError:
    return UserError(f"saved work cannot change {flag(name)} from {old} to {new}: start afresh")
