"""Score the policy that a run ended with. Training's last returns are those of earlier policies."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from agents.episodes import Array
from rlopt.errors import Diverged, reraise
from rlopt.rollout.choose import Collector
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.settings.config import MAX_EPISODES
from rlopt.training.evaluation import freeze_statistics
from rlopt.training.loop import Training
from rlopt.training.stopping import WINDOW

FIRST_EPISODE = 2 * MAX_EPISODES  # No training reaches this number, or its random draws.

# Fewer than WINDOW episodes are played if those would take over a tenth of the run's steps, unless
# they are cheap. On Gymnasium, they never take more than the run did.
SHARE_OF_THE_RUN = 0.1
CHEAP_WHEN_COMPILED = 50_000  # steps
CHEAP_ON_GYMNASIUM = 20_000


def score_the_last_policy(training: Training) -> None:
    """Set `training.final_returns`, if the run has come to its end without diverging."""
    has_ended = training.history.used >= 1 or training.stopped_by
    if training.divergence or not has_ended or training.final_returns is not None:
        return
    try:
        training.final_returns = _fresh_returns(training)
    except Diverged as error:
        training.divergence = f"when the last policy was scored, {error}"
    except Exception as error:
        reraise("scoring the last policy", error)


def _fresh_returns(training: Training) -> Array:
    if hasattr(training.agent, "expected_return"):  # This learner knows it exactly.
        return np.full(WINDOW, training.agent.expected_return(training.theta))
    run_steps = training.history.counts.steps
    is_compiled = training.config.engine == "compiled"
    cheap = CHEAP_WHEN_COMPILED if is_compiled else min(CHEAP_ON_GYMNASIUM, run_steps)
    steps_left = max(cheap, SHARE_OF_THE_RUN * run_steps)

    returns: list[float] = []
    with _collector(training) as collector:
        while len(returns) < WINDOW and steps_left > 0:
            episodes = collector.collect(training.theta, FIRST_EPISODE + len(returns))
            returns += episodes.totals.tolist()
            steps_left -= episodes.steps
    return np.array(returns)


@contextlib.contextmanager
def _collector(training: Training) -> Iterator[Collector]:
    """Give a collector whose episodes change neither what the task has learned nor its logs."""
    config = training.config
    environment = training.actor.environment
    if config.engine == "compiled" or environment.is_stock():
        yield training.collector
        return
    with environment.rehearsal() as twin:
        actor = replace(training.actor, environment=twin)
        with contextlib.closing(GymnasiumCollector(actor, config.batch, config.seed)) as collector:
            freeze_statistics(twin.env)
            yield collector
