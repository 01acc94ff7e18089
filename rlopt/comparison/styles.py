"""What all of a comparison's plots share: each contender's colour and dash, and the ticks."""

from collections.abc import Callable
from typing import Any

from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rlopt.comparison.contenders import Contender
from rlopt.records.plots import COLOURS

LineStyles = dict[str, dict[str, Any]]  # by label
PALETTE = [*reversed(COLOURS.values()), "#8E5BD0", "#A6761D", "#9AAB1E"]
DASHES: Any = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)))


def line_styles(contenders: list[Contender]) -> LineStyles:
    """A built-in optimizer keeps its colour. Under --vary, a dash stands for a combination."""
    families = list(dict.fromkeys(contender.family for contender in contenders))
    by_family, combinations = len(families) > 1, len(contenders) // len(families)
    names = families if by_family else [contender.label for contender in contenders]
    own = {name.split(" ")[0]: name for name in reversed(names)}
    chosen = {own[opt]: (colour, "-") for opt, colour in COLOURS.items() if opt in own}
    spare = ((c, dash) for dash in DASHES for c in PALETTE if (c, dash) not in chosen.values())
    chosen |= {name: next(spare) for name in names if name not in chosen}
    looks = {}
    for number, contender in enumerate(contenders):
        colour, dash = chosen[contender.family if by_family else contender.label]
        if by_family and len(families) <= len(PALETTE):
            dash = DASHES[number % combinations % len(DASHES)]
        looks[contender.label] = {"color": colour, "linestyle": dash, "gid": f"series-{number}"}
    return looks


def compact(x: float, _: Any = None) -> str:
    return f"{x / 1e6:g}M" if x >= 1e6 else f"{x / 1e3:g}k" if x >= 1e3 else f"{x:g}"


def plain_ticks(axis: Any, ticks: int) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda x, _: f"{round(x, 12):z,.10g}".replace("-", "−"))


def log_ticks(axes: Any, text: Callable[[float, Any], str]) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    ticks = LogLocator(subs=(1, 3) if high < 200 * low else (1,), numticks=6)
    axes.xaxis.set(major_locator=ticks, minor_locator=NullLocator())
    axes.xaxis.set_major_formatter(text)
