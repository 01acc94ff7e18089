"""Find the returns that count as 0 and 1 on a task: that of no training, and that of success."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.comparison.isolation import Isolated
from rlopt.comparison.space import rounded
from rlopt.comparison.unit_rates import untrained_run
from rlopt.errors import UserError
from rlopt.settings.config import NAMES, Config
from rlopt.settings.setup import Setup
from rlopt.settings.sources import presets
from rlopt.training.history import Counts
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable

OF_THE_TASK = ("env", "env_args", "max_episode_steps", "action_mask", "episodes", "steps")
UNTRAINED = 200  # episodes behind the low reference, or a run's budget if that is less
LEARNERS = ("reinforce", "natural", "ppo")
MOST_STEPS = 100_000  # in each learner's run, which otherwise has the task's budget
CLEARLY = 3  # standard errors, by which a learner has to beat the untrained policy


def measured_references(
    settings: dict[str, Any], config: Config, threshold: float | None
) -> tuple[float, float, str]:
    """Return both references, and where they come from. `config` has the settings resolved."""
    task = {name: settings.get(name) for name in OF_THE_TASK}
    task["action_scale"] = config.action_scale
    untrained = _returns(
        task | {"batch": min(10, config.batch)},
        start=lambda setup: untrained_run(setup, 0),
        is_enough=lambda counts: counts.episodes >= UNTRAINED,
    )
    if not len(untrained):
        untrained = np.zeros(1)
    low = rounded(untrained.mean(), 4)

    is_as_published = not config.env_args and settings.get("max_episode_steps") is None
    reaches = presets().get(config.env, {}).get("reaches") if is_as_published else None
    if threshold is not None and threshold > low:
        high, source = threshold, "the task's threshold"
    elif reaches is not None and reaches > low:
        high, source = reaches, "what its preset reaches"
    elif (learned := _learned(task, config, untrained)) > low:
        high, source = learned, "the best that one of rlopt's learners reached at its defaults"
    elif untrained.max() > low:
        high, source = float(untrained.max()), "the best of those"
    else:
        high, source = low + 1, "1 above that"
    return low, high, f"the mean of {len(untrained)} untrained episodes, and {source}"


def _learned(task: dict[str, Any], config: Config, untrained: Array) -> float:
    """Return the best learner's mean at its end, or minus infinity if none clearly learned."""
    if config.policy in NAMES["policy"]:
        task = task | {"policy": config.policy, "hidden": config.hidden}
    best = -np.inf
    for agent in LEARNERS:
        with contextlib.suppress(UserError):  # The contenders' own runs will say what is wrong.
            returns = _returns(
                task | {"agent": agent},
                start=Training.started,
                is_enough=lambda counts: counts.steps >= MOST_STEPS,
            )
            last = returns[-max(2, len(returns) // 5) :]
            if len(last) < 2:
                continue
            error = np.sqrt(last.var() / len(last) + untrained.var() / len(untrained))
            if last.mean() - untrained.mean() > CLEARLY * error:
                best = max(best, rounded(last.mean(), 4))
    return best


def _returns(
    settings: dict[str, Any],
    start: Callable[[Setup], Training],
    is_enough: Callable[[Counts], bool],
) -> Array:
    """Return the returns of one run, which is played until it ends or has done enough."""
    setup = Setup.of(settings)
    with repeatable(), Isolated.of(setup.sources).fresh() as sources:
        training = start(Setup(setup.config, sources))
        with contextlib.closing(training.collector):
            for _ in training.updates():
                if is_enough(training.history.counts):
                    break
    return training.history.returns
