"""The offer is all that the page can choose from.

The page and its address know a part only by its label. So they can never name code to run, other
than what is built in or was named on the command line.
"""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from rlopt.settings.config import NAMES
from rlopt.settings.parts import label_of

UsersParts = dict[str, list[str]]  # the names that the user gave, by their flags

CORE_OPTIMIZERS = ["sgd", "momentum", "ema", "nesterov", "adagrad", "rmsprop", "adam"]
LESSONS_OPTIMIZERS = {"uncorrected-adam": "rlopt.playground.rules:UncorrectedAdam"}
TASKS = ["CartPole-v1", "Acrobot-v1", "Pendulum-v1", "MountainCarContinuous-v0", "FrozenLake-v1"]
LEARNERS_OWN = "the learner's own"
RACE_BATCHES = ["1", "2", "4", "8", "16", "32", "64", "exact"]


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))


RACE_DEFAULTS = _table("landscapes.toml")
LESSON: list[dict[str, Any]] = _table("lesson.toml")["step"]


class Menu(NamedTuple):
    title: str
    options: dict[str, Any]  # what each label stands for
    default: str


class Offer:
    def __init__(self, own: UsersParts) -> None:
        self.own = own
        self.optimizers = _labelled(own.get("opts", []), CORE_OPTIMIZERS)
        baselines = self._parts("baseline", "baseline", [LEARNERS_OWN, *NAMES["baseline"]])
        baselines.options[LEARNERS_OWN] = None
        self.menus = {
            "env": self._parts("env", "task", TASKS),
            "agent": self._parts("agent", "learner", NAMES["agent"]),
            "policy": self._parts("policy", "policy", ["linear", "mlp"]),
            "features": self._parts("features", "features", NAMES["features"]),
            "baseline": baselines,
            "batch": _numbers("batch", [1, 2, 4, 8, 16, 32, 64], default=16),
            "episodes": _numbers("episodes", [320, 640, 1600, 6400], default=640),
            "seeds": _numbers("seeds", [5, 20, 50], default=20),
        }

    def for_the_page(self) -> dict[str, Any]:
        """Return the labels, the lesson, and the settings with which each free view opens."""
        own = self.own.get("opts", [])
        ticked = [label for label, name in self.optimizers.items() if name in own]
        race = {"view": "race", "landscape": "ravine", "opts": _with(ticked, "sgd momentum adam")}
        train = {"view": "train", "opts": _with(ticked, "sgd adam")}
        train |= {key: menu.default for key, menu in self.menus.items()}
        return {
            "optimizers": list(self.optimizers),
            "landscapes": list(RACE_DEFAULTS),
            "batches": RACE_BATCHES,
            "menus": [
                {"key": key, "title": menu.title, "options": list(menu.options)}
                for key, menu in self.menus.items()
            ],
            "views": {"race": race, "train": train},
            "opening": self._opening_view(),
            "lesson": LESSON,
        }

    def _opening_view(self) -> str | None:
        """Return the free view that shows the user's own parts, if there are any."""
        if self.own.get("opts"):
            return "race"
        return "train" if any(self.own.values()) else None

    def _parts(self, flag: str, title: str, built_in: Iterable[str]) -> Menu:
        options = _labelled(self.own.get(flag, []), list(built_in))
        return Menu(title, options, default=next(iter(options)))


def _labelled(own: list[str], built_in: list[str]) -> dict[str, Any]:
    """Return the names by their labels, the user's first. A label that is taken gets a number."""
    names: dict[str, str] = {}
    for name in dict.fromkeys([*own, *built_in]):
        label = name
        if name not in built_in:
            label = stem = "-".join(label_of(name).split())
            count = 1
            while label in names or label in built_in:
                count += 1
                label = f"{stem}-{count}"
        names[label] = name
    return names


def _numbers(title: str, numbers: list[int], default: int) -> Menu:
    return Menu(title, {str(number): number for number in numbers}, str(default))


def _with(ticked: list[str], usual: str) -> str:
    return " ".join(dict.fromkeys([*ticked, *usual.split()]))
