"""Draw an experiment's panels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agents.episodes import Array
from rlopt.assignment.experiments.design import BEST, Panel, lowest_point
from rlopt.intervals import Band, mean_band
from rlopt.records.plots import COLOURS, draw_band, style

PALETTE = "#D55E00", "#0072B2", "#009E73", "#CC79A7"  # for labels that are no optimizer's name
PANEL_WIDTH = 4.3  # inches
PANEL_HEIGHT = 3.8
FEW_POINTS = 6  # Up to this many each get a tick.
LETTERS = "abcdefghi"  # The text and the table refer to the panels by these.


def new_figure(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    """Return a figure, and its panels in reading order."""
    size = max(6, PANEL_WIDTH * columns), 0.3 + PANEL_HEIGHT * rows
    figure = Figure(size, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def letter_the_panels(figure: Figure) -> None:
    for letter, axes in zip(LETTERS, figure.axes):
        axes.set_title(f"({letter}) {axes.get_title('left')}", loc="left", fontsize=11)


def draw_panel(axes: Axes, panel: Panel, curves: dict[str, Array]) -> None:
    """Draw each label's (seeds, x) curves as one line and its band, or as bars."""
    x = panel.x.values
    are_optimizers = curves.keys() <= COLOURS.keys()
    usual = [COLOURS[label] for label in curves] if are_optimizers else PALETTE
    for n, ((label, rows), colour) in enumerate(zip(curves.items(), panel.colours or usual)):
        band = _band(panel, rows)
        if panel.summary is BEST:
            best = lowest_point(rows)
            axes.plot(x[best], band.mean[best], "o", color=colour)
            label = f"{label}, best at {x[best]:.2g}"
        if panel.x.names:
            width = 0.8 / len(curves)
            places = x + width * (n - (len(curves) - 1) / 2)
            errors = abs(np.array([band.low, band.high]) - band.mean)
            axes.bar(places, band.mean, width, yerr=errors, color=colour, label=label)
        else:
            draw_band(axes, x, band, color=colour, label=label)
    axes.set_xscale("log" if panel.x.log else "linear")
    axes.set_yscale("log" if panel.log else "linear")
    if len(x) <= FEW_POINTS:
        axes.set_xticks(x, panel.x.names or [f"{value:g}" for value in x], fontsize=9)
        axes.set_xticks([], minor=True)
    elif not panel.x.log:
        axes.locator_params("x", nbins=6)
    if panel.limits:
        axes.set_ylim(panel.limits)
    style(axes, panel.x.label, panel.measure + ", median" * panel.median, panel.title)
    add_key(axes)


def _band(panel: Panel, rows: Array) -> Band:
    """Return the mean and its 95% interval, or the median and the middle half of the seeds."""
    if panel.median:
        return Band(*np.percentile(rows, [50, 25, 75], axis=0))
    band = mean_band(rows)
    if panel.log:  # An interval may reach below 0, which such an axis cannot show.
        return band._replace(low=np.maximum(band.low, rows.min(axis=0)))
    return band


def add_key(axes: Axes) -> None:
    """Put the key below the panel, where it hides no curve."""
    _, labels = axes.get_legend_handles_labels()
    columns = 3 if len(labels) == 3 and max(map(len, labels)) < 16 else 2
    spacing = {"columnspacing": 1, "handlelength": 1.4, "fontsize": 9, "frameon": False}
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.19), ncols=columns, **spacing)
