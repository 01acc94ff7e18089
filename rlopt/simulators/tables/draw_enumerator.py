"""Run a piece of code once for each way in which its random draws can fall."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rlopt.simulators.physics import NotCompiled

DRAWS, WAYS = 6, 100_000  # in one call, at most
INSIDE = 1e-10  # how near to an interval's ends it is tried


class DrawEnumerator:
    """This stands in for a `Generator`, and tries every way in which the draws can fall.

    A draw from [0, 1) is tried at both ends of the intervals that `probabilities` mark out, so code
    that changes its course anywhere else gives other odds.
    """

    def __init__(self, probabilities: Sequence[float]) -> None:
        marks = np.concatenate([[0], np.cumsum(probabilities), probabilities])
        marks = np.unique(np.clip([marks, 1 - marks], 0, 1)).tolist()
        self.points = [
            (point, (high - low) / 2)
            for low, high in zip(marks, marks[1:])
            if high - low > 2 * INSIDE
            for point in (low + INSIDE, high - INSIDE)
        ]

    def ways(self, run: Callable[[], Any]) -> Iterator[tuple[float, Any]]:
        """Each result, after its probability."""
        self.paths: list[list[int]] = [[]]
        for self.path in self.paths:  # noqa: B020
            self.depth, self.probability = 0, 1.0
            result = run()
            yield self.probability, result

    def random(self) -> float:
        return self._decide(self.points)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def integers(self, low: int, high: int | None = None) -> Any:
        return self.choice(low if high is None else range(low, high))

    def choice(self, a: Any, *, p: Any = None) -> Any:
        options = np.asarray(a) if np.ndim(a) else np.arange(a)
        chances = np.full(len(options), 1 / len(options)) if p is None else p
        return self._decide([pair for pair in zip(options, chances, strict=True) if pair[1] > 0])

    def __getattr__(self, name: str) -> Any:
        raise NotCompiled(f"draws by np_random.{name} cannot be checked against P")

    def _decide(self, options: list[tuple[Any, float]]) -> Any:
        if self.depth == len(self.path):
            if self.depth == DRAWS or len(self.paths) + len(options) > WAYS:
                raise NotCompiled("it makes too many draws to check against P")
            self.paths += [[*self.path, k] for k in range(1, len(options))]
            self.path.append(0)
        value, probability = options[self.path[self.depth]]
        self.depth, self.probability = self.depth + 1, self.probability * probability
        return value
