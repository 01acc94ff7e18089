"""Say when a run went wrong, and one thing to try. docs/usage.md gives the tests."""

import math
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np

from agents.episodes import Array
from rlopt.rollout.lengths import ENDLESS
from rlopt.settings.config import NAMES, Config
from rlopt.settings.sources import presets
from rlopt.training.stopping import WINDOW

if TYPE_CHECKING:
    from rlopt.training.result import Run

FEWEST_UPDATES = 10  # A shorter run is too short to be judged.
ENOUGH_EPISODES = 16  # to show how much returns vary
STRETCHES = 20  # The curve is cut into this many, to find its best.
NOTABLE_FALL = 0.2  # of the gain from the start to that best stretch
SURELY = 4  # standard errors, which allows for having picked the best of many stretches
CLEARLY = 2  # standard errors
MOSTLY = 0.95  # the share of the last quarter's episodes that tie, in a run that is stuck
WELL_SHORT = 0.25  # A run that ends this share below its preset's return is told of the preset.
FEWEST_STEPS = 200_000  # that are advised for PPO with a network
FIND_A_RATE = (
    "The rate is this optimizer's own default, which may be far off for this task. To find a good "
    "one, repeat the command with rlopt.compare and --opts in place of rlopt.train and --opt."
)


def advice_for(run: "Run") -> str:
    """Return a sentence or two, or nothing if the run went well or cannot be judged."""
    if run.status == "interrupted":
        return ""
    preset = _about_the_preset(run)
    config = run.config
    is_too_short = len(run.returns) < FEWEST_UPDATES * config.batch
    if run.status == "diverged" or is_too_short or config.lr == 0 or run.ends_solved:
        return preset
    finding = _worse(run) or _stuck(run) or _fell_back(run) or _no_better(run)
    trouble, remedy = finding or ("", "")
    had_a_gradient = np.ptp(run.returns) > 0  # Without one, the rate made no difference.
    if _has_an_unfitted_rate(run) and had_a_gradient:
        return f"{trouble} {FIND_A_RATE}".strip()
    if finding is None:
        return preset
    if _has_a_named_rate(run) and had_a_gradient:
        afterwards = preset or remedy.replace("Try", "If that fails, try", 1)
        return f"{trouble} Try the default rate, by leaving out --lr. {afterwards}"
    if run.config.opt not in NAMES["opt"]:  # The preset says nothing of the user's own optimizer.
        return f"{trouble} {remedy} {preset}".strip()
    return f"{trouble} {preset or remedy}"


def _stuck(run: "Run") -> tuple[str, str] | None:
    """Episodes that all earn the same give no gradient. That is fine only at the best return."""
    late = run.returns[-len(run.returns) // 4 :]
    usual = np.median(late)
    if (late == usual).mean() < MOSTLY or not (run.last_returns == usual).mean() >= MOSTLY:
        return None
    if (run.returns == usual).all():
        trouble = f"Every episode earned {usual:g}, so there was no gradient to learn from."
        limit = run.config.max_episode_steps or 0
        if (run.lengths == limit).all():
            return trouble, f"If a goal lies further off, try --max-episode-steps {10 * limit}."
        return trouble, "Try a reward for getting nearer to the goal."
    if usual >= run.returns.max():
        return None
    trouble = (
        f"The run is stuck: nearly all of its last {len(late):,} episodes earned {usual:g}, which "
        f"gives no gradient, and earlier ones earned up to {run.returns.max():.6g}."
    )
    return trouble, _stronger_learner(run) or _smaller_rate(run)


def _fell_back(run: "Run") -> tuple[str, str] | None:
    stretches = np.array_split(run.returns, min(STRETCHES, len(run.returns) // 5))
    best = max(stretches, key=np.mean)
    fall = best.mean() - run.last_returns.mean()
    gain = best.mean() - _first_returns(run).mean()
    if not fall > max(SURELY * _standard_error(best, run.last_returns), NOTABLE_FALL * gain):
        return None
    if gain <= SURELY * _standard_error(best, _first_returns(run)):  # It never rose.
        return None
    trouble = f"The run fell back from its best, a mean return of about {best.mean():.4g}."
    return trouble, _smaller_rate(run)


def _worse(run: "Run") -> tuple[str, str] | None:
    first = _first_returns(run)
    if run.last_returns.mean() >= first.mean() - CLEARLY * _standard_error(first, run.last_returns):
        return None
    began = "it began" if run.began_from_theta else "untrained"
    trouble = (
        f"The policy is worse than {began}: the first episodes earned about {first.mean():.4g}."
    )
    return trouble, _smaller_rate(run)


def _no_better(run: "Run") -> tuple[str, str] | None:
    first = _first_returns(run)
    gain = run.last_returns.mean() - first.mean()
    if gain > CLEARLY * _standard_error(first, run.last_returns) or run.began_from_theta:
        return None
    earned = f"the first episodes earned about {first.mean():.4g}"
    remedy = _stronger_learner(run) or f"Try a longer run: --steps {_round(5 * run.steps)}."
    return f"The policy is no better than untrained: {earned}.", remedy


def _first_returns(run: "Run") -> Array:
    """Return the first batch's returns. If those are too few to show their noise, add the next."""
    if run.config.batch >= ENOUGH_EPISODES:
        return run.returns[: run.config.batch]
    return run.returns[: max(run.config.batch, 5, min(WINDOW, len(run.returns) // 50))]


def _standard_error(first: Array, second: Array) -> float:
    """Return that of the difference between two means."""
    return math.sqrt(sum(returns.var() / max(1, len(returns) - 1) for returns in (first, second)))


def _smaller_rate(run: "Run") -> str:
    return f"Try a smaller rate: --lr {(run.config.lr or 0) / 5:.2g}."


def _has_a_named_rate(run: "Run") -> bool:
    """Say whether the user overrode a rate that would have followed the task. It may be far off."""
    return "lr" not in run.chosen and run.config.opt in NAMES["opt"]


def _has_an_unfitted_rate(run: "Run") -> bool:
    """Say whether the rate was left open for an optimizer that rlopt cannot choose one for."""
    return "lr" in run.chosen and run.config.opt not in NAMES["opt"]


def _stronger_learner(run: "Run") -> str:
    if (run.config.agent, run.config.policy) == ("ppo", "mlp"):
        return ""
    steps = _round(max(FEWEST_STEPS, run.steps))
    return f"Try --agent ppo --policy mlp --hidden 64 64 --steps {steps}, without --lr."


def _round(steps: int) -> int:
    return int(float(f"{steps:.1g}"))


def _about_the_preset(run: "Run") -> str:
    """Point to the task's preset, if the run did not use it and ended well short of it."""
    config = run.config
    preset = presets().get(config.env)
    if not preset or config.env_args or run.ends_solved or not _has_the_usual_limit(config):
        return ""
    if all(getattr(config, name) == preset[name] for name in ("agent", "batch", "lr")):
        return ""
    near_enough = preset["reaches"] - WELL_SHORT * abs(preset["reaches"])
    if run.final_return is not None and run.final_return >= near_enough:
        return ""
    # Flags override a preset, so a rate or an optimizer that the user named would still be used.
    is_overridden = "lr" not in run.chosen or config.opt not in NAMES["opt"]
    how = "With --preset, and without --lr or --opt" if is_overridden else "With --preset"
    return f"{how}, rlopt reaches about {preset['reaches']:g} on this task."


def _has_the_usual_limit(config: Config) -> bool:
    """Under another limit it is another task, of which the preset's return says nothing."""
    own_limit = gym.spec(config.env).max_episode_steps
    if own_limit is None:
        return (config.max_episode_steps or 0) >= ENDLESS
    return config.max_episode_steps == own_limit
