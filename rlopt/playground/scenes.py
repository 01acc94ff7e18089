"""A scene says what a figure is to show: a race on a landscape, or training on a task."""

from dataclasses import dataclass, fields
from typing import Any

STEPS = 100  # in a race, at most
FIGURES = ("kl", "gradient_norm", "entropy")  # those of a run that the page can show


@dataclass(frozen=True)
class Racer:
    """This is one optimizer in a race. What is None is chosen to suit the rule."""

    label: str
    opt: str
    start: tuple[float, float]
    lr: float | None = None
    beta: float | None = None
    batch: int | None = None  # None stands for the exact gradient.
    baseline: str | None = None


@dataclass(frozen=True)
class Race:
    landscape: str
    racers: tuple[Racer, ...]
    earlier: tuple[Racer, ...] = ()  # as they were before the last change
    steps: int = STEPS
    seeds: int = 1
    panels: tuple[str, ...] = ("map", "height", "length")  # The first is the large one.


@dataclass(frozen=True)
class Trainee:
    """This is one optimizer in training, with its settings for `rlopt.run`."""

    label: str
    opt: str
    factor: float  # times the default rate
    env: str
    agent: str
    policy: str
    features: str
    batch: int
    episodes: int
    baseline: str | None = None


@dataclass(frozen=True)
class Train:
    trainees: tuple[Trainee, ...]
    seeds: int
    panels: tuple[str, ...]  # below the returns
    earlier: tuple[Trainee, ...] = ()
    filmed: str | None = None  # a trainee's label
    filmed_after: float = 100  # percent of training


def script_for(scene: Race | Train) -> str:
    """Return a program that draws this scene's figure with Matplotlib."""
    view, classes = (
        ("race", "Race, Racer") if isinstance(scene, Race) else ("train", "Train, Trainee")
    )
    lines = [
        "import matplotlib.pyplot as plt",
        "",
        "from rlopt.playground.plot import plot",
        f"from rlopt.playground.scenes import {classes}",
        f"from rlopt.playground.{view}_view import figure_of",
        "",
        f"scene = {type(scene).__name__}(",
    ]
    for name, value in _given(scene).items():
        if name in ("racers", "trainees", "earlier"):
            lines.append(f"    {name}=(")
            lines += [f"        {_call(contender)}," for contender in value]
            lines.append("    ),")
        else:
            lines.append(f"    {name}={value!r},")
    lines += [")", "plot(figure_of(scene))", "plt.show()"]
    return "\n".join(lines)


def _call(contender: Racer | Trainee) -> str:
    keywords = [f"{name}={value!r}" for name, value in _given(contender).items()]
    return f"{type(contender).__name__}({', '.join(keywords)})"


def _given(record: Race | Racer | Train | Trainee) -> dict[str, Any]:
    """Return the fields that differ from their defaults."""
    return {
        field.name: getattr(record, field.name)
        for field in fields(record)
        if getattr(record, field.name) != field.default
    }
