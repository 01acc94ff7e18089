"""Decide who gets more runs after a look, and foresee how many a doubt would take to settle."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from rlopt.comparison import trials, tuning
from rlopt.comparison.config import MAX_RUNS, MAX_SEEDS
from rlopt.comparison.judgement import Judgement
from rlopt.comparison.pairs import Evidence, Rules
from rlopt.comparison.plan import Plan
from rlopt.comparison.statistics import ALPHA, Mean

LookOfEach = dict[str, int]  # by label

FEWEST_ALLOWED = 4  # The allowance would take each contender, or at least so many, one look on.
LOOKS_AGAINST = 2  # With --against, each pair may have so many more looks, whatever the others do.
BAD_LUCK = 0.84  # standard errors: four in five samples are no worse than this


def runs_until(plan: Plan, label: str, look: int) -> int:
    """Return how many runs take a contender to a look, on all tasks."""
    protocol = plan.protocol
    tuned_tasks = sum(entry.is_tuned for entry in plan.entries_of(label))
    in_tunings = plan.looks.tunings(look) * tuning.cost(protocol.trials, protocol.tune_seeds)
    in_budgets = protocol.repeats * len(trials.budgets(plan))
    return len(plan.tasks) * plan.looks.seeds(look) + tuned_tasks * (in_tunings + in_budgets)


def further_runs(plan: Plan, looks: LookOfEach, wanted: LookOfEach) -> dict[str, int]:
    """Return the runs that take each contender from its look to the wanted one."""
    return {
        label: runs_until(plan, label, wanted[label]) - runs_until(plan, label, looks[label])
        for label in looks
    }


def seconds_for(plan: Plan, runs: Mapping[str, int]) -> float:
    return sum(count * plan.seconds.get(label, 0) for label, count in runs.items())


def is_within_limits(plan: Plan, looks: LookOfEach) -> bool:
    runs = sum(runs_until(plan, label, look) for label, look in looks.items())
    return runs <= MAX_RUNS and plan.looks.seeds(max(looks.values())) <= MAX_SEEDS


def is_within_the_allowance(plan: Plan, looks: LookOfEach) -> bool:
    """Say whether a comparison may go this far without --minutes."""
    if plan.protocol.against:
        return max(looks.values()) <= LOOKS_AGAINST
    at_first = plan.looks.tunings(0)
    added = sum(plan.looks.tunings(look) - at_first for look in looks.values())
    return added <= max(len(looks), FEWEST_ALLOWED) * (plan.looks.tunings(1) - at_first)


def most_allowed(plan: Plan) -> LookOfEach:
    """Return the furthest look to which the allowance could take all contenders together."""
    look = 0
    while plan.repeats_looks and is_within_the_allowance(
        plan, dict.fromkeys(plan.labels, look + 1)
    ):
        look += 1
    return dict.fromkeys(plan.labels, look)


def next_looks(
    judgement: Judgement, looks: LookOfEach, is_affordable: Callable[[LookOfEach], bool]
) -> LookOfEach:
    """Give one more look to each pair in doubt that can be afforded, from the top down."""
    wanted = dict(looks)
    for pair in judgement.doubts:
        with_this_pair = _raised(wanted, pair.labels, pair.evidence.look + 1)
        if is_affordable(with_this_pair):
            wanted = with_this_pair
    return wanted


def runs_to_settle(plan: Plan, judgement: Judgement) -> dict[str, int] | None:
    """Return the further runs that should decide all doubts, or None if that passes the limits.

    This takes the gaps and the spreads to be as they have been measured so far.
    """
    rules = replace(judgement.rules, looks=replace(plan.looks, are_repeated=True))
    looks = {label: plan.looks.look_with(each.seeds) for label, each in judgement.samples.items()}
    tests = 1 if rules.against else sum(pair.tie for pair in judgement.pairs)  # as Holm counts
    wanted = dict(looks)
    for pair in judgement.doubts:
        for look in itertools.count(pair.evidence.look + 1):
            wanted = _raised(wanted, pair.labels, look)
            if not is_within_limits(plan, wanted):
                return None
            foreseen = _foreseen(pair.evidence, look, rules, luck=-BAD_LUCK)
            is_better = tests * (foreseen.p_value(rules) or 0) < ALPHA
            if is_better or _foreseen(pair.evidence, look, rules, BAD_LUCK).shows_equivalence(
                rules
            ):
                break
    return further_runs(plan, looks, wanted)


def _raised(looks: LookOfEach, labels: tuple[str, str], look: int) -> LookOfEach:
    return looks | {label: max(looks[label], look) for label in labels}


def _foreseen(evidence: Evidence, look: int, rules: Rules, luck: float) -> Evidence:
    """Return the evidence at a later look, if `luck` standard errors are added to the gap."""
    growth = rules.looks.seeds(look) / rules.looks.seeds(evidence.look)

    def grown(gap: Mean) -> Mean:
        error = gap.error / math.sqrt(growth)
        value = max(0, abs(gap.value) + luck * error)
        return Mean(value, error, (gap.freedom + 1) * growth - 1, gap.skew / math.sqrt(growth))

    return replace(
        evidence,
        gap=grown(evidence.gap),
        gap_of_all_runs=grown(evidence.gap_of_all_runs),
        runs=round(evidence.runs * growth),
        look=look,
    )
