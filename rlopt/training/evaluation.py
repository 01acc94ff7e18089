"""Use a trained policy, for one action or for whole episodes on Gymnasium."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.errors import Diverged, UserError
from rlopt.rollout.actor import Actor
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.rollout.layers import layers_of
from rlopt.rollout.masks import mask_in
from rlopt.settings.config import MAX_NUMBERS
from rlopt.training.numerics import repeatable

LARGEST_BATCH = 50
NUMBERS_IN_A_BATCH = MAX_NUMBERS // 10  # at most, since nothing is gained by a large one here


class Scores(NamedTuple):
    returns: Array  # one for each episode
    lengths: Array


@contextlib.contextmanager
def on_trial(actor: Actor) -> Iterator[Actor]:
    """Give an actor whose episodes change neither what the task has learned nor its log files."""
    environment = actor.environment
    with (
        contextlib.closing(environment),
        environment.rehearsal(keeps_shared_variables=environment.habits.learns) as twin,
    ):
        yield replace(actor, environment=twin)


def freeze_statistics(env: Any) -> None:
    """Stop the learning of statistics, in the wrappers that have Gymnasium's switch for that."""
    for layer in layers_of(env):
        if hasattr(layer, "update_running_mean") and not callable(layer.update_running_mean):
            layer.update_running_mean = False


def play(actor: Actor, theta: Array, seed: int, episodes: int) -> Scores:
    """Play episodes on seeds that training never uses, and close the task."""
    environment = actor.environment
    numbers_per_episode = environment.limit * len(environment.continuous)
    largest = max(1, min(LARGEST_BATCH, NUMBERS_IN_A_BATCH // numbers_per_episode))
    n_batches = math.ceil(episodes / largest)
    batch = math.ceil(episodes / n_batches)
    returns = []
    lengths = []
    with (
        repeatable(),
        contextlib.closing(GymnasiumCollector(actor, batch, seed, use="evaluation")) as collector,
    ):
        freeze_statistics(environment.env)
        for k in range(n_batches):
            try:
                played = collector.collect(theta, k * batch)
            except Diverged as error:
                raise UserError(f"cannot score the policy: {error}") from error
            returns.append(played.totals)
            lengths.append(played.lengths)
    return Scores(np.concatenate(returns)[:episodes], np.concatenate(lengths)[:episodes])


def act(actor: Actor, theta: Array, observation: Any, mask: Any, rng: np.random.Generator) -> Any:
    """Return an action that the environment accepts, for one of its observations."""
    if actor.masked and mask is None:
        mask = mask_in(observation)
        if mask is None:
            raise UserError(
                'this policy heeds masks: pass action_mask=info["action_mask"], '
                "or what the environment's action_masks() returns"
            )
    try:
        observations = actor.environment.observations([observation])
    except (ValueError, TypeError, KeyError, IndexError) as error:
        space = actor.environment.observation_space
        raise UserError(f"act takes one observation of {space}") from error
    masks = None if mask is None else actor.masks([mask])
    try:
        actions = actor.choose(theta, observations, masks, rng)
    except Diverged as error:
        raise UserError(f"cannot act on this observation: {error}") from error
    return actor.decode(actions)[0]
