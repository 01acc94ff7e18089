"""These experiments run the optimizers on simple functions, with no episodes."""

import numpy as np
from matplotlib.axes import Axes

from rlopt.assignment.experiments.design import (
    BEST,
    HIGHEST,
    LAST,
    Axis,
    Experiment,
    Measures,
    Panel,
    Sketch,
    Trial,
)
from rlopt.assignment.experiments.drawing import add_key
from rlopt.assignment.experiments.problems import (
    Problem,
    bowl,
    climb,
    first_distance,
    slope,
    spiky,
)
from rlopt.records.plots import COLOURS, GREY, style

DISTANCE = "distance from the top"
ACROSS = "y / y₀, across the ravine"
NEAREST = 1e-6  # Distances are clipped to this range, so that a figure can show them all.
FURTHEST = 100

RAVINE = bowl(np.array([1.0, 100.0]))
SAFE_RATE = 0.019  # SGD is stable across the ravine below 2 / 100.
UNSAFE_RATE = 0.0205
RAVINE_STEPS = 100
RAVINE_RATES = Axis("step size η", np.arange(0.0015, 0.038, 0.001))
LIGHT_BETA = 0.6
HEAVY_BETA = 0.9
HEAVY_RATE = 0.005


def _steps(count: int, first: int = 0, log: bool = False) -> Axis:
    return Axis("step", np.arange(first, count + 1), log)


def _with_beta(name: str, beta: float) -> dict[str, float]:
    return {} if name == "sgd" else {"beta": beta}


def ravine_path(name: str, lr: float) -> Sketch:
    def draw(axes: Axes, seed: int) -> None:
        path = climb(RAVINE, name, seed, [lr] * 40, **_with_beta(name, LIGHT_BETA))
        points = path.thetas / path.thetas[0]  # Every seed's start is then drawn at (1, 1).
        x, y = np.meshgrid(np.linspace(-0.15, 1.15, 200), np.linspace(-2, 2, 200))
        levels = np.geomspace(0.1, 300, 8)
        axes.contour(x, y, x**2 + 100 * y**2, levels, colors="#bbbbbb", linewidths=0.5)
        axes.plot(*points.T, ".-", color=COLOURS[name], linewidth=0.9, markersize=4)
        axes.plot(1, 1, "o", color=GREY, label="start")
        axes.plot(0, 0, "*", color=COLOURS["rmsprop"], markersize=12, label="top")
        axes.set(xlim=(-0.15, 1.15), ylim=(-2, 2))
        title = f"40 steps of {name}, η {lr}" + f", β {LIGHT_BETA}" * (name != "sgd")
        style(axes, "x / x₀, along the ravine", ACROSS, title)
        axes.grid(False)
        add_key(axes)

    return draw


def in_the_ravine(name: str, lr: float, beta: float) -> Trial:
    def trial(seed: int) -> Measures:
        thetas = climb(RAVINE, name, seed, [lr] * RAVINE_STEPS, **_with_beta(name, beta)).thetas
        return {
            DISTANCE: np.linalg.norm(thetas, axis=1),
            ACROSS: thetas[:, 1] / thetas[0, 1],
        }

    return trial


def ravine_by_rate(name: str) -> Trial:
    def trial(seed: int) -> Measures:
        trials = [in_the_ravine(name, lr, LIGHT_BETA) for lr in RAVINE_RATES.values]
        ends = [at_one_rate(seed)[DISTANCE][-1] for at_one_rate in trials]
        return {f"distance after {RAVINE_STEPS} steps": np.clip(ends, NEAREST, FURTHEST)}

    return trial


def ravine() -> Experiment:
    paths = [("sgd", SAFE_RATE), ("sgd", UNSAFE_RATE), ("momentum", SAFE_RATE)]
    distances = {f"{name}, η {lr}": in_the_ravine(name, lr, LIGHT_BETA) for name, lr in paths}
    swings = {
        name: in_the_ravine(name, HEAVY_RATE, HEAVY_BETA) for name in ("momentum", "nesterov")
    }
    by_rate = {name: ravine_by_rate(name) for name in ("sgd", "momentum", "nesterov")}
    steps = _steps(RAVINE_STEPS)
    colours = COLOURS["sgd"], GREY, COLOURS["momentum"]
    below: list[Panel | Sketch] = [
        Panel("The same three runs", DISTANCE, steps, distances, LAST, log=True, colours=colours),
        Panel(
            f"Every step size, at β {LIGHT_BETA}",
            f"distance after {RAVINE_STEPS} steps",
            RAVINE_RATES,
            by_rate,
            None,
            log=True,
        ),
        Panel(
            f"A heavier ball: β {HEAVY_BETA}, η {HEAVY_RATE}",
            ACROSS,
            steps,
            swings,
            None,
        ),
    ]
    above: list[Panel | Sketch] = [ravine_path(name, lr) for name, lr in paths]
    return Experiment(10, [above, below], (first_distance(RAVINE),))


STALL_STEPS = 1000
STALL_RATE = 0.1
FAR = slope(distance=20, noise=0.05)
NEAR = slope(distance=1, noise=1)


def on_the_slope(problem: Problem, name: str) -> Trial:
    """Each measure is of one parameter, as a mean over the ten."""

    def trial(seed: int) -> Measures:
        path = climb(problem, name, seed, [STALL_RATE] * STALL_STEPS)
        effective = abs(path.steps).sum(axis=1) / abs(path.gradients).sum(axis=1)
        return {
            "distance travelled": (path.thetas[0] - path.thetas[1:]).mean(axis=1),
            "effective step size, |step| / |g|": effective,
            DISTANCE: abs(path.thetas[1:]).mean(axis=1),
        }

    return trial


def stall() -> Experiment:
    far = {name: on_the_slope(FAR, name) for name in ("adagrad", "rmsprop")}
    near = {name: on_the_slope(NEAR, name) for name in ("adagrad", "rmsprop")}
    steps = _steps(STALL_STEPS, first=1)
    log_steps = steps._replace(log=True)
    row: list[Panel | Sketch] = [
        Panel("The top is 20 away", "distance travelled", steps, far, LAST),
        Panel("The same runs", "effective step size, |step| / |g|", log_steps, far, LAST, log=True),
        Panel("The top is 1 away, and g is noisy", DISTANCE, steps, near, LAST, log=True),
    ]
    return Experiment(10, [row], (first_distance(FAR),))


BIAS_STEPS = 100
BIAS_RATE = 0.02
STEADY = slope(distance=100, noise=0.05)
ALMOST_THERE = slope(distance=0.05, noise=1)


def adam(problem: Problem, corrected: bool, beta1: float, beta2: float) -> Trial:
    """Changing the rate at each step undoes the correction, however Adam keeps its state."""
    t = np.arange(1, BIAS_STEPS + 1)
    factors = np.ones(BIAS_STEPS) if corrected else (1 - beta1**t) / np.sqrt(1 - beta2**t)

    def trial(seed: int) -> Measures:
        path = climb(problem, "adam", seed, list(BIAS_RATE * factors), beta1=beta1, beta2=beta2)
        return {
            "|step| / η": abs(path.steps).mean(axis=1) / BIAS_RATE,
            DISTANCE: abs(path.thetas[:-1]).mean(axis=1),
        }

    return trial


def bias() -> Experiment:
    def both(problem: Problem, beta1: float, beta2: float) -> dict[str, Trial]:
        return {
            "uncorrected": adam(problem, False, beta1, beta2),
            "corrected": adam(problem, True, beta1, beta2),
        }

    steps = _steps(BIAS_STEPS, first=1)
    row: list[Panel | Sketch] = [
        Panel(
            "β₁ 0.9, β₂ 0.999",
            "|step| / η",
            steps,
            both(STEADY, 0.9, 0.999),
            HIGHEST,
            limits=(0, 7),
        ),
        Panel(
            "β₁ 0.99, β₂ 0.9",
            "|step| / η",
            steps,
            both(STEADY, 0.99, 0.9),
            HIGHEST,
            limits=(0, 1.2),
        ),
        Panel("As (a), from near the top", DISTANCE, steps, both(ALMOST_THERE, 0.9, 0.999)),
    ]
    return Experiment(10, [row], (first_distance(ALMOST_THERE),))


CURVATURES = np.geomspace(1, 10_000, 20)
CHOICES = {
    "Unequal scales": bowl(CURVATURES),
    "The same, turned": bowl(CURVATURES, turned=True),
    "Rare huge errors": spiky,
}
CHOICE_RATES = Axis("step size η", np.geomspace(1e-5, 10, 25), log=True)
CHOICE_STEPS = 200


def final_distance(problem: Problem, name: str, seed: int, lr: float) -> float:
    """Return the mean distance in the last quarter of the steps."""
    thetas = climb(problem, name, seed, [lr] * CHOICE_STEPS).thetas[-CHOICE_STEPS // 4 :]
    distance = np.nan_to_num(np.linalg.norm(thetas, axis=1).mean(), nan=FURTHEST)
    return float(np.clip(distance, NEAREST, FURTHEST))


def tuned(problem: Problem, name: str) -> Trial:
    def trial(seed: int) -> Measures:
        ends = [final_distance(problem, name, seed, lr) for lr in CHOICE_RATES.values]
        return {"distance near the end": np.array(ends)}

    return trial


def gradient_sizes(problem: Problem) -> Sketch:
    """Return the drawing of 200 gradients at a seed's start, with a dot for each entry."""

    def draw(axes: Axes, seed: int) -> None:
        sizes = abs(climb(problem, "sgd", seed, [0] * CHOICE_STEPS).gradients)
        parameters = np.arange(1, sizes.shape[1] + 1)
        axes.semilogy(parameters, sizes.T, ".", color=GREY)
        axes.set(ylim=(0.1, 30_000), xticks=[1, 5, 10, 15, 20])
        style(axes, "parameter", "|g|", f"{CHOICE_STEPS} gradients at the start")

    return draw


def choose() -> Experiment:
    names = "sgd", "momentum", "adagrad", "rmsprop", "adam"
    above: list[Panel | Sketch] = [
        Panel(
            title,
            "distance near the end",
            CHOICE_RATES,
            {name: tuned(problem, name) for name in names},
            BEST,
            log=True,
        )
        for title, problem in CHOICES.items()
    ]
    below: list[Panel | Sketch] = [gradient_sizes(problem) for problem in CHOICES.values()]

    def start(seed: int) -> float:
        return final_distance(CHOICES["Unequal scales"], "sgd", seed, CHOICE_RATES.values[0])

    return Experiment(8, [above, below], (start,))


EXPERIMENTS = {"ravine": ravine(), "stall": stall(), "bias": bias(), "choose": choose()}
