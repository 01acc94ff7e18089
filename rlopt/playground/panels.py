"""A figure is plain data. The page draws it as SVG, and `plot.py` draws it with Matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from agents.episodes import Array
from rlopt.playground.offer import CORE_OPTIMIZERS

N_SPARE_COLOURS = 4


@dataclass
class Axis:
    label: str
    low: float
    high: float
    is_log: bool = False


@dataclass
class Line:
    """A path has a dot at each point. Trails and seeds are thin, and rays start at the origin."""

    kind: Literal["curve", "path", "trail", "seed", "band", "guide", "rays", "arrow", "ring"]
    colour: str
    x: Array
    y: Array
    label: str = ""  # This is written at the line's end.
    is_dashed: bool = False
    is_earlier: bool = False  # A line from before the last change is faint.
    first_step: int | None = None  # In a race, this is the step that the first point belongs to.


@dataclass
class Mark:
    kind: Literal["start", "optimum", "exit"]
    x: float
    y: float
    label: str
    colour: str = "ink"


@dataclass
class Relief:
    """This is a contour map. Each level's region has all the points that are better than it."""

    height: str
    levels: Array  # from the worst to the best
    regions: list[list[Array]]  # the rings that bound each region, each (points, 2)


@dataclass
class Panel:
    name: str
    title: str
    note: str  # how to read it
    x: Axis
    y: Axis
    lines: list[Line] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    relief: Relief | None = None
    is_to_scale: bool = False  # whether a unit is as long on one axis as on the other


@dataclass
class Key:
    colour: str
    text: str
    is_earlier: bool
    is_dashed: bool = False


@dataclass
class Figure:
    title: str
    panels: list[Panel]  # The first is the large one.
    keys: list[Key]


def colours_of(labels: Sequence[str]) -> dict[str, str]:
    """Return each label's colour, by the name that the page and `plot.py` know it by."""
    others = [label for label in dict.fromkeys(labels) if label not in CORE_OPTIMIZERS]
    spares = {label: f"spare{k % N_SPARE_COLOURS}" for k, label in enumerate(others)}
    return {label: spares.get(label, label) for label in labels}


def key_for(
    label: str,
    colour: str,
    is_earlier: bool,
    facts: Sequence[str],
    circumstances: Mapping[str, str],
    everyones: Sequence[Mapping[str, str]],
) -> Key:
    """Name a line by its facts, and by those circumstances that not every line shares."""
    words = [label, *facts]
    for name, text in circumstances.items():
        if any(others[name] != text for others in everyones):
            words.append(text)
    prefix = "before: " if is_earlier else ""
    return Key(colour, prefix + ", ".join(words), is_earlier)


def baseline_in_words(name: str) -> str:
    """Return what a key says of this baseline, in the words that the lesson's controls use."""
    plain = {"none": "no baseline", "leave-one-out": "other episodes as baseline"}
    return plain.get(name, f"{name} baseline")


def axis_around(values: Sequence[Array], label: str = "") -> Axis:
    """Return an axis with round ends that holds these values. So a small change seldom moves it."""
    every = np.concatenate(values, axis=None)
    every = every[np.isfinite(every)]
    low = float(every.min(initial=0))
    high = float(every.max(initial=0))
    if low == high:
        return Axis(label, -1, 1)
    unit = 10 ** np.floor(np.log10(high - low)) / 2
    return Axis(label, unit * np.floor(low / unit), unit * np.ceil(high / unit))
