"""Find out what a policy does: which observations it heeds, and how it acts as those change."""

import contextlib
import itertools
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.rollout.actor import Actor
from rlopt.rollout.components import Components
from rlopt.rollout.tracing import Act, Trace

SAMPLE = 200  # states in which each number's influence is measured
MOST_MEASURED = 64  # numbers of an observation; of a wider one, those that vary most often
POINTS = 61  # along each axis of a map, at most
MOST_WHOLE_POINTS = 600  # along a map's only axis, if it has one for each whole number visited


class Probe:
    """This asks for greedy actions in made-up states. Both are rows of `Components`."""

    def __init__(self, actor: Actor, theta: Array, traces: list[Trace]) -> None:
        """The states are made up from those that the traces visited."""
        self.actor = replace(actor, greedy=True)
        self.theta = theta
        self.observations = Components(actor.environment.observation_space, "observation")
        self.actions = Components(actor.environment.action_space, "action")
        self.visited = self.states_of(traces)
        self.masks = [mask for trace in traces for mask in trace.masks]
        self.is_whole = (self.visited == self.visited.round()).all(axis=0)

    def states_of(self, traces: list[Trace]) -> Array:
        return np.array([self.observations.row(x) for trace in traces for x in trace.observations])

    def policys_actions(self, states: Array, masks: list[Any]) -> Array:
        members = [self.observations.member(state) for state in states]
        columns = self.actor.environment.observations(members)
        allowed = self.actor.masks(masks) if self.actor.masked else None
        chosen = self.actor.choose(self.theta, columns, allowed, None)
        return np.array([self.actions.row(action) for action in self.actor.decode(chosen)])

    def rules_actions(self, act: Act, states: Array, masks: list[Any]) -> Array:
        """Return a rule's action in each state, or NaN where it fails: that may never occur."""
        actions = np.full((len(states), len(self.actions.names)), np.nan)
        for k, state in enumerate(states):
            with contextlib.suppress(UserError):
                actions[k] = self.actions.row(act(self.observations.member(state), masks[k]))
        return actions

    def masks_near(self, states: Array) -> list[Any]:
        """Give each made-up state the action mask of the nearest state that was visited."""
        if all(mask is None for mask in self.masks):
            return [None] * len(states)
        spread = np.where(np.ptp(self.visited, axis=0) > 0, self.visited.std(axis=0), 1)
        _, nearest = KDTree(self.visited / spread).query(states / spread)
        return [self.masks[k] for k in nearest]

    def influences(self) -> Array:
        """Return how much the action changes when each number is taken from another state."""
        picked, picked_too = np.random.default_rng(0).integers(len(self.visited), size=(2, SAMPLE))
        states = self.visited[picked]
        others = self.visited[picked_too]
        masks = [self.masks[k] for k in picked]
        usual = self.policys_actions(states, masks)
        spread = np.where(np.ptp(usual, axis=0) > 0, usual.std(axis=0), 1)
        is_a_choice = bool(self.actor.policy.distribution.choices)

        how_often = (states != others).mean(axis=0)
        influences = np.zeros(len(how_often))
        for i in np.argsort(-how_often, kind="stable")[:MOST_MEASURED]:
            mixed = states.copy()
            mixed[:, i] = others[:, i]
            change = abs(self.policys_actions(mixed, masks) - usual)
            influences[i] = (change > 0 if is_a_choice else change / spread).mean()
        return influences

    def axes(self, varied: list[int]) -> list[Array]:
        """Return the values that a map shows along each varied number."""
        axes = []
        for i in varied:
            seen = np.unique(self.visited[:, i])
            values = np.linspace(seen[0], seen[-1], POINTS)
            if self.is_whole[i]:
                shows_each = len(varied) == 1 and len(seen) <= MOST_WHOLE_POINTS
                values = seen if shows_each else values.round()
            axes.append(np.unique(values))
        return axes


def medians_of(states: Array) -> Array:
    """Return each number's median. It is a value that did occur, and never one in between."""
    return np.quantile(states, 0.5, axis=0, method="lower")


def grid_of(varied: list[int], axes: list[Array], others: Array) -> Array:
    """Return a state for each combination of the axes' values. Its other numbers are `others`."""
    combinations = list(itertools.product(*axes))
    states = np.tile(others, (len(combinations), 1))
    states[:, varied] = combinations
    return states
