"""Find out by trial how a user's environment differs between episodes, and between copies.

The trials begin the same seeded episode in several circumstances, and see what differs.
"""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from rlopt.errors import UserError
from rlopt.inspection.encoding import WHAT_CAN_BE_SAVED
from rlopt.inspection.entropy import fixed_entropy
from rlopt.rollout.layers import layers_of, rewards_paid_by, steps_through
from rlopt.rollout.maker import Maker
from rlopt.rollout.memory import SHARED, Digests, Memory, TaskState, differing, digest_of
from rlopt.rollout.random_play import RandomPlayer, Step

STEPS = 100  # that are compared
WHOLE_EPISODE = 2500  # steps, at most, in the episode that is played between two of those
SHORT = 20  # In episodes of fewer steps than this, the time that seeding takes matters.

ANOTHER_PROBLEM = (
    "each copy is another problem, from a source that rlopt cannot seed, such as the clock or a "
    "count of copies. Draw it from self.np_random, or from a seed in --env-args"
)
HIDDEN_STATISTICS = (
    "a wrapper learns from earlier episodes, and keeps that where rlopt cannot carry it over to "
    f"evaluation. {WHAT_CAN_BE_SAVED}"
)


@dataclass
class Habits:
    """The defaults are those of Gymnasium's own tasks."""

    has_memory: bool = False  # Some of its variables outlast a reset.
    learns: bool = False  # An episode goes differently, depending on what was played before it.
    per_episode: set[str] = field(default_factory=set)  # the variables that a reset sets anew
    draws_at_first_reset: bool = False  # Its first reset settles something for good.
    needs_every_seed: bool = False  # If not, episodes may go on from one seed for each batch.
    own_rewards_at: int = 0  # the layer, from the outside, whose rewards are in the task's units


@dataclass
class Opening:
    """This is how a seeded episode began, and how the first steps from there went."""

    digests: Digests
    steps: list[Step]
    rewards: list[list[str]]  # what each layer paid, from the outermost one inwards
    states: list[Hashable]  # what the innermost layer observed

    def views(self) -> list[bytes]:
        """Return what the policy would have seen."""
        return [step.observation for step in self.steps]


class Trial:
    """This plays one copy."""

    def __init__(self, maker: Maker, env: Any, limit: int) -> None:
        self.seed = maker.seed % 2**30
        self.limit = limit
        self.layers = layers_of(env)
        self.memory = Memory(env, maker.shared)
        self.player = RandomPlayer(maker, env)

    def opening(self) -> Opening:
        self.player.start(self.seed)
        digests = self.memory.digests()
        states = []

        def noting_step(step: Callable[[Any], Any], action: Any) -> Any:
            answer = step(action)
            states.append(digest_of(answer[0]))
            return answer

        with contextlib.ExitStack() as stack:
            if len(self.layers) > 1:
                stack.enter_context(steps_through(self.layers[-1], noting_step))
            stack.enter_context(fixed_entropy(self.seed + 2))
            inner = [stack.enter_context(rewards_paid_by(layer)) for layer in self.layers[1:]]
            steps = list(itertools.islice(self.player.steps(self.limit), STEPS))
        rewards = [[step.reward for step in steps], *([*map(repr, paid)] for paid in inner)]
        return Opening(digests, steps, rewards, states)

    def play_another_episode(self) -> None:
        with fixed_entropy(self.seed + 3):
            self.player.start(self.seed + 1)
            for _ in range(min(self.limit, WHOLE_EPISODE)):
                _, is_over = self.player.step()
                if is_over:
                    break


def prime(maker: Maker, env: Any) -> None:
    """Give a copy the first reset that the trials began with, so that it draws their problem."""
    RandomPlayer(maker, env).start(maker.seed % 2**30)


def habits_of(maker: Maker, limit: int) -> Habits:
    """Return its habits, or refuse it if its copies cannot be made to pose one problem."""
    habits = Habits(has_memory=True, learns=True, needs_every_seed=True)  # until known otherwise
    refusal = ""
    with contextlib.suppress(Exception):  # If the environment fails, training explains that.
        with _trial(maker, limit) as trial:
            habits.own_rewards_at = _under_normalize_reward(trial.layers)
            first, carried = _replay(trial, habits)
            settled = differing(trial.memory.at_first, first.digests) - carried
            learned = TaskState(maker.name, maker.seed)
            if habits.learns:
                trial.memory.save(trial.memory.changed() - habits.per_episode, learned)
                with_memory = trial.opening()
        if maker.borrowed is None:
            if _copies_differ(maker, limit, habits, first, settled):
                refusal = ANOTHER_PROBLEM
            elif habits.learns and _a_wrapper_forgets(maker, limit, learned, with_memory):
                refusal = HIDDEN_STATISTICS
    if refusal:
        raise UserError(f"--env {maker.name}: {refusal}")
    return habits


@contextlib.contextmanager
def _trial(maker: Maker, limit: int) -> Iterator[Trial]:
    env = maker.make()
    try:
        yield Trial(maker, env, limit)
    finally:
        maker.close(env)


def _replay(trial: Trial, habits: Habits) -> tuple[Opening, set[str]]:
    """Play an opening twice on one copy. Return the first, and the variables that carried over."""
    first = trial.opening()
    trial.play_another_episode()
    in_between = trial.memory.digests()
    again = trial.opening()

    carried = differing(first.digests, again.digests)
    habits.learns = first.steps != again.steps
    habits.has_memory = habits.learns or any(not label.startswith(SHARED) for label in carried)
    habits.per_episode = differing(first.digests, in_between) - carried
    under_a_scaler = _under_a_learned_scale(trial, first, again, carried)
    habits.own_rewards_at = max(habits.own_rewards_at, under_a_scaler)
    habits.has_memory = habits.has_memory or habits.own_rewards_at > 0

    n_episodes = sum(step.is_over for step in first.steps)
    is_short = min(trial.limit, STEPS / max(1, n_episodes)) < SHORT
    if is_short and not habits.learns:
        habits.needs_every_seed = not _does_without_seeds(trial, first, carried)
    return first, carried


def _under_a_learned_scale(trial: Trial, first: Opening, again: Opening, carried: set[str]) -> int:
    """Return the layer beneath all wrappers whose rewards depend on earlier episodes."""
    deepest = 0
    for depth, layer in enumerate(trial.layers[:-1]):
        gets_the_same = first.rewards[depth + 1] == again.rewards[depth + 1]
        pays_otherwise = first.rewards[depth] != again.rewards[depth]
        # Rewards that never vary show no scale. Then it is enough that the wrapper remembers.
        is_untested = isinstance(layer, gym.RewardWrapper) and len(set(first.rewards[depth])) == 1
        remembers = bool(carried & trial.memory.labels_of(layer))
        if (gets_the_same and pays_otherwise) or (is_untested and remembers):
            deepest = depth + 1
    return deepest


def _does_without_seeds(trial: Trial, first: Opening, carried: set[str]) -> bool:
    """If a generator does as well as its seed, then the seed serves only to make that generator."""
    trial.player.tells_the_seed = False
    try:
        unseeded = trial.opening()
    except Exception:
        return False
    return unseeded.steps == first.steps and differing(first.digests, unseeded.digests) <= carried


def _copies_differ(
    maker: Maker, limit: int, habits: Habits, first: Opening, settled: set[str]
) -> bool:
    """See whether a copy's first reset matters. Return true if copies differ whatever is done."""
    with _trial(maker, limit) as trial:
        trial.player.start(trial.seed + 1)
        second = trial.opening()
    # What a first reset has put on a class or into a module, the second copy found there.
    is_settled_for_all = any(label.startswith(SHARED) for label in settled - habits.per_episode)
    settles_otherwise = is_settled_for_all or differing(first.digests, second.digests) & settled
    plays_alike = habits.learns or second.steps == first.steps
    if plays_alike and not settles_otherwise:
        return False
    habits.draws_at_first_reset = True
    with _trial(maker, limit) as trial:
        return not habits.learns and trial.opening().steps != first.steps


def _a_wrapper_forgets(maker: Maker, limit: int, learned: TaskState, original: Opening) -> bool:
    """Say whether a copy that is given the saved memory shows the same states in another way."""
    with _trial(maker, limit) as trial:
        prime(maker, trial.layers[0])
        trial.memory.load(learned)
        copy = trial.opening()
    is_wrapped = bool(copy.states)
    return is_wrapped and copy.states == original.states and copy.views() != original.views()


def _under_normalize_reward(layers: list[Any]) -> int:
    """Return the layer that the innermost `NormalizeReward` wraps, or else the outermost."""
    depths = [
        k + 1 for k, layer in enumerate(layers) if isinstance(layer, wrappers.NormalizeReward)
    ]
    return max(depths, default=0)
