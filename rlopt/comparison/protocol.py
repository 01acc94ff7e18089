"""The protocol says which runs a comparison consists of, and in what order.

Each contender is tuned several times on each task, and each tuning's winner runs on its share of
the reported seeds. So the spread of the scores holds the luck of tuning too. Further rounds go to
the pairs in doubt. Last, a play-off picks one setting for each contender, and sweeps move about it.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rlopt.comparison import playoff, rounds, sweeps, trials
from rlopt.comparison.judgement import Judgement
from rlopt.comparison.outcomes import Key, Outcome, Values, Where, floor_of
from rlopt.comparison.plan import Entry, Plan
from rlopt.comparison.rounds import LookOfEach
from rlopt.comparison.steps import Answer, interleaved


class Conductor:
    """This takes a comparison through its rounds. Given the same results, it asks for the same."""

    def __init__(self, plan: Plan, saved: Mapping[Key, Outcome], answer: Answer) -> None:
        self.plan = plan
        self.answer = answer
        self.looks: LookOfEach = {}
        self.asked: set[Any] = set()
        self.reported: dict[Where, dict[Key, Outcome]] = {}

        # A saved run on a reported seed shows what its tuning came to.
        self.winners = {
            (*key[:2], key.tuning): key.values for key in saved if key.phase == "report"
        }

    def decide(self) -> None:
        """Make the first round, those within the allowance, and any that --minutes once added."""
        plan = self.plan
        self.reach(dict.fromkeys(plan.labels, 0))
        if not plan.repeats_looks:
            return
        is_allowed = partial(rounds.is_within_the_allowance, plan)
        while (wanted := self.wanted(is_allowed)) != self.looks:
            self.reach(wanted)
        self.reach({k: max(look, plan.reached.get(k, 0)) for k, look in self.looks.items()})

    def wanted(self, is_affordable: Callable[[LookOfEach], bool]) -> LookOfEach:
        """Return the looks after one more round. They are today's if nothing is to be added."""
        return rounds.next_looks(
            self.judgement(),
            self.looks,
            lambda looks: rounds.is_within_limits(self.plan, looks) and is_affordable(looks),
        )

    def reach(self, looks: LookOfEach) -> None:
        """Make the tunings and the reported runs that each contender has at its look."""
        plan = self.plan
        self.looks = looks
        pending = {
            (entry.label, entry.task, number): trials.tuned(plan, entry, number)
            for entry in plan.entries
            for number in range(plan.looks.tunings(looks[entry.label]))
            if entry.is_tuned and (entry.label, entry.task, number) not in self.winners
        }
        self.winners |= interleaved(pending, self._ask)

        keys = {(entry.label, entry.task): self._reported_keys(entry) for entry in plan.entries}
        answers = self._ask([key for own in keys.values() for key in own])
        self.reported = {where: {key: answers[key] for key in own} for where, own in keys.items()}

    def judgement(self) -> Judgement:
        plan = self.plan
        samples = plan.samples(plan.tasks, lambda where: list(self.reported[where].values()))
        return Judgement(samples, plan.rules(plan.tasks))

    def recommend(self) -> None:
        """Choose each tuned contender's setting for each task and for all, and sweep about it."""
        plan = self.plan
        playoffs = {
            (entry.label, entry.task): playoff.played_off(plan, [entry], self._finalists(entry))
            for entry in plan.entries
            if entry.is_tuned
        }
        for_each = interleaved(playoffs, self._ask)
        for_all = {label: setting for (label, _), setting in for_each.items()}
        if len(plan.tasks) > 1:
            transfers = {}
            for label in for_all:
                winners = [for_each[label, task.name][0] for task in plan.tasks]
                transfers[label] = playoff.played_off(plan, plan.entries_of(label), winners)
            for_all = interleaved(transfers, self._ask)

        keys = []
        for label in plan.labels:
            if label in for_all:
                keys += sweeps.sweep_keys(plan, plan.entries_of(label), for_all[label])
        self._ask(keys)

    def is_used(self, key: Key) -> bool:
        """Say whether a saved run belongs to the comparison as it now stands."""
        if key.phase in ("tune", "budget"):
            return key.tuning < self.plan.looks.tunings(self.looks[key.label])
        return key in self.asked

    def _ask(self, keys: list[Any]) -> Mapping[Any, Any]:
        self.asked.update(keys)
        return self.answer(keys)

    def _reported_keys(self, entry: Entry) -> list[Key]:
        plan = self.plan
        where = entry.label, entry.task
        count = plan.looks.seeds(self.looks[entry.label])
        keys = []
        for place, number in enumerate(plan.looks.tuning_of_each(count).tolist()):
            number = number if entry.is_tuned else 0
            values = self.winners.get((*where, number), entry.values({}))
            keys.append(Key(*where, "report", number, 0, values, plan.seed + place))
        return keys

    def _finalists(self, entry: Entry) -> list[Values]:
        """Return the winners of an entry's tunings that did best on their reported seeds."""
        reported = self.reported[entry.label, entry.task]
        task = self.plan.task_of(entry)
        floor = floor_of(reported.values())
        scores: dict[Values, list[float]] = {}
        for key, run in reported.items():
            score = run.with_floor(floor, task, self.plan.protocol.metric).score
            scores.setdefault(key.values, []).append(score)
        return sorted(scores, key=lambda values: -np.mean(scores[values]))[: playoff.FINALISTS]


def last_runs(plan: Plan, label: str) -> int:
    """Return the most runs that a contender's play-offs and sweeps can take."""
    entries = [entry for entry in plan.entries_of(label) if entry.is_tuned]
    tasks = len(entries)
    candidates = 1 + min(playoff.FINALISTS, plan.protocol.repeats)
    on_each_task = candidates * playoff.playoff_seeds(plan, 1) + playoff.fresh_seeds(plan, 1)
    if tasks > 1:
        on_each_task += (1 + tasks) * playoff.playoff_seeds(plan, tasks)
        on_each_task += playoff.fresh_seeds(plan, tasks)
    points = sum(len(sweeps.moves(entry, entry.default_values)) for entry in entries)
    return tasks * on_each_task + points * sweeps.sweep_seeds(plan)


def expected_runs(plan: Plan) -> int:
    """Return about how many runs the comparison takes, if it uses up its allowance."""
    total = 0
    for label, allowed in rounds.most_allowed(plan).items():
        look = max(allowed, plan.reached.get(label, 0))
        total += rounds.runs_until(plan, label, look) + last_runs(plan, label)
    return total
