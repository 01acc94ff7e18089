"""Measure the bias that a critic's errors put into the gradient, at several values of λ.

The mean of very many estimates has little noise left. So the angle between that mean and the true
gradient is mostly bias. The true gradient is estimated at λ = 1, from as many other episodes.
"""

from collections.abc import Sequence

import numpy as np

from agents.critic import Critic
from agents.episodes import Array, Batch
from rlopt.assignment.experiments.runs import UNPLAYED, Settings, training_of
from rlopt.training.loop import Training

EPISODES = 128  # behind each mean
FITS = 4  # Each fit takes the critic's last values for what follows an episode's cut-off.


def angles(
    theta: Array, settings: Settings, critics: Sequence[Settings], lambdas: Array, seed: int
) -> Array:
    """Return the (critics, lambdas) angles to the true gradient at theta, in degrees.

    `critics` has each critic's `baseline_args`. The first serves for the true gradient too.
    """
    fitted = []
    for arguments in critics:
        own = {**settings, "batch": EPISODES, "baseline_args": arguments}
        with training_of(seed, own, theta) as training:
            fitted.append(_fitted_critic(training))

    with training_of(seed, {**settings, "batch": EPISODES}, theta) as training:
        ((truth,),) = _mean_gradients(training, _batch(training, 1), fitted[:1], np.ones(1))
        means = _mean_gradients(training, _batch(training, 2), fitted, lambdas)
    cosines = means @ truth / (np.linalg.norm(means, axis=-1) * np.linalg.norm(truth))
    return np.degrees(np.arccos(cosines))


def _batch(training: Training, number: int) -> Batch:
    """Play a batch that shares no episode with the run, or with a batch of another number."""
    episodes = training.collector.collect(training.theta, UNPLAYED + number * EPISODES)
    return training.agent.prepare(episodes)


def _fitted_critic(training: Training) -> Critic:
    critic = training.baseline
    assert isinstance(critic, Critic)
    batch = _batch(training, 0)
    for _ in range(FITS):
        critic.fit(batch)
    return critic


def _mean_gradients(
    training: Training, batch: Batch, critics: list[Critic], lambdas: Array
) -> Array:
    """Return the (critics, lambdas, parameters) gradients that this batch gives."""
    policy = training.actor.policy
    _, backward = policy.network.forward(training.theta, batch.features)
    scores = policy.distribution.score(batch.parameters, batch.actions)

    def gradient(critic: Critic, lam: float) -> Array:
        critic.lam = lam
        advantages = (batch.returns - critic(batch)) * batch.alive
        return backward(advantages.ravel() * scores) / EPISODES

    return np.array([[gradient(critic, lam) for lam in lambdas.tolist()] for critic in critics])
