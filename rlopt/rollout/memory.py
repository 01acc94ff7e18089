"""An environment's memory is what it carries from episode to episode, such as a running mean."""

import contextlib
import hashlib
import pickle
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.inspection.encoding import decode, encode
from rlopt.inspection.fingerprints import fingerprint
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import GENERATORS, attributes, contents
from rlopt.inspection.variables import MISSING, Variable
from rlopt.rollout.layers import BOOKKEEPING, is_gymnasiums, layers_of

# These wrappers, Gymnasium's and Stable-Baselines3's, remember episodes only to report them.
RECORDERS = ("RecordEpisodeStatistics", "Monitor")
NOT_MEMORY = ("_np_random", "_np_random_seed", "_cached_spec", "_saved_kwargs", "spec")
SHARED = "shared "  # A label begins with this if all copies have that variable in common.
PREFIX = "task"  # The keys of a saved memory's arrays begin with this.
SMALL = 2000  # the greatest `_size` of a value that is quick to save

Digests = dict[str, Hashable]


@dataclass
class TaskState:
    """With a run's settings, this is enough to meet its task again as the run left it."""

    name: str  # of the environment
    seed: int  # by which its constructor draws the problem
    memory: dict[str, Any] = field(default_factory=dict)  # encoded values, by their labels
    arrays: dict[str, Array] = field(default_factory=dict)  # those that `memory` refers to


class Memory:
    """This watches the variables of one copy: its layers' attributes, and what its code reaches."""

    def __init__(self, env: Any, shared: Reach, with_records: bool = False) -> None:
        """`with_records` includes the wrappers that have no effect on an episode."""
        self.env = env
        self.layers = {
            f"{depth} {type(layer).__name__}": layer
            for depth, layer in enumerate(reversed(layers_of(env)))
            if not is_gymnasiums(layer) and (with_records or not _only_records(layer))
        }
        shared_ones = {(id(variable.owner), variable.name) for variable in shared.variables()}
        self.reach = Reach(list(self.layers.values()))
        self.outside: dict[str, Variable] = {}  # in a closure, on a class or in a module
        for label, variable in self.reach.labelled().items():
            is_shared = (id(variable.owner), variable.name) in shared_ones
            self.outside[SHARED + label if is_shared else label] = variable
        self.at_first = self.digests()

    def values(self) -> dict[str, Any]:
        """Return the variables' values, by labels that hold in another copy and another process."""
        values = {label: variable.get() for label, variable in self.outside.items()}
        for place, layer in self.layers.items():
            inner = layer.env if isinstance(layer, gym.Wrapper) else MISSING
            for name, value in attributes(layer).items():
                if name not in NOT_MEMORY and value is not inner:
                    values[f"{place}.{name}"] = value
        return {label: value for label, value in values.items() if _can_be_memory(value)}

    def labels_of(self, layer: Any) -> set[str]:
        """Return the labels of one layer's attributes."""
        places = [place for place, known in self.layers.items() if known is layer]
        return {f"{place}.{name}" for place in places for name in attributes(layer)}

    def digests(self) -> Digests:
        return {label: digest_of(value) for label, value in self.values().items()}

    def changed(self) -> set[str]:
        """Return the labels of the variables that are not as they were at first."""
        return differing(self.at_first, self.digests())

    def save(self, labels: Collection[str], state: TaskState, only_small: bool = False) -> None:
        """Put copies of these variables into `state`, as far as they are plain data."""
        for label, value in self.values().items():
            if label not in labels or (only_small and _size(value) > SMALL):
                continue
            arrays = dict(state.arrays)
            with contextlib.suppress(UserError):
                state.memory[label] = encode(value, arrays, layers_of(self.env), PREFIX)
                for key in arrays.keys() - state.arrays.keys():
                    state.arrays[key] = arrays[key].copy()

    def load(self, state: TaskState) -> None:
        """Give the variables their saved values. One that has no place here is passed over."""
        values = self.values()
        for label, tree in state.memory.items():
            place, _, name = label.partition(".")
            with contextlib.suppress(UserError):
                if label in self.outside:
                    self.outside[label].set(self._decoded(tree, state, values.get(label)))
                elif place in self.layers:
                    value = self._decoded(tree, state, values.get(label))
                    object.__setattr__(self.layers[place], name, value)

    def _decoded(self, tree: Any, state: TaskState, present: Any) -> Any:
        return decode(tree, state.arrays, present, self.reach.code)


@contextlib.contextmanager
def left_as_it_is(env: Any, shared: Reach) -> Iterator[None]:
    """Put back, at the end, the plain data in an environment that cannot be copied.

    Whatever else it holds, such as a connection to a simulator, is left alone.
    """
    memory = Memory(env, shared, with_records=True)
    before = TaskState("", 0)
    memory.save([label for label in memory.at_first if not label.startswith(SHARED)], before)
    try:
        yield
    finally:
        after = TaskState("", 0)
        memory.save(memory.changed(), after)
        before.memory = {k: tree for k, tree in before.memory.items() if k in after.memory}
        memory.load(before)


def differing(first: Digests, second: Digests) -> set[str]:
    return {label for label in first | second if first.get(label) != second.get(label)}


def _can_be_memory(value: Any) -> bool:
    """Generators are seeded for each batch, and what a function has captured is listed apart."""
    ruled_out = (gym.Space, EnvSpec, FunctionType, *GENERATORS)
    return value is not MISSING and not isinstance(value, ruled_out)


def _only_records(layer: Any) -> bool:
    library = type(layer).__module__.partition(".")[0]
    is_a_librarys = library in ("gymnasium", "stable_baselines3")
    return type(layer) in BOOKKEEPING or (is_a_librarys and type(layer).__name__ in RECORDERS)


def digest_of(value: Any) -> Hashable:
    """A pickle, which is never stored, is quick and sees inside other libraries' objects."""
    try:
        return hashlib.sha256(pickle.dumps(value)).digest()
    except Exception:
        return fingerprint(value)


def _size(value: Any) -> int:
    """Return a measure of the time that saving it takes. A hundred numbers in an array count 1."""
    size = 0
    for item in contents(value):
        size += len(item) if isinstance(item, list | dict) else 1
        size += item.size // 100 if isinstance(item, np.ndarray) else 0
    return size
