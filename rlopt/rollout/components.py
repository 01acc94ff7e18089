"""See a member of any usual space as a row of named numbers, in which a choice is one number."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.rollout.environment import Environment
from rlopt.rollout.spaces import parts_of

PLAIN = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class Leaf(NamedTuple):
    """This is a plain space, which may lie inside Dicts and Tuples."""

    path: tuple[Any, ...]  # the keys and positions that lead to it
    space: Any

    @property
    def size(self) -> int:
        return math.prod(self.space.shape)

    def options(self) -> list[range]:
        """Return the options of each choice that the policy sees as a one-hot, if it has any."""
        if isinstance(self.space, spaces.Box | spaces.MultiBinary):
            return []
        counts = self.space.n if isinstance(self.space, spaces.Discrete) else self.space.nvec
        firsts = np.ravel(self.space.start).tolist()
        return [range(first, first + n) for first, n in zip(firsts, np.ravel(counts).tolist())]


def leaves_of(space: Any, path: tuple[Any, ...] = ()) -> list[Leaf]:
    """Return the plain spaces inside a space, in the order in which they are flattened."""
    if isinstance(space, PLAIN):
        return [Leaf(path, space)]
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        raise UserError(f"a policy that observes a {type(space).__name__} cannot be written down")
    return [leaf for key, part in parts_of(space) for leaf in leaves_of(part, (*path, key))]


class Components:
    """This turns the members of one space into rows of numbers, and back."""

    def __init__(self, space: Any, word: str) -> None:
        """`word` names any number that the space's own keys do not."""
        self.space = space
        self.leaves = leaves_of(space)
        self.names: list[str] = []
        self.is_whole: list[bool] = []
        for leaf in self.leaves:
            has_a_key = bool(leaf.path) and isinstance(leaf.path[0], str)
            name = ".".join(map(str, leaf.path if has_a_key else (word, *leaf.path)))
            self.names += [name] if leaf.size == 1 else [f"{name}[{k}]" for k in range(leaf.size)]
            self.is_whole += [leaf.space.dtype.kind != "f"] * leaf.size

    def adopt_names(self, environment: Environment, attribute: str) -> bool:
        """Take the names that the task lists in this attribute, and say whether it has any."""
        with environment.rehearsal() as twin:
            lists = [getattr(layer, attribute, None) for layer in twin.layers()]
        for names in lists:  # The outermost wrapper's come first.
            if isinstance(names, list | tuple) and len(names) == len(self.names):
                self.names = [str(name) for name in names]
                return True
        return False

    def row(self, member: Any) -> Array:
        pieces = []
        for leaf in self.leaves:
            piece = member
            for key in leaf.path:
                piece = piece[key]
            pieces.append(piece)
        return np.concatenate(pieces, axis=None, dtype=float)

    def member(self, row: Array) -> Any:
        ends = np.cumsum([leaf.size for leaf in self.leaves])
        return _built(self.space, iter(np.split(row, ends[:-1])))


def _built(space: Any, pieces: Iterator[Array]) -> Any:
    """Return the member of a space whose leaves hold the next pieces."""
    if isinstance(space, spaces.Dict):
        return {key: _built(part, pieces) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_built(part, pieces) for part in space)
    if isinstance(space, spaces.Discrete):
        return int(next(pieces)[0])
    return next(pieces).astype(space.dtype).reshape(space.shape)
