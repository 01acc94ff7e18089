"""What all of a comparison's plots share: each contender's colour and dash, and the ticks."""

import colorsys
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from matplotlib.colors import to_hex
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from rlopt.comparison.contenders import Contender
from rlopt.records.plots import COLOURS

LineStyles = dict[str, dict[str, Any]]  # by label
PALETTE = [*reversed(COLOURS.values()), "#8E5BD0", "#A6761D", "#9AAB1E"]
DASHES: Any = ("-", (0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)))
GOLDEN_SECTION = 0.618


def line_styles(contenders: list[Contender]) -> LineStyles:
    """Return a line for each contender, unlike any other's.

    A built-in optimizer keeps its colour. Under --vary, a colour stands for an optimizer, and a
    dash for a combination.
    """
    families = list(dict.fromkeys(contender.family for contender in contenders))
    combinations = len(contenders) // len(families)
    is_a_grid = len(families) > 1 and combinations > 1
    names = families if is_a_grid else [contender.label for contender in contenders]
    own = {name.split(" ")[0]: name for name in reversed(names)}
    chosen = {own[opt]: (colour, _dash(0)) for opt, colour in COLOURS.items() if opt in own}
    if is_a_grid:
        offered = ((colour, _dash(0)) for colour in _colours())
    else:
        offered = ((colour, _dash(k)) for k in itertools.count() for colour in PALETTE)
    spare = (look for look in offered if look not in chosen.values())
    chosen |= {name: next(spare) for name in names if name not in chosen}

    looks = {}
    for number, contender in enumerate(contenders):
        colour, dash = chosen[contender.family if is_a_grid else contender.label]
        if is_a_grid:
            dash = _dash(number % combinations)
        looks[contender.label] = {"color": colour, "linestyle": dash, "gid": f"series-{number}"}
    return looks


def _colours() -> Iterator[str]:
    """Yield the palette, and then further hues, each far from those just before it."""
    yield from PALETTE
    for number in itertools.count(1):
        hue = number * GOLDEN_SECTION % 1
        yield to_hex(colorsys.hsv_to_rgb(hue, 0.65, 0.55 if number % 2 else 0.85))


def _dash(number: int) -> Any:
    """Return one of the usual dashes, or past those a dash that is followed by several dots."""
    if number < len(DASHES):
        return DASHES[number]
    dots, length = divmod(number - len(DASHES), 4)
    return 0, (3 + 3 * length, 1.5, *(1, 1.5) * (2 + dots))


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
