"""Use a trained policy, for one action or for whole episodes on Gymnasium."""

import contextlib
import math
from dataclasses import replace
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.errors import Diverged, UserError
from rlopt.rollout.actor import Actor
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.settings.config import MAX_NUMBERS
from rlopt.training.numerics import repeatable

LARGEST_BATCH = 50
NUMBERS_IN_A_BATCH = MAX_NUMBERS // 10  # at most, since nothing is gained by a large one here


def play(actor: Actor, theta: Array, seed: int, episodes: int) -> Array:
    """Return the returns of episodes on seeds that training never uses, and close the task."""
    environment = actor.environment
    numbers_per_episode = environment.limit * len(environment.continuous)
    largest = max(1, min(LARGEST_BATCH, NUMBERS_IN_A_BATCH // numbers_per_episode))
    n_batches = math.ceil(episodes / largest)
    batch = math.ceil(episodes / n_batches)
    with (
        repeatable(),
        contextlib.closing(GymnasiumCollector(actor, batch, seed, use="evaluation")) as collector,
    ):
        try:
            totals = [collector.collect(theta, k * batch).totals for k in range(n_batches)]
        except Diverged as error:
            raise UserError(f"cannot score the policy: {error}") from error
    return np.concatenate(totals)[:episodes]


def act(actor: Actor, theta: Array, observation: Any, mask: Any, rng: np.random.Generator) -> Any:
    """Return an action that the environment accepts, for one of its observations."""
    if actor.masked and mask is None:
        raise UserError('this policy heeds masks: pass action_mask=info["action_mask"]')
    try:
        observations = actor.environment.observations([observation])
    except (ValueError, TypeError, KeyError, IndexError) as error:
        space = actor.environment.observation_space
        raise UserError(f"act takes one observation of {space}") from error
    masks = None
    if mask is not None:
        masks = replace(actor, masked=True).masks([{"action_mask": mask}])
    try:
        actions = actor.choose(theta, observations, masks, rng)
    except Diverged as error:
        raise UserError(f"cannot act on this observation: {error}") from error
    return actor.decode(actions)[0]
