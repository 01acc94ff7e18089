"""Draw one of the page's figures with Matplotlib. The programs under "Repeat this" call this."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from rlopt.playground.panels import Figure, Line, Panel, Relief
from rlopt.records import plots

COLOURS = plots.COLOURS | {
    "spare0": "#8E5BD9",
    "spare1": "#B8860B",
    "spare2": "#E0457B",
    "spare3": "#7F8C8D",
    "estimate": "#D55E00",
    "ink": "#1C2330",
}
LOOKS: dict[str, dict[str, Any]] = {
    "curve": {"linewidth": 2},
    "path": {"linewidth": 1.5, "marker": "o", "markersize": 3},
    "trail": {"linewidth": 1, "alpha": 0.8},
    "seed": {"linewidth": 0.7, "alpha": 0.5},
    "guide": {"linewidth": 1, "alpha": 0.4},
    "rays": {"linewidth": 0.7, "alpha": 0.6},
    "ring": {"linewidth": 1.2},
    "arrow": {"linewidth": 2.5},
}
MARKERS = {"start": "o", "optimum": "*", "exit": "X"}
FAINT = 0.3


def plot(figure: Figure) -> plt.Figure:
    """Return a new Matplotlib figure, with the first panel large and the others beside it."""
    first, *others = figure.panels
    mosaic: Any = [[first.name, panel.name] for panel in others] or [[first.name, "."]]
    canvas, axes = plt.subplot_mosaic(
        mosaic, figsize=(12, 7), width_ratios=[5, 3], layout="constrained"
    )
    for panel in figure.panels:
        _draw_panel(axes[panel.name], panel)
    handles = [
        Line2D(
            [],
            [],
            color=COLOURS[key.colour],
            alpha=FAINT if key.is_earlier else 1,
            linestyle="--" if key.is_dashed else "-",
        )
        for key in figure.keys
    ]
    texts = [key.text for key in figure.keys]
    canvas.legend(handles, texts, loc="outside lower center", ncols=3, frameon=False)
    return canvas


def _draw_panel(axes: Axes, panel: Panel) -> None:
    plots.style(axes, panel.x.label, panel.y.label, panel.title)
    if panel.relief:
        _draw_relief(axes, panel.relief)
    for line in panel.lines:
        _draw_line(axes, line)
    for mark in panel.marks:
        axes.plot(mark.x, mark.y, MARKERS[mark.kind], color=COLOURS[mark.colour], markersize=10)
        axes.annotate(mark.label, (mark.x, mark.y), (8, 8), textcoords="offset points")
    axes.set_yscale("log" if panel.y.is_log else "linear")
    axes.set_xlim(panel.x.low, panel.x.high)
    axes.set_ylim(panel.y.low, panel.y.high)
    if panel.is_to_scale:
        axes.set_aspect("equal")


def _draw_line(axes: Axes, line: Line) -> None:
    colour = COLOURS[line.colour]
    if line.kind == "band":
        axes.fill(line.x, line.y, color=colour, alpha=0.15, linewidth=0)
        return
    look: dict[str, Any] = LOOKS[line.kind] | {"linestyle": "--" if line.is_dashed else "-"}
    if line.is_earlier:
        look["alpha"] = FAINT * look.get("alpha", 1)
    if line.kind == "rays":
        origins = np.zeros_like(line.x)
        axes.plot([origins, line.x], [origins, line.y], color=colour, **look)
    else:
        axes.plot(line.x, line.y, color=colour, **look)
    if line.label and len(line.x):
        axes.annotate(line.label, (line.x[-1], line.y[-1]), (0, 5), textcoords="offset points")


def _draw_relief(axes: Axes, relief: Relief) -> None:
    axes.grid(False)
    shades = colormaps["Blues"](np.linspace(0.04, 0.45, len(relief.levels)))
    for rings, shade in zip(relief.regions, shades):
        outline = Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))
        axes.add_patch(PathPatch(outline, facecolor=shade, edgecolor="white", linewidth=0.5))
    order = np.argsort(relief.levels)
    between_levels = ListedColormap(shades[:-1] if order[0] == 0 else shades[-2::-1])
    scale = ScalarMappable(BoundaryNorm(relief.levels[order], between_levels.N), between_levels)
    plt.colorbar(scale, ax=axes, label=relief.height, format="%.3g")
