"""A task as a comparison sees it: a budget, and two returns by which its scores are normalized."""

import contextlib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.comparison.config import SUITES
from rlopt.comparison.isolation import Isolated
from rlopt.comparison.references import measured_references
from rlopt.settings.config import FOLLOW_THE_TASK, Config
from rlopt.settings.setup import Setup
from rlopt.training import assemble, defaults
from rlopt.training.numerics import repeatable

GIVEN = "given with --references"
POINTS = 100  # on a learning curve, at most

# Between references that rlopt measured, a normalized score goes no further than this. So a task
# on which they were badly judged cannot decide the mean over tasks.
LOWEST_SCORE = -1
HIGHEST_SCORE = 2


@dataclass
class Task:
    name: str
    env: str  # as --env takes it
    settings: dict[str, Any]  # what it comes with, from a suite, a preset, or rlopt's defaults
    unit: str  # episodes or steps
    ends: list[int]  # how much of the budget is used at each point of a curve
    threshold: float | None
    low: float  # the returns that count as 0 and 1
    high: float
    references: str  # where those two come from
    is_capped: bool = False  # whether its normalized scores are kept within bounds
    chosen: list[str] = field(default_factory=list)  # those of its settings that are defaults

    @property
    def budget(self) -> int:
        return self.ends[-1]

    @property
    def comes_with(self) -> dict[str, Any]:
        """Return the settings that it has from a suite or a preset."""
        return {name: value for name, value in self.settings.items() if name not in self.chosen}

    def normalized(self, returns: Any) -> Array:
        scores = (np.asarray(returns) - self.low) / (self.high - self.low)
        return scores.clip(LOWEST_SCORE, HIGHEST_SCORE) if self.is_capped else scores


def measured(
    name: str,
    comes_with: dict[str, Any],
    settings: dict[str, Any],
    references: tuple[float, float] | None,
) -> Task:
    """Return a new task. Neither its references nor its defaults depend on any contender."""
    shared = Setup.of({k: v for k, v in settings.items() if k not in ("opt", "opt_args", "lr")})
    with repeatable(), Isolated.of(shared.sources).fresh() as sources:
        fresh = Setup(shared.config, sources)
        with contextlib.closing(assemble.make_environment(fresh)) as environment:
            config = defaults.settled(fresh, environment)[0].config
            threshold = environment.threshold
    chosen = {name: getattr(config, name) for name in FOLLOW_THE_TASK if name in shared.chosen}

    if config.steps:
        unit = "steps"
        ends = curve_ends(config.steps, -(-config.steps // 50))
    else:
        unit = "episodes"
        asked = Config(episodes=settings.get("episodes")).episodes or config.episodes or 0
        ends = curve_ends(asked, config.batch)

    is_measured = not references and "references" not in comes_with
    if is_measured:
        low, high, source = measured_references(settings | {unit: ends[-1]}, config, threshold)
    else:
        low, high = references or comes_with["references"]
        source = GIVEN if references else "the suite's references"
    return Task(
        name=name,
        env=config.env,
        settings=comes_with | chosen,
        unit=unit,
        ends=ends,
        threshold=threshold,
        low=low,
        high=high,
        references=source,
        is_capped=is_measured,
        chosen=list(chosen),
    )


def curve_ends(budget: int, first: int) -> list[int]:
    """Multiples of `first`, and the budget itself. Early training gets the finer points."""
    count = -(-budget // first)
    ends = np.arange(1, count + 1) if count <= POINTS else np.geomspace(1, count, POINTS)
    return list(np.unique(np.minimum(ends.round().astype(int) * first, budget)).tolist())


def suite(name: str) -> dict[str, dict[str, Any]]:
    """Each task's settings, and its `references`."""
    tasks = tomllib.loads(Path(__file__).with_name("suites.toml").read_text("utf-8"))
    return {k: v | {"episodes": int(v["episodes"] * SUITES[name])} for k, v in tasks.items()}
