"""Is a comparison wrong no more often than it claims, with its repeated looks included?

    python -m experiments.twins

A rule meets its twin, whose rate is in other units and has another default. Neither should be
called better. Then real scores are shifted until the true gap is just the margin, and so they
should not be called equivalent.
"""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

import rlopt
from agents.episodes import Array
from rlopt.comparison.config import Protocol
from rlopt.comparison.looks import Looks
from rlopt.comparison.pairs import Rules, evidence_of
from rlopt.optimizers import OPTIMIZERS, Vector

RULES = ("sgd", "nesterov", "rmsprop", "adam")
APART = 100_000_000  # the first seeds of two repeats
LIGHT = {"episodes": 160, "trials": 9, "tune_seeds": 2}  # In so light a tuning, luck counts more.
LOOKS = 5  # in a simulated comparison, which is more than the allowance reaches
SPAN = 453  # CartPole's range of returns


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


def against_twins(name: str, repeats: int, **settings: Any) -> Counter[str]:
    """Count the outcomes of whole comparisons. The twins' scales run from 1e-6 to 1e6."""
    outcomes: Counter[str] = Counter()
    for repeat, scale in enumerate(10 ** np.random.default_rng(0).uniform(-6, 6, repeats)):
        opts = [name, twin_of(name, scale)]
        result = rlopt.compare_optimizers(opts, seed=APART * repeat, quiet=True, **settings)
        outcomes[result.pairs[0].outcome] += 1
    return outcomes


def real_scores(tunings: int = 36, seeds_each: int = 24, **settings: Any) -> dict[str, Array]:
    """Return each rule's (tunings, seeds) scores on CartPole, under the default tuning."""
    sizes: dict[str, Any] = {"tunings": tunings, "seeds": tunings * seeds_each}
    result = rlopt.compare_optimizers(list(RULES), quiet=True, **sizes | settings)
    return {one.label: one.scores.reshape(seeds_each, tunings).T for one in result.standings}


def falsely_equivalent(ahead: Array, behind: Array, is_tuned: bool, trials: int = 1000) -> float:
    """Return how often any look finds equivalence, when the true gap is just the margin.

    The scores are drawn from these two pools. If they are not to be tuned, each run is drawn alone.
    """
    looks = Looks(Protocol().seeds, Protocol().tunings, are_repeated=True)
    rules = Rules(looks, "mean", margin=0.02 * SPAN, span=SPAN)
    shift = rules.margin - (ahead.mean() - behind.mean())
    most = looks.seeds(LOOKS - 1)
    unit_of_each = looks.tuning_of_each(most) if is_tuned else np.arange(most)
    rng = np.random.default_rng(0)

    def drawn(pool: Array) -> Array:
        tunings = rng.integers(len(pool), size=most)[unit_of_each]
        return pool[tunings, rng.integers(pool.shape[1], size=most)]

    def is_found(a: Array, b: Array, seeds: int) -> bool:
        evidence = evidence_of(a[:seeds], b[:seeds], rules.groups(seeds, is_tuned), rules)
        return evidence.shows_equivalence(rules)

    found = 0
    for _ in range(trials):
        a = drawn(ahead) + shift
        b = drawn(behind)
        found += any(is_found(a, b, looks.seeds(look)) for look in range(LOOKS))
    return found / trials


def main() -> None:
    print("| a rule and its twin | better | equivalent | undecided |\n|---|--:|--:|--:|")
    for name in RULES:
        counts = against_twins(name, 25, **LIGHT)
        print(f"| {name} | {counts['better']} | {counts['equivalent']} | {counts['undecided']} |")

    pools = real_scores()
    print("\n| a gap equal to the margin | called equivalent | in the worst pair |\n|---|--:|--:|")
    for kind, is_tuned in ("tuned", True), ("untuned", False):
        pairs = itertools.permutations(pools.values(), 2)
        shares = [falsely_equivalent(ahead, behind, is_tuned) for ahead, behind in pairs]
        print(f"| {kind} | {np.mean(shares):.1%} | {max(shares):.1%} |")


if __name__ == "__main__":
    main()
