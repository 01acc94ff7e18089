"""The noise in REINFORCE's gradient on CartPole, against the batch size and the baseline.

python -m experiments.variance
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rlopt
from agents.episodes import Array
from experiments.study import BASELINE_COLOURS, FIGURES, Recorder, panels, write
from rlopt.intervals import mean_interval
from rlopt.records.plots import GREY, style
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable

SEEDS = 10
BATCHES = 1, 2, 4, 8, 16, 32, 64
STAGES = 1, 5, 7  # updates, which make a poor, a fair and a nearly perfect policy
WARM_UP = 50  # batches in which a baseline learns, before any gradient counts
SAMPLES = 200  # gradients behind one seed's variance


class Noise(NamedTuple):
    variance: Array  # (seeds,), of one batch's gradient, summed over the parameters
    mean: Array  # (seeds, parameters)


Table = dict[str, dict[int, Noise]]  # by baseline, then by batch size


def policy_after(updates: int) -> Array:
    """From the default job, at seed 0."""
    return rlopt.run(episodes=16 * updates, quiet=True).theta


def play(policy: Array, **settings: Any) -> tuple[Array, list[Array]]:
    """The returns and the gradients of a run in which the policy and its scale are held still."""
    training: Any = Training(Setup.of({"opt": Recorder, **settings}), policy)
    training.actor.features.fit = lambda episodes: None
    list(training.updates())
    return training.history.returns, training.optimizer.gradients


def noise(policy: Array, baseline: str, batch: int, seeds: int = SEEDS) -> Noise:
    settings = {"baseline": baseline, "batch": batch, "episodes": (WARM_UP + SAMPLES) * batch}
    samples = [play(policy, seed=seed, **settings)[1][WARM_UP:] for seed in range(1, seeds + 1)]
    return Noise(np.var(samples, axis=1, ddof=1).sum(axis=1), np.mean(samples, axis=1))


def measure(policy: Array, batches: tuple[int, ...] = BATCHES, seeds: int = SEEDS) -> Table:
    return {
        baseline: {
            batch: noise(policy, baseline, batch, seeds)
            for batch in batches
            if (baseline, batch) != ("leave-one-out", 1)
        }
        for baseline in BASELINE_COLOURS
    }


def signal(table: Table) -> float:
    """|E g|^2, from the largest batches with the default baseline."""
    row = table["leave-one-out"]
    return float((row[max(row)].mean.mean(axis=0) ** 2).sum())


def slopes(row: dict[int, Noise]) -> Array:
    """For each seed, the slope of log variance against log batch size."""
    return np.polyfit(np.log(list(row)), np.log([one.variance for one in row.values()]), 1)[0]


def draw(tables: dict[str, Table], file: Path) -> None:
    figure, row = panels(1, len(tables), 4.2, 4.2)
    for axes in row[1:]:
        axes.sharey(row[0])
    for axes, (title, table) in zip(row, tables.items()):
        for baseline, by_batch in table.items():
            sizes, colour = list(by_batch), BASELINE_COLOURS[baseline]
            variances = np.array([one.variance for one in by_batch.values()])
            axes.plot(sizes, variances, ".", color=colour, alpha=0.35, markersize=4)
            axes.plot(sizes, variances.mean(axis=1), color=colour, label=baseline)
        axes.axhline(signal(table), color=GREY, linestyle="--", label="‖mean gradient‖²")
        axes.set(xscale="log", yscale="log")
        axes.set_xticks(BATCHES, map(str, BATCHES))
        axes.set_xticks([], minor=True)
        style(axes, "episodes in a batch", "variance of the gradient", title)
    row[0].legend(loc="upper right", edgecolor="none")
    write(figure, file)


def main(folder: Path = FIGURES) -> None:
    tables = {}
    for updates in STAGES:
        with repeatable():
            policy = policy_after(updates)
            title = f"After update {updates}: mean return {play(policy, seed=1)[0].mean():.0f}"
            tables[title] = table = measure(policy)
        print(f"{title}, |mean gradient|^2 {signal(table):,.0f}; over {SEEDS} seeds")
        for baseline, row in table.items():
            variance = mean_interval(row[16].variance).text(",.0f")
            slope = mean_interval(slopes(row)).text(".2f")
            print(f"  {baseline:14} variance at batch 16 {variance:28} slope {slope}")
    draw(tables, folder / "variance.png")


if __name__ == "__main__":
    main()
