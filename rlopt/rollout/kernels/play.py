"""The kernel: play a batch of episodes side by side, 16 to a vector.

It only plays. Returns, baselines, scores and update rules exist once, in NumPy.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.rollout.kernels import forward, narrow, sampling
from rlopt.rollout.kernels.cache import compiled
from rlopt.simulators.functions import GOLDEN, MIX_1, STREAM
from rlopt.simulators.lanes import WIDTH, anywhere, count_from, load, scratch, store, where
from rlopt.simulators.physics import NotCompiled, Physics

MOST = 2048  # parameters of a distribution: they are kept on the stack
AHEAD = 256  # steps whose noise is drawn at once, or one of each episode if that is more
ACT_ONCE = -1  # as a limit: act once on the observations that `seen` holds, without any physics


class Shape(NamedTuple):
    """What the compiler is told of the policy. The hidden layers' sizes are left open."""

    observations: int
    features: str  # "affine" or "tiles"; or "table", for probabilities that NumPy has worked out
    deep: bool
    outputs: int
    choices: tuple[int, ...]  # how many actions each choice is between; none for a Gaussian
    paired: bool = False  # whether each output is the gap between two of the network's
    narrow: bool = False  # whether the network serves the episodes one at a time
    activation: str = "tanh"
    biases: bool = False  # whether each hidden layer is followed by a constant 1

    @property
    def parameters(self) -> int:
        return sum(self.choices) or 2 * self.outputs

    @property
    def actions(self) -> int:
        return len(self.choices) or self.outputs


def room_for_noise(shape: Shape, batch: int) -> tuple[Array, Array]:
    """`play`'s `places` and `noise`. Lanes past the batch's end may read what is never drawn."""
    t, b = np.divmod(np.arange(max(1, AHEAD // batch) * batch + WIDTH), batch)
    places = (b * STREAM + t) * GOLDEN.view(np.int64)
    return places[None], np.zeros((shape.actions, len(places)), np.float32)


_kernels: dict[tuple[Any, ...], Callable[..., int]] = {}


def kernel(physics: Physics, shape: Shape) -> Callable[..., int]:
    """`play` for one task and one kind of policy. It is compiled when it is first called."""
    if shape.parameters > MOST:
        raise NotCompiled(f"the kernel has room for {MOST:,} actions")
    if (key := (physics.name, shape)) not in _kernels:
        tiles = forward.TILINGS, forward.TILING_BITS, forward.SLOT_BITS, forward.VALUE
        _kernels[key] = compiled(_play(physics, shape), (key, tiles))
    return _kernels[key]


def _play(physics: Physics, shape: Shape) -> Callable[..., int]:
    D, N, P, K = shape.observations, shape.outputs, shape.parameters, shape.actions
    start, step = physics.start, physics.step
    S = max(1, physics.state_rows)  # positions in an episode's stream that `start` may use
    if tabulated := shape.features == "table":
        prepare, outputs_of = forward.nothing, forward.look_up
    elif shape.narrow:
        prepare, outputs_of = narrow.network(D, shape.paired, shape.activation, shape.biases)
    else:
        tiled = shape.features == "tiles"
        prepare, outputs_of = forward.network(
            D, tiled, shape.deep, shape.paired, shape.activation, shape.biases
        )
    if set(shape.choices) == {2} and not tabulated:
        chance, sample, finish = sampling.pairs(K)
    elif shape.choices:
        chance, sample, finish = sampling.choices(shape.choices, logits=not tabulated)
    else:
        chance, sample, finish = sampling.gaussian(N)

    def play(
        first_episode: int,
        limit: int,
        batch: int,
        key: int,
        constants: Any,
        policy: Any,
        box: Array,
        places: Array,  # (1, columns): where the log's first columns lie in their episodes' streams
        noise: Array,  # (K, columns): drawn ahead, for the log's next columns
        states: Array,  # out: (S, lanes), as they are after each episode's last step
        seen: Array,  # out: the observations, as `Physics` describes them
        totals: Array,  # out: (1, lanes)
        tallies: Array,  # out: (2, lanes), the lengths, and 1 until termination
        terminated: Array,  # out: (batch,)
        log: Array,  # out: (D + P + 1, columns), observations, parameters and alive
        log_of_actions: Array,  # out: (K, columns)
        rewards: Array,  # out: (1, columns)
    ) -> int:
        """Returns the length of the longest episode, or its negative if a return is not finite."""
        outputs, parameters = scratch(N, np.float32), scratch(P, np.float32)
        drawn, actions = scratch(K, np.float32), scratch(K, np.float64)
        origin = np.uint64(key) + np.uint64(first_episode * STREAM) * GOLDEN
        counters = count_from(0) * STREAM * GOLDEN + origin
        prepare(policy)
        for b in range(0, batch, WIDTH):
            alive = count_from(b) < batch
            store(totals, 0, b, 0.0)
            store(tallies, 0, b, 0.0)
            store(tallies, 1, b, where(alive, 1.0, 0.0))
            if limit != ACT_ONCE:
                start(constants, states, seen, b, alive, counters + np.uint64(b * STREAM) * GOLDEN)

        t, going, used, ahead = 0, True, 0, noise.shape[1] - WIDTH
        while going and t < abs(limit):
            going = False
            for k in range(0 if used else K):  # once the noise is used up
                shift = origin + np.uint64(S + t) * GOLDEN + np.uint64(k) * MIX_1
                for at in range(0, ahead, WIDTH):
                    store(noise, k, at, chance(load(places, 0, at) + shift))
            for b in range(0, batch, WIDTH):
                # Lanes past the batch's end spill into later columns, which later steps overwrite.
                column, ones = t * batch + b, load(tallies, 1, b)
                alive = ones > 0
                store(log, D + P, column, ones)
                if not anywhere(alive):  # these episodes are over: repeat their last step
                    for row in range(D + P):
                        store(log, row, column, load(log, row, column - batch))
                    for k in range(K):
                        store(log_of_actions, k, column, load(log_of_actions, k, column - batch))
                    store(rewards, 0, column, ones)
                    continue

                counter = counters + np.uint64(b * STREAM + S + t) * GOLDEN
                for k in range(K):
                    store(drawn, k, 0, load(noise, k, used + b))
                count = batch - b if batch - b < WIDTH else WIDTH
                outputs_of(policy, seen, b, outputs, N, count)
                sample(box, outputs, parameters, drawn, actions)
                for d in range(D):
                    store(log, d, column, load(seen, d, b))
                for p in range(P):
                    store(log, D + p, column, load(parameters, p, 0))
                for k in range(K):
                    store(log_of_actions, k, column, load(drawn, k, 0))
                if limit == ACT_ONCE:
                    continue

                reward, over = step(constants, states, seen, b, alive, counter, actions)
                reward, left = where(alive, reward, 0), where(over, 0, ones)
                store(rewards, 0, column, reward)
                store(totals, 0, b, load(totals, 0, b) + reward)
                store(tallies, 0, b, load(tallies, 0, b) + ones)
                store(tallies, 1, b, left)
                going |= anywhere(left > 0)
            t, used = t + 1, used + batch if used + batch < ahead else 0

        for column in range(0, t * batch, WIDTH):
            finish(log, D, column)
        overall = 0.0
        for b in range(batch):
            terminated[b] = tallies[1, b] == 0
            overall += 0 * totals[0, b]
        return t if overall == 0 else -t

    return play
