"""These are the two copies of a simulator that the kernel can call: compiled, and plain Python."""

import copy
import ctypes
import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.simulators.compiler.machine_code import FINISHED, library_of
from rlopt.simulators.compiler.poisson import MatchingGenerator
from rlopt.simulators.compiler.values import KINDS
from rlopt.simulators.compiler.writer import SCRATCH
from rlopt.simulators.lanes import WIDTH
from rlopt.simulators.own.exchange import ALIVE, OBSERVATION, OVER, REWARD, Signature, Spaces
from rlopt.simulators.own.simulator import Simulator, State
from rlopt.simulators.own.translation import Translation

NAMES = "start", "step"


class Copies:
    """This holds the states of a batch of episodes, and both ways of stepping them."""

    def __init__(self, simulator: Simulator, translation: Translation, batch: int) -> None:
        self.spaces = Spaces.of(simulator)
        self.translation = translation
        rows = self.spaces.first_action_row + len(self.spaces.action_starts)
        self.exchange = np.zeros((rows, WIDTH))
        self.bits = np.random.PCG64(0)
        self.spare_bits = np.random.PCG64(0)
        self.memory = np.empty(SCRATCH + len(translation.tables))
        self.memory[SCRATCH:] = translation.tables
        self.states = np.zeros((batch, translation.size, 2))  # values and their tags
        self.addresses = (
            *(array.ctypes.data for array in (self.memory, self.states, self.exchange)),
            *(bits.ctypes.bit_generator.value for bits in (self.bits, self.spare_bits)),
        )
        self.compiled = _compiled_functions(translation.text)
        self.python = PythonCopy(simulator, self.exchange, self.bits, batch)

    def state_of(self, episode: int) -> State:
        """Return an episode's state in the compiled copy."""
        return tuple(KINDS[int(tag)](value) for value, tag in self.states[episode].tolist())


def _compiled_functions(text: str) -> list[int]:
    """Return the addresses of `start` and `step`. Their names must be unique in the process."""
    suffix = hashlib.sha256(text.encode()).hexdigest()[:16]
    for name in NAMES:
        text = text.replace(f"define i64 @{name}(", f"define i64 @{name}_{suffix}(")
    return [library_of(text).get_pointer_to_function(f"{name}_{suffix}") for name in NAMES]


class PythonCopy:
    """This plays the simulator's own `reset` and `step`, with the draws of the compiled copy."""

    def __init__(
        self, simulator: Simulator, exchange: Array, bits: np.random.BitGenerator, batch: int
    ) -> None:
        self.env = copy.copy(simulator)
        self.env.np_random = MatchingGenerator(bits)
        self.spaces = Spaces.of(simulator)
        self.exchange = exchange
        self.states: list[State] = [()] * batch
        self.error: BaseException | None = None  # An exception cannot pass through the kernel.
        self._callbacks = [self._for_the_kernel(self.start), self._for_the_kernel(self.step)]
        self.functions = [ctypes.cast(f, ctypes.c_void_p).value for f in self._callbacks]

    def _for_the_kernel(self, method: Callable[[int, int], None]) -> Any:
        def callback(*arguments: int) -> int:
            try:
                method(*arguments[-2:])
            except BaseException as error:
                self.error = error
                return 0
            return FINISHED

        return Signature(callback)

    def start(self, first: int, count: int) -> None:
        lanes = np.flatnonzero(self.exchange[ALIVE, :count]).tolist()
        observations = []
        for lane in lanes:
            observations.append(self.env.reset()[0])
            self.states[first + lane] = self.env.state
        self._show(lanes, observations, [False] * len(lanes))

    def step(self, first: int, count: int) -> None:
        env = self.env
        lanes = np.flatnonzero(self.exchange[ALIVE, :count]).tolist()
        actions = self._actions()
        results = []
        for lane in lanes:
            env.state = self.states[first + lane]
            results.append(env.step(actions[lane]))
            self.states[first + lane] = env.state
        observations, rewards, overs, _, _ = zip(*results)
        self.exchange[REWARD, lanes] = rewards
        self.exchange[OVER, lanes] = overs
        self._show(lanes, observations, overs)

    def _actions(self) -> Array:
        space = self.spaces.actions
        rows = self.exchange[self.spaces.first_action_row :].T
        if not isinstance(space, spaces.Box):
            rows = rows + getattr(space, "start", np.int64(0)).ravel()
        with np.errstate(all="ignore"):  # A lane that is not in use may hold anything.
            numbers = (rows if space.dtype.kind == "f" else np.rint(rows)).astype(space.dtype)
        return numbers.reshape(WIDTH, *space.shape)

    def _show(self, lanes: list[int], observations: Any, overs: Any) -> None:
        space = self.spaces.observations
        if self.spaces.is_numbered:
            observations = [_numbered(space, *pair) for pair in zip(observations, overs)]
        columns = np.reshape(observations, (len(lanes), -1)).T
        self.exchange[OBSERVATION : OBSERVATION + len(columns), lanes] = columns


def _numbered(space: Any, observation: int, over: bool) -> int:
    """Count an observation from 0. An episode's last one may be outside the space."""
    number = observation - int(space.start)
    if 0 <= number < space.n:
        return number
    if over:
        return 0
    raise UserError(f"an observation {observation} is not in the simulator's observation_space")
