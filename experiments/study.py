"""What the studies share: a choice of rate, a recorder of gradients, and the frame of a figure."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from agents.episodes import Array
from rlopt.optimizers import Optimizer, Vector
from rlopt.records.plots import COLOURS, GREY, save

FIGURES = Path(__file__).parent / "figures"

# Baselines never share a figure with optimizers, so they can share the palette.
BASELINE_COLOURS = {
    "none": GREY,
    "running": COLOURS["momentum"],
    "value": COLOURS["nesterov"],
    "leave-one-out": COLOURS["adam"],
}


def best_rate(rates: Array, cost: Callable[[float], float]) -> float:
    """The step size with the lowest cost. One that diverges to NaN loses."""
    with np.errstate(all="ignore"):
        return float(rates[np.nanargmin([cost(lr) for lr in rates])])


class Recorder(Optimizer):
    """Stays put and keeps the gradients, so the training loop samples them at a fixed policy."""

    is_self_contained = True  # The loop then need not copy the growing list before every update.

    def __init__(self) -> None:
        super().__init__()
        self.gradients: list[Vector] = []

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.gradients.append(grad)
        return theta


def panels(rows: int, columns: int, width: float = 4.0, height: float = 3.5) -> tuple[Figure, Any]:
    """A figure and its axes. The width and height are one panel's, in inches."""
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns)


def write(figure: Figure, file: Path, dpi: int = 120) -> None:
    save(figure, file, dpi)
    print(f"Drew {file}")


def shades(count: int) -> Array:
    """Colours, dark to light, for the values of one setting."""
    return colormaps["viridis"](np.linspace(0.05, 0.8, count))
