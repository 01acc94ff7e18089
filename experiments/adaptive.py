"""Adaptive steps: what AdaGrad, RMSProp and Adam's bias correction each change.

python -m experiments.adaptive
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlopt
from agents.episodes import Array
from experiments.study import FIGURES, best_rate, panels, write
from rlopt.intervals import mean_band, mean_interval
from rlopt.optimizers import OPTIMIZERS, Adam, Optimizer
from rlopt.playground.surfaces import descend
from rlopt.records.plots import COLOURS, GREY, draw_band, style

SEEDS = 20
SHARES = np.geomspace(0.5, 0.005, 5)  # of the examples in which a feature is 1, not 0
EACH = 8  # features with each share
RATES = 2.0 ** np.arange(-8, 1.5, 0.5)

# Gradients that are ten times smaller from step 200 on.
FADING = np.repeat([1.0, 0.1], 200)

TEXTBOOK_LR = 0.001
CARTPOLE_RATES = Adam.lr, 0.01, TEXTBOOK_LR


class SparseFit(NamedTuple):
    lr: float
    errors: Array  # (seeds, len(SHARES)), the mean squared error of the weights with each share


class CartPole(NamedTuple):
    curves: Array  # (seeds, updates), each batch's mean return
    final: Array  # (seeds,), the mean of the last 100 returns
    moved: Array  # (seeds,), the largest |theta_i| at the end


def weight_errors(optimizer: Optimizer, seed: int, examples: int = 2000) -> Array:
    """One pass of linear regression, an example at a time. Every true weight is 1 or -1."""
    rng = np.random.default_rng(seed)
    x = (rng.random((examples, len(SHARES) * EACH)) < SHARES.repeat(EACH)).astype(float)
    truth = rng.choice([-1.0, 1.0], x.shape[1])
    data = zip(x, x @ truth + rng.normal(0, 0.3, examples))

    def gradient(w: Array) -> Array:
        features, target = next(data)
        return (features @ w - target) * features

    w = descend(optimizer, gradient, np.zeros(x.shape[1]), examples)[-1]
    return ((w - truth) ** 2).reshape(-1, EACH).mean(axis=1)


def sparse_fit(name: str, seeds: int = SEEDS, rates: Array = RATES) -> SparseFit:
    """At the rate with the lowest error on five seeds of its own."""

    def errors(lr: float, chosen: range) -> Array:
        return np.array([weight_errors(OPTIMIZERS[name](lr=lr), seed) for seed in chosen])

    lr = best_rate(rates, lambda lr: errors(lr, range(1000, 1005)).mean())
    return SparseFit(lr, errors(lr, range(seeds)))


def effective_rates(optimizer: Optimizer, gradients: Array) -> Array:
    """Each step over its gradient, in units of lr. For SGD that is always 1."""
    steps = [optimizer.step(np.zeros(1), gradient)[0] for gradient in gradients[:, None]]
    return np.array(steps) / gradients / optimizer.lr


def uncorrected_adam() -> Adam:
    """Adam with its clock so far ahead that both corrections, 1 - beta^t, are exactly 1."""
    adam = Adam()
    adam.t = 10**9
    return adam


def cartpole(lr: float, seeds: int = SEEDS) -> CartPole:
    runs = [rlopt.run(opt="adam", lr=lr, seed=seed, quiet=True) for seed in range(seeds)]
    return CartPole(
        np.array([run.returns.reshape(-1, run.config.batch).mean(axis=1) for run in runs]),
        np.array([run.final_return for run in runs]),
        np.array([abs(run.theta).max() for run in runs]),
    )


def draw(
    fits: dict[str, SparseFit],
    rates: dict[str, Array],
    corrections: dict[str, Array],
    trained: dict[float, CartPole],
    file: Path,
) -> None:
    figure, grid = panels(2, 2, 5.5, 3.6)
    sparse, fading, bias, learning = grid.flat
    for name, fit in fits.items():
        label = f"{name} at lr {fit.lr:.2g}"
        draw_band(
            sparse,
            100 * SHARES,
            mean_band(fit.errors),
            color=COLOURS[name],
            marker="o",
            label=label,
        )
    sparse.set(xscale="log", yscale="log")
    sparse.set_xticks([], minor=True)
    sparse.set_xticks(100 * SHARES, [f"{100 * share:.2g}%" for share in SHARES])
    title = "One rate cannot suit both rare and common features"
    style(sparse, "examples that have the feature", "squared error of its weight", title)

    for name, values in rates.items():
        fading.semilogy(range(1, len(values) + 1), values, color=COLOURS[name], label=name)
    fading.axvspan(len(FADING) / 2, len(FADING), color=GREY, alpha=0.1, label="gradient 0.1, not 1")
    style(fading, "step", "step / (lr × gradient)", "RMSProp's rate recovers, AdaGrad's cannot")

    for (label, values), dashes in zip(corrections.items(), ("-", "--")):
        bias.semilogx(range(1, len(values) + 1), values, dashes, color=COLOURS["adam"], label=label)
    bias.set_ylim(0, None)
    style(bias, "step", "step / lr", "Adam's steps on a constant gradient")

    for (lr, result), dashes in zip(trained.items(), ("-", "--", ":")):
        updates, label = range(1, result.curves.shape[1] + 1), f"lr {lr:g}"
        draw_band(
            learning,
            updates,
            mean_band(result.curves),
            color=COLOURS["adam"],
            linestyle=dashes,
            label=label,
        )
    style(learning, "update", "mean return", "Adam on CartPole")
    for axes in grid.flat:
        axes.legend(edgecolor="none")
    write(figure, file)


def main(folder: Path = FIGURES) -> None:
    fits = {name: sparse_fit(name) for name in ("sgd", "adagrad")}
    print(f"Squared error of a weight, over {SEEDS} seeds")
    for name, fit in fits.items():
        columns = fit.errors[:, 0], fit.errors[:, -1], fit.errors.mean(axis=1)
        common, rare, overall = (mean_interval(column).text(".4f") for column in columns)
        print(f"  {name} at lr {fit.lr:.2g}: commonest {common}, rarest {rare}, all {overall}")

    rates = {name: effective_rates(OPTIMIZERS[name](), FADING) for name in ("adagrad", "rmsprop")}
    for name, values in rates.items():
        before, after = values[len(values) // 2 - 1], values[-1]
        print(f"Effective rate of {name} over lr: {before:.3g} before the drop, {after:.3g} after")

    adams = {"with bias correction": Adam(), "without": uncorrected_adam()}
    corrections = {label: effective_rates(adam, np.ones(5000)) for label, adam in adams.items()}
    for label, values in corrections.items():
        far = np.flatnonzero(values > 1.1).size
        print(
            f"Adam {label}: first step {values[0]:.2f} lr, longest {values.max():.2f} lr, "
            f"{far:,} steps over 1.1 lr"
        )

    trained = {lr: cartpole(lr) for lr in CARTPOLE_RATES}
    print(f"Adam on CartPole, over {SEEDS} seeds")
    for lr, result in trained.items():
        first, final = (mean_interval(x).text(".1f") for x in (result.curves[:, 0], result.final))
        moved = mean_interval(result.moved).text(".3f")
        print(f"  lr {lr:<6g} first batch {first}, last 100 {final}, largest weight {moved}")
    draw(fits, rates, corrections, trained, folder / "adaptive.png")


if __name__ == "__main__":
    main()
