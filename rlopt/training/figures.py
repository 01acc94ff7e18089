"""An update's figures say why a run went as it did. docs/tensorboard.md defines them.

Those that any run has are worked out here. The rest come from the parts' own `figures(batch)`.
"""

import numbers
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.episodes import Array, Batch
from agents.shortcuts import quick_score
from rlopt.errors import UserError
from rlopt.training import baseline_trainer
from rlopt.training.guards import Guard

if TYPE_CHECKING:
    from rlopt.training.loop import Training

GROUPS = 4  # A batch's episodes are split into this many, to see how much their gradients disagree.


class Figure(NamedTuple):
    value: Any  # a number, or an array of which TensorBoard shows a histogram
    tag: str  # its name in TensorBoard; empty for one that is not shown there
    in_reports: bool = False  # whether a comparison records it, and shows it in its report


Figures = dict[str, Figure]  # by the names under which a callback gets them


def values_of(figures: Figures) -> dict[str, Any]:
    return {name: figure.value for name, figure in figures.items()}


def figures_of(training: "Training", batch: Batch) -> Figures:
    """Return the figures of the update from `training.theta` to `batch.new_theta`."""
    figures = _of_the_run(training, batch)
    figures |= _of_the_policy(training, batch)
    figures |= _of_the_optimizer(training, batch)
    for key, value in batch.info.items():
        figures[f"info/{key}"] = Figure(value, f"info/{key}", in_reports=True)

    for guard in _parts_with_figures(training):
        group = getattr(guard.part, "figure_group", guard.setting)
        for name, value in _asked(guard, batch).items():
            tag = name if "/" in name else f"{group}/{name}"
            if name in figures or any(tag == figure.tag for figure in figures.values()):
                raise UserError(f"{guard.title('figures')}: the name {name!r} is taken already")
            figures[name] = Figure(float(value), tag, in_reports=True)
    return figures


def _of_the_run(training: "Training", batch: Batch) -> Figures:
    counts = training.history.counts
    return {
        "episodes": Figure(counts.episodes, ""),
        "steps": Figure(counts.steps, "episode/env_steps"),
        "return": Figure(float(batch.totals.mean(dtype=float)), "episode/return"),
    }


def _of_the_policy(training: "Training", batch: Batch) -> Figures:
    policy = training.actor.policy
    before = policy.parameters(training.theta, batch.features, batch.masks)
    after = policy.parameters(batch.new_theta, batch.features, batch.masks)
    shares = batch.alive.ravel() / batch.steps  # A product with these is a mean over real steps.
    entropy = float(policy.distribution.entropy(batch.parameters) @ shares)
    kl = float(policy.distribution.kl(before, after) @ shares)
    return {
        "theta": Figure(batch.new_theta.copy(), "policy/theta"),
        "entropy": Figure(entropy, "policy/entropy"),
        "kl": Figure(max(0.0, kl), "policy/kl", in_reports=True),  # Rounding can make it negative.
    }


def _of_the_optimizer(training: "Training", batch: Batch) -> Figures:
    stepper = training.stepper
    gradient_norm = sum(stepper.norms) / max(1, len(stepper.norms))
    step_norm = float(np.linalg.norm(batch.new_theta - training.theta))
    effective_step = stepper.effective_step(len(training.theta))
    figures = {
        "learning_rate": Figure(stepper.lr, "optimizer/learning_rate"),
        "gradient_norm": Figure(gradient_norm, "optimizer/gradient_norm"),
        "step_norm": Figure(step_norm, "optimizer/step_norm"),
        "effective_step": Figure(effective_step, "optimizer/effective_step"),
    }
    if len(batch.totals) > 1:
        ratio = _signal_to_noise(training, batch)
        figures["signal_to_noise"] = Figure(ratio, "gradient/signal_to_noise", in_reports=True)
    zero_share = training.history.counts.zero_share
    figures["zero_gradients"] = Figure(zero_share, "gradient/zero_share", in_reports=True)
    return figures


def _signal_to_noise(training: "Training", batch: Batch) -> float:
    """Return |E g|^2 over the variance of g, for the REINFORCE estimate g from a whole batch."""
    advantages = (batch.returns - training.baseline(batch)) * batch.alive
    if not advantages.any():
        return 0.0
    n_episodes = len(batch.totals)
    group_of_episode = np.arange(n_episodes) % GROUPS
    estimates: list[Array] = []
    for group in range(min(GROUPS, n_episodes)):
        is_member = (group_of_episode == group).astype(advantages.dtype)
        weights = advantages * (is_member / is_member.sum())
        score = training.actor.policy.score
        estimates.append(quick_score(score, batch.theta, batch, weights.ravel()))

    mean = np.mean(estimates, axis=0, dtype=float)
    noise = np.var(estimates, axis=0, ddof=1, dtype=float).sum() / len(estimates)
    if noise == 0:
        return 0.0
    # On average, the squared length of the estimate is the signal plus the noise.
    return max(0.0, float(mean @ mean / noise) - 1)


def _parts_with_figures(training: "Training") -> Iterator[Guard]:
    parts = training.parts()
    parts["opt"] = parts.pop("optimizer")
    parts.pop(baseline_trainer.PART, None)  # Its figures would have the names of the policy's.
    environments = [("env", layer) for layer in training.actor.environment.layers()]
    for setting, part in [*parts.items(), *environments]:
        if callable(getattr(part, "figures", None)):
            yield Guard(setting, part)


def _asked(guard: Guard, batch: Batch) -> Mapping[str, Any]:
    """Return a part's own figures, or refuse an answer that is no dict of numbers."""
    answer = guard.call("figures", batch)
    if isinstance(answer, Mapping) and all(map(_is_a_named_number, answer.items())):
        return answer
    raise UserError(f"{guard.title('figures')} must return a dict from names to single numbers")


def _is_a_named_number(item: tuple[Any, Any]) -> bool:
    name, value = item
    number = value[()] if isinstance(value, np.ndarray) else value
    return isinstance(name, str) and isinstance(number, numbers.Real | np.bool_)
