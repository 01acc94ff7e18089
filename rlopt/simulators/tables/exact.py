"""The true return of a policy and its slopes, by dynamic programming over an episode's steps.

Add to the S states one more that holds the value 1, and let a state lead to it with a weight that
is its expected reward. With M the matrix of these (S + 1) x (S + 1) weights, discounted, and e the
indicator of that state, the value of T steps is M^T e, and J = start . M^T e.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from agents.episodes import Array
from agents.exact import Model, Solution
from rlopt.errors import UserError
from rlopt.simulators.tables.table import Table

MOST_VALUES, MOST_TERMS = 10**7, 3 * 10**8  # steps x states, and steps x outcomes


def model_of(table: Table, steps: int) -> Model:
    """Return the model of episodes that are cut off after so many steps."""
    S, terms = len(table.start), len(table.outcomes.rewards)
    too_long = steps * S > MOST_VALUES or steps * terms > MOST_TERMS
    by_squaring = S <= 300 and (
        too_long or S**3 * math.log2(2 * steps) < steps * (5000 + 5 * terms)
    )
    if too_long and not by_squaring:
        raise UserError(
            f"--agent exact takes up to {MOST_VALUES:,} steps x states and {MOST_TERMS:,} steps x "
            f"outcomes. This is {steps:,} x {S:,} and x {terms:,}: lower --max-episode-steps"
        )
    method = functools.partial(_by_squaring if by_squaring else _step_by_step, steps=steps)
    solver = functools.partial(solve, table, method)
    return Model(table.observations.astype(float), table.masks, solver)


def solve(table: Table, slopes_of: Callable[..., Array], pi: Array, gamma: float) -> Solution:
    outcomes, S = table.outcomes, len(table.start)
    states, actions = np.divmod(outcomes.rows, outcomes.n_actions)
    chances = outcomes.probabilities * pi[actions, states]
    rewards, going_on = chances * outcomes.rewards, chances * ~outcomes.terminated
    # M's entries: one for each outcome, one for each state's reward, and the added state's own.
    rows = np.append(states, np.arange(S + 1))
    columns = np.append(outcomes.successors, np.full(S + 1, S))
    last_column = np.append(np.bincount(states, rewards, S), 1)

    def slopes_at(discount: float) -> list[Array]:
        entries = np.append(discount * going_on, last_column)
        return np.split(slopes_of(rows, columns, entries, np.append(table.start, 0)), [len(states)])

    by_move, by_reward = slopes_at(gamma)
    visits = (by_reward if gamma == 1 else slopes_at(1)[1])[:S]
    terms = rewards * by_reward[states] + gamma * going_on * by_move
    weights = np.bincount(outcomes.rows, terms, pi.size).reshape(S, -1).T
    return Solution(float(visits @ last_column[:S]), visits, weights)


def _step_by_step(rows: Array, columns: Array, entries: Array, start: Array, steps: int) -> Array:
    """J's slope by each entry: how likely its row is at step t, times its column's value then."""
    size = len(start)
    chances = [start]
    for _ in range(steps - 1):
        chances.append(np.bincount(columns, chances[-1][rows] * entries, size))
    values, slopes = np.eye(1, size, size - 1)[0], np.zeros(len(entries))
    for chance in reversed(chances):
        following = values[columns]
        slopes += chance[rows] * following
        values = np.bincount(rows, entries * following, size)
    return slopes


def _by_squaring(rows: Array, columns: Array, entries: Array, start: Array, steps: int) -> Array:
    """The same in log T matrix products: that sum is a corner of [[M, e start], [0, M]]^T."""
    size = len(start)
    matrix = np.bincount(rows * size + columns, entries, size * size).reshape(size, size)
    both = np.kron(np.eye(2), matrix)
    both[size - 1, size:] = start
    return np.linalg.matrix_power(both, steps)[columns, size + rows]
