"""Choose the settings that the user left open, where the right value depends on the task.

Each becomes a plain number, which is printed and stored. docs/learners.md gives the rules.
"""

import math
from typing import Any

import numpy as np

from agents.critic import usual_cosines
from rlopt.rollout.actor import Actor
from rlopt.rollout.environment import Environment
from rlopt.settings.config import MAX_EPISODES, USUAL_GAMMA, USUAL_LOG_STD, Config
from rlopt.settings.setup import Setup
from rlopt.training import assemble, limits
from rlopt.training.pilot import Pilot, pilot_of

STEPS_IN_A_BATCH = 2048  # A batch aims at this, so that a gradient's noise is alike on all tasks.
USUAL_BATCH = 16  # It has at least this many episodes for a learner that compares whole episodes,
MOST_STEPS_IN_A_BATCH = 16_384  # unless those would take more steps than this.

UPDATES = 100  # in the default budget
MOST_STEPS = 4_000_000  # in the default budget, if its episodes are very long

# A larger batch than the usual one is chosen only if a given budget has room for so many updates.
ROOM_IN_EPISODES = 50
ROOM_IN_STEPS = 15

# A critic lets the discount look further ahead in long episodes, without drowning in noise.
GAMMA_FROM_LENGTH = {300: 0.997, 150: 0.995}

# An optimizer's default rate suits a network whose layers have this many inputs in all.
USUAL_WIDTH = 13
WIDTH_POWER = 0.85  # The rate falls a little more slowly than the width grows.

# SGD's default rate suits a task on which an episode's gradient is about this long.
USUAL_GRADIENT_SIZES = (4, 400)

PATIENCE_EPISODES = 320  # A stopping rule must hold for this many episodes' worth of updates,
LEAST_PATIENCE = 10  # and for at least this many updates.


def settled(
    setup: Setup, environment: Environment, pilot: Pilot | None = None
) -> tuple[Setup, Actor]:
    """Return the setup with no setting left open but the engine, and the actor that it makes.

    `pilot` is the task's, if that has played already.
    """
    pilot = pilot or pilot_of(environment)
    setup = setup.with_(**_for_the_task(setup, environment, pilot))
    actor = assemble.make_actor(setup, environment)
    rate = _rate(setup, actor, pilot) if setup.config.lr is None else setup.config.lr
    return setup.with_(lr=rate, max_episode_steps=environment.limit), actor


def completed(setup: Setup) -> Setup:
    """Return the setup that a run would have, without starting one."""
    environment = assemble.make_environment(setup)
    try:
        return settled(setup, environment)[0]
    finally:
        environment.close()


def usual_patience(batch: int) -> int:
    return max(LEAST_PATIENCE, PATIENCE_EPISODES // batch)


def _for_the_task(setup: Setup, environment: Environment, pilot: Pilot) -> dict[str, Any]:
    """Return values for the open settings that are needed before the policy can be made."""
    config = setup.config.with_()
    if config.endless is None:
        config.endless = environment.limit_is_a_guess
    if config.action_scale is None:
        config.action_scale = list(pilot.action_scale)
    if config.log_std is None:
        config.log_std = round(USUAL_LOG_STD + math.log(max(config.action_scale)), 2)
    if config.gamma is None:
        config.gamma = _gamma(config, pilot)
    if config.batch is None:
        config.batch = _batch(setup, environment, pilot.typical_length)
    if not config.steps:
        config.episodes = config.episodes or _episodes(pilot.typical_length)
        config.round_the_budget()
    if config.patience is None:
        config.patience = usual_patience(config.batch)
    if config.baseline == "critic" and config.baseline_args.get("cosines") == 0:
        cosines = usual_cosines(len(environment.continuous))
        config.baseline_args = config.baseline_args | {"cosines": cosines}
    return vars(config)


def _gamma(config: Config, pilot: Pilot) -> float:
    if config.baseline == "critic" and not config.endless:
        for length, gamma in GAMMA_FROM_LENGTH.items():
            if pilot.typical_length >= length:
                return gamma
    return USUAL_GAMMA


def _batch(setup: Setup, environment: Environment, length: float) -> int:
    config = setup.config
    batch = _batch_for(length, getattr(setup.sources["agent"], "fewest_episodes", USUAL_BATCH))
    if batch <= USUAL_BATCH:
        return batch
    too_few_episodes = config.episodes and config.episodes < ROOM_IN_EPISODES * batch
    too_few_steps = config.steps and config.steps < ROOM_IN_STEPS * batch * length
    if too_few_episodes or too_few_steps:
        return USUAL_BATCH
    return max(USUAL_BATCH, min(batch, limits.largest_batch(config, environment) // 2))


def _batch_for(length: float, fewest_episodes: int) -> int:
    affordable = min(fewest_episodes, _power_of_two(MOST_STEPS_IN_A_BATCH / length))
    return max(2, affordable, _power_of_two(STEPS_IN_A_BATCH / length))


def _episodes(length: float) -> int:
    """Return the default budget, which is the same for every learner and every batch."""
    batch = _batch_for(length, USUAL_BATCH)
    updates = min(UPDATES, max(10, round(MOST_STEPS / (batch * length))))
    return min(MAX_EPISODES, batch * updates)


def _power_of_two(number: float) -> int:
    """Return the nearest one, and 1 at least. So a pilot's luck seldom changes a default."""
    return 2 ** max(0, round(math.log2(number)))


def _rate(setup: Setup, actor: Actor, pilot: Pilot) -> float:
    """Fit a built-in optimizer's default rate to the learner, the policy and the task."""
    optimizer = setup.sources["opt"]
    learner = setup.sources["agent"]
    kind = optimizer.step_kind
    factors = getattr(learner, "rate_factors", {})
    if kind not in factors:
        return optimizer.lr

    rate = optimizer.lr * factors[kind]["continuous" if pilot.has_real_actions else "discrete"]
    gradient_scale = getattr(learner, "gradient_scale", "advantages")
    if kind == "normalized" or gradient_scale != "step":
        rate *= min(1, USUAL_WIDTH / _width(actor, pilot)) ** WIDTH_POWER
    if kind == "gradient" and gradient_scale == "rewards" and pilot.gradient_size > 0:
        rate *= np.clip(pilot.gradient_size, *USUAL_GRADIENT_SIZES) / pilot.gradient_size
    return float(f"{rate:.3g}")


def _width(actor: Actor, pilot: Pilot) -> int:
    """Return how many inputs the layers have in all. Each one's weight adds to a step's effect.

    A measurement that never varies does not count, nor do the 0s of a one-hot or a tiling, nor
    the constant that ends a hidden layer.
    """
    features = actor.features(pilot.sample_observation)
    active = max(1, int((features != 0).sum()))
    later_matrices = [shape for shape in actor.policy.network.shapes[1:] if len(shape) == 2]
    constants = 1 if getattr(actor.written_network, "biases", False) is True else 0
    return active + sum(n_inputs - constants for _, n_inputs in later_matrices)
