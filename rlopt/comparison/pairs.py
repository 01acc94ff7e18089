"""Judge two contenders: one is better, the two are equivalent, or that is undecided."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.looks import Looks
from rlopt.comparison.samples import Sample, side_by_side
from rlopt.comparison.statistics import ALPHA, Bootstrap, Mean
from rlopt.intervals import Estimate

# If none of n runs shows a collapse, up to 3 in n may still do so, at 95% confidence. So it takes
# 3 / margin runs, with the margin as a share of the range, to rule out collapses that matter.
RULE_OF_THREE = 3


@dataclass(frozen=True)
class Rules:
    """These are the terms on which a task's contenders, or all tasks', are judged."""

    looks: Looks
    metric: str
    margin: float  # the least difference that matters, in the units of the scores
    span: float  # from untrained to successful, in those units
    against: str | None = None  # the one contender with which all others are compared
    trims: bool = True  # Comparisons of earlier formats left no tuning out.

    @property
    def runs_for_equivalence(self) -> int:
        return round(RULE_OF_THREE * self.span / self.margin)

    def groups(self, seeds: int, is_tuned: bool) -> Array | None:
        """Return each seed's tuning, or None if the seeds themselves are the independent units."""
        if is_tuned and self.looks.tunings(self.looks.look_with(seeds)) > 1:
            return self.looks.tuning_of_each(seeds)
        return None


@dataclass
class Evidence:
    """This is all that the outcome for a pair rests on."""

    gap: Mean  # between their scores
    gap_of_all_runs: Mean  # the same, with no tuning left out
    runs: int  # of each contender
    look: int
    are_identical: bool  # whether their runs are the very same ones

    def p_value(self, rules: Rules) -> float | None:
        """Return the p-value of no difference, with the repeated looks allowed for."""
        at_this_look = self.gap.p_value()
        if at_this_look is None:
            return None
        return min(1, at_this_look / rules.looks.share_of_risk(self.look))

    def interval(self, rules: Rules) -> Estimate:
        """Return the interval for the gap. With 95% confidence, those of all looks hold at once."""
        return self.gap.estimate(ALPHA * rules.looks.share_of_risk(self.look))

    def shows_equivalence(self, rules: Rules) -> bool:
        """Say whether the gap is within the margin, even with failed tunings and rare collapses."""
        if self.are_identical:
            return True
        if self.runs < rules.runs_for_equivalence:
            return False
        risk = ALPHA * rules.looks.share_of_risk(self.look)
        intervals = self.gap.estimate(risk), self.gap_of_all_runs.wary_estimate(risk)
        return all(interval.lies_within(-rules.margin, rules.margin) for interval in intervals)


@dataclass(eq=False)
class Pair:
    ahead: str  # the one with the higher score on the seeds that both have
    behind: str
    difference: Estimate  # Its interval is for this pair alone.
    outcome: Literal["better", "equivalent", "undecided"]
    p_value: float | None  # the one that decides: the first below with --against, else the second
    p_value_alone: float | None
    p_value_holm: float | None  # after Holm's correction for all the pairs that are judged
    evidence: Evidence = field(repr=False)
    scores: tuple[Array, Array] = field(repr=False)
    groups: Array | None = field(repr=False)

    @property
    def tie(self) -> bool:
        return self.outcome != "better"

    @property
    def labels(self) -> tuple[str, str]:
        return self.ahead, self.behind

    def other_than(self, label: str) -> str:
        return self.behind if label == self.ahead else self.ahead

    def lead_of(self, label: str) -> Estimate:
        """Return that contender's score minus the other's."""
        return self.difference if label == self.ahead else self.difference.negated()

    @cached_property
    def improvement(self) -> Estimate:
        """Return the probability that a run of the one ahead beats a run of the other."""
        return statistics.improvement(*self.scores, self.groups)

    @cached_property
    def interquartile_gap(self) -> Bootstrap:
        ahead, behind = (
            Bootstrap.of(statistics.middle_half, scores, self.groups) for scores in self.scores
        )
        return ahead.minus(behind)


def every_pair(samples: Sequence[Sample], rules: Rules) -> list[Pair]:
    """Judge all pairs of these comparable samples, with Holm's correction for their number."""
    pairs = [_alone(a, b, rules) for a, b in itertools.combinations(samples, 2)]
    _correct(pairs)
    for pair in pairs:
        pair.p_value = pair.p_value_holm
        if pair.outcome == "better" and not _is_significant(pair.p_value):
            pair.outcome = "undecided"
    return pairs


def pairs_against(samples: Sequence[Sample], rules: Rules) -> list[Pair]:
    """Judge each sample against one. No outcome depends on a third contender."""
    (reference,) = (sample for sample in samples if sample.label == rules.against)
    pairs = []
    for sample in samples:
        if sample is not reference:
            seeds = min(sample.seeds, reference.seeds)
            a, b = side_by_side([reference.first(seeds), sample.first(seeds)], rules.metric)
            pairs.append(_alone(a, b, rules))
    _correct(pairs)
    return pairs


def _alone(a: Sample, b: Sample, rules: Rules) -> Pair:
    """Judge a pair on the seeds that both have, as if there were no other contenders."""
    seeds = min(a.seeds, b.seeds)
    a = a.first(seeds)
    b = b.first(seeds)
    groups = rules.groups(seeds, a.is_tuned or b.is_tuned)
    evidence = evidence_of(a.scores, b.scores, groups, rules)
    if evidence.gap.value < 0:
        a, b = b, a
        evidence = evidence_of(a.scores, b.scores, groups, rules)

    p_value = evidence.p_value(rules)
    outcome: Literal["better", "equivalent", "undecided"] = "undecided"
    if evidence.shows_equivalence(rules) and not (a.failed.all() or b.failed.all()):
        outcome = "equivalent"
    elif _is_significant(p_value) and not a.failed.all():
        outcome = "better"

    widest = a.highest - a.lowest
    return Pair(
        ahead=a.label,
        behind=b.label,
        difference=evidence.interval(rules).within(-widest, widest),
        outcome=outcome,
        p_value=p_value,
        p_value_alone=p_value,
        p_value_holm=None,
        evidence=evidence,
        scores=(a.scores, b.scores),
        groups=groups,
    )


def evidence_of(a: Array, b: Array, groups: Array | None, rules: Rules) -> Evidence:
    """Return the evidence on the gap a - b, from scores on the same seeds."""
    gap_of_all_runs = Mean.of(a - b, groups)
    return Evidence(
        gap=Mean.trimmed(a, groups, minus=b) if rules.trims else gap_of_all_runs,
        gap_of_all_runs=gap_of_all_runs,
        runs=a.size,
        look=rules.looks.look_with(len(a)),
        are_identical=np.array_equal(a, b) and bool(np.ptp(a, axis=0).any()),
    )


def _correct(pairs: list[Pair]) -> None:
    known = [pair for pair in pairs if pair.p_value_alone is not None]
    corrected = statistics.holm([pair.p_value_alone or 0 for pair in known]) if known else []
    for pair, p_value in zip(known, corrected):
        pair.p_value_holm = p_value


def _is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value < ALPHA
