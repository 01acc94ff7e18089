"""Lay panels out: as figures for a paper, and as SVG for the page."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rlopt.comparison.lettering import fonts_for
from rlopt.comparison.plots.panels import Key, Panel, panels_of
from rlopt.comparison.plots.pen import Pen
from rlopt.comparison.result import Comparison
from rlopt.comparison.tables import width
from rlopt.records.plots import style

# These are in inches: one column of a two-column paper, the text of a one-column one, and both
# columns of the first.
COLUMN = 3.3
TEXT = 5.5
PAGE = 6.9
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
DOT = {"color": "black", "marker": "o", "ms": 4.5, "linewidth": 2.2}
DIAMOND = {"color": "black", "marker": "D", "ms": 3, "mfc": "white", "linewidth": 1}
MARGIN = {"color": "#e9e9e9", "linewidth": 8, "solid_capstyle": "butt"}


@contextlib.contextmanager
def styled(result: Comparison, spells: bool = True) -> Iterator[Pen]:
    """Figures are to be drawn and saved inside this."""
    names = [key for entry in result.plan.entries for key in entry.space]
    families, missing = fonts_for([*result.plan.labels, *result.tasks, *names])
    with matplotlib.rc_context(STYLE | {"font.family": families}):
        yield Pen(result, missing, spells)


def sheets(result: Comparison) -> dict[str, Figure]:
    with styled(result) as pen:
        grouped: dict[str, list[Panel]] = {}
        for panel in panels_of(pen):
            grouped.setdefault(panel.sheet, []).append(panel)
        scores = grouped.get("differences", grouped["intervals"])[0]
        paper = _for_a_paper(scores, grouped["curves"][0], pen)
        return {"paper": paper} | {name: _sheet(name, some, pen) for name, some in grouped.items()}


def svg_panels(result: Comparison) -> list[tuple[Panel, str]]:
    """Their text stays text, for which the reader's browser finds the fonts."""
    with styled(result, spells=False) as pen, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        return [(panel, _svg(panel)) for panel in panels_of(pen)]


def _svg(panel: Panel) -> str:
    figure = Figure(figsize=(COLUMN, panel.height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.08, h_pad=0.06)  # type: ignore[union-attr, call-arg]
    _draw(panel, figure.subplots(), "")
    text = io.StringIO()
    figure.savefig(text, format="svg", transparent=True, metadata=NO_METADATA)

    # The page needs no header and no fixed size, and of the ids only a series' and the threshold's.
    svg = re.sub(
        r"(?s)^.*?(<svg) [^>]*?(viewBox=\S+ \S+ \S+ \S+).*?</defs>", r"\1 \2>", text.getvalue()
    )
    svg = re.sub(r'<g id="series-(\d+)"', r'<g data-series="\1"', svg)
    return re.sub(r'<g id="(?!threshold)[^"]*"', "<g", svg).replace("<g id=", "<g class=")


def _draw(panel: Panel, axes: Any, title: str) -> None:
    style(axes)
    axes.set_title(title, loc="left", fontsize=9)
    panel.draw(axes)


def _for_a_paper(scores: Panel, curves: Panel, pen: Pen) -> Figure:
    """Return the answer beside the learning curves, as wide as a page's text."""
    figure = _with_a_key(curves.key, TEXT, scores.height, pen)
    left, right = figure.subplots(1, 2)
    _draw(scores, left, pen.score_label(pen.result.overall).capitalize())
    _draw(curves, right, pen.text(curves.title, 26))
    return figure


def _sheet(name: str, panels: list[Panel], pen: Pen) -> Figure:
    """Up to four panels fill one column, and more of them the page's width."""
    across = 1 if len(panels) <= 4 else 2 if name == "intervals" else 3
    key = {label: look for panel in panels for label, look in panel.key.items()}
    if name == "facets":
        *_, last = pen.result.protocol.vary.values()
        across = len(last) if 1 < len(last) <= 4 else across
    if name == "intervals" and pen.result.overall.judgement.is_tuned:
        key = {"after tuning": DOT, "recommended setting": DIAMOND}
    if name == "differences":
        key = {"too small to matter": MARGIN}

    wide = PAGE if across > 1 else COLUMN
    down = -(-len(panels) // across)
    shrink = 0.75 if panels[2:] and name != "intervals" else 0.95
    figure = _with_a_key(key, wide, down * max(panel.height for panel in panels) * shrink, pen)
    room = 20 if name in ("intervals", "differences") else int(10 * wide / across) - 4
    first = None
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number, sharey=first if name == "facets" else None)
        _draw(panel, axes, pen.text(panel.title, room))
        first = first or axes
    return figure


def _with_a_key(key: Key, wide: float, high: float, pen: Pen) -> Figure:
    """Return a figure with this much room for plots, and with the key below that."""
    if not key:
        return Figure(figsize=(wide, high), layout="constrained")
    texts = [pen.text(label, 36) for label in key]
    longest = max(width(line) for text in texts for line in text.splitlines())
    columns = max(1, int(wide / (0.5 + 0.07 * longest)))
    lines = max(sum(t.count("\n") + 1.3 for t in part) for part in np.array_split(texts, columns))
    figure = Figure(figsize=(wide, high + 0.14 * lines), layout="constrained")
    handles = [Line2D([], [], **look) for look in key.values()]
    figure.legend(
        handles, texts, loc="outside lower center", frameon=False, ncols=columns, columnspacing=1
    )
    return figure
