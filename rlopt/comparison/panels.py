"""Every plot of a comparison, one pair of axes each. The page and the files both lay these out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import FuncFormatter, MaxNLocator

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.contenders import words
from rlopt.comparison.lettering import wrapped
from rlopt.comparison.space import SCALES, rounded
from rlopt.comparison.standings import SHARES, Ranking, Standing
from rlopt.comparison.statistics import Mean
from rlopt.comparison.styles import compact, line_styles, log_ticks, plain_ticks
from rlopt.comparison.tables import score_name
from rlopt.comparison.tuning import STAGES
from rlopt.intervals import Band, mean_band
from rlopt.records.plots import GREY, draw_band

if TYPE_CHECKING:
    from rlopt.comparison.result import Comparison

BANDS_UP_TO = 8  # contenders; among more, bands would hide the lines


@dataclass
class Panel:
    sheet: str  # the figure that it is part of
    task: str  # empty for the aggregate
    title: str
    draw: Callable[[Any], None]
    height: float = 2.4  # inches


@dataclass
class Plotter:
    result: "Comparison"
    spell: Callable[[str], str] = str  # a user's text, as it is to be drawn

    def __post_init__(self) -> None:
        contenders = self.result.plan.contenders
        self.looks = line_styles(contenders)
        firsts = {
            contender.family: self.looks[contender.label]["linestyle"]
            for contender in reversed(contenders)
        }
        self.family_looks = {  # in a facet, a dash need not stand for its combination
            contender.label: self.looks[contender.label] | {"linestyle": firsts[contender.family]}
            for contender in contenders
        }

    def panels(self) -> Iterator[Panel]:
        result, several = self.result, len(self.result.tasks) > 1
        for name, ranking in [("", result.overall)] * several:
            yield self._ranking(name, ranking, "Mean over tasks")
            yield Panel("profiles", name, "Performance profiles", partial(self.profiles, ranking))
            yield Panel("curves", name, "Mean over tasks", partial(self.curves, ranking))
        for name, ranking in result.tasks.items():
            yield self._ranking(name, ranking, name)
            yield Panel("curves", name, name, partial(self.curves, ranking))
            if not several and ranking.task and ranking.task.unit == "episodes":
                yield Panel("curves", name, "The same by steps", partial(self.by_steps, ranking))
            if any(len(standing.tuning.scores) > 1 for standing in ranking.standings):
                yield Panel("rates", name, name, partial(self.rates, ranking))
        name = "" if several else next(iter(result.tasks))
        if any(standing.tuning.by_budget for standing in result.standings):
            yield Panel("budget", name, "Score against tuning budget", self.budget)
        for setting in dict.fromkeys(key for entry in result.plan.entries for key in entry.space):
            title = f"Sensitivity to {setting}"
            yield Panel("sensitivity", name, title, partial(self.sensitivity, setting))
        contenders = result.plan.contenders
        for facet in dict.fromkeys(
            words(contender.facet) for contender in contenders if contender.facet
        ):
            some = [
                result[contender.label]
                for contender in contenders
                if words(contender.facet) == facet
            ]
            yield Panel("facets", name, facet, partial(self.facet, some))

    def _ranking(self, task: str, ranking: Ranking, title: str) -> Panel:
        lines = sum(self._tick(standing).count("\n") + 1.5 for standing in ranking.standings)
        return Panel(
            "intervals", task, title, partial(self.intervals, ranking), max(2.4, 1 + 0.135 * lines)
        )

    def _tick(self, standing: Standing) -> str:
        return wrapped(self.spell(standing.label), 22)

    def intervals(self, ranking: Ranking, axes: Any) -> None:
        """A dot for the mean, and under it a diamond for the interquartile mean."""
        heights = np.array([self._tick(standing).count("\n") + 1.5 for standing in ranking.ranked])
        rows = heights.cumsum() - heights / 2
        for row, standing in zip(rows, ranking.ranked):
            look = self.looks[standing.label] | {"linestyle": "-", "solid_capstyle": "butt"}
            for (value, *ends), y, face in (
                (standing.mean, -0.25, look["color"]),
                (standing.interquartile_mean, 0.3, "white"),
            ):
                if ends[0] is not None:
                    axes.plot(ends, [row + y] * 2, **look, linewidth=2.2 if y < 0 else 1)
                axes.plot(
                    value,
                    row + y,
                    **look,
                    marker="o" if y < 0 else "D",
                    ms=4.5 if y < 0 else 3,
                    mfc=face,
                )
            if standing.diverged:
                axes.plot(
                    1.02,
                    row,
                    **look,
                    marker="x",
                    transform=axes.get_yaxis_transform(),
                    clip_on=False,
                )
        axes.set_yticks(rows, list(map(self._tick, ranking.ranked)), linespacing=1.25)
        axes.set(
            ylim=(heights.sum(), 0), xlabel=self._score(ranking).removesuffix(" over training")
        )
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", visible=False)
        plain_ticks(axes.xaxis, 3)

    def curves(self, ranking: Ranking, axes: Any, some: list[Standing] | None = None) -> None:
        task = ranking.task
        x = np.array(task.ends if task else SHARES)
        for standing in some or ranking.standings:
            look = self.family_looks[standing.label] if some else self.looks[standing.label]
            self._band(axes, x, standing.returns, look, len(some or ranking.standings))
            if task and standing.diverged:  # at the end of each such run
                spent = (standing.episodes if task.unit == "episodes" else standing.steps)[
                    standing.failed, -1
                ]
                where = np.unique(spent.clip(x[0]))[:100]
                heights = np.interp(where, x, standing.returns.mean(axis=0))
                axes.plot(where, heights, **look | {"linestyle": ""}, marker="x", ms=6)
        if task and task.unit == "episodes" and x[-1] > 20 * x[0]:
            log_ticks(axes, compact)
        else:
            axes.xaxis.set(
                major_locator=MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]),
                major_formatter=FuncFormatter(compact),
            )
        axes.set_xlabel(task.unit if task else "share of the budget, %")
        self._returns(axes, ranking)

    def by_steps(self, ranking: Ranking, axes: Any) -> None:
        """Runs take different numbers of steps. One that is over keeps its last value."""
        for standing in ranking.standings:
            first, last = np.maximum(1, np.median(standing.steps[:, [0, -1]], axis=0))
            grid = np.geomspace(first, last, 60)
            values = np.array(
                [np.interp(grid, x, y) for x, y in zip(standing.steps, standing.returns)]
            )
            self._band(axes, grid, values, self.looks[standing.label], len(ranking.standings))
        log_ticks(axes, compact)
        axes.set_xlabel("environment steps")
        self._returns(axes, ranking)

    def facet(self, some: list[Standing], axes: Any) -> None:
        """Everyone else is drawn faintly, and every facet has the same axes."""
        overall = self.result.overall
        x = overall.task.ends if overall.task else SHARES
        for standing in overall.standings:
            axes.plot(x, standing.returns.mean(axis=0), color=GREY, alpha=0.3, linewidth=0.6)
        axes.update_datalim([(x[-1], y) for y in self._extent])
        self.curves(overall, axes, some)

    @cached_property
    def _extent(self) -> tuple[float, float]:
        every = np.array([self._mean_band(standing.returns) for standing in self.result.standings])
        return every.min(), every.max()

    def _mean_band(self, runs: Array) -> Band:
        """Return a band that allows for the luck of tuning, and goes no further than any run."""
        interval = partial(statistics.mean, groups=self.result.overall.groups)
        return Band(*np.clip(mean_band(runs, interval=interval), runs.min(), runs.max()))

    def profiles(self, ranking: Ranking, axes: Any) -> None:
        every = np.concatenate([standing.scores.ravel() for standing in ranking.standings])
        low, high = np.quantile(every, [0.02, 0.98])
        levels = np.linspace(min(0, max(low, -1)), max(1, min(high, 2)), 101)
        for standing in ranking.standings:
            look = self.looks[standing.label]
            shares = statistics.profile(standing.scores, levels, ranking.groups)
            ends = np.clip(shares.bounds(), 0, 1) if shares.freedom else [shares.value] * 2
            band = Band(shares.value, *ends)
            draw_band(axes, levels, band, _opacity(len(ranking.standings)), **look)
        axes.set(xlabel="normalized score", ylabel="share of runs above it", ylim=(-0.03, 1.03))
        plain_ticks(axes.xaxis, 5)

    def rates(self, ranking: Ranking, axes: Any) -> None:
        for standing in ranking.standings:
            if len(standing.tuning.scores) > 1:
                tried = [
                    (np.log10(key.values[0][1]), score) for key, score in standing.tuning.trials
                ]
                x, y, _ = _binned(tried, 8)
                axes.plot(10**x, y, **self.looks[standing.label], marker=".", ms=3)
                won = np.interp(np.log10(standing.tuning.lr), x, y)
                axes.plot(
                    standing.tuning.lr,
                    won,
                    **self.looks[standing.label],
                    marker="o",
                    mec="white",
                    ms=6,
                )
        log_ticks(axes, lambda x, _: f"{x:g}")
        axes.set(xlabel="learning rate", ylabel=self._score(ranking))
        plain_ticks(axes.yaxis, 5)

    def sensitivity(self, setting: str, axes: Any) -> None:
        """From the first run of each trial that came after the rate had been roughly found."""
        plan, several = self.result.plan, len(self.result.tasks) > 1
        entries = [entry for entry in plan.entries if setting in entry.space]
        scale = entries[0].space[setting][2]
        forward, back = SCALES[
            scale if all(e.space[setting][2] == scale for e in entries) else "linear"
        ]
        tried: dict[str, list[tuple[float, float]]] = {}
        for entry in entries:
            ranking = self.result.tasks[entry.task]
            firsts = {k[3:5]: (k, s) for k, s in reversed(ranking[entry.label].tuning.trials)}
            for key, score in firsts.values():
                if key.trial >= plan.protocol.trials // STAGES * entry.tunes_rate:
                    score = (
                        float(ranking.task.normalized(score)) if several and ranking.task else score
                    )
                    tried.setdefault(entry.label, []).append(
                        (forward(dict(key.values)[setting]), score)
                    )
        for label, points in tried.items():
            self._with_errors(axes, _binned(points, 4), label)
        ends = [forward(end) for entry in entries for end in entry.space[setting][:2]]
        marks = [back(x) for x in np.linspace(min(ends), max(ends), 4)]
        marks = [1 - rounded(1 - x, 1) if scale == "decay" else rounded(x, 2) for x in marks]
        axes.set_xticks(list(map(forward, marks)), [f"{x:g}" for x in marks])
        axes.set(xlabel=self.spell(setting), ylabel=self._score(self.result.overall))
        plain_ticks(axes.yaxis, 5)

    def budget(self, axes: Any) -> None:
        """Its last points are the reported scores."""
        counts = []
        for standing in (
            standing for standing in self.result.standings if standing.tuning.by_budget
        ):
            counts = [*sorted(standing.tuning.by_budget), self.result.protocol.trials]
            means = [Mean.of(standing.tuning.by_budget[count]) for count in counts[:-1]]
            y, errors, *_ = np.array(
                [*means, Mean.of(standing.scores, self.result.overall.groups)]
            ).T
            self._with_errors(axes, [np.arange(len(y)), y, errors], standing.label)
        axes.set_xticks(range(len(counts)), [*map(str, counts[:-1]), f"all {counts[-1]}"])
        axes.set(xlabel="trials", ylabel=self._score(self.result.overall))
        axes.margins(x=0.1)
        plain_ticks(axes.yaxis, 5)

    def _with_errors(self, axes: Any, points: Any, label: str) -> None:
        (x, y, errors), look = points, self.looks[label]
        band = Band(y, y - errors, y + errors)
        draw_band(axes, x, band, _opacity(len(self.looks)), **look, marker="o", ms=3)

    def _score(self, ranking: Ranking) -> str:
        return score_name(ranking, self.result.protocol.metric).removesuffix(" over training")

    def _band(self, axes: Any, x: Array, runs: Array, look: dict[str, Any], lines: int) -> None:
        draw_band(axes, x, self._mean_band(runs), _opacity(lines), **look)

    def _returns(self, axes: Any, ranking: Ranking) -> None:
        if ranking.task and (threshold := ranking.task.threshold) is not None:
            axes.axhline(
                threshold, color=GREY, linewidth=0.8, linestyle="--", gid="threshold", zorder=1
            )
        axes.set_ylabel("return" if ranking.task else "normalized return")
        plain_ticks(axes.yaxis, 5)


def _opacity(lines: int) -> float:
    """Return how strongly a band is shaded among so many lines."""
    return 0.11 if lines <= BANDS_UP_TO else 0


def _binned(points: list[tuple[float, float]], bins: int) -> Array:
    """In bins of equal counts: the mean of x, that of y, and that one's standard error."""
    parts = np.array_split(np.array(sorted(points)), min(len(points), bins, 2 + len(points) // 3))
    return np.array([(part[:, 0].mean(), *Mean.of(part[:, 1])[:2]) for part in parts]).T
