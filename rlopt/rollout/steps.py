"""Keep the steps that are played on Gymnasium, and lay them out as a batch of episodes."""

from array import array
from typing import Any

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.rollout.actor import Actor

BLOCK = 64  # rows that are transposed at a time


class Steps:
    """These are a batch's steps, in the order in which they were played.

    Python's own arrays hold them, which grow as cheaply as lists and take far less room.
    """

    def __init__(self, actor: Actor, batch: int) -> None:
        self.actor = actor
        self.batch = batch
        self.columns = array("q")  # Step t of episode b has the column t * batch + b.
        self.observations = array("d")  # D numbers for each step
        self.actions: array[Any] = array("q" if actor.policy.distribution.choices else "d")
        self.masks = array("b")
        self.rewards = array("d")
        self.final_observations = np.zeros((batch, len(actor.environment.continuous)))
        self.terminated = np.zeros(batch, bool)
        self.own_totals: list[float] = []  # the returns, if the rewards are in a wrapper's units
        self.logged: dict[str, list[float]] = {}  # the values in `info` that were asked for

    def add_choices(self, observations: Array, masks: Array | None, actions: Array) -> None:
        """Note what was seen and chosen in some steps, which are the arrays' columns."""
        self.observations.frombytes(observations.T.tobytes())
        self.actions.frombytes(actions.T.astype(self.actions.typecode).tobytes())
        if masks is not None:
            self.masks.frombytes(masks.T.tobytes())

    def episodes(self, theta: Array) -> Episodes:
        """Put each step in its column. The padding repeats an episode's last step."""
        columns = np.asarray(self.columns)
        n_steps = len(columns)
        shape = columns.max() // self.batch + 1, self.batch
        rewards = np.zeros(shape)
        rewards.flat[columns] = np.asarray(self.rewards)
        alive = np.zeros(shape)
        alive.flat[columns] = 1
        latest = np.zeros(shape, int)
        latest.flat[columns] = np.arange(n_steps)
        order = np.maximum.accumulate(latest).ravel()  # for each column, the step that fills it

        distribution = self.actor.policy.distribution
        rows = np.asarray(self.observations).reshape(n_steps, -1)
        seen = _transposed(rows, self.actor.environment.observation_space)
        actions = np.asarray(self.actions).reshape(n_steps, *distribution.action_shape)
        masks = np.asarray(self.masks).view(bool).reshape(n_steps, -1).T if self.masks else None
        return Episodes(
            theta=theta,
            observations=seen.take(order, axis=1),
            actions=actions.T.take(order, axis=-1),
            distribution=distribution,
            parameters=self.actor.parameters(theta, seen, masks).take(order, axis=1),
            rewards=rewards,
            alive=alive,
            totals=np.array(self.own_totals) if self.own_totals else rewards.sum(axis=0),
            lengths=alive.sum(axis=0),
            terminated=self.terminated,
            final_observations=self.final_observations.T.copy(),
            masks=None if masks is None else masks.take(order, axis=1),
            info={key: float(np.mean(values)) for key, values in self.logged.items()},
        )


def _transposed(rows: Array, space: Any) -> Array:
    """Return `rows.T.copy()`. For wide rows, going by blocks that fit the cache is far quicker.

    Those also become float32 if their space has no more digits, which halves the learner's work.
    """
    if rows.shape[1] < BLOCK:
        return rows.T.copy()
    fits = space.dtype is not None and np.can_cast(space.dtype, np.float32)
    columns = np.empty(rows.T.shape, np.float32 if fits else float)
    for start in range(0, len(rows), BLOCK):
        columns[:, start : start + BLOCK] = rows[start : start + BLOCK].T
    return columns
