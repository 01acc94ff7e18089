"""Make a Gymnasium environment, and find out what the agent needs to know about it."""

import contextlib
import copy
import functools
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from agents.episodes import Array
from agents.exact import Model
from rlopt.errors import UserError, describe
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import attributes, contents, seed_global_generators
from rlopt.rollout.spaces import distribution_for, flatten, measurements
from rlopt.rollout.streams import generators_in
from rlopt.settings.arguments import is_maker
from rlopt.settings.config import MAX_FEATURES, MAX_LENGTH
from rlopt.settings.parts import short_name
from rlopt.simulators.own.simulator import Simulator, limit_of
from rlopt.simulators.physics import NotCompiled
from rlopt.simulators.tables.check import checked_table
from rlopt.simulators.tables.exact import model_of

BOOKKEEPING = wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker
ENDLESS = 1000  # steps in an episode of a task that never ends
TRIAL = 30_000  # random steps in which a task without a limit must end, not to count as endless


class Environment:
    """`source` is a registered spec, a class, a factory or an environment, which is copied."""

    def __init__(
        self, name: str, source: Any, arguments: Mapping[str, Any], limit: int | None, seed: int
    ) -> None:
        self.name, self.is_named = short_name(name), ":" in name
        self.source, self.arguments, self.seed = source, arguments, seed
        self.borrowed = False  # whether `env` is the user's very object, which cannot be copied
        self.env, self.own_limit = self._made()
        self.observation_space, self.action_space = self._spaces()
        try:
            self.distribution = distribution_for(self.action_space)
            self.continuous = measurements(self.observation_space)
        except UserError as error:
            raise UserError(f"--env {self.name}: {error}") from None
        if (size := len(self.continuous)) > MAX_FEATURES:
            raise UserError(
                f"--env {self.name} has {size:,} features; the limit is {MAX_FEATURES:,}"
            )
        # Where states are numbered, an observation stays one number and is not flattened.
        self.n_states = size if isinstance(self.observation_space, spaces.Discrete) else 0
        self.continuous = np.array([False] if self.n_states else self.continuous)

        self.limit = limit or self.own_limit or self._limit_by_trial()
        if self.limit > MAX_LENGTH:
            raise UserError(f"--env {self.name}: set --max-episode-steps to {MAX_LENGTH:,} or less")
        self.threshold = self._threshold()

    def make(self, **more: Any) -> Any:
        """A new copy, without the wrappers that check calls and count steps."""
        return self._made(**more)[0]

    def renew(self) -> None:
        """Replace `env` after a trial has used it."""
        self.close()
        self.env = self.make()

    def close(self, *copies: Any) -> None:
        for env in *copies, self.env:
            # The garbage collector may close a file before it has written what is buffered.
            held = [] if self.is_stock() else contents(env)
            for value in (value for record in held for value in attributes(record).values()):
                if isinstance(value, io.IOBase) and not value.closed:
                    value.flush()
            if not self.borrowed and hasattr(env, "close"):
                env.close()

    def observations(self, seen: list[Any]) -> Array:
        """(D, len) from the environment's own observations."""
        if not self.n_states:
            flat = flatten(self.observation_space, seen).T
            if len(flat) == len(self.continuous):
                return flat
        else:
            flat = np.array(seen, float).reshape(1, len(seen)) - self.observation_space.start
            if 0 <= flat.min() <= flat.max() < self.n_states:
                return flat
        stray = next(item for item in seen if item not in self.observation_space)
        shown = f"of shape {np.shape(stray)}" if np.size(stray) > 4 else repr(stray)
        raise UserError(
            f"--env {self.name}: an observation {shown} is not in its observation_space"
        )

    def model(self, masked: bool) -> Model:
        """Return its transition table, in the form that the exact learner takes."""
        try:
            return model_of(checked_table(self.env, self.observations, masked), self.limit)
        except NotCompiled as reason:
            raise UserError(f"--agent exact cannot be used on {self.name}: {reason}") from None

    def is_stock(self) -> bool:
        """Whether it is an object of one of Gymnasium's own classes, and in no wrapper."""
        own_methods = any(map(callable, vars(self.env).values()))
        return type(self.env).__module__.startswith("gymnasium.envs.") and not own_methods

    def layers(self) -> list[Any]:
        """Return its wrappers from the outermost one inwards, and then the environment itself."""
        return _layers(self.env)

    @functools.cached_property
    def shared(self) -> Reach:
        """Return the variables on its classes and in their modules, which all its copies share."""
        return Reach([*map(type, self.layers()), self._maker()])

    def sources_of_chance(self, env: Any) -> tuple[list[Any], list[gym.Space[Any]]]:
        """Return the generators and the spaces of a copy that `reset(seed=...)` may not seed."""
        roots = [env, [variable.get() for variable in self.shared.data()]]
        held = contents(roots)
        own_spaces = [value for value in held if isinstance(value, gym.Space)]
        owners = [*own_spaces, *(value for value in held if isinstance(value, gym.Env))]
        gymnasiums = {id(getattr(owner, "_np_random", None)) for owner in owners}
        generators = [found for found in generators_in(roots) if id(found) not in gymnasiums]
        return generators, own_spaces

    def has_a_public_name(self) -> bool:
        """False if only this process knows it, so that no command could name it."""
        built_in = Path(gym.envs.__file__).read_text(encoding="utf-8")
        return self.is_named or f'"{getattr(self.source, "id", self.name)}"' in built_in

    def _maker(self) -> Any:
        maker = getattr(self.source, "entry_point", self.source)
        return maker if is_maker(maker) else None

    def _made(self, **more: Any) -> tuple[Any, int | None]:
        seed_global_generators(self.seed)  # so that a maze drawn in __init__ is one maze
        arguments = copy.deepcopy({**self.arguments, **more})
        env: Any
        try:
            if isinstance(self.source, EnvSpec):
                env = gym.make(self.source, **{"disable_env_checker": True} | arguments)
            else:
                env = self.source(**arguments) if is_maker(self.source) else self._copied(arguments)
        except Exception as error:
            flags = "--env or --env-args" if self.arguments else "--env"
            cause = error if isinstance(error, gym.error.Error | UserError) else describe(error)
            raise UserError(f"{flags}: cannot make {self.name}: {cause}") from error
        limits = [x._max_episode_steps for x in _layers(env) if isinstance(x, wrappers.TimeLimit)]
        while type(env) in BOOKKEEPING:
            env = env.env
        # A limit under another wrapper may count other steps, as under one that skips frames.
        # It stays in force, and the outermost one is the most that an episode can take.
        inner = sum(isinstance(layer, wrappers.TimeLimit) for layer in _layers(env))
        if isinstance(core := _layers(env)[-1], Simulator) and core.max_episode_steps is not None:
            core._truncates = core is not env or self.borrowed
            limits, inner = [*limits, limit_of(core)], inner + core._truncates
        return env, min(limits[: len(limits) - inner] or limits, default=None)

    def _copied(self, arguments: Mapping[str, Any]) -> Any:
        if arguments:
            raise UserError("it is made already, and takes no arguments")
        if not isinstance(_layers(self.source)[-1], EzPickle):  # whose copies forget any edits
            with contextlib.suppress(Exception):
                return copy.deepcopy(self.source)
        self.borrowed = True
        return self.source

    def _spaces(self) -> tuple[Any, Any]:
        for name in "observation_space", "action_space", "reset", "step":
            if getattr(self.env, name, None) is None:
                raise UserError(f"--env {self.name}: {type(self.env).__name__} has no {name}")
        if isinstance(self.env, gym.vector.VectorEnv):
            raise UserError(f"--env {self.name}: pass one environment, and not a vector of them")
        return self.env.observation_space, self.env.action_space

    def _limit_by_trial(self) -> int:
        """Room for whole episodes if one with random actions ends by itself."""
        steps, over, actions = 0, False, copy.deepcopy(self.action_space)
        actions.seed(0)
        with (
            self.shared.restored_afterwards(),
            contextlib.suppress(Exception),
        ):  # training explains errors
            info = self.env.reset(seed=0)[1]
            while not over and (steps := steps + 1) <= TRIAL:
                *_, terminated, truncated, info = self.env.step(random_action(actions, info))
                over = terminated or truncated
        self.renew()
        return ENDLESS if steps > TRIAL else (1 + 4 * steps // 10_000) * 10_000

    def _threshold(self) -> float | None:
        """It holds for the task as it was registered, and for no variation on that."""
        spec = self.source if isinstance(self.source, EnvSpec) else None
        usual = self.limit == self.own_limit if self.own_limit else self.limit >= ENDLESS
        if spec is None or spec.reward_threshold is None or self.arguments or not usual:
            return None
        return float(spec.reward_threshold)


def random_action(space: Any, info: Any) -> Any:
    mask = info.get("action_mask")
    if mask is None or isinstance(space, spaces.Box | spaces.MultiBinary):
        return space.sample()
    is_one = isinstance(space, spaces.Discrete)
    return space.sample(np.int8(mask) if is_one else tuple(map(np.int8, mask)))


def _layers(env: Any) -> list[Any]:
    """From the outermost wrapper to the environment itself."""
    return [env, *_layers(env.env)] if isinstance(env, gym.Wrapper) else [env]
