"""What a comparison keeps of a run, and how runs are scored."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from agents.episodes import Array
from rlopt.comparison.tasks import Task
from rlopt.training.figures import Figures
from rlopt.training.last_policy import score_the_last_policy
from rlopt.training.loop import Training
from rlopt.training.result import Run

Values = tuple[tuple[str, Any], ...]  # lr, and the optimizer's arguments that tuning chose
Where = tuple[str, str]  # a label and a task
PHASES = ("tune", "budget", "report", "playoff", "recommended", "transfer", "single", "sweep")
WATCHES = 5  # updates of a reported run, spread over its budget, whose figures are worked out


class Key(NamedTuple):
    label: str
    task: str
    phase: str
    tuning: int  # which of the independent tunings it belongs to
    trial: int  # its number there; in `budget`, the trials so far; in `sweep`, which value moves
    values: Values
    seed: int


class RateQuery(NamedTuple):
    """This asks for the unit rate under each trial's arguments."""

    label: str
    task: str
    seed: int
    trials: tuple[Values, ...]


@dataclass(slots=True)
class Outcome:
    status: str
    episodes: int
    steps: int
    score: float  # the metric, over the task's budget
    mean_return: float
    final_return: float
    solved_at: int | None = None
    solved_steps: int | None = None
    stopped_at: int | None = None  # the episode at which a stopping rule would have ended it
    figures: dict[str, float] = field(default_factory=dict)  # means over the watched updates
    curve: Array | None = None  # (3, points): the mean return, and the episodes and steps so far
    worst: float | None = None  # the lowest return of any episode; earlier formats have neither
    best: float | None = None

    def with_floor(self, floor: float, task: Task, metric: str) -> Self:
        """Return this outcome with all that it missed by diverging counted as `floor`."""
        if self.status != "diverged" or self.worst is None or self.worst <= floor:
            return self
        drop = self.worst - floor
        spent = self.episodes if task.unit == "episodes" else self.steps
        mean = self.mean_return - drop * max(0, 1 - spent / task.budget)
        curve = None if self.curve is None else self.curve.copy()
        if curve is not None:
            ends = np.array(task.ends)
            missed = np.clip((ends - spent) / np.diff(ends, prepend=0), 0, 1)
            curve[0] -= drop * missed
        score = mean if metric == "mean" else floor
        return replace(
            self, score=score, mean_return=mean, final_return=floor, curve=curve, worst=floor
        )

    def as_printed(self, task: Task, metric: str) -> float:
        """Return its score as `train` prints it, which counts all of the last batch's episodes."""
        return self.mean_return if (metric, task.unit) == ("mean", "episodes") else self.score


def floor_of(runs: Iterable[Outcome]) -> float:
    """Return the worst episode of these runs. No run that goes on can score less than that."""
    return min((run.worst for run in runs if run.worst is not None), default=np.inf)


def play(training: Training, task: Task, metric: str, reported: bool) -> Outcome:
    """Train to the end of the budget. No stand-in for the rest of a stopped run would be fair to
    it, so a stopping rule is only noted."""
    history, seen, stopped_at = training.history, list[Figures](), None
    for figures in training.updates(lambda: reported and history.used * WATCHES >= len(seen)):
        seen.extend([figures] if figures else [])
        if training.stopped_by:
            stopped_at, training.stopped_by = stopped_at or history.counts.episodes, ""
    score_the_last_policy(training)
    run, counts = Run.of(training), history.counts

    worst = run.worst_return(if_none_played=task.low)  # for all that a diverged run missed
    episodes = np.arange(len(run.returns) + 1)
    steps = np.concatenate([[0], np.cumsum(run.lengths, dtype=np.int64)])
    spent = episodes if task.unit == "episodes" else steps
    area = np.concatenate([[0], np.cumsum(run.returns * np.diff(spent))])
    ends = np.array([0, *task.ends])
    areas = np.interp(ends, spent, area) + worst * np.maximum(0, ends - spent[-1])
    within = run.returns[: np.searchsorted(spent, task.budget)]
    mean = float(areas[-1] / task.budget)
    outcome = Outcome(run.status, counts.episodes, counts.steps, mean, mean, worst)
    if run.status != "diverged":
        outcome.mean_return = run.mean_return or 0
        outcome.final_return = run.final_return or 0
        if task.unit == "episodes":
            outcome.score = float(within.mean())  # the same, and rounded as `train` rounds it
    if metric != "mean":
        outcome.score = outcome.final_return

    played = np.concatenate([run.returns, run.final_returns, [worst]])
    outcome.worst = float(played.min())
    outcome.best = float(played.max())
    outcome.stopped_at = stopped_at
    if (solved_at := run.solved_at) and (solved_at <= len(within) or run.ends_solved):
        outcome.solved_at = min(solved_at, len(within))
        outcome.solved_steps = int(steps[outcome.solved_at])
    if reported:
        so_far = (np.interp(ends[1:], spent, count) for count in (episodes, steps))
        outcome.curve = np.array([np.diff(areas) / np.diff(ends), *so_far])
        outcome.figures = _means(seen) | {"zero_gradients": counts.zero_share}  # of all updates
    return outcome


def _means(seen: list[Figures]) -> dict[str, float]:
    """Return the mean of each figure that is for reports, over the updates where it is finite."""
    values: dict[str, list[float]] = {}
    for figures in seen:
        for name, figure in figures.items():
            if figure.in_reports and np.isfinite(figure.value):
                values.setdefault(name, []).append(figure.value)
    return {name: float(np.mean(numbers)) for name, numbers in values.items()}
