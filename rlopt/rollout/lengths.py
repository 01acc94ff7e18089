"""Find out how long the episodes are, on a task that declares no limit."""

import contextlib
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlopt.inspection.state import attributes, contents
from rlopt.rollout.layers import files_in
from rlopt.rollout.maker import Maker
from rlopt.rollout.random_play import RandomPlayer
from rlopt.settings.config import MAX_LENGTH

ENDLESS = 1000  # steps in an episode of a task that never ends
PATIENCE = 30_000  # A task must end within this many random steps, or within its data.
EPISODES = 10  # The trial plays this many episodes,
ENOUGH_STEPS = 2000  # or fewer once they add up to this many steps.
ROUND = 10_000  # A safety cap is a multiple of this.


@dataclass
class Lengths:
    """This is what random play showed."""

    of_episodes: list[int]  # those that ended by themselves
    never_ended: bool  # whether the very first episode outlasted the trial
    rows: int  # in the longest series of data that the environment holds

    def limit(self) -> int:
        """Return a guess for an endless task, and otherwise a cap with room to spare."""
        if self.never_ended:
            return ENDLESS
        # Random play may go bankrupt early in a series that good play would see through.
        room = max(4 * max(self.of_episodes, default=0), self.rows)
        return min(MAX_LENGTH, (1 + room // ROUND) * ROUND)

    def least_limit(self) -> int:
        """Return the lowest limit that would still leave the task what it is."""
        if not self.of_episodes:
            return ENDLESS
        shortest = min(self.of_episodes)
        longest = max(self.of_episodes)
        if shortest == longest:
            return longest
        return max(shortest, min(ENDLESS, 2 * longest))


def try_lengths(maker: Maker, env: Any) -> Lengths:
    """Play random episodes. If the environment fails, it is left to training to explain that."""
    held = [env, maker.shared_values()]
    lengths = Lengths([], never_ended=False, rows=rows_in(held))
    patience = max(PATIENCE, 2 * lengths.rows, 2 * _largest_count(maker, held))
    if any(isinstance(file, io.IOBase) and file.readable() for file in files_in(held)):
        patience = MAX_LENGTH  # It may read its series from that file, row by row.
    with contextlib.suppress(Exception):
        player = RandomPlayer(maker, env)
        player.start(0)
        while len(lengths.of_episodes) < EPISODES and sum(lengths.of_episodes) < ENOUGH_STEPS:
            length = _length_of_an_episode(player, min(patience, MAX_LENGTH))
            if length is None:
                lengths.never_ended = not lengths.of_episodes
                break
            lengths.of_episodes.append(length)
            player.reset(len(lengths.of_episodes))
    return lengths


def rows_in(root: Any) -> int:
    """Return the length of the longest list, array or table in `root`."""
    longest = 0
    for value in contents(root):
        if isinstance(value, list | tuple):
            longest = max(longest, len(value))
        elif isinstance(value, np.ndarray) or hasattr(type(value), "shape"):
            shape = getattr(value, "shape", None)
            if isinstance(shape, tuple) and hasattr(type(value), "__array__"):
                longest = max([longest, *shape])
    return longest


def _length_of_an_episode(player: RandomPlayer, patience: int) -> int | None:
    for length in range(1, patience + 1):
        _, is_over = player.step()
        if is_over:
            return length
    return None


def _largest_count(maker: Maker, held: list[Any]) -> int:
    """Return the largest whole number in its data or its code that could be a number of steps."""
    numbers = maker.shared_values()
    for value in contents(held):
        numbers += value.values() if isinstance(value, dict) else attributes(value).values()
    for function in maker.shared.functions:
        numbers += function.__code__.co_consts
    whole = [int(number) for number in numbers if isinstance(number, int | np.integer)]
    return max((number for number in whole if number <= MAX_LENGTH), default=0)
