"""Plots of the contenders' scores, and of the differences between them."""

from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.contenders import words
from rlopt.comparison.plots.pen import Pen
from rlopt.comparison.plots.styles import log_ticks, plain_ticks
from rlopt.comparison.standings import Ranking
from rlopt.comparison.tables import verdict_on
from rlopt.intervals import Band, Estimate
from rlopt.records.plots import GREY, draw_band

LABEL_ROOM = 18  # narrow letters in a line of a row's label


def height_for_rows(pen: Pen, ranking: Ranking) -> float:
    """Return the inches that a plot needs, if it has a row for each contender."""
    return max(2.4, 1 + 0.135 * float(_row_heights(pen, ranking).sum()))


def intervals(pen: Pen, ranking: Ranking, axes: Any) -> None:
    """Draw a dot for each score, and under it a diamond for that of the recommended setting."""
    is_tuned = ranking.judgement.is_tuned
    for row, standing in zip(_rows(pen, ranking, axes), ranking.ranked):
        look = pen.looks[standing.label] | {"linestyle": "-", "solid_capstyle": "butt"}
        own = standing.recommendation.score
        if is_tuned and own:
            _bar(axes, standing.score, row - 0.25, look)
            _bar(axes, own, row + 0.3, look, linewidth=1, marker="D", ms=3, mfc="white")
        else:
            _bar(axes, standing.score, row, look)
        if standing.diverged:
            edge = axes.get_yaxis_transform()
            axes.plot(1.02, row, **look, marker="x", transform=edge, clip_on=False)
    axes.set_xlabel(pen.score_label(ranking))


def differences(pen: Pen, ranking: Ranking, axes: Any) -> None:
    """Draw each score minus the pivot's, over a grey band as wide as the margin."""
    judgement = ranking.judgement
    margin = ranking.rules.margin
    axes.axvspan(-margin, margin, color=GREY, alpha=0.16, linewidth=0, zorder=0.6)
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    rows = _rows(pen, ranking, axes)
    for row, standing in zip(rows, ranking.ranked):
        look = pen.looks[standing.label] | {"linestyle": "-", "solid_capstyle": "butt"}
        pair = judgement.contrasts.get(standing.label)
        _bar(axes, pair.lead_of(standing.label) if pair else Estimate(0), row, look)

    verdicts = axes.secondary_yaxis("right")
    said = [verdict_on(standing.label, ranking).strip("-") for standing in ranking.ranked]
    verdicts.set_yticks(rows, said, fontsize=7)
    verdicts.tick_params(length=0)
    verdicts.spines[:].set_visible(False)
    pivot = judgement.pivot if ranking.rules.against else "the best"
    axes.set_xlabel(pen.text(f"minus {pivot}", 24))


def profiles(pen: Pen, ranking: Ranking, axes: Any) -> None:
    every = np.concatenate([standing.scores.ravel() for standing in ranking.standings])
    low, high = np.quantile(every, [0.02, 0.98])
    levels = np.linspace(min(0, max(low, -1)), max(1, min(high, 2)), 101)
    opacity = pen.opacity(len(ranking.standings))
    for standing in ranking.standings:
        shares = statistics.profile(standing.scores, levels, standing.groups)
        ends = np.clip(shares.bounds(), 0, 1) if shares.freedom else [shares.value] * 2
        draw_band(axes, levels, Band(shares.value, *ends), opacity, **pen.looks[standing.label])
    axes.set(xlabel="normalized score", ylabel="share of runs above it", ylim=(-0.03, 1.03))
    plain_ticks(axes.xaxis, 5)


def varied(pen: Pen, name: str, axes: Any) -> None:
    """Draw the score against a number in --vary. A line joins those that differ only in that."""
    result = pen.result
    lines: dict[tuple[str, str], list[tuple[float, str]]] = {}
    for contender in result.plan.contenders:
        others = words({key: value for key, value in contender.facet.items() if key != name})
        point = contender.facet[name], contender.label
        lines.setdefault((contender.family, others), []).append(point)
    for points in lines.values():
        x, labels = zip(*sorted(points))
        band = Band.of([result[label].score for label in labels])
        look = pen.looks[points[0][1]]
        draw_band(axes, x, band, pen.opacity(len(lines)), **look, marker="o", ms=3.5)

    values = sorted(result.protocol.vary[name])
    if values[0] > 0 and values[-1] >= 8 * values[0]:
        log_ticks(axes, lambda x, _: f"{x:g}")
    if len(values) <= 6:
        axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.set(xlabel=pen.text(name, 40), ylabel=pen.score_label(result.overall))
    plain_ticks(axes.yaxis, 5)


def _row_heights(pen: Pen, ranking: Ranking) -> Array:
    labels = [pen.text(standing.label, LABEL_ROOM) for standing in ranking.ranked]
    return np.array([label.count("\n") + 1.5 for label in labels])


def _rows(pen: Pen, ranking: Ranking, axes: Any) -> Array:
    """Label a row for each contender, from the best down, and return where the rows are."""
    heights = _row_heights(pen, ranking)
    rows = heights.cumsum() - heights / 2
    labels = [pen.text(standing.label, LABEL_ROOM) for standing in ranking.ranked]
    axes.set_yticks(rows, labels, linespacing=1.25)
    axes.set_ylim(heights.sum(), 0)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)
    plain_ticks(axes.xaxis, 3)
    return rows


def _bar(
    axes: Any, score: Estimate, row: float, look: dict[str, Any], linewidth: float = 2.2, **dot: Any
) -> None:
    if score.low is not None:
        axes.plot([score.low, score.high], [row, row], **look, linewidth=linewidth)
    axes.plot(score.value, row, **look, **{"marker": "o", "ms": 4.5} | dot)
