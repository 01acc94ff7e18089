"""Score the policy that a run ended with. Training's last returns are those of earlier policies."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from agents.episodes import Array
from rlopt.errors import Diverged, reraise
from rlopt.inspection.state import attributes, restore, snapshot
from rlopt.rollout.choose import Collector
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.settings.config import MAX_EPISODES
from rlopt.training.best_policy import FEWEST_EPISODES
from rlopt.training.evaluation import freeze_statistics
from rlopt.training.loop import Training
from rlopt.training.stopping import WINDOW

FIRST_EPISODE = 2 * MAX_EPISODES  # No training reaches this number, or its random draws.

# Fewer than WINDOW episodes are played if those would take over a tenth of the run's steps, unless
# they are cheap. On Gymnasium, they never take more than the run did.
SHARE_OF_THE_RUN = 0.1
CHEAP_WHEN_COMPILED = 50_000  # steps
CHEAP_ON_GYMNASIUM = 20_000

SEEMS_BETTER = 2  # standard errors. The best of many batches is about this lucky anyway.


def score_the_last_policy(training: Training, most_steps: float = math.inf) -> None:
    """Set `training.final_returns`, if the run has come to its end without diverging."""
    has_ended = training.history.used >= 1 or training.stopped_by
    if training.divergence or not has_ended or training.final_returns is not None:
        return
    try:
        training.final_returns = _fresh_returns(training, training.theta, most_steps)
    except Diverged as error:
        training.divergence = f"when the last policy was scored, {error}"
    except Exception as error:
        reraise("scoring the last policy", error)


def judge_the_best_policy(training: Training) -> None:
    """If an earlier policy seems to have been better than the last, try it on the same episodes."""
    kept = training.best.kept
    last_returns = training.final_returns
    if kept is None or last_returns is None or not len(last_returns):
        return
    kept.returns = np.empty(0)
    gap = kept.score - last_returns.mean()
    n_episodes = max(FEWEST_EPISODES, training.config.batch)  # behind the earlier one's score
    if gap <= 0 or gap <= SEEMS_BETTER * last_returns.std() / math.sqrt(n_episodes):
        return

    features = training.actor.written_features
    last_features = snapshot(features)
    try:
        for name, value in attributes(kept.written_features).items():
            object.__setattr__(features, name, value)
        returns = _fresh_returns(training, kept.theta)
    except Diverged:
        return
    except Exception as error:
        reraise("scoring the best policy", error)
    finally:
        restore(last_features)
    if returns.mean() > last_returns.mean():
        kept.returns = returns


def _fresh_returns(training: Training, theta: Array, most_steps: float = math.inf) -> Array:
    if hasattr(training.agent, "expected_return"):  # This learner knows it exactly.
        return np.full(WINDOW, training.agent.expected_return(theta))
    run_steps = training.history.counts.steps
    is_compiled = training.config.engine == "compiled"
    cheap = CHEAP_WHEN_COMPILED if is_compiled else min(CHEAP_ON_GYMNASIUM, run_steps)
    steps_left = min(most_steps, max(cheap, SHARE_OF_THE_RUN * run_steps))

    returns: list[float] = []
    with _collector(training) as collector:
        while len(returns) < WINDOW and steps_left > 0:
            episodes = collector.collect(theta, FIRST_EPISODE + len(returns))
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
