"""A critic learns the value V(s), for generalized advantage estimation (Schulman et al., 2016)."""

import numpy as np

from agents.baselines import LeaveOneOut
from agents.episodes import Array, Batch
from agents.ranges import Decay
from agents.returns import returns_to_go
from agents.shortcuts import take_columns
from agents.value_functions import RidgeRegression, ValueTable

# A wider observation needs more cosines to cover it, but a fit's time grows as their cube.
COSINES_PER_NUMBER = 24
FEWEST_COSINES = 64
MOST_COSINES = 512

# The critic remembers enough steps to pin down each of its weights, within a bound on memory.
STEPS_PER_COSINE = 32
STEPS_PER_STATE = 8
MOST_NUMBERS = 20_000_000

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
    return returns_to_go(deltas, gamma * lam)


class Critic:
    """This baseline fits V(s) to the returns of recent steps, and judges actions by GAE.

    It remembers a sample of earlier batches. So a batch of a few steps cannot make it forget, and
    a huge one costs no more to fit.
    """

    figure_group = "critic"

    def __init__(
        self,
        n_observations: int,
        n_states: int,  # 0 unless the observation is the number of a state
        gamma: float,
        gae_lambda: float,
        cosines: int = 0,  # 0 for as many as suit the observation's size
        memory: Decay = 0.7,  # Each new batch multiplies the weight of the older ones by this.
    ) -> None:
        self.gamma = gamma
        self.lam = gae_lambda
        self.memory = memory
        if cosines == 0:
            cosines = COSINES_PER_NUMBER * n_observations
            cosines = min(max(cosines, FEWEST_COSINES), MOST_COSINES)

        self.values: ValueTable | RidgeRegression
        if n_states:
            self.values = ValueTable(n_states)
        else:
            self.values = RidgeRegression(n_observations, cosines)

        steps_wanted = max(STEPS_PER_COSINE * cosines, STEPS_PER_STATE * n_states)
        self.capacity = min(steps_wanted, MOST_NUMBERS // n_observations)
        self.past_observations = np.zeros((n_observations, 0))
        self.past_targets = np.zeros(0)
        self.past_weights = np.zeros(0)

    @property
    def is_fitted(self) -> bool:
        return len(self.past_targets) > 0

    def __call__(self, batch: Batch) -> Array:
        """Return the b_t that makes G_t - b_t the generalized advantage, with a mean of 0."""
        if not self.is_fitted:  # On the first batch, there is no V yet.
            return LeaveOneOut()(batch)
        values = self._values_of_steps(batch)
        final_values = self._final_values(batch)
        advantages = gae(batch.rewards, values, final_values, batch.alive, self.gamma, self.lam)

        # V often lags behind an improving policy everywhere at once. Centring removes that error.
        mean_advantage = advantages.sum() / batch.steps
        advantages -= mean_advantage * batch.alive

        # PPO and Adam would blow mere rounding errors up into full steps, so those count as 0.
        rounding_error = np.finfo(values.dtype).eps * abs(values).max()
        if abs(advantages).max() <= ROUNDING_ERRORS * rounding_error:
            return batch.returns.copy()
        return batch.returns - advantages  # The learner's G_t - b_t then gives the advantages.

    def targets(self, batch: Batch) -> Array:
        """Return the (N,) returns to learn. After a time limit, V stands in for the rest."""
        t = np.arange(len(batch.rewards))[:, None]
        steps_left = np.maximum(batch.lengths - t, 0)
        rest = self.gamma**steps_left * self._final_values(batch)
        return (batch.returns + rest).ravel()

    def fit(self, batch: Batch) -> None:
        """Remember some steps of this batch, forget the oldest ones, and fit V again."""
        columns = batch.real
        most_new = self.capacity // 2  # The other half is left to earlier batches.
        if len(columns) > most_new:
            columns = np.random.default_rng(0).choice(columns, most_new, replace=False)

        observations = np.hstack([self.past_observations, batch.observations[:, columns]])
        targets = np.append(self.past_targets, self.targets(batch)[columns])
        weights = np.append(self.memory * self.past_weights, np.ones(len(columns)))
        self.past_observations = observations[:, -self.capacity :]
        self.past_targets = targets[-self.capacity :]
        self.past_weights = weights[-self.capacity :]
        self.values.fit(self.past_observations, self.past_targets, self.past_weights)

    def figures(self, batch: Batch) -> dict[str, float]:
        """Report the share of the variance in this batch's returns that V predicted."""
        if not self.is_fitted:
            return {}
        targets = self.targets(batch)[batch.real]
        errors = targets - self.values(batch.observations[:, batch.real])
        if targets.var() == 0:
            return {"explained_variance": 0.0}
        return {"explained_variance": 1 - errors.var() / targets.var()}

    def _values_of_steps(self, batch: Batch) -> Array:
        """Return the (T, B) values V(s_t), with 0 in the padding."""
        real = batch.real
        values = np.zeros(batch.rewards.size, batch.rewards.dtype)
        values[real] = self.values(take_columns(batch.observations, real))
        return values.reshape(batch.rewards.shape)

    def _final_values(self, batch: Batch) -> Array:
        """Return the (B,) values after the last steps, which are 0 where the task really ended."""
        values = np.zeros(len(batch.totals), batch.rewards.dtype)
        if self.is_fitted:
            was_cut_off = ~batch.terminated
            values[was_cut_off] = self.values(batch.final_observations[:, was_cut_off])
        return values
