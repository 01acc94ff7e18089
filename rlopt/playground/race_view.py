"""The race as a picture, and a table for each of its steps."""

import functools
import inspect
import re
from html import escape
from typing import Any

import numpy as np
from contourpy import contour_generator

from rlopt.guests.guest import Guest
from rlopt.guests.signatures import keywords_of
from rlopt.playground import race
from rlopt.playground.drawing import (
    FOREGROUND,
    Chart,
    colours,
    figure,
    repeat,
    row_head,
    span,
    table,
)
from rlopt.playground.landscapes import LANDSCAPES, LARGEST_BATCH
from rlopt.settings.parts import label_of
from rlopt.settings.setup import Setup

MAP, CURVE = (0, 0, 600, 400), (600, 0, 360, 400)


def view(
    landscape: str, start: list[float], batch: int | None, rules: dict[str, Any]
) -> dict[str, Any]:
    """Draw the race. `rules` has each optimizer's rate and beta, or None for its default beta."""
    place = LANDSCAPES[landscape]
    begin = tuple(start)
    settings = {opt: _settings(opt, *values) for opt, values in rules.items()}
    paths = {opt: _path(landscape, begin, batch, opt, *values) for opt, values in rules.items()}
    colour_of = colours(paths)
    chart = Chart(MAP, place.window, f"↑ {place.axes[1]}", f"{place.axes[0]} →")
    sampled = not batch and not getattr(place, "has_a_table", True)
    note = f"<p>It has no exact gradient, so these are batches of {LARGEST_BATCH}.</p>" * sampled
    chart.inside.append(_contours(landscape))
    logarithmic = place.value == "f"
    heights = {
        opt: np.log10(np.maximum(path.values, 1e-8)) if logarithmic else path.values
        for opt, path in paths.items()
    }
    low, high = span(
        series[: 1 if paths[opt].diverged else None] for opt, series in heights.items()
    )
    curve = Chart(
        CURVE, (0, race.STEPS, low, high), "log₁₀ f" if logarithmic else "return", "step →"
    )
    rows = []
    for opt, path in paths.items():
        chart.line(path.points[:, 0], path.points[:, 1], colour_of[opt], "path headed")
        curve.line(np.arange(len(path.values)), heights[opt], colour_of[opt], "path")
        warning = f'<b class="diverged">diverged at step {len(path.points)}</b>' * path.diverged
        head = row_head(opt, colour_of[opt], f"<small>lr {path.optimizer.lr:g}</small>{warning}")
        rows.append(
            f"<tr>{head}"
            f"<td><code>{escape(_formula(path.optimizer))}</code></td>"
            f"{'<td class=now></td>' * 4}</tr>"
        )
    x, y = chart.pixels(*begin)[0]
    ring = f'r="7" fill="none" style="stroke:{FOREGROUND}" stroke-width="2"'
    chart.inside.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" {ring}/>')
    legend = {label_of(opt) + " (diverged)" * paths[opt].diverged: colour_of[opt] for opt in paths}
    picture = figure(
        960, 400, f"Paths on {landscape}", legend, chart.svg('class="map"'), curve.svg()
    )
    names = "optimizer", "rule", place.value, "gradient", "momentum", "effective rate"
    keywords = (", ".join(f"{k}={v!r}" for k, v in own.items()) for own in settings.values())
    calls = [f"print(path({landscape!r}, {begin}, {batch}, {text}).points)" for text in keywords]
    return {
        "html": picture + note,
        "below": table(names, rows) + repeat(["from rlopt.playground.race import path", *calls]),
        "steps": [column for path in paths.values() for column in _columns(path)],
        "window": list(place.window),
        "start": start,
    }


@functools.cache
def _settings(opt: str, lr: float, beta: float | None) -> dict[str, Any]:
    settings: dict[str, Any] = {"opt": opt, "lr": lr}
    if beta is not None:
        setup = Setup.of({"opt": opt}, ["opt"])
        optimizer = setup.optimizer()
        if isinstance(optimizer, Guest):
            takes = keywords_of(setup.sources["opt"])
            decays = [name for name in ("beta1", "b1", "momentum", "beta") if name in takes]
        else:
            decays = [name for name in ("beta", "beta1") if name in vars(optimizer)]
        if decays:
            settings["opt_args"] = {decays[0]: beta}
    return settings


@functools.lru_cache(64)
def _path(
    landscape: str, start: Any, batch: int | None, opt: str, lr: float, beta: Any
) -> race.Path:
    return race.path(landscape, start, batch, **_settings(opt, lr, beta))


@functools.cache
def _contours(landscape: str) -> str:
    """Darker is better."""
    heights, levels = (place := LANDSCAPES[landscape]).map()
    chart, size = Chart(MAP, place.window, "", ""), len(heights)
    axes = np.linspace(*place.window[:2], size), np.linspace(*place.window[2:], size)
    bands: Any = contour_generator(*axes, heights, fill_type="OuterOffset")
    shapes = []
    for level in levels:
        parts = zip(*bands.filled(level, heights.max() + 1))
        rings = [ring for points, ends in parts for ring in np.split(points, ends[1:-1])]
        shapes.append(f'<path d="{"".join(f"M{chart.points(*ring.T)}Z" for ring in rings)}"/>')
    look = 'fill="#5b8fc9" fill-opacity=".045" fill-rule="evenodd"'
    look += ' stroke="#5b8fc9" stroke-opacity=".4"'
    return f"<g {look}>{''.join(shapes)}</g>"


def _formula(optimizer: Any) -> str:
    """The equations in its docstring, or else the first line of it."""
    if isinstance(optimizer, Guest):
        return f"{optimizer.__name__}, as its own library defines it"
    lines = inspect.cleandoc(type(optimizer).__doc__ or "").splitlines()
    equations = [line for line in lines if "<-" in line or "taken at" in line]
    sides = (re.split(r" {3,}(?=[\w(]+\S* ?[=(a-z])", line.strip()) for line in equations)
    text = "\n".join(" ".join(side.split()) for two in sides for side in two if side[0] != "(")
    for word, sign in SIGNS.items():
        text = text.replace(word, sign)
    return text or "".join(lines[:1])


SIGNS = {"<-": "←", "theta": "θ", "beta1": "β₁", "beta2": "β₂", "beta": "β", "delta": "δ"}
SIGNS |= {"grad": "g", "eps": "ε", "_hat": "\u0302", "sqrt": "√", "^2": "²", "^t": "ᵗ", " * ": "·"}


def _columns(path: race.Path) -> list[list[str]]:
    """Return the table's four columns, with a text for each step."""
    pairs = path.gradients, path.momenta, path.rates
    texts = [
        [f"{x:.3g}\n{y:.3g}".replace("nan", "–") for x, y in array.tolist()] for array in pairs
    ]
    return [[f"{value:.3g}" for value in path.values.tolist()], *texts]
