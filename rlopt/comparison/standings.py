"""Each contender's numbers, on one task or over several, and their ranking."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.contenders import matching
from rlopt.comparison.judgement import Judgement
from rlopt.comparison.outcomes import Key, Outcome, Values
from rlopt.comparison.pairs import Pair, Rules
from rlopt.comparison.recommendation import Recommendation
from rlopt.comparison.samples import on_one_scale
from rlopt.comparison.sweeps import Point
from rlopt.comparison.tasks import Task
from rlopt.intervals import Estimate
from rlopt.settings.config import Config

SHARES = np.arange(2, 101, 2)  # in percent: the points of an aggregate's curves


@dataclass
class Tuning:
    winners: list[Values]  # one for each independent tuning
    trials: list[tuple[Key, float]]  # every tuning run, with its score
    by_budget: dict[int, Array]  # after so many trials, a fresh run of each tuning's best so far

    @classmethod
    def of(cls, runs: Mapping[Key, Outcome]) -> Self:
        """`runs` are those of one contender on one task, in order."""
        winners = {key.tuning: key.values for key in runs if key.phase == "report"}
        by_budget: dict[int, list[float]] = {}
        for key, run in runs.items():
            if key.phase == "budget":
                by_budget.setdefault(key.trial, []).append(run.score)
        return cls(
            list(winners.values()),
            [(key, run.score) for key, run in runs.items() if key.phase == "tune"],
            {trials: np.array(scores) for trials, scores in by_budget.items()},
        )

    @classmethod
    def across(cls, tasks: Sequence[Task], each: Sequence[Self]) -> Self:
        """Put the tasks' tunings together, with their scores normalized."""
        by_budget = {
            trials: on_one_scale(tasks, [tuning.by_budget[trials] for tuning in each])
            for trials in each[0].by_budget
        }
        return cls([winner for tuning in each for winner in tuning.winners], [], by_budget)

    @property
    def typical(self) -> dict[str, float]:
        """The winner with the median rate."""
        return dict(sorted(self.winners)[(len(self.winners) - 1) // 2])

    @property
    def lr(self) -> float:
        return self.typical["lr"]

    @property
    def scores(self) -> dict[float, Array]:
        """For each rate tried, in rising order, the scores of its runs."""
        runs = sorted((key.values[0][1], score) for key, score in self.trials)
        by_rate = itertools.groupby(runs, lambda run: run[0])
        return {lr: np.array([score for _, score in some]) for lr, some in by_rate}

    @property
    def on_edge(self) -> bool:
        """Whether most winners have the highest or the lowest rate that their tuning tried."""
        edges = 0
        for number, ((_, lr), *_) in enumerate(self.winners):
            tried = {key.values[0][1] for key, _ in self.trials if key.tuning == number}
            edges += len(tried) > 2 and lr in (min(tried), max(tried))
        return edges > len(self.winners) / 2


@dataclass(eq=False)
class Standing:
    """Over several tasks, scores are normalized, and what has no meaning there is None."""

    label: str
    config: Config
    tuning: Tuning
    recommendation: Recommendation
    groups: Array | None  # each seed's tuning, if there are several
    scores: Array  # (seeds,), or (seeds, tasks)
    failed: Array  # which of those runs diverged
    diverged: int
    score: Estimate  # what is ranked: the mean, but for the best and the worst eighth of tunings
    mean: Estimate
    interquartile_mean: Estimate
    returns: Array = field(default_factory=lambda: np.empty(0))  # (seeds, points): the curves
    episodes: Array = field(default_factory=lambda: np.empty(0))  # played up to each point
    steps: Array = field(default_factory=lambda: np.empty(0))
    final_return: Estimate | None = None
    solved: Estimate | None = None  # these three are None where the task has no threshold
    episodes_to_solve: Estimate | None = None
    steps_to_solve: Estimate | None = None
    figures: dict[str, float] = field(default_factory=dict)  # medians over seeds
    median: Estimate | None = None  # these two are only over several tasks
    optimality_gap: Estimate | None = None
    sweeps: dict[str, list[Point]] = field(default_factory=dict)  # about the recommended values

    @property
    def recommended(self) -> dict[str, Any]:
        """Return one whole setting, as keywords for `rlopt.run`."""
        return self.recommendation.settings

    @classmethod
    def of(
        cls,
        label: str,
        config: Config,
        tuning: Tuning,
        recommendation: Recommendation,
        judgement: Judgement,
    ) -> Self:
        """Return the numbers that have a meaning both on one task and over several."""
        sample = judgement.samples[label]
        scores = sample.scores
        groups = judgement.rules.groups(sample.seeds, judgement.is_tuned)
        return cls(
            label=label,
            config=config,
            tuning=tuning,
            recommendation=recommendation,
            groups=groups,
            scores=scores,
            failed=sample.failed,
            diverged=int(sample.failed.sum()),
            score=judgement.scores[label],
            mean=sample.possible(statistics.mean(scores, groups)),
            interquartile_mean=sample.possible(statistics.interquartile_mean(scores, groups)),
        )

    def add_details_of_one_task(self, judgement: Judgement) -> None:
        sample = judgement.samples[self.label]
        (task,) = sample.tasks
        (runs,) = sample.runs
        groups = self.groups

        def column(name: str) -> Array:
            return np.array([getattr(run, name) for run in runs])

        self.returns, self.episodes, self.steps = column("curve").swapaxes(0, 1)
        self.final_return = sample.possible(statistics.mean(column("final_return"), groups))
        if task.threshold is not None:
            self.solved = statistics.share(column("solved_at").astype(bool), groups)
            self.episodes_to_solve = statistics.censored_median(list(column("solved_at")), groups)
            self.steps_to_solve = statistics.censored_median(list(column("solved_steps")), groups)
        for name in dict.fromkeys(name for run in runs for name in run.figures):
            known = [run.figures[name] for run in runs if name in run.figures]
            self.figures[name] = float(np.median(known))

    def add_details_over_tasks(self, tasks: Sequence[Task], each: Sequence[Self]) -> None:
        """Its curves are the tasks' mean, at the same shares of their budgets."""
        curves = []
        for task, standing in zip(tasks, each):
            at = SHARES / 100 * task.budget
            curves.append(task.normalized([np.interp(at, task.ends, y) for y in standing.returns]))
        self.returns = np.mean(curves, axis=0)
        self.median = statistics.median(self.scores, self.groups)
        self.optimality_gap = statistics.optimality_gap(self.scores, self.groups)


@dataclass(eq=False)
class Ranking:
    task: Task | None  # None for the aggregate of several
    standings: list[Standing]  # in the order given
    judgement: Judgement

    def __getitem__(self, label: str) -> Standing:
        """Return a standing by its label, or by the first word of that if no other shares it."""
        labels = [standing.label for standing in self.standings]
        found = matching(label, labels)
        if len(found) != 1:
            raise KeyError(f"{label}: the labels are {labels}")
        return self.standings[labels.index(found[0])]

    @property
    def rules(self) -> Rules:
        return self.judgement.rules

    @property
    def ranked(self) -> list[Standing]:
        return [self[label] for label in self.judgement.ranked]

    @property
    def pairs(self) -> list[Pair]:
        return self.judgement.pairs

    @property
    def leaders(self) -> list[str]:
        """Return the labels of the best contender, and of those shown to be equivalent to it."""
        return self.judgement.leaders
