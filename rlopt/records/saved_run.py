"""Read a run back from its folder."""

import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from rlopt.errors import UserError
from rlopt.inspection.encoding import decode
from rlopt.records.checkpoint import Checkpoint
from rlopt.records.resuming import reopened
from rlopt.rollout.actor import Actor
from rlopt.settings import location, suggestion
from rlopt.settings.config import PARTS
from rlopt.settings.setup import Setup
from rlopt.training.history import budget_used
from rlopt.training.other_data import actor_for_playing
from rlopt.training.result import Run, ending_of
from rlopt.training.theta import Theta


def load(folder: str | Path, **parts: Any) -> Run:
    """The run in a folder, as it was last saved. This writes nothing and runs no user's code.

    `act`, `evaluate` and `optimizer` load the parts that they need. If one of those is a notebook's
    object, or is named by a folder from elsewhere, pass it here as you would to `rlopt.run`.
    """
    for name in parts.keys() - PARTS:
        raise UserError(f"load takes only parts, and not {name}.{suggestion(name, PARTS)}")
    checkpoint = Checkpoint.read(Path(location(folder)))
    given = {name: part for name, part in parts.items() if part is not None}
    run = _run_of(checkpoint, given)
    if best := checkpoint.of_the_best_policy():
        run.earlier = replace(_run_of(best, given), kept_at=best.header["best"]["episodes"])
    return run


def _run_of(checkpoint: Checkpoint, given: dict[str, Any]) -> Run:
    config = checkpoint.config
    header = checkpoint.header
    returns = checkpoint.arrays["returns"]
    lengths = checkpoint.arrays["lengths"]
    used = budget_used(config, len(returns), int(lengths.sum(dtype=np.int64)))
    status, reason = ending_of(header["divergence"], header["stopped_by"], used)
    features_state = _features_state(checkpoint)
    task = checkpoint.task()
    return Run(
        config=config,
        status=status,
        reason=reason,
        theta=Theta.of(checkpoint.arrays["theta"], config, features_state, task),
        returns=returns,
        lengths=lengths,
        latest_totals=checkpoint.arrays["latest_totals"],
        final_returns=checkpoint.arrays.get("final_returns", np.empty(0)),
        chosen=frozenset(header["chosen"]),
        began_from_theta=header["began_from_theta"],
        cut_off=header["counts"].get("cut_off", 0),
        threshold=header["threshold"],
        why_gymnasium=header["why_gymnasium"],
        trained=InFolder(checkpoint, given),
        folder=checkpoint.path.parent,
    )


def _features_state(checkpoint: Checkpoint) -> dict[str, Any] | None:
    """Return the features' attributes, or None if they cannot be read without the user's code."""
    without_its_class = checkpoint.header["state"]["features"][:2]
    with contextlib.suppress(UserError):
        return vars(decode(without_its_class, checkpoint.arrays, SimpleNamespace()))
    return None


@dataclass
class InFolder:
    checkpoint: Checkpoint
    given: dict[str, Any]
    env_args: dict[str, Any] = field(default_factory=dict)  # that differ from those of training

    def with_env_args(self, changes: dict[str, Any]) -> Self:
        return replace(self, env_args=self.env_args | changes)

    def actor(self) -> Actor:
        setup = self._setup("env", "features", "policy")
        setup = replace(setup, chosen=frozenset(self.checkpoint.header["chosen"]))
        actor = actor_for_playing(setup, self.checkpoint.task(), self.env_args)
        return self.checkpoint.fill_actor(actor)

    def optimizer(self) -> Any:
        return self.checkpoint.fill("optimizer", self._setup("opt").optimizer())

    def _setup(self, *wanted: str) -> Setup:
        given = {name: part for name, part in self.given.items() if name in wanted}
        return reopened(self.checkpoint.config, given, self.checkpoint.path.parent, wanted)
