"""A transition table as arrays."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.episodes import Array
from rlopt.simulators.physics import NotCompiled

MALFORMED = "P[state][action] is not a list of (probability, state, reward, terminated)"


@dataclass
class Outcomes:
    """Those of state s and action a are number offsets[s * A + a] up to the next offset."""

    states: list[Hashable]  # as the environment names them
    n_actions: int
    offsets: Array
    probabilities: Array
    successors: Array
    rewards: Array
    terminated: Array

    @property
    def rows(self) -> Array:
        """s * A + a for each outcome."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def listed(self, state: int, action: int) -> list[tuple[float, tuple[int, float, bool]]]:
        row = state * self.n_actions + action
        some = slice(*self.offsets[row : row + 2])
        ends = (
            column[some].tolist() for column in (self.successors, self.rewards, self.terminated)
        )
        return list(zip(self.probabilities[some].tolist(), zip(*ends)))


@dataclass(eq=False)
class Table:
    """Outcomes that an environment is known to follow, and what it shows of each state."""

    outcomes: Outcomes
    start: Array  # (S,) probabilities
    observations: Array  # (D, S)
    masks: Array | None  # (A, S)


def has_a_table(env: Any) -> bool:
    actions = getattr(env, "action_space", None)
    return isinstance(getattr(env, "P", None), Mapping | list) and type(actions) is spaces.Discrete


def read(env: Any) -> Outcomes:
    """Read the environment's `P`. A state or an action that it leaves out gets no outcomes."""
    first = int(env.action_space.start)
    A = int(env.action_space.n)
    try:
        by_state = _by_key(env.P)
        moves = map(_by_key, by_state.values())
        lists = [by_action.get(a, ()) for by_action in moves for a in range(first, first + A)]
        chances, successors, rewards, ends = zip(*chain.from_iterable(lists), strict=True)
        states = list(dict.fromkeys(chain(by_state, successors)))
        number = {state: k for k, state in enumerate(states)}
        counts = [0, *map(len, lists)] + [0] * (A * len(states) - len(lists))
        outcomes = Outcomes(
            states,
            A,
            np.cumsum(counts),
            np.array(chances, float),
            np.array([number[state] for state in successors]),
            np.array(rewards, float),
            np.array(ends, bool),
        )
        sums = np.bincount(rows := outcomes.rows, outcomes.probabilities)[rows]
    except (TypeError, ValueError):
        raise NotCompiled(MALFORMED) from None
    if outcomes.rewards.ndim > 1 or not np.isfinite(outcomes.rewards).all():
        raise NotCompiled("a reward in P is not one finite number")
    if not (outcomes.probabilities.min() >= 0 and abs(sums - 1).max() < 1e-7):
        raise NotCompiled("the probabilities in P[state][action] do not add up to 1")
    return outcomes


def _by_key(items: Any) -> Mapping[Any, Any]:
    return items if type(items) is dict or isinstance(items, Mapping) else dict(enumerate(items))
