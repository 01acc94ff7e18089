"""Plots of the learning curves."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.plots.pen import Pen
from rlopt.comparison.plots.styles import compact, log_ticks, plain_ticks
from rlopt.comparison.standings import SHARES, Ranking, Standing
from rlopt.intervals import Band, mean_band
from rlopt.records.plots import GREY, draw_band


def curves(pen: Pen, ranking: Ranking, axes: Any, some: list[Standing] | None = None) -> None:
    task = ranking.task
    x = np.array(task.ends if task else SHARES)
    standings = some or ranking.standings
    for standing in standings:
        look = (pen.family_looks if some else pen.looks)[standing.label]
        draw_band(axes, x, _band(standing, standing.returns), pen.opacity(len(standings)), **look)
        if task and standing.diverged:  # A cross marks the end of each such run.
            spent = standing.episodes if task.unit == "episodes" else standing.steps
            where = np.unique(spent[standing.failed, -1].clip(x[0]))[:100]
            heights = np.interp(where, x, standing.returns.mean(axis=0))
            axes.plot(where, heights, **look | {"linestyle": ""}, marker="x", ms=6)
    if task and task.unit == "episodes" and x[-1] > 20 * x[0]:
        log_ticks(axes, compact)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axes.xaxis.set_major_formatter(FuncFormatter(compact))
    axes.set_xlabel(task.unit if task else "share of the budget, %")
    _label_the_returns(axes, ranking)


def by_steps(pen: Pen, ranking: Ranking, axes: Any) -> None:
    """Runs take different numbers of steps. One that is over keeps its last value."""
    opacity = pen.opacity(len(ranking.standings))
    for standing in ranking.standings:
        first, last = np.maximum(1, np.median(standing.steps[:, [0, -1]], axis=0))
        grid = np.geomspace(first, last, 60)
        runs = np.array([np.interp(grid, x, y) for x, y in zip(standing.steps, standing.returns)])
        draw_band(axes, grid, _band(standing, runs), opacity, **pen.looks[standing.label])
    log_ticks(axes, compact)
    axes.set_xlabel("environment steps")
    _label_the_returns(axes, ranking)


def facet(pen: Pen, some: list[Standing], axes: Any) -> None:
    """Draw these contenders' curves, over faint ones for all."""
    overall = pen.result.overall
    x = overall.task.ends if overall.task else SHARES
    for standing in overall.standings:
        axes.plot(x, standing.returns.mean(axis=0), color=GREY, alpha=0.3, linewidth=0.6)
    extent = [end for standing in overall.standings for end in _ends(standing)]
    axes.update_datalim([(x[-1], min(extent)), (x[-1], max(extent))])  # All facets share these.
    curves(pen, overall, axes, some)


def _ends(standing: Standing) -> tuple[float, float]:
    return standing.returns.min(), standing.returns.max()


def _band(standing: Standing, runs: Array) -> Band:
    """Return a band that allows for the luck of tuning, and goes no further than any run."""
    band = mean_band(runs, interval=partial(statistics.mean, groups=standing.groups))
    return Band(*np.clip(band, runs.min(), runs.max()))


def _label_the_returns(axes: Any, ranking: Ranking) -> None:
    threshold = ranking.task.threshold if ranking.task else None
    if threshold is not None:
        axes.axhline(
            threshold, color=GREY, linewidth=0.8, linestyle="--", gid="threshold", zorder=1
        )
    axes.set_ylabel("return" if ranking.task else "normalized return")
    plain_ticks(axes.yaxis, 5)
