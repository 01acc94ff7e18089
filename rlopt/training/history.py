"""A run's history is what it has played so far, and how much of its budget that is."""

from dataclasses import dataclass

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.settings.config import MAX_EPISODES, Config


@dataclass
class Counts:
    episodes: int = 0
    steps: int = 0
    cut_off: int = 0  # episodes that rlopt ended, on a task with no limit of its own
    gradients: int = 0
    zero_gradients: int = 0

    @property
    def zero_share(self) -> float:
        """Return the share of all gradients that were exactly zero."""
        return self.zero_gradients / max(1, self.gradients)


def budget_used(config: Config, episodes: int, steps: int) -> float:
    """Return the share of the budget that is gone. A budget of steps also ends at MAX_EPISODES."""
    by_episodes = episodes / (config.episodes or MAX_EPISODES)
    if config.steps:
        return max(by_episodes, steps / config.steps)
    return by_episodes


class History:
    def __init__(self, config: Config, cut_at: int | None) -> None:
        """`cut_at` is the episode limit if rlopt set it, and None if the task has its own."""
        self.config = config
        self.cut_at = cut_at
        self.counts = Counts()
        self.used = 0.0  # the share of the budget that is gone

        # Every episode has at least one step, and the last batch may overshoot the budget.
        most_episodes = config.episodes or min(MAX_EPISODES, config.steps or 0) + config.batch
        self._returns = np.empty(most_episodes)
        self._lengths = np.empty(most_episodes, np.int32)

    @property
    def returns(self) -> Array:
        return self._returns[: self.counts.episodes]

    @property
    def lengths(self) -> Array:
        return self._lengths[: self.counts.episodes]

    @property
    def updates(self) -> int:
        return self.counts.episodes // self.config.batch

    def extend(self, returns: Array, lengths: Array) -> None:
        """Record the returns and lengths of more episodes."""
        counts = self.counts
        start = counts.episodes
        counts.episodes += len(returns)
        counts.steps += int(sum(lengths.tolist()))
        self._returns[start : counts.episodes] = returns
        self._lengths[start : counts.episodes] = lengths
        self.used = budget_used(self.config, counts.episodes, counts.steps)

    def add(self, episodes: Episodes, gradient_norms: list[float]) -> None:
        """Record one update."""
        self.extend(episodes.totals, episodes.lengths)
        self.counts.gradients += len(gradient_norms)
        self.counts.zero_gradients += gradient_norms.count(0.0)
        if self.cut_at:
            was_cut_off = (episodes.lengths == self.cut_at) & ~episodes.terminated
            self.counts.cut_off += int(was_cut_off.sum())
