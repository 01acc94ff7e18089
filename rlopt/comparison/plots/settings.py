"""Plots of how the score depends on a setting, and on how long tuning went on."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator

from rlopt.comparison.plots.pen import Pen
from rlopt.comparison.plots.styles import log_ticks, plain_ticks
from rlopt.comparison.space import SCALES
from rlopt.comparison.statistics import Mean
from rlopt.intervals import Band
from rlopt.records.plots import draw_band

CHARACTERS_ON_AN_AXIS = 28  # These fit side by side under the narrowest panel.


def sweep(pen: Pen, name: str, axes: Any) -> None:
    """Draw the score as one value moves about the recommended one, which is the large dot."""
    result = pen.result
    standings = [standing for standing in result.standings if name in standing.sweeps]
    values = [point.value for standing in standings for point in standing.sweeps[name]]
    place = _place_the_ticks(pen, name, values, axes)
    for standing in standings:
        points = standing.sweeps[name]
        look = pen.looks[standing.label]
        band = Band.of([point.score for point in points])
        x = [place(point.value) for point in points]
        draw_band(axes, x, band, pen.opacity(len(standings)), **look, marker="o", ms=2.5)
        for point in points:
            if point.is_recommended:
                axes.plot(place(point.value), point.score.value, **look, marker="o", mec="white")
    if name == "lr":
        log_ticks(axes, lambda x, _: f"{x:g}")
    axes.set_xlabel("learning rate" if name == "lr" else pen.text(name, 40))
    axes.set_ylabel(pen.score_label(result.overall))
    plain_ticks(axes.yaxis, 5)


def budget(pen: Pen, axes: Any) -> None:
    """Draw the score against the number of trials. The last points are the reported runs'."""
    result = pen.result
    standings = [standing for standing in result.standings if standing.tuning.by_budget]
    counts = sorted(standings[0].tuning.by_budget)
    for standing in standings:
        means = [Mean.of(standing.tuning.by_budget[count]) for count in counts]
        means.append(Mean.of(standing.scores, standing.groups))
        y = np.array([mean.value for mean in means])
        errors = np.array([mean.error for mean in means])
        look = pen.looks[standing.label]
        band = Band(y, y - errors, y + errors)
        draw_band(axes, range(len(y)), band, pen.opacity(len(standings)), **look, marker="o", ms=3)
    axes.set_xticks(range(len(counts) + 1), [*map(str, counts), f"all {result.protocol.trials}"])
    axes.set(xlabel="trials", ylabel=pen.score_label(result.overall))
    axes.margins(x=0.1)
    plain_ticks(axes.yaxis, 5)


def _place_the_ticks(
    pen: Pen, name: str, values: list[float], axes: Any
) -> Callable[[float], float]:
    """Mark the axis on the scale of the tuning, and return where a value stands on it."""
    if name == "lr":
        return float
    scales = {entry.space[name][2] for entry in pen.result.plan.entries if name in entry.space}
    scale = scales.pop() if len(scales) == 1 else "linear"
    fits = {"log": min(values) > 0, "whole-log": min(values) > 0, "decay": max(values) < 1}
    if not fits.get(scale, True):  # A default may lie outside the range that was searched.
        scale = "linear"
    forward, _ = SCALES[scale]
    if scale in ("log", "decay"):
        marks = _round_marks(values, is_decay=scale == "decay")
        axes.set_xticks([forward(mark) for mark in marks], [f"{mark:.10g}" for mark in marks])
    elif scale == "whole-log":
        marks = sorted(set(values))
        axes.set_xticks([forward(mark) for mark in marks], [f"{mark:g}" for mark in marks])
    return forward


def _round_marks(values: list[float], is_decay: bool) -> list[float]:
    """Return a few round values among these. For a decay, their distances from 1 are round."""
    sizes = [1 - value for value in values] if is_decay else values
    is_narrow = max(sizes) < 300 * min(sizes)
    ticks = LogLocator(subs=(1, 2, 5) if is_narrow else (1,), numticks=100)
    marks = [x for x in ticks.tick_values(min(sizes), max(sizes)) if min(sizes) <= x <= max(sizes)]
    marks = marks or [min(sizes), max(sizes)]
    if is_decay:
        marks = [1 - mark for mark in marks]
    widest = max(len(f"{mark:.10g}") for mark in marks)
    most = max(2, CHARACTERS_ON_AN_AXIS // (widest + 2))
    return marks[:: math.ceil(len(marks) / most)]
