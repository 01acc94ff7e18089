"""An `Environment` is one task for a whole run, and says what the agent needs to know about it."""

import contextlib
import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from agents.episodes import Array
from agents.exact import Model
from rlopt.errors import UserError
from rlopt.rollout.habits import Habits, habits_of, prime
from rlopt.rollout.layers import is_gymnasiums, layers_of
from rlopt.rollout.lengths import ENDLESS, Lengths, try_lengths
from rlopt.rollout.maker import Maker
from rlopt.rollout.memory import SHARED, Memory, TaskState, left_as_it_is
from rlopt.rollout.spaces import distribution_for, flatten, measurements
from rlopt.settings.config import MAX_FEATURES, MAX_LENGTH
from rlopt.settings.parts import short_name
from rlopt.simulators.physics import NotCompiled
from rlopt.simulators.tables.check import checked_table
from rlopt.simulators.tables.exact import model_of


class Tryout(NamedTuple):
    """This is what trying a task out has shown. On a slow task, it is worth finding only once."""

    habits: Habits
    lengths: Lengths | None
    writes_a_log: bool


class Environment:
    """Making this leaves no trace: it tries copies out, and `env` is made only once needed."""

    def __init__(
        self,
        name: str,
        source: Any,
        arguments: Mapping[str, Any],
        limit: int | None,
        start: TaskState,
        limit_is_rlopts: bool = False,
        tryout: Tryout | None = None,
    ) -> None:
        """`start` says which problem the copies pose, and what they have learned already.

        `limit_is_rlopts` says that `limit` is not the user's, but was chosen for an earlier run.
        With the `tryout` of the same task, arguments and seed, no trial episodes are played.
        """
        self.name = short_name(name)
        self.is_named = ":" in name
        self.maker = Maker(self.name, source, arguments, start.seed)
        self.start = start
        self.habits = Habits()
        self.lengths: Lengths | None = None  # of random episodes, if the limit is left to rlopt
        self.writes_a_log = False
        self._env: Any = None
        self._is_closed = False
        self._memory: Memory | None = None  # of `env`, if it has any

        if self.maker.makes_gymnasiums:  # Those write no files, and guarding against it is slow.
            self._try_it_out(limit, limit_is_rlopts, tryout)
        else:
            with self.maker.files_kept() as files:
                self._try_it_out(limit, limit_is_rlopts, tryout)
                self.writes_a_log = tryout.writes_a_log if tryout else files.has_seen_a_log
        self.threshold = self._threshold()

    @property
    def env(self) -> Any:
        """Return the run's own copy, which is the one that learns and that writes any log."""
        if self._env is None:
            self.open()
        return self._env

    @property
    def tryout(self) -> Tryout:
        return Tryout(self.habits, self.lengths, self.writes_a_log)

    @property
    def borrowed(self) -> bool:
        """Say whether `env` is the user's very object, which cannot be copied."""
        return self.maker.borrowed is not None

    @property
    def own_limit(self) -> int | None:
        return self.maker.own_limit

    @property
    def trial_lengths(self) -> list[int]:
        """Return the lengths of the random episodes that were played to find a limit, if any."""
        return self.lengths.of_episodes if self.lengths else []

    @property
    def limit_is_a_guess(self) -> bool:
        """Say whether rlopt set the limit because the task never ends, and not as a safety cap."""
        return self.lengths is not None and self.lengths.never_ended

    def open(self, **more: Any) -> None:
        """Make `env`, with these further arguments, and give it what the task has learned."""
        self._env = self.make(**more)
        if self.habits.has_memory or self.start.memory:
            self._memory = Memory(self._env, self.maker.shared)
            self._memory.load(self.start)

    def make(self, **more: Any) -> Any:
        """Return a further copy, which poses the same problem but has learned nothing."""
        env = self.maker.make(**more)
        if self.habits.draws_at_first_reset:
            prime(self.maker, env)
        return env

    def close(self) -> None:
        if self._env is not None and not self._is_closed:
            self._is_closed = True
            self.maker.close(self._env)

    def state(self) -> TaskState:
        """Return what another `Environment` needs to be this task as it is now."""
        if self._memory is None:
            return self.start
        labels = (self._memory.changed() | self.start.memory.keys()) - self.habits.per_episode
        if not self.habits.learns:  # What it remembers may be no more than a long record.
            labels = {label for label in labels if not label.startswith(SHARED)}
        state = TaskState(self.name, self.start.seed)
        self._memory.save(labels, state, only_small=not self.habits.learns)
        return state

    @contextlib.contextmanager
    def rehearsal(self, keeps_shared_variables: bool = True) -> Iterator[Self]:
        """Give this task as it is now, for episodes that leave no trace in it or in any file.

        Without `keeps_shared_variables`, changes to those of its classes and modules do stay.
        """
        twin = copy.copy(self)
        twin.start = self.state()
        twin._env = None
        twin._is_closed = False
        twin._memory = None
        with contextlib.ExitStack() as stack:
            stack.enter_context(self.maker.files_kept())
            if keeps_shared_variables:
                stack.enter_context(self.maker.shared.restored_afterwards())
            if self.borrowed:
                stack.enter_context(left_as_it_is(self.maker.borrowed, self.maker.shared))
            stack.callback(twin.close)
            yield twin

    def observations(self, seen: list[Any]) -> Array:
        """Return (D, len) from the environment's own observations."""
        space = self.observation_space
        if self.n_states:
            flat = np.array(seen, float).reshape(1, len(seen)) - space.start
            if 0 <= flat.min() <= flat.max() < self.n_states:
                return flat
        else:
            flat = flatten(space, seen).T
            if len(flat) == len(self.continuous):
                return flat
        stray = next(item for item in seen if item not in space)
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
        """Say whether it is an object of one of Gymnasium's own classes, and in no wrapper."""
        return self._is_stock

    def layers(self) -> list[Any]:
        """Return its wrappers from the outermost one inwards, and then the environment itself."""
        return layers_of(self.env)

    def has_a_public_name(self) -> bool:
        """Return false if only this process knows it, so that no command could name it."""
        built_in = Path(gym.envs.__file__).read_text(encoding="utf-8")
        return self.is_named or f'"{getattr(self.maker.source, "id", self.name)}"' in built_in

    def _try_it_out(self, limit: int | None, limit_is_rlopts: bool, known: Tryout | None) -> None:
        maker = self.maker
        with contextlib.ExitStack() as stack:
            stack.enter_context(maker.shared.restored_afterwards())
            first = maker.make()
            self._is_stock = is_gymnasiums(first)
            is_left_open = not self.own_limit and (limit is None or limit_is_rlopts)
            if self._is_stock and not is_left_open:
                self._env = first  # It is as good as new.
            else:
                maker.note_the_classes_of(first)
                stack.enter_context(maker.shared.restored_afterwards())
                if self.borrowed:
                    stack.enter_context(left_as_it_is(maker.borrowed, maker.shared))
            try:
                self._read_the_spaces(first)
                if is_left_open:
                    with maker.shared.restored_afterwards():
                        self.lengths = known.lengths if known else try_lengths(maker, first)
            finally:
                if first is not self._env:
                    maker.close(first)
            self.limit = self._checked_limit(limit)
            if not self._is_stock:
                self.habits = known.habits if known else habits_of(maker, self.limit)

    def _read_the_spaces(self, env: Any) -> None:
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.metadata = getattr(env, "metadata", {})
        try:
            self.distribution = distribution_for(self.action_space)
            continuous = measurements(self.observation_space)
        except UserError as error:
            raise UserError(f"--env {self.name}: {error}") from None
        size = len(continuous)
        if size > MAX_FEATURES:
            raise UserError(
                f"--env {self.name} has {size:,} features; the limit is {MAX_FEATURES:,}"
            )
        # Where states are numbered, an observation stays one number and is not flattened.
        self.n_states = size if isinstance(self.observation_space, spaces.Discrete) else 0
        self.continuous = np.array([False] if self.n_states else continuous)

    def _checked_limit(self, given: int | None) -> int:
        limit = given or self.own_limit
        if not limit:
            assert self.lengths
            if self.lengths.never_ended and self.lengths.rows > MAX_LENGTH:
                raise UserError(
                    f"--env {self.name} holds {self.lengths.rows:,} rows, and an episode did not "
                    f"end in {MAX_LENGTH:,} steps: use fewer rows, or set --max-episode-steps"
                )
            limit = self.lengths.limit()
        if limit > MAX_LENGTH:
            raise UserError(f"--env {self.name}: set --max-episode-steps to {MAX_LENGTH:,} or less")
        return limit

    def _threshold(self) -> float | None:
        """It holds for the task as it was registered, and for no variation on that."""
        spec = self.maker.source
        if not isinstance(spec, EnvSpec) or spec.reward_threshold is None or self.maker.arguments:
            return None
        is_usual = self.limit == self.own_limit if self.own_limit else self.limit >= ENDLESS
        return float(spec.reward_threshold) if is_usual else None
