"""Keep track of the user's code and its variables, for as long as a run is being saved."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from rlopt.errors import UserError
from rlopt.inspection.fingerprints import fingerprint
from rlopt.inspection.reach import MISSING, Reach, Variable
from rlopt.settings.setup import Setup
from rlopt.settings.versions import code_versions, number_versions
from rlopt.training.loop import Training


class UsersCode:
    """This remembers the user's code as it was before a run trained, or before it was restored."""

    def __init__(self, training: Training) -> None:
        self.of_the_learner = training.users_code
        self.of_all_parts = Reach(training.setup.sources)
        self.code = code_versions(self.of_all_parts, loose_only=True)
        self.numbers = number_versions(self.of_all_parts, loose_only=True)
        self.variables = self._fingerprints()

    def continue_from(self, header: Mapping[str, Any]) -> None:
        """Count whatever the saved part of the run had changed as changed, whatever its value."""
        for label in header["shared"]:
            self.variables.pop(label, None)
        if header["versions"]:
            self.numbers = {k: v for k, v in self.numbers.items() if k in header["versions"]}

    def changed_variables(self) -> dict[str, Variable]:
        """Return the variables on the learner's classes and modules that the run has changed."""
        if not self.of_the_learner:
            return {}
        now = self._fingerprints()
        changed = [label for label in now if now[label] != self.variables.get(label)]
        labelled = self.of_the_learner.labelled()
        return {label: labelled[label] for label in sorted(changed)}

    def versions(self) -> dict[str, str]:
        """Return what a resume must find unchanged. Numbers that the run changes are left out."""
        now = number_versions(self.of_all_parts, loose_only=True) if self.numbers else {}
        constants = {label: v for label, v in self.numbers.items() if now.get(label) == v}
        return self.code | constants

    def _fingerprints(self) -> dict[str, Hashable]:
        labelled = self.of_the_learner.labelled() if self.of_the_learner else {}
        values = {label: variable.get() for label, variable in labelled.items()}
        return {label: fingerprint(v) for label, v in values.items() if v is not MISSING}


def refuse_edits(setup: Setup, saved: Mapping[str, str], folder: Path) -> None:
    """Refuse to go on with a run under other code than it began with."""
    reach = Reach(setup.sources)
    now = code_versions(reach, loose_only=False) | number_versions(reach, loose_only=False)
    edited = [name for name in saved if name in now and now[name] != saved[name]]
    if edited:
        config = (folder / "config.toml").as_posix()
        raise UserError(
            f"{', '.join(sorted(edited))} changed after {folder} was saved, so one run would mix "
            "two versions. Undo the edit, or go on from its policy in a new run, from Python: "
            f"rlopt.run(config={config!r}, theta=rlopt.load({folder.as_posix()!r}).theta)"
        )
