"""Sort a finished comparison's runs into a ranking for each task, and one over all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rlopt.comparison import format3
from rlopt.comparison.journal import Record
from rlopt.comparison.judgement import Judgement
from rlopt.comparison.outcomes import Key, Outcome, Values, Where, floor_of
from rlopt.comparison.plan import FORMAT, Entry
from rlopt.comparison.recommendation import Recommendation
from rlopt.comparison.samples import side_by_side
from rlopt.comparison.standings import Ranking, Standing, Tuning
from rlopt.comparison.sweeps import sweeps_of
from rlopt.comparison.tasks import Task

Objects = Mapping[Where, Mapping[str, Any]]  # the parts that were not given by name


class Ranker:
    def __init__(self, record: Record, objects: Objects) -> None:
        self.record = record
        self.plan = record.plan
        self.objects = objects

        # Each entry's runs are in an order that does not depend on how the work went.
        self.runs: dict[Where, dict[Key, Outcome]] = {
            (entry.label, entry.task): {} for entry in self.plan.entries
        }
        for key in sorted(record.runs, key=lambda key: (key.seed, key)):
            self.runs.get(key[:2], {})[key] = record.runs[key]

    @property
    def outcomes(self) -> dict[Key, Outcome]:
        """Return all runs. What one missed by diverging counts as in the ranking."""
        outcomes = {}
        for task in self.plan.tasks:
            own = [self.runs[label, task.name] for label in self.plan.labels]
            runs = {key: run for some in own for key, run in some.items()}
            floor = floor_of(run for key, run in runs.items() if key.phase == "report")
            for key, run in runs.items():
                outcomes[key] = run.with_floor(floor, task, self.plan.protocol.metric)
        return outcomes

    def on_one_task(self, task: Task) -> Ranking:
        judgement = self._judgement([task])
        standings = []
        for entry in self.plan.entries:
            if entry.task == task.name:
                tuning = Tuning.of(self.runs[entry.label, task.name])
                advice = self._recommendation([entry], judgement, "recommended", tuning)
                standing = Standing.of(entry.label, entry.config, tuning, advice, judgement)
                standing.add_details_of_one_task(judgement)
                standings.append(standing)
        return Ranking(task, standings, judgement)

    def over_all_tasks(self, rankings: Sequence[Ranking]) -> Ranking:
        """Return the one task's ranking, or that of the normalized scores, with the sweeps."""
        tasks = self.plan.tasks
        overall = rankings[0]
        if len(tasks) > 1:
            overall = Ranking(None, [], self._judgement(tasks))
            for each in zip(*(ranking.standings for ranking in rankings)):
                label = each[0].label
                entries = self.plan.entries_of(label)
                tuning = Tuning.across(tasks, [standing.tuning for standing in each])
                advice = self._recommendation(entries, overall.judgement, "single", tuning)
                standing = Standing.of(label, each[0].config, tuning, advice, overall.judgement)
                standing.add_details_over_tasks(tasks, each)
                overall.standings.append(standing)
        for standing in overall.standings:
            runs = [self.runs[standing.label, task.name] for task in tasks]
            standing.sweeps = sweeps_of(self.plan, runs)
        return overall

    def _judgement(self, tasks: list[Task]) -> Judgement:
        samples = self.plan.samples(
            tasks, lambda where: [*self._in_phase(where, "report").values()]
        )
        rules = replace(self.plan.rules(tasks), trims=self.record.format == FORMAT)
        return Judgement(samples, rules)

    def _recommendation(
        self, entries: list[Entry], judgement: Judgement, phase: str, tuning: Tuning
    ) -> Recommendation:
        """Where nothing was tuned, nothing was chosen, and so the reported runs are fresh ones."""
        label = entries[0].label
        reported = judgement.samples[label]
        metric = self.plan.protocol.metric
        objects = self.objects.get((label, entries[0].task), {})
        if not reported.is_tuned:
            values = [entry.values({}) for entry in entries]
            return Recommendation.of(entries, values, reported, metric, objects)

        fresh = [self._in_phase((label, entry.task), phase) for entry in entries]
        if not all(fresh):  # An earlier format had no play-off.
            typical: Values = tuple(tuning.typical.items())
            return Recommendation.of(entries, [typical] * len(entries), None, metric, objects)
        values = [next(iter(runs)).values for runs in fresh]
        sample = replace(reported, runs=[list(runs.values()) for runs in fresh])
        sample, *_ = side_by_side([sample, *judgement.samples.values()], metric)
        return Recommendation.of(entries, values, sample, metric, objects)

    def _in_phase(self, where: Where, phase: str) -> dict[Key, Outcome]:
        runs = {key: run for key, run in self.runs[where].items() if key.phase == phase}
        if phase == "single" and self.record.format < FORMAT:
            values = format3.single_values(self.plan, where[0], self.record.runs)
            return {key: run for key, run in runs.items() if key.values == values}
        return runs
