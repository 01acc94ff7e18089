"""Learning curves over seeds, the figures that explain them, a film, and the fair comparison."""

import base64
import contextlib
import functools
import json
import time
from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.command_line import shell_command
from rlopt.comparison.runner import compare_optimizers
from rlopt.errors import UserError
from rlopt.intervals import mean_band, mean_interval
from rlopt.playground.drawing import Chart, colours, figure, repeat, row_head, span, table
from rlopt.records.video import film
from rlopt.runner import run as train
from rlopt.settings import flag
from rlopt.settings.parts import label_of
from rlopt.settings.setup import Setup
from rlopt.training.defaults import completed
from rlopt.training.figures import values_of
from rlopt.training.loop import Training
from rlopt.training.result import Run

POINTS = 50  # on a curve, at most
WATCHED = 3  # seeds whose figures are worked out, which costs more than the training
FIGURES = {
    "kl": "log₁₀ KL of a step",
    "signal_to_noise": "signal to noise",
    "zero_gradients": "share of zero gradients",
}
Show = Callable[[dict[str, Any] | None], None]


class Curve(NamedTuple):
    returns: Array  # one for each episode of the budget, as a comparison would count it
    diverged: bool
    figures: Array  # (points, figures)


def view(
    show: Show,
    settings: dict[str, Any],
    factors: dict[str, float],
    seeds: int,
    filmed: int | None,
    compare: bool,
) -> dict[str, Any]:
    """`factors` multiply each optimizer's default rate. `filmed` is a percentage of training."""
    if not factors:
        raise UserError("Tick an optimizer.")
    runs = {
        opt: settings | {"opt": opt, "lr": _rate(json.dumps(settings), opt, by)}
        for opt, by in factors.items()
    }
    curves: dict[str, list[Curve]] = {opt: [] for opt in runs}
    shown = time.monotonic()
    for seed in range(seeds):
        for opt, own in runs.items():
            curves[opt].append(_curve(json.dumps(own), seed))
            show(None)
        if time.monotonic() > shown + 1:
            show(_drawn(runs, curves, _progress("Training", seed + 1, seeds)) | {"busy": True})
            shown = time.monotonic()
    result = _drawn(runs, curves)
    if filmed is not None:
        show(result | {"busy": True})
        result["html"] += "".join(_film(json.dumps(own), filmed) for own in runs.values())
    if compare:
        result["html"] = _verdict(show, result, settings, list(runs)) + result["html"]
    return result


@functools.cache
def _rate(settings: str, opt: str, factor: float) -> float:
    return float(f"{factor * (_setup(settings, opt).config.lr or 0):.3g}")


@functools.lru_cache(16)
def _setup(settings: str, opt: str | None = None) -> Setup:
    return completed(Setup.of(json.loads(settings) | ({"opt": opt} if opt else {})))


@functools.lru_cache(2000)
def _curve(settings: str, seed: int) -> Curve:
    setup = _setup(settings)
    ends = _ends(setup)
    training = Training.started(setup.with_(seed=seed))
    watched_starts = set(ends - setup.config.batch) if seed < WATCHED else set()
    rows = []
    with contextlib.closing(training.collector):
        for figures in training.updates(lambda: training.history.counts.episodes in watched_starts):
            if figures:
                rows.append([values_of(figures).get(name, np.nan) for name in FIGURES])
    rows += [[np.nan] * len(FIGURES)] * (len(ends) - len(rows))
    run = Run.of(training)
    return Curve(run.returns_until(int(ends[-1])), run.status == "diverged", np.array(rows))


def _ends(setup: Setup) -> Array:
    """The episode at which each point of a curve ends."""
    updates = (setup.config.episodes or 0) // setup.config.batch
    return (
        np.linspace(0, updates, min(updates, POINTS) + 1)[1:].round().astype(int)
        * setup.config.batch
    )


def _drawn(runs: dict[str, Any], curves: dict[str, list[Curve]], note: str = "") -> dict[str, Any]:
    """Return the view of these curves: their charts, and below them a table."""
    ends, colour_of = _ends(_setup(json.dumps(next(iter(runs.values()))))), colours(runs)
    bands, means, rows, legend = {}, {}, [], {}
    for opt, some in curves.items():
        whole = np.array([curve.returns for curve in some])
        points = np.add.reduceat(whole, np.append(0, ends[:-1]), axis=1) / np.diff(ends, prepend=0)
        bands[opt] = mean_band(points)
        means[opt] = np.ma.masked_invalid([c.figures for c in some]).mean(axis=0).filled(np.nan).T
        means[opt][0] = np.log10(np.clip(means[opt][0], 1e-8, 1e3))
        diverged = sum(curve.diverged for curve in some)
        legend[label_of(opt) + " (diverged)" * bool(diverged)] = colour_of[opt]
        scores = [mean_interval(part.mean(axis=1)).text() for part in (whole, whole[:, -100:])]
        fate = f'<b class="diverged">{diverged} of {len(some)}</b>' if diverged else "none"
        cells = "".join(f"<td>{cell}</td>" for cell in (f"{runs[opt]['lr']:g}", *scores, fate))
        rows.append(f"<tr>{row_head(opt, colour_of[opt])}{cells}</tr>")

    title = f"return: mean of {len(some)} seed{'s, with its 95% interval' * (len(some) > 1)}"
    charts = [Chart((0, 0, 960, 280), (0, ends[-1], *span(bands.values())), title, "episodes →")]
    for opt, (mean, low, high) in bands.items():
        charts[0].band(ends, low, high, colour_of[opt])
        charts[0].line(ends, mean, colour_of[opt])
    for k, name in enumerate(FIGURES.values()):
        window = 0, ends[-1], *span(mean_figures[k] for mean_figures in means.values())
        charts.append(Chart((320 * k, 290, 320, 190), window, name, ""))
        for opt, mean_figures in means.items():
            charts[-1].line(ends, mean_figures[k], colour_of[opt])
    names = "optimizer", "lr", "mean return [95%]", "last 100 [95%]", "diverged"
    commands = [
        shell_command("python", "-m", "rlopt.train", *_flags(own), "--seed", 0)
        for own in runs.values()
    ]
    return {
        "html": note
        + figure(960, 470, "Learning curves", legend, *(chart.svg() for chart in charts)),
        "below": table(names, rows)
        + repeat([f"# and so on, up to --seed {len(some) - 1}", *commands]),
    }


@functools.lru_cache(32)
def _film(settings: str, percent: int) -> str:
    own = json.loads(settings)
    episodes = own["episodes"] * percent // 100
    brief = {"episodes": episodes} if episodes else {"episodes": 1, "lr": 0}
    run = train(**own | brief, quiet=True)
    title = escape(f"{label_of(own['opt'])} after {len(run.returns) if episodes else 0:,} episodes")
    try:
        gif = base64.b64encode(film(run, steps=500, thinning=3)).decode()
    except UserError as error:
        return f"<p>{escape(str(error).removeprefix('--video: '))}</p>"
    image = f'<img alt="{title}" src="data:image/gif;base64,{gif}">'
    return f"<figure>{image}<figcaption>{title}</figcaption></figure>"


def _verdict(show: Show, drawn: dict[str, Any], settings: dict[str, Any], opts: list[str]) -> str:
    shown = 0.0

    def follow(done: int, expected: int) -> None:
        nonlocal shown
        if time.monotonic() > shown + 0.3:
            bar, shown = _progress("Tuning and comparing", done, expected), time.monotonic()
            show(drawn | {"html": bar + drawn["html"], "busy": True})

    follow(0, 1)
    result = compare_optimizers(opts, **settings, callback=follow, quiet=True)
    command = shell_command("python", "-m", "rlopt.compare", "--opts", *opts, *_flags(settings))
    sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in result.verdict)
    return f'<div class="verdict" role="status">{sentences}<pre>{escape(command)}</pre></div>'


def _progress(what: str, done: int, total: int) -> str:
    bar = f'<progress value="{done}" max="{total}"></progress>'
    return f'<label class="progress">{what} {bar} {done:,} of {total:,}</label>'


def _flags(settings: dict[str, Any]) -> list[Any]:
    return [word for name, value in settings.items() for word in (flag(name), value)]
