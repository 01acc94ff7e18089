"""The look of every figure. No display is needed."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure

from rlopt.records.files import replacing

if TYPE_CHECKING:  # That module loads SciPy, which a single run's curve does not need.
    from rlopt.intervals import Band

# Okabe and Ito's palette, which colour-blind readers can tell apart, without its pale yellow.
COLOURS = {
    "sgd": "#000000",
    "momentum": "#E69F00",
    "ema": "#56B4E9",
    "nesterov": "#009E73",
    "adagrad": "#CC79A7",
    "rmsprop": "#D55E00",
    "adam": "#0072B2",
}
GREY = "#777777"


def style(axes: Any, xlabel: str = "", ylabel: str = "", title: str = "") -> None:
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.set_title(title, loc="left", fontsize=11, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")


def draw_band(axes: Any, x: Any, band: "Band", opacity: float = 0.15, **line: Any) -> None:
    """Draw a mean curve with these keywords of Matplotlib's, and shade its interval."""
    lone_point = {"marker": "o"} if len(x) == 1 else {}
    (curve,) = axes.plot(x, band.mean, **lone_point | line)
    if opacity:
        shade = {"color": curve.get_color(), "gid": curve.get_gid(), "alpha": opacity}
        axes.fill_between(x, band.low, band.high, linewidth=0, **shade)


def save(figure: Figure, path: Path, dpi: int = 150) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=dpi)
