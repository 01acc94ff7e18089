"""A sweep moves one of the recommended values, and keeps all the others as they are."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rlopt.comparison import seeds, space
from rlopt.comparison.outcomes import Key, Outcome, Values
from rlopt.comparison.plan import Entry, Plan
from rlopt.comparison.playoff import Setting
from rlopt.comparison.samples import Sample, side_by_side
from rlopt.comparison.statistics import Mean
from rlopt.intervals import Estimate

RATE_FACTORS = (0.1, 0.3, 3, 10)
PLACES_IN_A_RANGE = (0.05, 0.5, 0.95)


class Point(NamedTuple):
    value: float  # A default rate that differs between tasks is given as the first task's.
    score: Estimate
    is_recommended: bool


def sweep_seeds(plan: Plan) -> int:
    return max(2, math.ceil(plan.protocol.tune_seeds / len(plan.tasks)))


def moves(entry: Entry, centre: Values) -> list[tuple[str, Values]]:
    """Return the centre with no name, and then each other point with the name that it moves."""
    values = dict(centre)
    found = [("", centre)]
    if entry.tunes_rate and "lr" not in entry.space:
        for factor in RATE_FACTORS:
            rate = space.rounded(values["lr"] * factor)
            found.append(("lr", entry.values(values | {"lr": rate})))
    for name, span in entry.space.items():
        for place in PLACES_IN_A_RANGE:
            found.append((name, entry.values(values | space.values_at({name: span}, [place]))))
    return found


def sweep_keys(plan: Plan, entries: Sequence[Entry], centre: Setting) -> list[Key]:
    """Return the runs of one contender's sweeps. All points have the same seeds."""
    return [
        Key(entry.label, entry.task, "sweep", 0, number, values, seed)
        for entry, own_centre in zip(entries, centre)
        for number, (_, values) in enumerate(moves(entry, own_centre))
        for seed in seeds.of_phase(plan.seed, "sweep", sweep_seeds(plan))
    ]


def sweeps_of(plan: Plan, runs: Sequence[Mapping[Key, Outcome]]) -> dict[str, list[Point]]:
    """Return each swept name's points, in rising order, from a contender's runs on each task."""
    values: dict[int, Values] = {}
    played: dict[int, list[list[Outcome]]] = {}
    for place, own in enumerate(runs):
        for key, run in own.items():
            if key.phase == "sweep":
                values.setdefault(key.trial, key.values)
                played.setdefault(key.trial, [[] for _ in runs])[place].append(run)
    if not played:
        return {}

    numbers = sorted(played)
    samples = [Sample("", plan.tasks, played[number], is_tuned=False) for number in numbers]
    samples = side_by_side(samples, plan.protocol.metric)
    centre = dict(values[0])
    sweeps: dict[str, dict[float, Point]] = {}
    for number, sample in zip(numbers, samples):
        score = sample.possible(Mean.of(sample.scores).estimate())
        for name, value in values[number]:
            if number == 0 or value != centre.get(name):
                sweeps.setdefault(name, {})[value] = Point(value, score, number == 0)
    return {name: sorted(points.values()) for name, points in sweeps.items() if len(points) > 1}
