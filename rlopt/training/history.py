"""What a run has played so far, and how much of its budget that is."""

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


def budget_used(config: Config, episodes: int, steps: int) -> float:
    """As a share. A budget of steps also ends at the limit on episodes."""
    by_episodes = episodes / (config.episodes or MAX_EPISODES)
    return max(by_episodes, steps / config.steps) if config.steps else by_episodes


class History:
    def __init__(self, config: Config, cut_at: int | None) -> None:
        self.config, self.cut_at, self.counts = config, cut_at, Counts()
        self.used = 0.0  # the share of the budget
        room = config.episodes or min(MAX_EPISODES, config.steps or 0) + config.batch
        self._returns, self._lengths = np.empty(room), np.empty(room, np.int32)

    @property
    def returns(self) -> Array:
        return self._returns[: self.counts.episodes]

    @property
    def lengths(self) -> Array:
        return self._lengths[: self.counts.episodes]

    def extend(self, returns: Array, lengths: Array) -> None:
        counts = self.counts
        start, stop = counts.episodes, counts.episodes + len(returns)
        self._returns[start:stop], self._lengths[start:stop] = returns, lengths
        counts.episodes, counts.steps = stop, counts.steps + int(sum(lengths.tolist()))
        self.used = budget_used(self.config, stop, counts.steps)

    def add(self, episodes: Episodes, gradient_norms: list[float]) -> None:
        self.extend(episodes.totals, episodes.lengths)
        self.counts.gradients += len(gradient_norms)
        self.counts.zero_gradients += gradient_norms.count(0.0)
        if self.cut_at:
            self.counts.cut_off += int(
                ((episodes.lengths == self.cut_at) > episodes.terminated).sum()
            )
