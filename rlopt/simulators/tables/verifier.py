"""Find out whether an environment's `step` and `reset` do what its table says, and nothing else.

They are run from every state that can be reached, with every action and every way in which
`np_random` can fall. One attribute must hold the state, and nothing else may be remembered.
"""

import contextlib
import copy
import functools
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.inspection.fingerprints import fingerprint, program_fingerprint
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import global_generators_kept
from rlopt.simulators.physics import NotCompiled
from rlopt.simulators.tables.draw_enumerator import DrawEnumerator
from rlopt.simulators.tables.table import Outcomes, Table

SAMPLE = 6  # states in which Gymnasium's own code is tried: it treats them all alike
MOST = 100_000  # outcomes, in a table that is checked in full
REAL_EPISODES = 100  # episodes begun with a real generator, which show chance from any other source
Flatten = Callable[[list[Any]], Array]
Views = dict[int, tuple[Any, Any]]  # the observation and the action mask in a state


class TableVerifier:
    """This is a copy of the environment that notes which attributes it reads and sets."""

    def __init__(self, env: Any, outcomes: Outcomes, masked: bool, deep: bool) -> None:
        self.kind: Any = type(env)
        self.outcomes = outcomes
        self.masked = masked
        self.number = {state: k for k, state in enumerate(outcomes.states)}
        self.actions = [(a, int(env.action_space.start) + a) for a in range(outcomes.n_actions)]
        self.views: Views = {}
        self.read: set[str] = set()  # by a call that had not set them itself
        self.written: set[str] = set()
        self.fresh: set[str] = set()  # by the call under way

        def get(env: Any, name: str) -> Any:
            if name not in self.fresh:
                self.read.add(name)
            return self.kind.__getattribute__(env, name)

        def put(env: Any, name: str, value: Any) -> None:
            self.fresh.add(name)
            self.kind.__setattr__(env, name, value)

        watching = {"__getattribute__": get, "__setattr__": put}
        self.env: Any = object.__new__(type("Watched", (self.kind,), watching))
        self.attributes: dict[str, Any] = self.env.__dict__
        self.attributes |= copy.deepcopy(vars(env)) if deep else vars(env)
        self.state_attribute = ""  # the attribute that holds the state

    def sampled(self) -> Table:
        self._find_the_state()
        start = self._start()
        S = len(self.number)
        for state in np.linspace(0, S - 1, SAMPLE).astype(int).tolist():
            for action in self.actions:
                self._check_step(state, *action)
        self._check_only_state_is_kept()
        if any(observation != state for state, (observation, _) in self.views.items()):
            raise NotCompiled("its observations are not its states")
        return Table(self.outcomes, start, np.arange(S, dtype=np.float32)[None], None)

    def in_full(self, flatten: Flatten) -> Table:
        if len(self.outcomes.rewards) > MOST:
            raise NotCompiled(f"P has over {MOST:,} outcomes, too many to check a `step` against")
        with Reach(self.kind).restored_afterwards(), global_generators_kept():
            self._find_the_state()
            settled = self.attributes.keys() - self.written - {"_np_random", "_np_random_seed"}
            before = self._fingerprint(settled)
            start = self._start()
            reached = np.flatnonzero(start).tolist()
            known = set(reached)
            for state in reached:
                for action in self._allowed(state):
                    new = self._check_step(state, *action) - known
                    reached += new
                    known |= new
            self._check_only_state_is_kept()
            self._play(start)
            if not self._fingerprint(settled - self.written).items() <= before.items():
                raise NotCompiled("it keeps a state or a generator besides the one that P lists")

        S = len(start)
        first = flatten([self.views[reached[0]][0]])
        observations = first.repeat(S, axis=1)
        observations[:, reached] = flatten([self.views[state][0] for state in reached])
        for state in self.views.keys() - known:
            with contextlib.suppress(UserError):  # a last observation may lie outside the space
                observations[:, [state]] = flatten([self.views[state][0]])
        if not np.isfinite(observations[:, reached]).all():
            raise NotCompiled("an observation is not finite")
        masks = np.ones((len(self.actions), S), bool) if self.masked else None
        if masks is not None:
            masks[:, reached] = np.transpose([self.views[state][1] for state in reached])
        return Table(self.outcomes, start, observations, masks)

    def _call(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        self.fresh.clear()
        answer = getattr(self.env, method)(*arguments, **keywords)
        self.written |= self.fresh
        return answer

    def _find_the_state(self) -> None:
        """Find the attribute that holds the state: `step` reads it, and some call sets it."""
        info = self._call("reset", seed=0)[1]
        self.read.clear()
        self._call("step", self.actions[np.argmax(info["action_mask"]) if self.masked else 0][1])
        candidates = [name for name in sorted(self._carried()) if self._is_a_state(name)]
        if not candidates:
            raise NotCompiled("none of its attributes holds a state of P")
        self.state_attribute = candidates[0]
        self._check_only_state_is_kept()

    def _is_a_state(self, name: str) -> bool:
        value = self.attributes.get(name)
        return isinstance(value, Hashable) and type(value) is not bool and value in self.number

    def _carried(self) -> set[str]:
        return (self.read & self.written & self.attributes.keys()) - {"_np_random"}

    def _check_only_state_is_kept(self) -> None:
        if len(names := sorted(self._carried() | {self.state_attribute})) > 1:
            raise NotCompiled(f"`step` remembers more than P lists: {', '.join(names)}")

    def _fingerprint(self, names: Iterable[str]) -> dict[str, Any]:
        root = [self.kind, random.getstate(), np.random.get_state()]  # noqa: NPY002
        shared = program_fingerprint(root, Reach(root))
        return {name: fingerprint(self.attributes[name]) for name in names} | {"": shared}

    def _start(self) -> Array:
        listed = getattr(self.env, "initial_state_distrib", None)
        self.read.discard(self.state_attribute)
        start = self._resets([1] if listed is None else [p for p in listed if p])
        if self.state_attribute in self.read:
            raise NotCompiled("`reset` depends on the episode before")
        if listed is None:  # odds that hang on a draw from [0, 1) would change with its intervals
            expected = self._resets([0.013, 0.12, 0.867])
        else:
            expected = np.zeros(len(start))
            expected[[self.number[state] for state in range(len(listed))]] = listed
        if not abs(start - expected).max() < 1e-7:
            raise NotCompiled("`reset` does not follow initial_state_distrib")
        return expected / expected.sum()

    def _resets(self, probabilities: list[float]) -> Array:
        enumerator = self.attributes["_np_random"] = DrawEnumerator(probabilities)
        start = np.zeros(len(self.number))
        for probability, answer in enumerator.ways(lambda: self._call("reset")):
            start[self._record_view(*answer)] += probability
        return start

    def _allowed(self, state: int) -> list[tuple[int, int]]:
        mask = self.views[state][1] if self.masked else [1] * len(self.actions)
        if np.shape(mask) != (len(self.actions),) or not any(mask):
            raise NotCompiled("an action mask has the wrong shape, or allows nothing")
        return [action for action, allowed in zip(self.actions, mask) if allowed]

    def _check_step(self, state: int, index: int, action: int) -> set[int]:
        """Check a state and action against the table, and return the next states that go on."""
        listed = self.outcomes.listed(state, index)
        enumerator = self.attributes["_np_random"] = _enumerator(tuple(p for p, _ in listed))
        odds: dict[Any, float] = defaultdict(float)
        for probability, outcome in enumerator.ways(lambda: self._step(state, action)):
            odds[outcome] += probability
        for probability, outcome in listed:
            odds[outcome] -= probability
        if max(map(abs, odds.values())) > 1e-7:
            raise self._mismatch(state, action)
        return {after for p, (after, _, over) in listed if p and not over}

    def _step(self, state: int, action: int) -> tuple[int, float, bool]:
        self.attributes[self.state_attribute] = self.outcomes.states[state]
        observation, reward, terminated, truncated, info = self._call("step", action)
        if truncated:
            raise self._mismatch(state, action)
        return self._record_view(observation, info), float(reward), bool(terminated)

    def _record_view(self, observation: Any, info: dict[str, Any]) -> int:
        state = self.number[self.attributes[self.state_attribute]]
        view = observation, info.get("action_mask") if self.masked else None
        if state not in self.views:
            self.views[state] = copy.deepcopy(view)
        elif not all(map(_same, view, self.views[state])):
            raise NotCompiled("what it shows depends on more than its state")
        return state

    def _play(self, start: Array) -> None:
        rng = np.random.default_rng(0)
        for episode in range(REAL_EPISODES):
            state = self._record_view(
                *self._call("reset", seed=episode if episode % 4 == 0 else None)
            )
            if not start[state]:
                raise NotCompiled("`reset` draws from a source besides np_random")
            for _ in range(10 * REAL_EPISODES if episode < 3 else 1):
                index, action = (allowed := self._allowed(state))[rng.integers(len(allowed))]
                outcome = self._step(state, action)
                if not any(
                    p and outcome == listed for p, listed in self.outcomes.listed(state, index)
                ):
                    raise self._mismatch(state, action)
                state, _, terminated = outcome
                if terminated:
                    break

    def _mismatch(self, state: int, action: int) -> NotCompiled:
        return NotCompiled(f"`step` does not follow P[{self.outcomes.states[state]}][{action}]")


_enumerator = functools.lru_cache(64)(DrawEnumerator)


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, tuple):
        return all(map(_same, a, b))
    return bool(np.array_equal(a, b) if isinstance(a, np.ndarray | list) else a == b)
