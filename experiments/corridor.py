"""REINFORCE on the short corridor, where the objective is known exactly.

python -m experiments.corridor
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from agents.episodes import Array
from experiments.corridor_env import BEST_P, exact_value
from experiments.study import BASELINE_COLOURS, FIGURES, panels, write
from rlopt.intervals import mean_interval
from rlopt.records.plots import style
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

SEEDS = 60
START_P = 0.05
# The features are the one state's one-hot and the constant, so p(right) = sigmoid(sum of theta).
CORRIDOR: dict[str, Any] = {
    "env": "experiments.corridor_env:ShortCorridor-v0",
    "policy": "sigmoid",
    "gamma": 1.0,
    "max_episode_steps": 1000,
}

# An update after every episode, at a small rate and at one 16 times as large.
QUICK: dict[str, Any] = {"batch": 1, "episodes": 1000}
CONTENDERS = ("none", 2**-13), ("none", 2**-9), ("value", 2**-9)
MARKS = [0, 10, 30, 100]  # the episodes that the figure numbers

# To settle on the optimum, the rate has to fall.
SETTLING: dict[str, Any] = {"batch": 32, "episodes": 16_000, "schedule": "linear"}
SETTLING_LR, SETTLING_SEEDS = 0.005, 10


class Contender(NamedTuple):
    baseline: str
    lr: float
    paths: Array  # (seeds, updates + 1), p(right) before the first update and after each

    def label(self) -> str:
        return f"baseline {self.baseline}, lr {self.lr:.2g}"

    def late(self) -> Array:
        """The second half of each path."""
        return self.paths[:, self.paths.shape[1] // 2 :]

    def spread(self) -> Array:
        """For each seed, the root mean square distance of p from the optimum, late in the run."""
        return np.sqrt(((self.late() - BEST_P) ** 2).mean(axis=1))


def starting_at(p: float) -> Array:
    return np.array([0, logit(p)])


def train(baseline: str, lr: float, seeds: int, **settings: Any) -> Contender:
    paths = []
    for seed in range(seeds):
        own = {"opt": "sgd", "lr": lr, "baseline": baseline, "seed": seed}
        training = Training(Setup.of(CORRIDOR | settings | own), starting_at(START_P))
        paths.append([START_P, *(expit(training.theta.sum()) for _ in training.updates())])
    return Contender(baseline, lr, np.array(paths))


def draw(contenders: list[Contender], file: Path) -> None:
    figure, grid = panels(2, len(contenders), 4.2, 3.3)
    p = np.linspace(0.045, 0.97, 300)
    for (landscape, chances), contender in zip(grid.T, contenders):
        colour, ends = BASELINE_COLOURS[contender.baseline], contender.paths[:, -1]
        middle = np.median(contender.paths, axis=0)
        landscape.plot(logit(p), exact_value(p), color="black", linewidth=1, label="exact J(θ)")
        marks = middle[MARKS]
        landscape.plot(
            logit(marks), exact_value(marks), "o", c="w", mec="k", label="median, by episode"
        )
        for episode, mark in zip(MARKS, marks):
            at = logit(mark), exact_value(mark)
            landscape.annotate(episode, at, (-5, 2), textcoords="offset points", ha="right")
        dots = {"color": colour, "alpha": 0.6, "markersize": 8}
        landscape.plot(logit(ends), exact_value(ends), ".", label="each run's end", **dots)
        landscape.set(xlim=(-3.7, 3.7), ylim=(-90, 0))
        landscape.legend(loc="lower center", edgecolor="none")
        style(landscape, "θ, the logit of p(right)", "J", contender.label())

        chances.plot(contender.paths.T, color=colour, linewidth=0.5, alpha=0.4)
        chances.plot(middle, color="black", label="median")
        chances.axhline(BEST_P, color="black", linestyle="--", linewidth=1, label="2 − √2")
        chances.set_ylim(0, 1)
        chances.legend(loc="lower right", edgecolor="none", ncols=2)
        style(chances, "episode", "p(right)")
    write(figure, file, dpi=100)


def main(folder: Path = FIGURES) -> None:
    contenders = [train(baseline, lr, SEEDS, **QUICK) for baseline, lr in CONTENDERS]
    print(f"In the second half of {QUICK['episodes']:,} episodes, over {SEEDS} seeds")
    for contender in contenders:
        p, spread = (
            mean_interval(x).text(".3f")
            for x in (contender.late().mean(axis=1), contender.spread())
        )
        value = mean_interval(exact_value(contender.late()).mean(axis=1)).text(".2f")
        print(f"  {contender.label():28} p {p}, off the optimum by {spread}, J {value}")
    draw(contenders, folder / "corridor.png")

    print(f"After {SETTLING['episodes']:,} episodes at a falling rate, over {SETTLING_SEEDS} seeds")
    for baseline in BASELINE_COLOURS:
        ends = train(baseline, SETTLING_LR, SETTLING_SEEDS, **SETTLING).paths[:, -1]
        p, value = (mean_interval(x).text(".3f") for x in (ends, exact_value(ends)))
        print(f"  {baseline:14} p {p}, J {value}")
    print(f"  {'the optimum':14} p {BEST_P:.3f}, J {exact_value(BEST_P):.3f}")


if __name__ == "__main__":
    main()
