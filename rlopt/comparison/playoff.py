"""Choose one whole setting for a contender, among its tunings' winners and its default."""

import math
from collections.abc import Sequence

from agents.episodes import Array
from rlopt.comparison import seeds
from rlopt.comparison.outcomes import Key, Values
from rlopt.comparison.plan import PLAYOFF_LEAD, Entry, Plan
from rlopt.comparison.samples import Sample, side_by_side
from rlopt.comparison.statistics import Mean
from rlopt.comparison.steps import Steps

FINALISTS = 3  # winners of a task's tunings that take part
FRESH_SEEDS = 40  # The lowest and the highest of so many runs enclose 95% of all runs, on average.

Setting = tuple[Values, ...]  # one for each task. Only a default's rate differs between them.


def playoff_seeds(plan: Plan, tasks: int) -> int:
    """Return the seeds that each candidate gets on each of so many tasks."""
    return max(2, math.ceil(2 * plan.protocol.tune_seeds / tasks))


def fresh_seeds(plan: Plan, tasks: int) -> int:
    """Return the seeds on which the chosen setting is scored, on each of so many tasks."""
    return min(plan.protocol.seeds, max(FRESH_SEEDS // 4, math.ceil(FRESH_SEEDS / tasks)))


def played_off(plan: Plan, entries: Sequence[Entry], winners: Sequence[Values]) -> Steps[Setting]:
    """Return the best setting on these entries' tasks, after scoring it on fresh seeds."""
    choosing, scoring = ("playoff", "recommended") if len(entries) == 1 else ("transfer", "single")
    tasks = [plan.task_of(entry) for entry in entries]
    default = tuple(entry.default_values for entry in entries)
    candidates = list(dict.fromkeys([default, *((values,) * len(entries) for values in winners)]))

    count = playoff_seeds(plan, len(tasks))
    on = seeds.of_phase(plan.seed, "playoff", count)
    keys = [key for setting in candidates for key in _keys(entries, choosing, setting, on)]
    outcomes = iter((yield keys))
    samples = []
    for _ in candidates:
        runs = [[next(outcomes) for _ in on] for _ in tasks]
        samples.append(Sample("", tasks, runs, is_tuned=False))
    samples = side_by_side(samples, plan.protocol.metric)
    failures = [int(sample.failed.sum()) for sample in samples]
    scores = [sample.scores for sample in samples]
    chosen = candidates[best_of(scores, failures, plan.playoff_lead)]

    on = seeds.of_phase(plan.seed, "fresh", fresh_seeds(plan, len(tasks)))
    yield _keys(entries, scoring, chosen, on)
    return chosen


def best_of(scores: Sequence[Array], failures: Sequence[int], lead: float = PLAYOFF_LEAD) -> int:
    """Return the place of the best candidate, among those that diverged least.

    The first is the default. Another has to beat it by `lead` standard errors, since the best of
    several is likely to have been lucky.
    """
    safest = [place for place, count in enumerate(failures) if count == min(failures)]
    if 0 not in safest:
        return max(safest, key=lambda place: scores[place].mean())
    leads = {place: Mean.of(scores[place] - scores[0]) for place in safest}
    clearly_ahead = [place for place in safest if leads[place].value > lead * leads[place].error]
    return max(clearly_ahead, key=lambda place: leads[place].value, default=0)


def _keys(entries: Sequence[Entry], phase: str, setting: Setting, on: range) -> list[Key]:
    return [
        Key(entry.label, entry.task, phase, 0, 0, values, seed)
        for entry, values in zip(entries, setting)
        for seed in on
    ]
