"""A task as a comparison sees it: a budget, and two returns by which its scores are normalized."""

import contextlib
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.comparison.config import SUITES
from rlopt.comparison.isolation import Isolated
from rlopt.comparison.space import rounded
from rlopt.comparison.unit_rates import untrained_run
from rlopt.settings.config import FOLLOW_THE_TASK, Config
from rlopt.settings.setup import Setup
from rlopt.settings.sources import presets
from rlopt.training.defaults import completed
from rlopt.training.numerics import repeatable

UNTRAINED = 200  # episodes behind a reference, or a run's budget if that is less
POINTS = 100  # on a learning curve, at most


@dataclass
class Task:
    name: str
    env: str  # as --env takes it
    settings: dict[
        str, Any
    ]  # what it comes with, from a suite, a preset, or rlopt's defaults for it
    unit: str  # episodes or steps
    ends: list[int]  # how much of the budget is used at each point of a curve
    threshold: float | None
    low: float  # the returns that count as 0 and 1
    high: float
    references: str  # where those two come from

    @property
    def budget(self) -> int:
        return self.ends[-1]

    def normalized(self, returns: Any) -> Array:
        return (np.asarray(returns) - self.low) / (self.high - self.low)


def measured(name: str, comes_with: dict[str, Any], settings: dict[str, Any]) -> Task:
    """Its references depend on no contender, and nor do the defaults that follow the task."""
    shared = Setup.of({k: v for k, v in settings.items() if k not in ("opt", "opt_args", "lr")})
    with repeatable(), Isolated.of(shared.sources).fresh() as sources:
        config = completed(Setup(shared.config, sources)).config
    defaults = {name: getattr(config, name) for name in FOLLOW_THE_TASK if name in shared.chosen}
    comes_with = comes_with | defaults
    if config.steps:
        unit, ends = "steps", curve_ends(config.steps, -(-config.steps // 50))
    else:
        asked = Config(episodes=settings.get("episodes")).episodes or config.episodes or 0
        unit, ends = "episodes", curve_ends(asked, config.batch)
    kept = {k: settings.get(k) for k in ("env", "env_args", "max_episode_steps", "action_mask")}
    kept |= {"action_scale": config.action_scale, "batch": min(10, config.batch)}
    setup = Setup.of(kept | {unit: ends[-1]})
    with repeatable(), Isolated.of(setup.sources).fresh() as sources:
        training = untrained_run(Setup(setup.config, sources), 0)
        with contextlib.closing(training.collector):
            for _ in training.updates():
                if training.history.counts.episodes >= UNTRAINED:
                    break
    returns = training.history.returns if training.history.counts.episodes else np.zeros(1)
    low, threshold = rounded(returns.mean(), 4), training.actor.environment.threshold
    preset = {} if config.env_args else presets().get(setup.config.env, {})
    highs = {
        "the task's threshold": threshold,
        "what its preset reaches": preset.get("reaches"),
        "the best of those": float(returns.max()),
        "1 above that": low + 1,
    }
    source, high = next((k, v) for k, v in highs.items() if v is not None and v > low)
    references = f"the mean of {len(returns)} untrained episodes, and {source}"
    if "references" in comes_with:
        (low, high), references = comes_with["references"], "the suite's references"
    return Task(name, setup.config.env, comes_with, unit, ends, threshold, low, high, references)


def curve_ends(budget: int, first: int) -> list[int]:
    """Multiples of `first`, and the budget itself. Early training gets the finer points."""
    count = -(-budget // first)
    ends = np.arange(1, count + 1) if count <= POINTS else np.geomspace(1, count, POINTS)
    return list(np.unique(np.minimum(ends.round().astype(int) * first, budget)).tolist())


def suite(name: str) -> dict[str, dict[str, Any]]:
    """Each task's settings, and its `references`."""
    tasks = tomllib.loads(Path(__file__).with_name("suites.toml").read_text("utf-8"))
    return {k: v | {"episodes": int(v["episodes"] * SUITES[name])} for k, v in tasks.items()}
