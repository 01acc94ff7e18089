"""An environment is a stack of layers: any wrappers, and the task itself at the core."""

import contextlib
import functools
import io
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from rlopt.inspection.state import attributes, contents
from rlopt.simulators.own.simulator import Simulator, limit_of

BOOKKEEPING = wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker


def layers_of(env: Any) -> list[Any]:
    """Return the wrappers from the outermost one inwards, and then the environment itself."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def is_gymnasiums(layer: Any) -> bool:
    """Say whether it is an object of one of Gymnasium's own tasks, with no method replaced."""
    if not type(layer).__module__.startswith("gymnasium.envs."):
        return False
    return not any(map(callable, vars(layer).values()))


def without_bookkeeping(env: Any, is_borrowed: bool) -> tuple[Any, int | None]:
    """Take off the outer wrappers that check calls and count steps. Return the limit as well."""
    limits = _time_limits(env)
    while type(env) in BOOKKEEPING:
        env = env.env
    n_still_in_force = len(_time_limits(env))
    core = layers_of(env)[-1]
    if isinstance(core, Simulator) and core.max_episode_steps is not None:
        core._truncates = core is not env or is_borrowed
        limits.append(limit_of(core))
        n_still_in_force += core._truncates
    # A limit under another wrapper may count other steps, as under one that skips frames.
    # It stays in force, and is the most that an episode can take if there is no outer one.
    taken_off = limits[: len(limits) - n_still_in_force]
    return env, min(taken_off or limits, default=None)


def files_in(root: Any) -> list[io.IOBase]:
    """Return the open files that are an attribute or an item of anything in `root`."""
    held: list[Any] = []
    for holder in contents(root):
        if isinstance(holder, dict):
            held += holder.values()
        else:
            held += holder if isinstance(holder, list | tuple) else attributes(holder).values()
    kinds = {kind for kind in set(map(type, held)) if issubclass(kind, io.IOBase)}
    return [value for value in held if type(value) in kinds and not value.closed]


@contextlib.contextmanager
def steps_through(layer: Any, stand_in: Callable[..., Any]) -> Iterator[None]:
    """Turn each call of `layer.step(action)` in this context into `stand_in(step, action)`."""
    step = layer.step
    was_its_own = "step" in vars(layer)
    layer.step = functools.partial(stand_in, step)
    try:
        yield
    finally:
        if was_its_own:
            layer.step = step
        else:
            del layer.step


@contextlib.contextmanager
def rewards_paid_by(layer: Any) -> Iterator[list[Any]]:
    """Give a list that receives each reward of this layer, before any wrapper changes it."""
    rewards: list[Any] = []

    def noting_step(step: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        answer = step(*arguments, **keywords)
        rewards.append(answer[1])
        return answer

    with steps_through(layer, noting_step):
        yield rewards


def _time_limits(env: Any) -> list[int]:
    timers = [layer for layer in layers_of(env) if isinstance(layer, wrappers.TimeLimit)]
    return [timer._max_episode_steps for timer in timers]
