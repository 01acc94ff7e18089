"""Refuse a run that would not fit into memory, before it starts."""

import itertools

from rlopt.errors import UserError
from rlopt.rollout.environment import Environment
from rlopt.settings.config import MAX_NUMBERS, Config

MAX_PARAMETERS = MAX_NUMBERS // 10  # An optimizer keeps several arrays of theta's size.
COPIES = 4
BOOKKEEPING = 24


def largest_batch(config: Config, environment: Environment) -> int:
    """Return the most episodes that a batch may have."""
    limit = environment.limit
    if environment.lengths and not config.max_episode_steps:
        limit = min(limit, environment.lengths.least_limit())
    return MAX_NUMBERS // (limit * _numbers_per_step(config, environment))


def check_size(config: Config, environment: Environment, n_features: int) -> None:
    """Refuse too large a batch or policy. An episode limit that rlopt chose is lowered first."""
    numbers_per_step = _numbers_per_step(config, environment)
    advice = "lower --batch or --max-episode-steps"
    if environment.lengths and not config.max_episode_steps:
        steps_that_fit = MAX_NUMBERS // (config.batch * numbers_per_step)
        least = environment.lengths.least_limit()
        environment.limit = min(environment.limit, max(least, steps_that_fit))
        episodes_that_fit = MAX_NUMBERS // (environment.limit * numbers_per_step)
        if environment.trial_lengths and episodes_that_fit:  # A lower limit would cut them short.
            advice = f"lower --batch to {episodes_that_fit:,}"
    if config.batch * environment.limit * numbers_per_step > MAX_NUMBERS:
        raise UserError(
            f"a batch could hold {config.batch:,} episodes x {environment.limit:,} steps x "
            f"{numbers_per_step:,} numbers, and the limit is {MAX_NUMBERS:,}: {advice}"
        )

    sizes = list(itertools.pairwise([n_features, *_layers(config, environment)]))
    if config.baseline == "network":
        sizes += itertools.pairwise([n_features, *config.hidden, 1])
    n_parameters = sum(n_inputs * n_units for n_inputs, n_units in sizes)
    if n_parameters > MAX_PARAMETERS:
        raise UserError(
            f"--env and --hidden ask for about {n_parameters:,} parameters, "
            f"and the limit is {MAX_PARAMETERS:,}"
        )


def _layers(config: Config, environment: Environment) -> list[int]:
    hidden = config.hidden if config.policy == "mlp" else []
    return [*hidden, environment.distribution.n_outputs]


def _numbers_per_step(config: Config, environment: Environment) -> int:
    """Return how many numbers one step of a batch takes up."""
    n_observed = len(environment.continuous)
    numbers = n_observed + sum(_layers(config, environment))
    if config.agent in ("reinforce", "exact") and config.baseline not in ("critic", "network"):
        return numbers
    # Other learners also keep copies of each step, with its value, its advantage and its place.
    return numbers + COPIES * (n_observed + environment.distribution.n_outputs) + BOOKKEEPING
