"""Can a comparison's verdict be trusted? Whole comparisons, repeated on other seeds.

A rule meets its twin, whose rate is in other units and has another default. Neither should win.
SGD meets Adam on raw features, and should lose.

    python -m experiments.twins
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import rlopt
from agents.episodes import Array
from rlopt.comparison.config import Protocol
from rlopt.comparison.standings import pairs_of
from rlopt.comparison.statistics import mean
from rlopt.optimizers import OPTIMIZERS, Vector

RULES = ("sgd", "nesterov", "rmsprop", "adam")
APART = 1000  # the first seeds of two repeats


def twin_of(name: str, scale: float) -> type:
    """The same rule at a rate `scale` times as large, with a default that is far from that."""

    @dataclass
    class Twin(OPTIMIZERS[name]):  # type: ignore[valid-type, misc]
        lr: float = 1.0

        def __post_init__(self) -> None:
            self.scale = scale

        def step(self, theta: Vector, grad: Vector) -> Vector:
            given, self.lr = self.lr, self.lr / self.scale
            theta, self.lr = super().step(theta, grad), given
            return theta

    return Twin


def scores_of(opts: list[Any], repeat: int, **settings: Any) -> Array:
    """(2, seeds), from one whole comparison."""
    result = rlopt.compare_optimizers(opts, seed=APART * repeat, quiet=True, **settings)
    return np.array([standing.scores for standing in result.standings])


def against_twins(name: str, repeats: int, **settings: Any) -> Array:
    """(repeats, 2, seeds). The twins' scales run from a millionth to a million."""
    scales = 10 ** np.random.default_rng(0).uniform(-6, 6, repeats)
    return np.array(
        [scores_of([name, twin_of(name, s)], k, **settings) for k, s in enumerate(scales)]
    )


def winners(repeats: Array, tunings: int) -> int:
    """How many of the comparisons name one."""
    return sum(not pairs_of({"a": a, "b": b}, tunings)[0].tie for a, b in repeats)


def unrelated(repeats: Array) -> Array:
    """Each rule's runs beside the next repeat's twin, with which it shares no trial and no seed."""
    return np.stack([repeats[:, 0], np.roll(repeats[:, 1], 1, axis=0)], axis=1)


def coverage(repeats: Array, tunings: int, groups: int | None, samples: int = 2000) -> float:
    """How often the mean's interval holds the mean of all the tunings, in samples of those. With
    no `groups`, it is an interval that leaves out the luck of tuning."""
    size = repeats.shape[-1] // tunings
    pool = (
        repeats[:, 0, : size * tunings].reshape(-1, size, tunings).swapaxes(1, 2).reshape(-1, size)
    )
    drawn = np.random.default_rng(0).choice(pool, (samples, tunings))
    intervals = np.array([mean(one.T.ravel(), groups) for one in drawn])
    return float(np.mean((intervals[:, 1] <= pool.mean()) & (pool.mean() <= intervals[:, 2])))


def measure(**settings: Any) -> dict[str, Array]:
    short = {"episodes": 320} | settings
    light = {"trials": 9, "tune_seeds": 2, "seeds": 48} | short
    results = {name: against_twins(name, 25, **light) for name in RULES}
    results["momentum, ema"] = np.array(
        [scores_of(["momentum", "ema"], k, **short) for k in range(10)]
    )
    raw = short | {"features": "raw"}
    results["sgd, adam on raw"] = np.array(
        [scores_of(["sgd", "adam"], k, **raw) for k in range(20)]
    )
    return results


def report(results: dict[str, Array], tunings: int) -> None:
    print("| contenders | repeats | winners | if unrelated | covered | by seeds alone |")
    print("|---|" + "--:|" * 5)
    for name, repeats in results.items():
        cells = [
            name,
            len(repeats),
            winners(repeats, tunings),
            winners(unrelated(repeats), tunings),
        ]
        shares = [f"{coverage(repeats, tunings, groups):.1%}" for groups in (tunings, None)]
        print("|", " | ".join(map(str, cells + shares)), "|")


if __name__ == "__main__":
    report(measure(), Protocol().tunings)
