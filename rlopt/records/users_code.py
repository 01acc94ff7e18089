"""Keep track of the user's code and its variables, for as long as a run is being saved."""

import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rlopt.errors import UserError
from rlopt.inspection.encoding import WHAT_CAN_BE_SAVED, encode
from rlopt.inspection.fingerprints import fingerprint
from rlopt.inspection.variables import MISSING
from rlopt.settings.parts import is_anonymous, short_name
from rlopt.settings.versions import Versions
from rlopt.training.loop import Training


class UsersCode:
    """This remembers the user's code as it was before a run trained, or before it was restored."""

    def __init__(self, training: Training) -> None:
        self.config = training.config
        self.of_the_learner = training.users_code
        env_classes = [type(layer) for layer in training.actor.environment.layers()]
        self.roots = [*training.setup.sources.values(), *env_classes]
        self.versions = Versions(self.roots, loose_only=True)
        self.code = self.versions.of_files() | self.versions.of_code()
        self.numbers = self.versions.of_numbers()
        self.at_the_start = {label: fingerprint(value) for label, value in self._values().items()}
        self.unsaveable: list[str] = []  # the labels of variables that no checkpoint can hold
        self.warned_of: set[str] = set()

    def continue_from(self, header: Mapping[str, Any], folder: Path) -> None:
        """Refuse to go on with a saved run under other code, or without some of its state."""
        self._refuse_edits(header["versions"], folder)
        if header["unsaveable"]:
            raise UserError(self._no_resume(header["unsaveable"]))
        for labels, _ in header["shared"]:  # These count as changed, whatever their values are now.
            for label in labels:
                self.at_the_start.pop(label, None)
        if header["versions"]:
            self.numbers = {k: v for k, v in self.numbers.items() if k in header["versions"]}

    def changed_variables(self) -> dict[str, Any]:
        """Return the values of the learner's shared variables that the run has changed."""
        changed = {}
        lost = self.of_the_learner.hidden_generators() if self.of_the_learner else []
        for label, value in sorted(self._values().items()):
            is_an_iterator = isinstance(value, Iterator) and not isinstance(value, io.IOBase)
            if is_an_iterator or fingerprint(value) != self.at_the_start.get(label):
                if _can_be_saved(value):
                    changed[label] = value
                else:
                    lost.append(label)
        self.warn_of(lost)
        self.unsaveable = lost
        return changed

    def warn_of(self, lost: list[str]) -> None:
        """Say that the run cannot be resumed without these, unless that has been said."""
        if set(lost) - self.warned_of:
            warnings.warn(self._no_resume(lost), stacklevel=1)
        self.warned_of.update(lost)

    def to_check_on_resuming(self) -> dict[str, str]:
        """Return what a resume must find unchanged. Numbers that the run changes are left out."""
        now = self.versions.of_numbers() if self.numbers else {}
        constants = {label: v for label, v in self.numbers.items() if now.get(label) == v}
        return self.code | constants

    def _refuse_edits(self, saved: Mapping[str, str], folder: Path) -> None:
        versions = Versions(self.roots, loose_only=False)
        now = versions.of_files() | versions.of_code() | versions.of_numbers()
        edited = [name for name in saved if name in now and now[name] != saved[name]]
        if not edited:
            return
        keywords = [f"config={(folder / 'config.toml').as_posix()!r}"]
        keywords.append(f"theta=rlopt.load({folder.as_posix()!r}).theta")
        for part, name in self.config.names().items():
            if is_anonymous(name):  # No file names it, so it has to be passed again.
                keywords.append(f"{part}={short_name(name).replace('lambda', '...')}")
        raise UserError(
            f"{', '.join(sorted(edited))} changed after {folder} was saved, so one run would mix "
            "two versions. Undo the edit, or go on from its policy in a new run, from Python: "
            f"rlopt.run({', '.join(keywords)})"
        )

    def _no_resume(self, labels: list[str]) -> str:
        return (
            f"this run cannot be resumed, because a checkpoint cannot hold {', '.join(labels)}. "
            + WHAT_CAN_BE_SAVED
        )

    def _values(self) -> dict[str, Any]:
        labelled = self.of_the_learner.labelled() if self.of_the_learner else {}
        values = {label: variable.get() for label, variable in labelled.items()}
        return {label: value for label, value in values.items() if value is not MISSING}


def _can_be_saved(value: Any) -> bool:
    try:
        encode(value, {})
    except UserError:
        return False
    return True
