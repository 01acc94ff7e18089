"""The protocol: which runs a comparison consists of, and in what order.

Each contender is tuned several times on each task, and each tuning's winner runs on its share of
the reported seeds. So the spread of the reported scores holds the luck of tuning too.
"""

import itertools
from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rlopt.comparison import space, tuning
from rlopt.comparison.config import MAX_SEEDS
from rlopt.comparison.outcomes import Key, Outcome, Values
from rlopt.comparison.plan import Entry, Plan


class RateQuery(NamedTuple):
    """Asks for the unit rate under each trial's arguments."""

    label: str
    task: str
    seed: int
    trials: tuple[Values, ...]


Steps = Generator[list[Any], list[Any], Values]  # yields keys or queries, and is sent the answers
Answer = Callable[[list[Any]], Mapping[Any, Any]]


def run_protocol(plan: Plan, saved: Mapping[Key, Outcome], answer: Answer) -> None:
    """`answer` runs whichever of the keys and queries it is given are still missing."""
    chosen = {(*k[:2], k.tuning): k.values for k in saved if k.phase == "report"}
    pending = {
        name: _tuned(plan, entry, number)
        for entry in plan.entries
        for number in range(plan.protocol.repeats if entry.is_tuned else 0)
        if (name := (entry.label, entry.task, number)) not in chosen
    }
    chosen |= _interleaved(pending, answer)
    keys = []
    for entry, k in itertools.product(plan.entries, range(plan.protocol.seeds)):
        number = k % plan.protocol.tunings if entry.is_tuned else 0
        values = chosen.get((entry.label, entry.task, number), entry.values({}))
        keys.append(Key(entry.label, entry.task, "report", number, 0, values, plan.seed + k))
    answer(keys)
    _interleaved(
        {label: _single(plan, label, chosen) for label in _tuned_on_several_tasks(plan)}, answer
    )


def expected_runs(plan: Plan) -> int:
    protocol, tasks = plan.protocol, len(plan.tasks)
    each = tuning.cost(protocol.trials, protocol.tune_seeds) + len(budgets(protocol.trials))
    tuned = sum(entry.is_tuned for entry in plan.entries) * protocol.repeats * each
    single = (
        len(_tuned_on_several_tasks(plan))
        * tasks
        * (tasks * _transfer_seeds(plan) + single_seeds(plan))
    )
    return len(plan.entries) * protocol.seeds + tuned + single


def budgets(trials: int) -> list[int]:
    """The numbers of trials after which the best so far gets a fresh run."""
    return [count for count in (1, 4, 16, 64, 256) if count < trials]


def single_seeds(plan: Plan) -> int:
    return -(-plan.protocol.seeds // 4)


def best_single(plan: Plan, runs: Mapping[Key, Outcome]) -> Values:
    """Of one contender's runs in the phase `transfer`, the values with the best normalized mean."""
    tasks, scores = {task.name: task for task in plan.tasks}, dict[Values, list[Any]]()
    for key in sorted(runs):
        scores.setdefault(key.values, []).append(tasks[key.task].normalized(runs[key].score))
    return max(scores, key=lambda values: float(np.mean(scores[values])))


def _interleaved(pending: dict[Any, Steps], answer: Answer) -> dict[Any, Values]:
    results, wanted = {}, {name: next(steps) for name, steps in pending.items()}
    while wanted:
        answers = answer([key for some in wanted.values() for key in some])
        for name in list(wanted):
            try:
                wanted[name] = pending[name].send([answers[key] for key in wanted[name]])
            except StopIteration as end:
                results[name] = end.value
                del wanted[name]
    return results


def _tuned(plan: Plan, entry: Entry, number: int) -> Steps:
    """Every run has a seed of its own, and every contender the same series of them."""
    protocol, where = plan.protocol, (entry.label, entry.task)
    seeds = itertools.count(first := plan.seed + MAX_SEEDS * (1 + number))
    points = space.points(protocol.trials, 1 + len(entry.space), entry.task, first)
    trials = [space.values_at(entry.space, point[1:]) for point in points]
    finds_rate = entry.tunes_rate and "lr" not in entry.space  # A rate may have a range of its own.
    if finds_rate:
        (units,) = yield [RateQuery(*where, next(seeds), tuple(tuple(t.items()) for t in trials))]

    def values(trial: int, size: float) -> Values:
        rate = {"lr": space.rounded(units[trial] * 10**size)} if finds_rate else {}
        return entry.values(trials[trial] | rate)

    search, done = tuning.tune(points, protocol.tune_seeds, finds_rate), list[Any]()
    runs = next(search)
    try:
        while True:
            keys = [Key(*where, "tune", number, run[0], values(*run), next(seeds)) for run in runs]
            scores = [outcome.score for outcome in (yield keys)]
            done += zip([size for _, size in runs], scores)
            runs = search.send(scores)
    except StopIteration as end:
        winner = values(*end.value)
    sizes, firsts = np.array(done).T
    keys = []
    for count in budgets(protocol.trials):
        so_far = list(range(count))
        best = int(tuning.merits(sizes, points[:, 1:], so_far, [*firsts[:count]], so_far).argmax())
        keys.append(Key(*where, "budget", number, count, values(best, sizes[best]), next(seeds)))
    yield keys
    return winner


def _tuned_on_several_tasks(plan: Plan) -> list[str]:
    """The contenders for which one setting is to be found for all tasks."""
    tuned = dict.fromkeys(entry.label for entry in plan.entries if entry.is_tuned)
    return list(tuned) if len(plan.tasks) > 1 else []


def _transfer_seeds(plan: Plan) -> int:
    return -(-plan.protocol.tune_seeds // 4)


def _single(plan: Plan, label: str, chosen: dict[Any, Values]) -> Steps:
    """Each task's first winner runs on every task, and the best of them on reported seeds."""
    names = [task.name for task in plan.tasks]
    winners = dict.fromkeys(chosen[label, name, 0] for name in names)
    first = plan.seed + 2 * MAX_SEEDS - _transfer_seeds(plan)  # past all that the tuning used
    grid = itertools.product(names, winners, range(first, plan.seed + 2 * MAX_SEEDS))
    keys = [Key(label, name, "transfer", 0, 0, values, seed) for name, values, seed in grid]
    best = best_single(plan, dict(zip(keys, (yield keys))))
    fresh = itertools.product(names, range(plan.seed, plan.seed + single_seeds(plan)))
    yield [Key(label, name, "single", 0, 0, best, seed) for name, seed in fresh]
    return best
