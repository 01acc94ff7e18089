"""Put a trained policy into its task as other arguments make it, such as another file of prices."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rlopt.rollout.actor import Actor
from rlopt.rollout.environment import Environment
from rlopt.rollout.memory import TaskState
from rlopt.settings.setup import Setup
from rlopt.training.assemble import make_actor, make_environment


def actor_for_playing(setup: Setup, task: TaskState, env_args: Mapping[str, Any]) -> Actor:
    """Return an untrained actor in a run's task, for the trained parts to be put into."""
    environment = _environment(setup, task, env_args)
    if env_args:  # Training's batch might not fit with longer episodes.
        setup = setup.with_(batch=1)
    return make_actor(setup, environment)


def _environment(setup: Setup, task: TaskState, env_args: Mapping[str, Any]) -> Environment:
    """Return a run's task, with these arguments in place of its own of the same names.

    Its wrappers keep what they have learned, since the policy sees the task through them. What the
    task itself remembered, such as its place in the old data, would not suit the new.
    """
    if not env_args:  # The limit needs no second trial.
        return make_environment(replace(setup, chosen=frozenset()), task)
    setup = setup.with_(env_args=setup.config.env_args | dict(env_args))
    if "max_episode_steps" in setup.chosen:  # The new data may be longer.
        setup = setup.with_(max_episode_steps=None)
    of_wrappers = {label: tree for label, tree in task.memory.items() if _is_a_wrappers(label)}
    environment = make_environment(setup, replace(task, memory=of_wrappers))
    if environment.habits.learns and len(of_wrappers) < len(task.memory):
        warnings.warn(
            f"--env-args: {environment.name} starts afresh, without what it remembered in training",
            stacklevel=1,
        )
    return environment


def _is_a_wrappers(label: str) -> bool:
    """A layer's labels begin with its depth, which is 0 for the task itself."""
    depth = label.partition(" ")[0]
    return depth.isdigit() and depth != "0"
