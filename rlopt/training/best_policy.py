"""Keep the policy that did best in training, for a run that later falls back."""

import contextlib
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
TIES_EVERY = 8  # updates. Of two policies that tie, the later is the safer, but a copy takes time.


@dataclass
class Kept:
    """This is a policy as it was earlier in the run."""

    theta: Array
    features: Features  # with the scale that they had then
    written_features: Any  # the same, without any guard
    episodes: int  # how many the run had played
    score: float  # its mean return in training, which luck may have raised
    # These are the returns of fresh episodes, once the policy has beaten the last one on them.
    returns: Array = field(default_factory=lambda: np.empty(0))


class BestPolicy:
    def __init__(self, actor: Actor, features_are_built_in: bool) -> None:
        self.actor = actor
        self.features_are_built_in = features_are_built_in
        self.kept: Kept | None = None

    def consider(self, batch: Batch, history: History) -> None:
        """Keep the policy that has just played, if no earlier one did better."""
        record = self.kept.score if self.kept else -math.inf
        totals = batch.totals.tolist()
        score = sum(totals) / len(totals)
        if score >= record and len(totals) < FEWEST_EPISODES:
            if history.counts.episodes < FEWEST_EPISODES:
                return
            score = min(score, sum(history.returns[-FEWEST_EPISODES:].tolist()) / FEWEST_EPISODES)
        if score > record or (score == record and history.updates % TIES_EVERY == 0):
            with contextlib.suppress(TypeError):  # A user's features may not allow a copy.
                self.keep(batch.theta, history.counts.episodes, score)

    def keep(self, theta: Array, episodes: int, score: float) -> None:
        """Keep this theta, with a copy of the features as they are now."""
        features = self.actor.features
        written = self.actor.written_features
        if self.features_are_built_in:  # Those replace their arrays, and never write into them.
            features = written = object.__new__(type(written))
            vars(written).update(vars(self.actor.written_features))
        elif not isinstance(written, functools.partial):  # A plain function learns nothing.
            features, written = copy.deepcopy((features, written))
        self.kept = Kept(theta.copy(), features, written, episodes, score)
