"""Small SVG charts, quick enough to follow a slider. Colours that a theme sets have a default."""

import itertools
from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from agents.episodes import Array
from rlopt.records.plots import COLOURS
from rlopt.settings.parts import label_of

FOREGROUND = "var(--ink,#1c2330)"
SPARE_COLOURS = "#8E5BD9", "#B8860B", "#E0457B", "#7F8C8D"
STYLE = f"""<style>
text{{fill:{FOREGROUND};font:14px system-ui,sans-serif}} .tick{{opacity:.7;font-size:13px}}
.title{{font-weight:600}} .grid{{stroke:{FOREGROUND};opacity:.12}}
.line{{fill:none;stroke-width:2.2;stroke-linejoin:round;stroke-linecap:round}}
</style>"""


def colours(names: Iterable[str]) -> dict[str, str]:
    spare = itertools.cycle(SPARE_COLOURS)
    usual = COLOURS | {"sgd": FOREGROUND, "adam": f"var(--blue,{COLOURS['adam']})"}
    return {name: usual.get(name) or next(spare) for name in names}


class Chart:
    """Axes inside the box (left, top, width, height). Nothing is drawn outside them."""

    def __init__(
        self, box: tuple[int, int, int, int], window: Any, title: str, xlabel: str
    ) -> None:
        self.left, self.top = box[0] + 52, box[1] + 28
        self.width, self.height = box[2] - 72, box[3] - 72
        self.window, self.inside = tuple(map(float, window)), list[str]()
        self.outside = [_text(self.left, self.top - 10, title, 'class="title"')]
        bottom, right = self.top + self.height, self.left + self.width
        self.outside.append(_text(right, bottom + 38, xlabel, 'text-anchor="end"'))
        for tick in _ticks(self.window[:2], self.width // 75):
            x = self.left + self.pixels(tick, 0)[0, 0]
            self.outside.append(f'<path class="grid" d="M{x:.1f} {self.top}V{bottom}"/>')
            self.outside.append(
                _text(x, bottom + 18, f"{tick:g}", 'class="tick" text-anchor="middle"')
            )
        for tick in _ticks(self.window[2:], self.height // 45):
            y = self.top + self.pixels(0, tick)[0, 1]
            self.outside.append(f'<path class="grid" d="M{self.left} {y:.1f}H{right}"/>')
            self.outside.append(
                _text(self.left - 6, y + 4, f"{tick:g}", 'class="tick" text-anchor="end"')
            )

    def pixels(self, x: Any, y: Any) -> Array:
        left, right, bottom, top = self.window
        shares = np.column_stack([(x - left) / (right - left), (top - y) / (top - bottom)])
        return np.clip(shares, -100, 100) * [self.width, self.height]

    def points(self, x: Any, y: Any) -> str:
        shown = self.pixels(x, y)
        return " ".join(
            f"{a:.1f},{b:.1f}" for a, b in shown[np.isfinite(shown).all(axis=1)].tolist()
        )

    def line(self, x: Any, y: Any, colour: str, kind: str = "") -> None:
        self.inside.append(
            f'<polyline class="line {kind}" style="stroke:{colour}" points="{self.points(x, y)}"/>'
        )

    def band(self, x: Array, low: Array, high: Array, colour: str) -> None:
        outline = self.points(np.append(x, x[::-1]), np.append(low, high[::-1]))
        self.inside.append(f'<polygon style="fill:{colour}" opacity=".18" points="{outline}"/>')

    def svg(self, attributes: str = "") -> str:
        place = f'x="{self.left}" y="{self.top}" width="{self.width}" height="{self.height}"'
        return f"{''.join(self.outside)}<svg {place} {attributes}>{''.join(self.inside)}</svg>"


def span(values: Iterable[Any]) -> tuple[float, float]:
    """Return a range that holds all the finite numbers in these arrays, with a margin."""
    every = np.concatenate([np.ravel(array) for array in values] or [np.empty(0)])
    every = every[np.isfinite(every)]
    low, high = (every.min(), every.max()) if len(every) else (0, 1)
    margin = 0.04 * (high - low) or 0.1 * abs(high) or 1
    return float(low - margin), float(high + margin)


def figure(width: int, height: int, about: str, legend: dict[str, str], *charts: str) -> str:
    """`legend` has a colour for each label. It goes below the charts."""
    keys, x, y = [], 52.0, height + 10
    for label, colour in legend.items():
        if x + (room := 44 + 9.5 * len(label)) > width:
            x, y = 52, y + 22
        keys.append(f'<path class="line" style="stroke:{colour};stroke-width:4" d="M{x} {y}h16"/>')
        keys.append(_text(x + 23, y + 5, label))
        x += room
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="figure" role="img" '
        f'aria-label="{escape(about)}" viewBox="0 0 {width} {y + 14}">'
        f"{STYLE}{''.join([*charts, *keys])}</svg>"
    )


def table(names: Iterable[str], rows: list[str]) -> str:
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    return f"<table><tr>{head}</tr>{''.join(rows)}</table>"


def row_head(opt: str, colour: str, more: str = "") -> str:
    return f'<th scope="row" style="border-color:{colour}">{escape(label_of(opt))}{more}</th>'


def repeat(lines: Iterable[str]) -> str:
    return (
        f"<details><summary>Repeat this</summary><pre>{escape(chr(10).join(lines))}</pre></details>"
    )


def _ticks(ends: Any, most: int) -> list[float]:
    low, high = ends
    ticks = MaxNLocator(max(2, most), steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(f"{tick:.6g}") + 0.0 for tick in ticks if low <= tick <= high]


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(text)}</text>'
