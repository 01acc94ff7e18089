"""What the study knows about one task."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Policy = Callable[[Any], Any]  # from an observation to an action


@dataclass(frozen=True)
class Task:
    name: str
    half: str  # tuning, held-out or published
    env: str  # module:Name, of a class or a factory that takes no arguments
    naive: Policy
    rule: Policy
    episodes: int  # how many are played to score a policy
    settings: dict[str, Any] = field(default_factory=dict)  # what `rlopt.run` must be told
    looks_inside: bool = False  # whether the two policies get the environment, not the observation

    def make(self) -> Any:
        """Return a new copy of the environment."""
        module, name = self.env.split(":")
        return getattr(importlib.import_module(module), name)()


def task_in(package: str, env: str, episodes: int, **settings: Any) -> Task:
    """Return the task that `env` names as file:Class, within the package of one half."""
    name = env.split(":")[0]
    module = importlib.import_module(f"{package}.{name}")
    half = package.split(".")[-1].replace("_", "-")
    return Task(name, half, f"{package}.{env}", module.naive, module.rule, episodes, settings)
