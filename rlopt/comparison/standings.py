"""Each contender's numbers and each pair's: on one task, or over several."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.outcomes import Key, Outcome, Values
from rlopt.comparison.plan import Entry
from rlopt.comparison.statistics import Bootstrap, Mean
from rlopt.comparison.tasks import Task
from rlopt.intervals import Estimate
from rlopt.settings.config import Config

SHARES = np.arange(2, 101, 2)  # in percent: the points of an aggregate's curves


@dataclass
class Tuning:
    winners: list[Values]  # one for each independent tuning
    trials: list[tuple[Key, float]]  # every tuning run, with its score
    by_budget: dict[int, Array]  # after so many trials, a fresh run of each tuning's best so far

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
    scores: Array  # (seeds,), or (seeds, tasks)
    returns: Array  # (seeds, points): the learning curves
    episodes: Array  # (seeds, points): those played up to each point
    steps: Array
    mean: Estimate
    interquartile_mean: Estimate
    diverged: int
    final_return: Estimate | None = None
    solved: Estimate | None = None  # these three are None where the task has no threshold
    episodes_to_solve: Estimate | None = None
    steps_to_solve: Estimate | None = None
    figures: dict[str, float] = field(default_factory=dict)  # medians over seeds
    median: Estimate | None = None  # these three are only over several tasks
    optimality_gap: Estimate | None = None
    single: Estimate | None = None  # the mean with one setting for all tasks
    single_values: Values = ()
    failed: Array = field(default_factory=lambda: np.empty(0, bool))  # which runs diverged

    @classmethod
    def of(cls, entry: Entry, task: Task, runs: Mapping[Key, Outcome], groups: int | None) -> Self:
        """`runs` are the entry's own, in order."""
        reported = [run for key, run in runs.items() if key.phase == "report"]
        winners = {key.tuning: key.values for key in runs if key.phase == "report"}
        by_budget: dict[int, list[float]] = {}
        for key, run in runs.items():
            if key.phase == "budget":
                by_budget.setdefault(key.trial, []).append(run.score)
        tuning = Tuning(
            list(winners.values()),
            [(key, run.score) for key, run in runs.items() if key.phase == "tune"],
            {trials: np.array(scores) for trials, scores in by_budget.items()},
        )

        def column(name: str) -> Array:
            return np.array([getattr(run, name) for run in reported])

        scores, failed = column("score"), column("status") == "diverged"
        returns, episodes, steps = column("curve").swapaxes(0, 1)
        standing = cls(
            *(entry.label, entry.config, tuning, scores, returns, episodes, steps),
            statistics.mean(scores, groups),
            statistics.interquartile_mean(scores, groups),
            int(failed.sum()),
            statistics.mean(column("final_return"), groups),
            failed=failed,
        )
        if task.threshold is not None:
            standing.solved = statistics.share(column("solved_at").astype(bool), groups)
            standing.episodes_to_solve = statistics.censored_median(
                list(column("solved_at")), groups
            )
            standing.steps_to_solve = statistics.censored_median(
                list(column("solved_steps")), groups
            )
        for name in dict.fromkeys(name for run in reported for name in run.figures):
            known = [run.figures[name] for run in reported if name in run.figures]
            standing.figures[name] = float(np.median(known))
        return standing

    @classmethod
    def across(cls, tasks: Sequence[Task], each: Sequence[Self], groups: int | None) -> Self:
        """Its curves are the tasks' mean, at the same shares of their budgets."""
        both = list(zip(tasks, each))
        scores = np.stack([task.normalized(standing.scores) for task, standing in both], axis=1)
        shares = SHARES / 100
        curves = [
            task.normalized(
                [np.interp(shares * task.budget, task.ends, y) for y in standing.returns]
            )
            for task, standing in both
        ]
        by_budget = {
            trials: np.stack(
                [t.normalized(standing.tuning.by_budget[trials]) for t, standing in both], axis=1
            )
            for trials in each[0].tuning.by_budget
        }
        tuning = Tuning([w for standing in each for w in standing.tuning.winners], [], by_budget)
        return cls(
            *(each[0].label, each[0].config, tuning, scores, np.mean(curves, axis=0)),
            *(np.empty(0), np.empty(0), statistics.mean(scores, groups)),
            statistics.interquartile_mean(scores, groups),
            sum(standing.diverged for standing in each),
            median=statistics.median(scores, groups),
            optimality_gap=statistics.optimality_gap(scores, groups),
            failed=np.stack([standing.failed for standing in each], axis=1),
        )


@dataclass
class Pair:
    ahead: str  # the one with the higher mean, which a tie has too
    behind: str
    difference: Estimate  # its interval is for this pair alone
    p_value: float | None  # after Holm's correction
    improvement: Estimate
    interquartile_difference: Estimate | None = None
    interquartile_p_value: float | None = None

    @property
    def tie(self) -> bool:
        return self.p_value is None or self.p_value >= statistics.ALPHA


def pairs_of(scores: dict[str, Array], groups: int | None = None) -> list[Pair]:
    """Every pair of contenders, from their scores on the same seeds."""
    ranked = sorted(scores, key=lambda label: -scores[label].mean())
    names = list(itertools.combinations(ranked, 2))
    gaps = [Mean.of(scores[a] - scores[b], groups) for a, b in names]
    middles = {k: Bootstrap.of(statistics.middle_half, scores[k], groups) for k in scores}
    middle_gaps = [middles[a].minus(middles[b]) for a, b in names]
    p_values = _corrected([gap.p_value() for gap in gaps])
    middle_p_values = _corrected([gap.p_value() for gap in middle_gaps])
    return [
        Pair(
            *(a, b, gaps[k].estimate(), p_values[k]),
            statistics.improvement(scores[a], scores[b], groups),
            *(middle_gaps[k].estimate(), middle_p_values[k]),
        )
        for k, (a, b) in enumerate(names)
    ]


def _corrected(p_values: list[float | None]) -> Sequence[float | None]:
    known = [p for p in p_values if p is not None]
    return statistics.holm(known) if known else p_values


@dataclass(eq=False)
class Ranking:
    task: Task | None  # None for the aggregate of several
    standings: list[Standing]  # in the order given
    groups: int | None  # the independent tunings, if there are several

    def __getitem__(self, label: str) -> Standing:
        """By its label, or by the label's first word if that tells it from the others."""
        found = [standing for standing in self.standings if standing.label == label]
        found = found or [
            standing for standing in self.standings if standing.label.split(" ")[0] == label
        ]
        if len(found) != 1:
            raise KeyError(
                f"{label}: the labels are {[standing.label for standing in self.standings]}"
            )
        return found[0]

    @property
    def ranked(self) -> list[Standing]:
        return sorted(self.standings, key=lambda standing: -standing.scores.mean())

    @property
    def unbeaten(self) -> list[str]:
        """The leader, and those that tie with it for first place."""
        beaten = {pair.behind for pair in self.pairs if not pair.tie}
        return [standing.label for standing in self.ranked if standing.label not in beaten]

    @cached_property
    def pairs(self) -> list[Pair]:
        return pairs_of(
            {standing.label: standing.scores for standing in self.standings}, self.groups
        )
