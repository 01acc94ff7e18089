"""A run's theta means nothing without the features and the task that it was learned on.

So it carries them along.
"""

from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.rollout.memory import TaskState
from rlopt.settings.config import NAMES, Config
from rlopt.settings.parts import short_name


class LearnedOn(NamedTuple):
    name: str  # of the features, as --features takes it but without a file
    state: dict[str, Any] | None  # their attributes, or None if those could not be read
    task: TaskState | None = None
    action_scale: tuple[float, ...] = (1.0,)
    activation: str = "tanh"
    biases: bool = True


class Theta(np.ndarray[Any, Any]):
    """This is an array with one more attribute, which its copies and its pickles keep."""

    learned_on: LearnedOn | None

    @classmethod
    def of(
        cls, theta: Array, config: Config, state: dict[str, Any] | None, task: TaskState
    ) -> "Theta":
        result = theta.view(cls)
        result.learned_on = LearnedOn(
            name=short_name(config.features),
            state=state,
            task=task,
            action_scale=tuple(config.action_scale),
            activation=config.activation,
            biases=config.biases,
        )
        return result

    def __array_finalize__(self, source: Any) -> None:
        """NumPy calls this for every new array that it makes from this one."""
        self.learned_on = getattr(source, "learned_on", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Make a result such as `theta.sum()` a plain number."""
        if return_scalar:
            return array[()]
        return super().__array_wrap__(array, context)

    def __reduce__(self) -> Any:
        return np.ndarray.view, (np.array(self), Theta), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def settings_of(theta: Any) -> dict[str, Any]:
    """Return the settings under which a run's theta is the policy that it was."""
    learned_on: LearnedOn | None = getattr(theta, "learned_on", None)
    if learned_on is None:
        return {}
    settings: dict[str, Any] = {
        "action_scale": list(learned_on.action_scale),
        "activation": learned_on.activation,
        "biases": learned_on.biases,
    }
    if learned_on.name in NAMES["features"]:
        settings["features"] = learned_on.name
    return settings


def task_of(theta: Any, env: str) -> TaskState | None:
    """Return the task that a run's theta was learned on, if its environment had this name."""
    learned_on: LearnedOn | None = getattr(theta, "learned_on", None)
    if learned_on and learned_on.task and learned_on.task.name == short_name(env):
        return learned_on.task
    return None
