"""Set a policy beside a rule, which is a plain function from an observation to an action."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from agents.episodes import Array
from rlopt.errors import UserError, reraise
from rlopt.intervals import Estimate, mean_interval
from rlopt.rollout.actor import Actor
from rlopt.rollout.streams import stream
from rlopt.rollout.tracing import Act, Trace, Tracer
from rlopt.settings import parts
from rlopt.settings.arguments import parameters
from rlopt.training import evaluation
from rlopt.training.numerics import repeatable

Rule = Callable[..., Any]


class Match(NamedTuple):
    """These are the returns of a policy and of a rule, episode by episode."""

    policy: Array
    rule: Array

    @property
    def difference(self) -> Estimate:
        """Return by how much the policy is better. The luck that both shared cancels out of it."""
        return mean_interval(self.policy - self.rule)

    @property
    def verdict(self) -> str:
        _, low, high = self.difference
        if np.array_equal(self.policy, self.rule):
            return "The two earn the same in every episode."
        if low is not None and low > 0:
            return "The policy is better."
        if high is not None and high < 0:
            return "The rule is better."
        return "These episodes do not tell which is better: try more of them."


def find_rule(given: str | Rule) -> Rule:
    """Return the function that `file.py:name` or `module:name` stands for, or a function itself."""
    rule: Any = given
    if isinstance(given, str) and ":" in given.strip(":"):
        _, rule = parts.find("against", given, {})
    if not callable(rule) or isinstance(rule, type):
        raise UserError(f"--against must name a function, as in rule.py:rule, not {given!r}")
    return rule


def match(actor: Actor, theta: Array, rule: Rule, seed: int, episodes: int) -> Match:
    """Play the policy and the rule on the same fresh episodes."""
    returns = []
    for act in policy_player(actor, theta, seed), rule_player(actor, rule):
        with tracing(actor, seed) as tracer:
            traces = (tracer.trace(act, k, in_full=False) for k in range(episodes))
            returns.append(np.array([sum(trace.rewards) for trace in traces]))
    return Match(*returns)


def traces_of(actor: Actor, act: Act, seed: int, episodes: int, steps: int) -> list[Trace]:
    """Return the first episodes of a match in full. They stop early once they have enough steps."""
    traces: list[Trace] = []
    with tracing(actor, seed) as tracer:
        while len(traces) < episodes and sum(len(trace.actions) for trace in traces) < steps:
            traces.append(tracer.trace(act, len(traces), in_full=True))
    return traces


@contextlib.contextmanager
def tracing(actor: Actor, seed: int) -> Iterator[Tracer]:
    """Give a tracer on the task as the run left it, whatever an earlier player did there."""
    with repeatable(), actor.environment.rehearsal() as twin:
        twins_actor = copy.copy(actor)
        twins_actor.environment = twin
        with contextlib.closing(Tracer(twins_actor, seed)) as tracer:
            evaluation.freeze_statistics(twin.env)
            yield tracer


def policy_player(actor: Actor, theta: Array, seed: int) -> Act:
    rng = stream(seed, "acting")

    def act(observation: Any, mask: Any) -> Any:
        return evaluation.act(actor, theta, observation, mask if actor.masked else None, rng)

    return act


def rule_player(actor: Actor, rule: Rule) -> Act:
    """Return a player that checks the rule's answers. It passes on any `action_mask` it takes."""
    title = f"--against: {getattr(rule, '__name__', 'the rule')}"
    takes_a_mask = "action_mask" in parameters(rule)
    space = actor.environment.action_space

    def act(observation: Any, mask: Any) -> Any:
        keywords = {"action_mask": mask} if takes_a_mask else {}
        try:
            answer = rule(copy.deepcopy(observation), **keywords)
        except (Exception, SystemExit) as error:
            reraise(title, error)
        action = _as_a_member(answer, space)
        if action is None:
            shown = " ".join(f"{answer!r:.60} is not in {space}".split())
            raise UserError(f"{title} must return an action, but {shown}")
        return action

    return act


def _as_a_member(answer: Any, space: Any) -> Any:
    """Return a number or a list as the action that it spells, or None if it spells none."""
    try:
        numbers = np.array(answer, float).reshape(space.shape)
    except (TypeError, ValueError):
        return None
    action = numbers.astype(space.dtype)
    was_rounded = space.dtype.kind != "f" and not np.array_equal(action, numbers)
    if was_rounded or not space.contains(action):
        return None
    return int(action) if isinstance(space, spaces.Discrete) else action
