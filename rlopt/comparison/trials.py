"""Turn one tuning of one contender on one task into runs."""

import itertools
from typing import Any

import numpy as np

from rlopt.comparison import seeds, space, tuning
from rlopt.comparison.outcomes import Key, Outcome, RateQuery, Values, floor_of
from rlopt.comparison.plan import Entry, Plan
from rlopt.comparison.steps import Steps


def budgets(plan: Plan, number: int = 0) -> list[int]:
    """Return after how many trials a tuning's best so far gets a fresh run. Only the first
    round's tunings have such runs."""
    if number >= plan.protocol.repeats:
        return []
    return [count for count in (1, 4, 16, 64, 256) if count < plan.protocol.trials]


def tuned(plan: Plan, entry: Entry, number: int) -> Steps[Values]:
    """Return a tuning's winner. Each run has its own seed, and all contenders the same series."""
    protocol = plan.protocol
    where = entry.label, entry.task
    task = plan.task_of(entry)
    first_seed = seeds.first_of_tuning(plan.seed, number)
    series = itertools.count(first_seed)

    points = space.points(protocol.trials, 1 + len(entry.space), entry.task, first_seed)
    trials = [space.values_at(entry.space, point[1:]) for point in points]
    finds_rate = entry.tunes_rate and "lr" not in entry.space  # A rate may have a range of its own.
    if finds_rate:
        (units,) = yield [RateQuery(*where, next(series), tuple(tuple(t.items()) for t in trials))]

    def values(trial: int, size: float) -> Values:
        rate = {"lr": space.rounded(units[trial] * 10**size)} if finds_rate else {}
        return entry.values(trials[trial] | rate)

    search = tuning.tune(points, protocol.tune_seeds, finds_rate)
    played: list[Outcome] = []
    sizes_and_scores: list[Any] = []
    runs = next(search)
    try:
        while True:
            keys = [Key(*where, "tune", number, run[0], values(*run), next(series)) for run in runs]
            outcomes = yield keys
            played += outcomes
            floor = floor_of(played)
            scores = [run.with_floor(floor, task, protocol.metric).score for run in outcomes]
            sizes_and_scores += zip([size for _, size in runs], scores)
            runs = search.send(scores)
    except StopIteration as end:
        winner = values(*end.value)

    sizes, firsts = np.array(sizes_and_scores).T
    keys = []
    for count in budgets(plan, number):
        so_far = list(range(count))
        best = int(tuning.merits(sizes, points[:, 1:], so_far, [*firsts[:count]], so_far).argmax())
        keys.append(Key(*where, "budget", number, count, values(best, sizes[best]), next(series)))
    yield keys
    return winner
