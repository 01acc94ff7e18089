"""Play any policy on a task's evaluation seeds, which are the same for every policy."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import rlopt
from experiments.field.task import Policy, Task

FIRST_SEED = 1_000_000
COPIES = 100  # Episodes are played side by side, so that a network answers for many at once.

# From the copies that are playing, their observations and their infos, to their actions.
Player = Callable[[list[Any], list[Any], list[Any]], list[Any]]


@dataclass
class Played:
    returns: np.ndarray  # one for each episode, in the order of the seeds
    steps: int = 0
    step_seconds: float = 0.0  # CPU time in the environment's own `step`


def score(mean_return: Any, naive: float, rule: float) -> Any:
    """Return 0 for the naive policy's return, and 1 for the rule's."""
    return (mean_return - naive) / (rule - naive)


def by_hand(task: Task, policy: Policy) -> Player:
    """Return a player for a plain function, such as the task's rule."""

    def choose(envs: list[Any], observations: list[Any], infos: list[Any]) -> list[Any]:
        return [policy(seen) for seen in (envs if task.looks_inside else observations)]

    return choose


def trained(run: rlopt.Run, greedy: bool) -> Player:
    """Return a player that does what `run.act` does, but for many observations in one call."""
    actor = run.trained.actor()
    actor.environment.close()
    actor.greedy = greedy
    theta = np.asarray(run.theta)
    rng = np.random.default_rng(run.config.seed)

    def choose(envs: list[Any], observations: list[Any], infos: list[Any]) -> list[Any]:
        masks = None
        if actor.masked:
            masks = actor.masks([mask_of(*pair) for pair in zip(envs, infos)])
        columns = actor.environment.observations(observations)
        return actor.decode(actor.choose(theta, columns, masks, rng))

    return choose


def mask_of(env: Any, info: dict[str, Any]) -> Any:
    """Return the actions that are allowed now, in whichever way the task gives them."""
    return info["action_mask"] if "action_mask" in info else env.action_masks()


def play(task: Task, player: Player, episodes: int | None = None) -> Played:
    """Play the task's evaluation episodes, or only the first few of them."""
    episodes = episodes or task.episodes
    envs = [task.make() for _ in range(min(COPIES, episodes))]
    for number, env in enumerate(envs):
        env.action_space.seed(number)
    played = Played(np.zeros(episodes))
    for first in range(0, episodes, COPIES):
        numbers = range(first, min(first + COPIES, episodes))
        play_side_by_side(dict(zip(numbers, envs)), player, played)
    for env in envs:
        env.close()
    return played


def play_side_by_side(envs: dict[int, Any], player: Player, played: Played) -> None:
    """Play one episode in each copy, whose key is that episode's number, and add to `played`."""
    observations, infos = {}, {}
    for number, env in envs.items():
        np.random.seed(FIRST_SEED + number)  # noqa: NPY002  Some published tasks draw from this.
        observations[number], infos[number] = env.reset(seed=FIRST_SEED + number)

    while envs:
        actions = player(
            list(envs.values()),
            [observations[number] for number in envs],
            [infos[number] for number in envs],
        )
        start = time.process_time()
        outcomes = [env.step(action) for env, action in zip(envs.values(), actions)]
        played.step_seconds += time.process_time() - start
        played.steps += len(outcomes)
        for number, outcome in zip(list(envs), outcomes):
            observations[number], reward, terminated, truncated, infos[number] = outcome
            played.returns[number] += reward
            if terminated or truncated:
                del envs[number]


def seconds_per_reset(task: Task, resets: int = 200) -> float:
    """Return the CPU time of the environment's own `reset`, when it is given no new seed."""
    env = task.make()
    env.reset(seed=FIRST_SEED)
    start = time.process_time()
    for _ in range(resets):
        env.reset()
    seconds = time.process_time() - start
    env.close()
    return seconds / resets
