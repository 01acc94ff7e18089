"""Linear regression: what each batch size costs, and what a penalty does to a fit.

python -m experiments.regression
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.episodes import Array
from agents.regularizers import Regularizer
from experiments.study import FIGURES, best_rate, panels, shades, write
from rlopt.intervals import mean_band, mean_interval
from rlopt.optimizers import SGD, Nesterov, Vector
from rlopt.playground.surfaces import descend
from rlopt.records.plots import COLOURS, GREY, draw_band, style

SEEDS = 20
EXAMPLES, NOISE = 2048, 0.5
SCALES = np.geomspace(1, 0.2, 10)  # of the features, so that the condition number is about 25
BATCHES = 1, 32, 64, 128, EXAMPLES
RATES = 2.0 ** np.arange(-8, 1.5, 0.5)
TARGET = 0.05  # a fit is good once its loss is within this share of the lowest possible

POINTS, TERMS, SCATTER = 20, 15, 0.3
GRID = np.linspace(0, 1, 200)
STRENGTHS = np.logspace(-4, -0.5, 8)


class Progress(NamedTuple):
    lr: float
    updates: Array  # (checks,), the updates after which the loss was measured
    excess: Array  # (seeds, checks), the loss over the least-squares loss, less 1

    def updates_needed(self) -> Array:
        """For each seed, the first check at which the fit is good. NaN if there is none."""
        good = self.excess < TARGET
        return np.where(good.any(axis=1), self.updates[good.argmax(axis=1)], np.nan)


def slope(x: Array, y: Array, w: Vector) -> Vector:
    """The gradient of half the mean squared error."""
    return (x @ w - y) @ x / len(y)


def fit_line(batch: int, lr: float, seed: int, updates: Array) -> Array:
    """The excess loss of SGD on this seed's data, after each of these numbers of updates."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(EXAMPLES, len(SCALES))) * SCALES
    y = x.sum(axis=1) + rng.normal(0, NOISE, EXAMPLES)
    passes = -(-updates[-1] * batch // EXAMPLES)
    batches = iter(np.reshape([rng.permutation(EXAMPLES) for _ in range(passes)], (-1, batch)))

    def gradient(w: Vector) -> Vector:
        rows = next(batches)
        return slope(x[rows], y[rows], w)

    weights = descend(SGD(lr=lr), gradient, np.zeros(len(SCALES)), updates[-1])[updates]
    # The loss is a quadratic around the least-squares fit.
    best, (lowest,), *_ = np.linalg.lstsq(x, y)
    return np.vecdot((weights - best) @ (x.T @ x), weights - best) / lowest


def progress(batch: int, seeds: int = SEEDS, rates: Array = RATES, tuning: int = 5) -> Progress:
    """At the rate that is soonest good on `tuning` seeds of its own, and settles well below that.

    A larger rate would hover above the target, and reach it only in a lucky moment.
    """
    most = max(60, 4 * EXAMPLES // batch)
    updates = np.unique(np.geomspace(1, most, 300).round().astype(int))

    def runs(lr: float, chosen: range) -> Progress:
        return Progress(lr, updates, np.array([fit_line(batch, lr, s, updates) for s in chosen]))

    def cost(lr: float) -> float:
        trial = runs(lr, range(1000, 1000 + tuning))
        settles = trial.excess[:, updates > most / 2].mean() < TARGET / 2
        return trial.updates_needed().mean() if settles else np.inf

    return runs(best_rate(rates, cost), range(seeds))


def truth(x: Array) -> Array:
    return np.sin(2 * np.pi * x)


def waves(x: Array) -> Array:
    """(len(x), TERMS) features. The faster a cosine, the more weight it takes to use it."""
    k = np.arange(TERMS)
    return np.cos(np.pi * np.outer(x, k)) / np.maximum(k, 1)


def sample(seed: int) -> tuple[Array, Array]:
    """Noisy points on the true curve, one at random in each of POINTS equal stretches."""
    rng = np.random.default_rng(seed)
    x = (np.arange(POINTS) + rng.random(POINTS)) / POINTS
    return x, truth(x) + rng.normal(0, SCATTER, POINTS)


def fit_curve(seed: int, regularizer: Regularizer, steps: int = 2000) -> Vector:
    x, y = sample(seed)
    features = waves(x)

    def gradient(w: Vector) -> Vector:
        return slope(features, y, w) - regularizer.penalized(0 * w, w)  # which is for ascent

    return descend(Nesterov(lr=0.5, beta=0.98), gradient, np.zeros(TERMS), steps)[-1]


def errors(l2: float, seeds: int = SEEDS) -> Array:
    """(2, seeds) mean squared errors: on the points fitted, and expected on new ones."""
    rows = []
    for seed in range(seeds):
        (x, y), w = sample(seed), fit_curve(seed, Regularizer(l2=l2))
        fresh = np.mean((waves(GRID) @ w - truth(GRID)) ** 2) + SCATTER**2
        rows.append((np.mean((waves(x) @ w - y) ** 2), fresh))
    return np.transpose(rows)


def draw_batches(results: dict[int, Progress], file: Path) -> None:
    figure, (by_update, by_cost) = panels(1, 2, 5.5, 4)
    for (batch, result), colour in zip(results.items(), shades(len(results))):
        label = {1: "single example", EXAMPLES: "full batch"}.get(batch, f"batch of {batch}")
        for axes, x in (by_update, result.updates), (by_cost, result.updates * batch):
            draw_band(axes, x, mean_band(result.excess, geometric=True), color=colour, label=label)
    for axes in by_update, by_cost:
        axes.axhline(TARGET, color=GREY, linestyle="--", linewidth=1, label=f"within {TARGET:.0%}")
        axes.set(xscale="log", yscale="log", ylim=(2e-3, 20))
    by_cost.legend(loc="lower left", edgecolor="none")
    style(by_update, "updates", "loss / lowest loss − 1", "Counted in updates")
    style(by_cost, "gradients of one example computed", title="Counted in work")
    write(figure, file)


def draw_penalty(sweep: dict[float, Array], fits: dict[float, Vector], file: Path) -> None:
    figure, (curves, by_strength) = panels(1, 2, 5.5, 4)
    curves.plot(GRID, truth(GRID), "--", color=GREY, label="truth")
    for (l2, w), colour in zip(fits.items(), shades(len(fits))):
        label = f"l2 = {l2:.2g}" if l2 else "no penalty"
        curves.plot(GRID, waves(GRID) @ w, color=colour, linewidth=2, label=label)
    curves.plot(*sample(0), "o", color="black", markersize=4, label="data")
    curves.legend(loc="upper right", edgecolor="none")
    style(curves, "x", "y", f"{TERMS} weights fitted to {POINTS} points")

    fitted, fresh = np.stack(list(sweep.values()), axis=-1)
    draw_band(
        by_strength, list(sweep), mean_band(fresh), color=COLOURS["rmsprop"], label="new points"
    )
    draw_band(
        by_strength,
        list(sweep),
        mean_band(fitted),
        color=COLOURS["adam"],
        label="the points fitted",
    )
    by_strength.axhline(SCATTER**2, color=GREY, linestyle="--", linewidth=1, label="the noise")
    by_strength.set_xscale("symlog", linthresh=STRENGTHS[0], linscale=0.5)
    by_strength.set(xlim=(0, STRENGTHS[-1]), ylim=(0, 0.3))
    by_strength.legend(loc="upper left", edgecolor="none")
    style(by_strength, "l2", "mean squared error", f"Over {len(fresh)} data sets")
    write(figure, file)


def main(folder: Path = FIGURES) -> None:
    results = {batch: progress(batch) for batch in BATCHES}
    print(f"To come within {TARGET:.0%} of the lowest loss, over {SEEDS} seeds")
    for batch, result in results.items():
        needed = result.updates_needed()
        updates, work = (mean_interval(n).text(",.0f") for n in (needed, needed * batch))
        print(f"  batch {batch:<5} lr {result.lr:<7.2g} updates {updates:22} examples {work}")
    draw_batches(results, folder / "batch_size.png")

    sweep = {l2: errors(l2) for l2 in (0.0, *STRENGTHS)}
    print(f"Mean squared error, over {SEEDS} data sets")
    for l2, both in sweep.items():
        fitted, fresh = (mean_interval(row).text(".3f") for row in both)
        print(f"  l2 {l2:<8.2g} points fitted {fitted}   new points {fresh}")
    best = min(sweep, key=lambda l2: sweep[l2][1].mean())
    fits = {l2: fit_curve(0, Regularizer(l2=l2)) for l2 in (0.0, best, STRENGTHS[-1])}
    draw_penalty(sweep, fits, folder / "regularization.png")


if __name__ == "__main__":
    main()
