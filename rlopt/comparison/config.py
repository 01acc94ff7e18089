"""The settings that a comparison has on top of a run's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rlopt.settings import Settings, choice, setting, text, whole
from rlopt.settings.arguments import pairs
from rlopt.settings.config import Config
from rlopt.settings.fields import positive, real

MAX_CONTENDERS = 50
MAX_TASKS = 30
MAX_RUNS = 2_000_000
MAX_SEEDS = 1_000_000  # each tuning's seeds start a multiple of this above the first seed
SUITES = {"classic": 1, "quick": 0.25}  # the share of the budgets in suites.toml that each has
METRICS = {
    "mean": "mean return over training",
    "final": "final return",
    "evaluated": "evaluated return",  # This is another name for the final return.
}


def listed(value: Any) -> list[Any]:
    """One thing or several, as a list."""
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]


def entries(value: Any) -> Any:
    """One contender, a sequence of them, or a mapping from labels to them."""
    value = value if isinstance(value, Mapping) else listed(value)
    if not 1 <= len(value) <= MAX_CONTENDERS:
        raise ValueError(f"a list of 1 to {MAX_CONTENDERS} optimizers")
    return value


def alternatives(value: Any) -> dict[str, list[Any]]:
    """Each key's values, from a mapping or from words like `batch=4,16` and `hidden=[8,8],16`."""
    if not isinstance(value, Mapping):
        words = [part for word in listed(value) for part in re.split(r"\s+(?=\w+=)", str(word))]
        value = {}
        for key, _, items in (word.partition("=") for word in words):
            value[key] = value.get(key, []) + _values(key, items)
    table = {key.strip().replace("-", "_"): _values(key, items) for key, items in value.items()}
    if not all(table.values()):
        raise ValueError("settings with their values, written as batch=4,16")
    return table


def _values(key: str, items: Any) -> list[Any]:
    if not isinstance(items, str):
        return listed(items)
    words = re.split(r",(?![^\[(]*[\])])", items)  # at the commas outside brackets
    return [pairs(f"value={word}")["value"] for word in words if word.strip()]


def spans(value: Any) -> dict[str, tuple[float, float]]:
    """For each task's name, two different numbers in rising order."""
    if not isinstance(value, Mapping):
        value = dict(str(word).partition("=")[::2] for word in listed(value))
    table = {}
    for name, items in value.items():
        ends = [real()(end) for end in _values(name, items)]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValueError("written as TASK=LOW,HIGH, with LOW under HIGH")
        table[name] = ends[0], ends[1]
    return table


def margin(value: Any) -> float | str:
    """Read a difference in the score's own units, or a share of the range as text such as "5%"."""
    words = str(value).strip()
    try:
        size = positive(words.removesuffix("%"))
    except ValueError:
        raise ValueError("a difference in score above 0, or a percentage such as 5%") from None
    return f"{size:g}%" if words.endswith("%") else size


def _many(metavar: str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "metavar": metavar}


@dataclass
class Protocol(Settings):
    """Settings of a comparison."""

    opts: Any = setting(
        None,
        entries,
        "the contenders, which are the optimizers to compare, each as NAME or file.py:Class; "
        "adam,beta1=0.5 fixes a value, adam,beta1=0..0.9 tunes it over a range, and "
        "adam,label=Mine gives a label (default: the seven basic optimizers)",
        **_many("OPT"),
    )
    vary: dict[str, list[Any]] = setting(
        {},
        alternatives,
        "run each contender with every combination of these values, "
        "such as batch=4,16 baseline=none,value",
        **_many("K=V,V"),
    )
    suite: str | None = setting(
        None,
        choice(*SUITES),
        "compare on eight built-in tasks: classic, or quick, which trains for a quarter as long",
        metavar="NAME",
    )
    references: dict[str, tuple[float, float]] = setting(
        {},
        spans,
        "the returns that count as 0 and 1 when a task's scores are scaled",
        **_many("ENV=LOW,HIGH"),
    )
    metric: str = setting(
        "mean",
        choice(*METRICS),
        "the score of a run: mean for its mean return over training, or final (also called "
        "evaluated) for its last policy's return",
        metavar="NAME",
    )
    against: str | None = setting(
        None, text, "judge each contender against this one alone", metavar="LABEL"
    )
    margin: float | str = setting(
        "2%",
        margin,
        "the smallest difference that matters: a score, or a percentage of the task's range",
        metavar="SIZE",
    )
    minutes: float | None = setting(
        None,
        positive,
        "keep adding runs until the verdict is clear, for up to this long",
        metavar="N",
    )
    seeds: int = setting(
        100,
        whole(1, MAX_SEEDS),
        "how many runs score each contender in the first round; "
        "if you name this, only --minutes adds more rounds",
        metavar="N",
    )
    tunings: int = setting(
        8,
        whole(1, 100),
        "how many separate searches for each contender's settings the first round has; "
        "if you name this, only --minutes adds more rounds",
        metavar="N",
    )
    trials: int = setting(24, whole(1, 1024), "how many settings each tuning tries", metavar="N")
    tune_seeds: int = setting(
        8,
        whole(0, 10_000),
        "how many runs a tuning gives to each of its best trials; with 0, nothing is tuned",
        metavar="N",
    )
    jobs: int | None = setting(
        None,
        whole(1, 1024),
        "how many worker processes to use (default: one for each core)",
        metavar="N",
    )
    scheduler: str | None = setting(
        None, text, "run on the Dask cluster at this address", metavar="ADDRESS"
    )

    @property
    def repeats(self) -> int:
        """The tunings that take place: each needs a seed to be reported on."""
        return min(self.tunings, self.seeds)


@dataclass
class Shared(Config):
    """Settings of every run."""

    env: Any = setting(
        None,
        listed,
        "the tasks, each a Gymnasium id, module:Env-v0 or file.py:Name (default: CartPole-v1)",
        **_many("NAME"),
    )
