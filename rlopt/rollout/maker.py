"""Make copies of an environment that all pose the same problem."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from rlopt.errors import UserError, describe
from rlopt.inspection.entropy import fixed_entropy
from rlopt.inspection.file_guard import FileGuard
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import contents, global_generators_kept, seed_global_generators
from rlopt.rollout.layers import files_in, is_gymnasiums, layers_of, without_bookkeeping
from rlopt.rollout.streams import Chance, stream
from rlopt.settings.arguments import is_maker


class Maker:
    """A constructor may draw a maze or a price list. Each copy gets the same draws, by `seed`."""

    def __init__(self, name: str, source: Any, arguments: Mapping[str, Any], seed: int) -> None:
        """`source` is a registered spec, a class, a factory or an environment, which is copied."""
        self.name = name
        self.source = source
        self.arguments = arguments
        self.seed = seed
        self.own_limit: int | None = None  # the episode limit that the copies came with
        self.borrowed: Any = None  # the user's very object, if that is all that can be had
        self.guard: FileGuard | None = None  # It is set for as long as the copies are only trials.

        # These are the variables on its classes and in their modules, which all copies share.
        self._code = getattr(source, "entry_point", source)
        if not is_maker(self._code):
            self._code = [type(layer) for layer in layers_of(source)]
        self.shared = Reach(self._code)

    @property
    def makes_gymnasiums(self) -> bool:
        """Say whether the source is one of Gymnasium's own tasks, registered with no wrapper."""
        module = getattr(self._code, "__module__", "")
        is_bare = isinstance(self.source, EnvSpec) and not self.source.additional_wrappers
        return is_bare and module.startswith("gymnasium.envs.")

    def note_the_classes_of(self, env: Any) -> None:
        """Only a copy shows which classes a factory uses."""
        self.shared = Reach([*map(type, layers_of(env)), self._code])

    def shared_values(self) -> list[Any]:
        return [variable.get() for variable in self.shared.data()]

    def chance_in(self, env: Any) -> Chance:
        """Return the sources of chance that a copy may use, and `reset(seed=...)` may not seed."""
        return Chance([env, self.shared_values()])

    def make(self, **more: Any) -> Any:
        """Return a new copy, without the wrappers that check calls and count steps."""
        Chance(self.shared_values()).seed(stream(self.seed, "instance"))
        seed_global_generators(self.seed)
        with (
            fixed_entropy(self.seed),
            self.guard.constructing() if self.guard else contextlib.nullcontext(),
        ):
            env = self._explaining_failure(copy.deepcopy({**self.arguments, **more}))
        self._refuse_what_is_no_environment(env)
        core = layers_of(env)[-1]
        if any(core is value for value in contents(self.shared_values())):
            self.borrowed = env  # The factory hands out one object, again and again.
        env, self.own_limit = without_bookkeeping(env, self.borrowed is not None)
        return env

    def close(self, env: Any) -> None:
        """Close a copy. A borrowed environment is left open."""
        if not is_gymnasiums(env):
            # The garbage collector may close a file before it has written what is buffered.
            for file in files_in(env):
                file.flush()
        if self.borrowed is None and hasattr(env, "close"):
            env.close()

    @contextlib.contextmanager
    def files_kept(self) -> Iterator[FileGuard]:
        """Keep the copies that are made in this context from changing any file for good."""
        outer = self.guard
        with FileGuard() as self.guard, global_generators_kept():
            try:
                self.guard.mute(files_in([self.source, *self.shared_values()]))
                yield self.guard
            finally:
                self.guard = outer

    def _explaining_failure(self, arguments: dict[str, Any]) -> Any:
        try:
            if isinstance(self.source, EnvSpec):
                return gym.make(self.source, **{"disable_env_checker": True} | arguments)
            return self.source(**arguments) if is_maker(self.source) else self._copied(arguments)
        except Exception as error:
            flags = "--env or --env-args" if self.arguments else "--env"
            cause = error if isinstance(error, gym.error.Error | UserError) else describe(error)
            raise UserError(f"{flags}: cannot make {self.name}: {cause}") from error

    def _copied(self, arguments: Mapping[str, Any]) -> Any:
        if arguments:
            raise UserError("it is made already, and takes no arguments")
        forgets_edits_when_copied = isinstance(layers_of(self.source)[-1], EzPickle)
        if not (forgets_edits_when_copied or _is_a_vector(self.source)):
            with contextlib.suppress(Exception):
                return copy.deepcopy(self.source)
        self.borrowed = self.source
        return self.source

    def _refuse_what_is_no_environment(self, env: Any) -> None:
        if _is_a_vector(env):
            raise UserError(f"--env {self.name}: pass one environment, and not a vector of them")
        for name in "observation_space", "action_space", "reset", "step":
            if getattr(env, name, None) is None:
                raise UserError(f"--env {self.name}: {type(env).__name__} has no {name}")


def _is_a_vector(env: Any) -> bool:
    """Gymnasium's vector environments have `num_envs`, and so do other libraries'."""
    if isinstance(env, gym.Env):
        return hasattr(env, "num_envs") and hasattr(env, "single_action_space")
    return isinstance(env, gym.vector.VectorEnv) or hasattr(env, "num_envs")
