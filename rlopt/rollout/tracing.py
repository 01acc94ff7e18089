"""Play single episodes with any function as the player, so that two players meet the same ones."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlopt.errors import UserError
from rlopt.inspection.state import seed_global_generators
from rlopt.rollout import deadline
from rlopt.rollout.actor import Actor
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.rollout.streams import stream

# This takes an observation and the environment's mask, or None, and returns an action.
Act = Callable[[Any, Any], Any]


@dataclass
class Trace:
    """This is one episode. Unless it was asked for in full, it holds only the rewards."""

    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    masks: list[Any] = field(default_factory=list)  # None where the environment gives none
    rewards: list[float] = field(default_factory=list)  # before any wrapper rescaled them


class Tracer(GymnasiumCollector):
    """Each episode is seeded by its own number, whatever was done in the episodes before it."""

    def __init__(self, actor: Actor, seed: int) -> None:
        super().__init__(actor, 1, seed, use="evaluation")

    def trace(self, act: Act, episode: int, in_full: bool) -> Trace:
        rng = stream(self.seed, self.use, episode)
        seed = self._seeds(rng)[0] or 0
        seed_global_generators(seed)  # A player may draw from them.
        try:
            with self._users_chance_seeded(rng, seed), self._own_rewards() as own_rewards:
                trace = self._one_episode(act, seed, in_full)
                if own_rewards is not None:
                    trace.rewards = [self._number(reward) for reward in own_rewards]
        except (Exception, SystemExit) as error:
            self._explain(error)
        if not np.isfinite(trace.rewards).all():
            raise UserError(f"episode {episode + 1} had a reward that is not finite")
        return trace

    def _one_episode(self, act: Act, seed: int, in_full: bool) -> Trace:
        trace = Trace()
        player = self.players[0]
        self._reset(player, 0, seed)
        for _ in range(self.environment.limit):
            deadline.check()
            mask = player.mask()
            if in_full:  # The environment may write its next observation over this one.
                trace.observations.append(copy.deepcopy(player.observation))
                trace.masks.append(copy.deepcopy(mask))
            action = act(player.observation, mask)
            if in_full:
                trace.actions.append(copy.deepcopy(action))
            player.observation, reward, terminated, truncated, player.info = player.env.step(action)
            trace.rewards.append(self._number(reward))
            if terminated or truncated:
                break
        return trace
