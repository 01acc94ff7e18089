"""Does the default comparison's advice hold when it is followed?

    python -m experiments.advice

The whole comparison is repeated on other seeds. Each recommended setting is then run on seeds that
the comparison never saw, and set beside what was promised for it, and beside the rule's default.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import rlopt
from agents.episodes import Array
from rlopt.comparison.standings import Standing
from rlopt.comparison.statistics import Mean
from rlopt.optimizers import OPTIMIZERS

APART = 100_000_000  # the first seeds of two repeats
UNSEEN = 900_000  # this far above a repeat's first seed


@dataclass
class Followed:
    """This is what came of following one recommendation."""

    mean_is_as_promised: bool
    share_as_promised: float  # of single runs, within the range for nine runs in ten
    minus_the_default: float
    is_clearly_below_the_default: bool


def scores_of(settings: dict[str, Any], first_seed: int, runs: int) -> Array:
    seeds = range(first_seed, first_seed + runs)
    return np.array([rlopt.run(**settings, seed=seed, quiet=True).mean_return for seed in seeds])


def followed(standing: Standing, scores: Array, default: Array) -> Followed:
    """Judge a recommendation by the scores of its setting, and of the default on the same seeds."""
    advice = standing.recommendation
    assert advice.score and advice.spread
    lowest, highest = advice.spread
    lead = Mean.of(scores - default).estimate()
    return Followed(
        mean_is_as_promised=advice.score.low <= scores.mean() <= advice.score.high,
        share_as_promised=float(np.mean((lowest <= scores) & (scores <= highest))),
        minus_the_default=lead.value,
        is_clearly_below_the_default=lead.lies_within(-np.inf, 0),
    )


def leads_from_below_a_beaten_one(result: rlopt.Comparison) -> bool:
    beaten = {pair.behind for pair in result.pairs if pair.outcome == "better"}
    order = [standing.label for standing in result.ranked]
    return bool(beaten.intersection(order[: max(map(order.index, result.leaders))]))


def main(repeats: int = 20, runs: int = 100) -> None:
    defaults = {name: scores_of({"opt": name}, UNSEEN, runs) for name in OPTIMIZERS}
    found: list[Followed] = []
    print("| repeat | runs | leaders | undecided | a leader is below a beaten one |")
    print("|--:|--:|---|---|---|")
    for repeat in range(1, repeats + 1):
        result = rlopt.compare_optimizers(seed=APART * repeat, quiet=True)
        for standing in result.standings:
            default = defaults[standing.label]
            is_default = standing.recommendation.is_default
            scores = default if is_default else scores_of(standing.recommended, UNSEEN, runs)
            found.append(followed(standing, scores, default))
        best = result.ranked[0].label
        undecided = [pair.other_than(best) for pair in result.overall.judgement.doubts]
        cells = [repeat, len(result.outcomes), ", ".join(result.leaders), ", ".join(undecided)]
        print(
            "|",
            *(f"{cell} |" for cell in [*cells, leads_from_below_a_beaten_one(result)]),
            flush=True,
        )

    leads = [each.minus_the_default for each in found]
    print(f"\nOf {len(found)} recommendations, each on {runs} other seeds:")
    print(f"- the mean was within its interval for {sum(e.mean_is_as_promised for e in found)}")
    print(f"- {np.mean([e.share_as_promised for e in found]):.1%} of runs were within their range")
    print(f"- {sum(e.is_clearly_below_the_default for e in found)} were clearly below the default")
    print(f"- the lead over the default was {np.mean(leads):.1f}, and {min(leads):.1f} at worst")


if __name__ == "__main__":
    main()
