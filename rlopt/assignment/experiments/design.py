"""An experiment is rows of panels. Most panels show one measure of a few trials, over seeds."""

import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.assignment.tasks import TASKS, module_of, solution_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Measures = dict[str, Array]  # curves, each by the name of what it measures
Trial = Callable[[int], Measures]  # This takes a seed. Panels that share a trial share its runs.
Sketch = Callable[["Axes", int], None]  # This draws a panel of its own kind, for one seed.


def student_function(name: str) -> Callable[..., Array]:
    """Return the function of a task that only handouts have. Outside one, it is the solution."""
    task = TASKS[name]
    is_in_a_handout = importlib.util.find_spec("rlopt.assignment.staff") is None
    file = task.file if is_in_a_handout else solution_file(task)
    return getattr(importlib.import_module(module_of(file)), task.block)


class Axis(NamedTuple):
    label: str
    values: Array
    log: bool = False
    names: tuple[str, ...] = ()  # If the values stand for things, these are shown in their place.


class Summary(NamedTuple):
    """This is what the table says of a panel: one number for each seed, from (seeds, x) curves."""

    words: str
    of: Callable[[Array], Array]


MEAN = Summary("mean", lambda curves: curves.mean(axis=1))
TYPICAL = Summary("median over the run", lambda curves: np.median(curves, axis=1))
FIRST = Summary("at the first point", lambda curves: curves[:, 0])
LAST = Summary("at the last point", lambda curves: curves[:, -1])
HIGHEST = Summary("highest", lambda curves: curves.max(axis=1))
SECOND_HALF = Summary(
    "mean of the second half", lambda curves: curves[:, curves.shape[1] // 2 :].mean(axis=1)
)


def lowest_point(curves: Array) -> int:
    """Return the place at which the mean of (seeds, x) curves is lowest."""
    return int(np.argmin(curves.mean(axis=0)))


BEST = Summary("at the best step size", lambda curves: curves[:, lowest_point(curves)])


class Panel(NamedTuple):
    title: str
    measure: str  # a key of the trials' measures, and the label of the y axis
    x: Axis
    trials: dict[str, Trial]  # by label
    summary: Summary | None = MEAN  # None leaves the panel out of the table
    log: bool = False
    limits: tuple[float, float] | None = None  # of the y axis, so that panels can be compared
    median: bool = False  # for a measure whose mean would show only the wildest seed
    colours: tuple[str, ...] = ()  # for the labels in turn, if not the usual ones


class Experiment(NamedTuple):
    seeds: int
    rows: list[list[Panel | Sketch]]
    # These each give a first value from a seed, without learning. The student's command records
    # the first one's, and the grader accepts any: the two may play on different engines.
    starts: tuple[Callable[[int], float], ...] = ()

    @property
    def panels(self) -> list[Panel | Sketch]:
        return [panel for row in self.rows for panel in row]
