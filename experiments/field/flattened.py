"""Name any task with its observation as one vector, for a peer whose network takes no dict.

`experiments.field.flattened:battery` is a factory for the task `battery`.
"""

from collections.abc import Callable
from typing import Any

from gymnasium.wrappers import FlattenObservation

from experiments.field.registry import TASKS


def __getattr__(name: str) -> Callable[[], Any]:
    if name not in TASKS:
        raise AttributeError(f"the field suite has no task {name!r}")
    return lambda: FlattenObservation(TASKS[name].make())
