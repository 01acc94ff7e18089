"""A critic learns the value V(s, t), for generalized advantage estimation (Schulman et al., 2016).

It sees the time t, whether or not the policy does. So it knows that little is left to earn near an
episode's end, and a cost that no action changes cancels out of the advantages.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from agents import shortcuts
from agents.baselines import LeaveOneOut
from agents.episodes import Array, Batch
from agents.ranges import Decay
from agents.returns import returns_to_go
from agents.rounding import exact_mean
from agents.shortcuts import take_columns
from agents.value_functions import RidgeRegression, ValueTable

# A wider observation needs more cosines to cover it, but a fit's time grows as their cube.
COSINES_PER_NUMBER = 8
FEWEST_COSINES = 64
MOST_COSINES = 96

# The critic remembers enough steps to pin down each of its weights, within a bound on memory.
STEPS_PER_COSINE = 40
STEPS_PER_STATE = 8
MOST_NUMBERS = 2_000_000

# It is fitted again once this share of the steps that it remembers are new. So its cost follows
# the steps that are played, however small the batches are.
SHARE_OF_NEW_STEPS = 0.25

LARGEST_GAMMA = 0.999  # At a gamma of 1, all of its powers would be the same.
EPISODES_KEPT = 8  # In the mean returns to the horizon, all earlier episodes weigh as this many.

# An advantage is a sum of some hundred differences of values, each with its own rounding error.
ROUNDING_ERRORS = 200


def gae(
    rewards: Array, values: Array, final_values: Array, alive: Array, gamma: float, lam: float
) -> Array:
    """Return A_t = sum over k of (gamma lam)^k delta_(t+k), for delta = r + gamma V' - V.

    V' is the value of the next step's state.
    rewards, values, alive: (T, B).
    final_values: (B,), the V' of each episode's last step.
    The result is (T, B), with 0 in the padding.
    """
    goes_on = alive[1:] > 0  # (T - 1, B), true where step t is followed by a real step
    next_values = np.where(goes_on, values[1:], final_values)
    next_values = np.vstack([next_values, final_values])  # No episode goes on past row T - 1.
    deltas = (rewards + gamma * next_values - values) * alive
    return shortcuts.quick_returns(returns_to_go, deltas, gamma * lam)


def baseline_that_leaves(advantages: Array, values: Array, batch: Batch) -> Array:
    """Return the (T, B) baseline b for which G - b is these advantages, centred on 0."""
    # V often lags behind an improving policy everywhere at once. Centring removes that error.
    mean_advantage = advantages.sum() / batch.steps
    advantages = advantages - mean_advantage * batch.alive

    # PPO and Adam would blow mere rounding errors up into full steps, so those count as 0.
    rounding_error = np.finfo(values.dtype).eps * abs(values).max()
    if abs(advantages).max() <= ROUNDING_ERRORS * rounding_error:
        return batch.returns.copy()
    return batch.returns - advantages


def nearness(steps_left: Array, gamma: float) -> Array:
    """Return 1 at an episode's end, and nearly 0 where that is too far to make a difference."""
    return min(gamma, LARGEST_GAMMA) ** steps_left


def explained_variance(predictions: Array, targets: Array) -> float:
    """Return the share of the targets' variance that the predictions account for."""
    if targets.var() == 0:
        return 0.0
    errors = targets - predictions
    return 1 - errors.var() / targets.var()


def usual_cosines(n_observations: int) -> int:
    """Return the size of the critic that suits an observation of so many numbers."""
    return min(max(COSINES_PER_NUMBER * n_observations, FEWEST_COSINES), MOST_COSINES)


@dataclass
class Examples:
    """These are n steps for the critic to learn from, with the oldest first."""

    observations: Array  # (D, n)
    times: Array  # (n,), each step's t
    targets: Array  # (n,), the returns that followed
    weights: Array  # (n,), how much each step counts

    def extend(self, new: Self, capacity: int) -> None:
        """Add the new steps, and forget the oldest ones if there are then too many."""
        self.observations = np.hstack([self.observations, new.observations])[:, -capacity:]
        self.times = np.append(self.times, new.times)[-capacity:]
        self.targets = np.append(self.targets, new.targets)[-capacity:]
        self.weights = np.append(self.weights, new.weights)[-capacity:]


class Horizon:
    """This watches the longest episodes. Once several have had that length, it is the task's end.

    Until then, episodes end for reasons that lie in the state, and the time would only mislead.
    """

    def __init__(self) -> None:
        self.mean_returns = np.zeros(0)  # those episodes' mean G_t, for each of their steps
        self.n_episodes = 0  # behind that mean

    @property
    def is_known(self) -> bool:
        return self.n_episodes > 1

    def fit(self, batch: Batch) -> None:
        longest = len(batch.returns)
        if longest < len(self.mean_returns):
            return
        if longest > len(self.mean_returns):
            self.mean_returns = np.zeros(longest)
            self.n_episodes = 0
        returns = batch.returns[:, batch.lengths == longest]
        n_new = returns.shape[1]
        self.n_episodes = min(self.n_episodes, EPISODES_KEPT) + n_new
        change = exact_mean(returns) - self.mean_returns
        self.mean_returns = self.mean_returns + n_new / self.n_episodes * change


class Critic:
    """This baseline fits V(s, t) = b_t + f(s, t) to recent steps, and judges actions by GAE.

    Here b_t is the mean return from step t to the horizon, and f is what the state adds to that.
    The critic remembers a sample of earlier batches. So a batch of a few steps cannot make it
    forget, and a huge one costs no more to fit.
    """

    figure_group = "critic"

    def __init__(
        self,
        n_observations: int,
        n_states: int,  # 0 unless the observation is the number of a state
        gamma: float,
        gae_lambda: float,
        cosines: int = 0,  # 0 for as many as suit the observation's size
        memory: Decay = 0.7,  # Each fit multiplies the weight of the older steps by this.
        endless: bool = False,  # whether the task goes on after an episode is cut off
        optimistic: bool = False,  # whether an endless task's values start at 0
    ) -> None:
        self.gamma = gamma
        self.lam = gae_lambda
        self.memory = memory
        self.endless = endless
        self.optimistic = optimistic
        n_inputs = n_observations + 2
        cosines = cosines or usual_cosines(n_observations)

        self.values: ValueTable | RidgeRegression  # This is f.
        self.values = ValueTable(n_states) if n_states else RidgeRegression(n_inputs, cosines)
        self.b = np.zeros(0)  # as it was at the last fit; its last entry holds for all later t
        self.horizon = Horizon()

        steps_wanted = max(STEPS_PER_COSINE * cosines, STEPS_PER_STATE * n_states)
        self.capacity = min(steps_wanted, MOST_NUMBERS // n_inputs)
        no_observations = np.zeros((n_observations, 0), np.float32)
        self.examples = Examples(no_observations, np.zeros(0, int), np.zeros(0), np.zeros(0))
        self.new_steps = 0  # since the last fit

    @property
    def is_fitted(self) -> bool:
        return len(self.b) > 0

    def __call__(self, batch: Batch) -> Array:
        """Return the baseline that leaves the generalized advantages, with a mean of 0."""
        if not self.is_fitted:  # On the first batch, there is no V yet.
            return LeaveOneOut()(batch)
        values = self._values_of_steps(batch)
        final_values = self._final_values(batch)
        advantages = gae(batch.rewards, values, final_values, batch.alive, self.gamma, self.lam)
        return baseline_that_leaves(advantages, values, batch)

    def value(self, observations: Array, times: Array) -> Array:
        """Return the (n,) values V(s, t) of (D, n) observations at (n,) times."""
        return self._b_at(times) + self.values(self._inputs(observations, times))

    def targets(self, batch: Batch) -> Array:
        """Return the (N,) returns to learn. Where a task goes on, V stands in for the rest."""
        if not self.endless:
            return batch.returns.ravel()
        t = np.arange(len(batch.rewards))[:, None]
        steps_left = np.maximum(batch.lengths - t, 0)
        rest = self.gamma**steps_left * self._final_values(batch)
        return (batch.returns + rest).ravel()

    def fit(self, batch: Batch) -> None:
        """Remember some steps of this batch, and fit V again if enough of them are new."""
        columns = batch.real
        most_new = self.capacity // 2  # The other half is left to earlier batches.
        if len(columns) > most_new:
            columns = np.random.default_rng(0).choice(columns, most_new, replace=False)
        new = Examples(
            observations=take_columns(batch.observations, columns),
            times=columns // len(batch.totals),
            targets=self.targets(batch)[columns],
            weights=np.ones(len(columns)),
        )
        self.examples.extend(new, self.capacity)
        self.horizon.fit(batch)
        self.new_steps += len(columns)
        if self.new_steps >= SHARE_OF_NEW_STEPS * len(self.examples.times):
            self.refit()

    def refit(self) -> None:
        """Fit V to the steps that are remembered."""
        examples = self.examples
        time_matters = self.horizon.is_known and not self.endless
        self.b = self.horizon.mean_returns if time_matters else np.zeros(1)
        inputs = self._inputs(examples.observations, examples.times)
        self.values.fit(inputs, examples.targets - self._b_at(examples.times), examples.weights)
        examples.weights = self.memory * examples.weights
        self.new_steps = 0

    def figures(self, batch: Batch) -> dict[str, float]:
        """Report the share of the variance in this batch's returns that V predicted."""
        if not self.is_fitted:
            return {}
        targets = self.targets(batch)[batch.real]
        predictions = self._values_of_steps(batch).ravel()[batch.real]
        return {"explained_variance": explained_variance(predictions, targets)}

    def _b_at(self, times: Array) -> Array:
        return self.b.take(times, mode="clip")

    def _inputs(self, observations: Array, times: Array) -> Array:
        """Return what f sees: the observation, how near the end is, and b_t, to stretch or undo."""
        steps_left = np.maximum(len(self.b) - 1 - times, 0)  # This is 0 if time does not matter.
        rows = [observations, nearness(steps_left, self.gamma), self._b_at(times)]
        return np.vstack(rows, dtype=observations.dtype)

    def _values_of_steps(self, batch: Batch) -> Array:
        """Return the (T, B) values V(s_t, t), with 0 in the padding."""
        real = batch.real
        times = real // len(batch.totals)
        values = np.zeros(batch.rewards.size, batch.rewards.dtype)
        values[real] = self.value(take_columns(batch.observations, real), times)
        return values.reshape(batch.rewards.shape)

    def _final_values(self, batch: Batch) -> Array:
        """Return the (B,) values after the last steps, which are 0 unless the task goes on."""
        values = np.zeros(len(batch.totals), batch.rewards.dtype)
        if not self.endless:
            return values
        goes_on = ~batch.terminated
        if self.is_fitted:
            times = batch.lengths[goes_on].astype(int)
            values[goes_on] = self.value(batch.final_observations[:, goes_on], times)
        elif self.gamma < 1 and not self.optimistic:
            # The first guess is that the mean reward goes on for ever. Where every step costs, a
            # guess of 0 would be optimistic, and draw the policy to states that it has seldom seen.
            values[goes_on] = batch.rewards.sum() / batch.steps / (1 - self.gamma)
        return values
