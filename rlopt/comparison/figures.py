"""Lay panels out: as figures one column wide for a paper, and as SVG for the page."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rlopt.comparison.lettering import fonts_for, spelled, wrapped
from rlopt.comparison.panels import Panel, Plotter
from rlopt.comparison.result import Comparison
from rlopt.comparison.tables import width
from rlopt.records.plots import style

COLUMN, PAGE = 3.3, 6.9  # inches: one column of a two-column paper, and both
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
STYLE: Any = {
    "font.size": 8,
    "lines.linewidth": 1.3,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.6,
    "text.parse_math": False,  # a label is text, dollar signs too
    "text.usetex": False,
    "pdf.fonttype": 42,  # TrueType: many publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "rlopt",
}


@contextlib.contextmanager
def styled(result: Comparison) -> Iterator[Plotter]:
    """Figures are to be drawn and saved inside this."""
    names = [key for entry in result.plan.entries for key in entry.space]
    families, missing = fonts_for(
        [*(standing.label for standing in result.standings), *result.tasks, *names]
    )
    with matplotlib.rc_context(STYLE | {"font.family": families}):
        yield Plotter(result, partial(spelled, missing=missing))


def sheets(result: Comparison) -> dict[str, Figure]:
    with styled(result) as plotter:
        grouped: dict[str, list[Panel]] = {}
        for panel in plotter.panels():
            grouped.setdefault(panel.sheet, []).append(panel)
        return {name: _sheet(name, panels, plotter) for name, panels in grouped.items()}


def svg_panels(result: Comparison) -> list[tuple[Panel, str]]:
    """Their text stays text, for which the reader's browser finds the fonts."""
    drawn = []
    with styled(result), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        for panel in Plotter(result).panels():
            figure, text = (
                Figure(figsize=(COLUMN, panel.height), layout="constrained"),
                io.StringIO(),
            )
            figure.get_layout_engine().set(w_pad=0.08, h_pad=0.06)  # type: ignore[union-attr, call-arg]
            _draw(panel, figure.subplots(), "")
            figure.savefig(text, format="svg", transparent=True, metadata=NO_METADATA)
            svg = re.sub(
                r"(?s)^.*?(<svg) [^>]*?(viewBox=\S+ \S+ \S+ \S+).*?</defs>",
                r"\1 \2>",
                text.getvalue(),
            )
            svg = re.sub(r'<g id="series-(\d+)"', r'<g data-series="\1"', svg)
            drawn.append(
                (
                    panel,
                    re.sub(r'<g id="(?!threshold)[^"]*"', "<g", svg).replace("<g id=", "<g class="),
                )
            )
    return drawn


def _draw(panel: Panel, axes: Any, title: str) -> None:
    style(axes)
    axes.set_title(title, loc="left", fontsize=9)
    panel.draw(axes)


def _sheet(name: str, panels: list[Panel], plotter: Plotter) -> Figure:
    """Up to four panels fill one column, and more of them the page's width."""
    contenders, vary = plotter.result.plan.contenders, plotter.result.protocol.vary
    across = 1 if len(panels) <= 4 else 2 if name == "intervals" else 3
    labels: dict[str, Any] = {
        contender.label: plotter.looks[contender.label] for contender in contenders
    }
    if name == "facets":
        *_, last = vary.values()
        across = len(last) if 1 < len(last) <= 4 else across
        by_family = len(contenders) > len(panels)
        labels = {
            c.family if by_family else c.label: plotter.family_looks[c.label] for c in contenders
        }
    if name == "intervals":
        dot = {"color": "black", "marker": "o", "ms": 4.5, "linewidth": 2.2}
        labels = {
            "mean": dot,
            "interquartile mean": dot | {"marker": "D", "ms": 3, "mfc": "white", "linewidth": 1},
        }
    wide, down = PAGE if across > 1 else COLUMN, -(-len(panels) // across)
    texts = [wrapped(plotter.spell(label), 36) for label in labels]
    longest = max(width(line) for text in texts for line in text.splitlines())
    columns = max(1, int(wide / (0.5 + 0.06 * longest)))
    lines = max(sum(t.count("\n") + 1.3 for t in part) for part in np.array_split(texts, columns))
    shrink = 0.75 if panels[2:] and name != "intervals" else 0.95
    high = down * max(panel.height for panel in panels) * shrink
    figure = Figure(figsize=(wide, high + 0.14 * lines), layout="constrained")
    first = None
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number, sharey=first if name == "facets" else None)
        room = 20 if name == "intervals" else int(10 * wide / across) - 4
        _draw(panel, axes, wrapped(plotter.spell(panel.title), room))
        first = first or axes
    handles = [Line2D([], [], **look) for look in labels.values()]
    figure.legend(
        handles, texts, loc="outside lower center", frameon=False, ncols=columns, columnspacing=1
    )
    return figure
