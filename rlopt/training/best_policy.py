"""Keep the policy that did best in training, for a run that later falls back."""

import copy
import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.episodes import Array, Batch
from agents.interfaces import Features
from rlopt.rollout.actor import Actor
from rlopt.training.history import History

FEWEST_EPISODES = 16  # A smaller batch is judged together with the episodes before it.

# Of two policies that tie, the later is the safer. But a copy takes time, so a tie replaces the
# kept policy only once in this many updates.
TIES_EVERY = 8


@dataclass
class Kept:
    """This is a policy as it was earlier in the run."""

    theta: Array
    features: Features  # with the scale that they had then
    written_features: Any  # the same, without the guard that checks a user's own features
    episodes: int  # how many the run had played
    score: float  # its mean return in training, which luck may have raised
    # These are the returns of fresh episodes, once the policy has beaten the last one on them.
    returns: Array = field(default_factory=lambda: np.empty(0))


class BestPolicy:
    """This watches a run's batches, and keeps a copy of the policy with the highest mean return."""

    def __init__(self, actor: Actor, features_are_built_in: bool) -> None:
        self.actor = actor
        self.features_are_built_in = features_are_built_in
        self.kept: Kept | None = None

    def consider(self, batch: Batch, history: History) -> None:
        """Keep the policy that has just played, if no earlier one did better."""
        best_score = self.kept.score if self.kept else -math.inf
        score = _mean(batch.totals)
        if score < best_score:
            return

        # A small batch may have been lucky, so the run's latest episodes must be as good.
        if len(batch.totals) < FEWEST_EPISODES:
            if history.counts.episodes < FEWEST_EPISODES:
                return
            recent_score = _mean(history.returns[-FEWEST_EPISODES:])
            score = min(score, recent_score)

        wins_a_tie = score == best_score and history.updates % TIES_EVERY == 0
        if score > best_score or wins_a_tie:
            self.keep(batch.theta, history.counts.episodes, score)

    def keep(self, theta: Array, episodes: int, score: float) -> None:
        """Keep this theta, with a copy of the features as they are now."""
        features = self.actor.features
        written = self.actor.written_features
        is_a_plain_function = isinstance(written, functools.partial)  # It has no state to copy.
        if self.features_are_built_in:
            # These replace their arrays and never write into them, so the copy may share them.
            written = _shallow_copy(written)
            features = written
        elif not is_a_plain_function:
            try:
                # One call copies both, so that the guard's copy wraps the features' copy.
                features, written = copy.deepcopy((features, written))
            except Exception:  # The run goes on, and its last policy counts as its best.
                return
        self.kept = Kept(theta.copy(), features, written, episodes, score)


def _mean(returns: Array) -> float:
    """Return the mean. For so few numbers, Python's sum is quicker than NumPy's."""
    return sum(returns.tolist()) / len(returns)


def _shallow_copy(features: Features) -> Features:
    """Do what `copy.copy` does, without its slow search for a way to copy."""
    duplicate = object.__new__(type(features))
    vars(duplicate).update(vars(features))
    return duplicate
