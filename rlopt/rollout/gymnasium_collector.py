"""Play episodes on Gymnasium itself."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, UserError, reraise
from rlopt.inspection.state import GLOBAL_GENERATORS
from rlopt.rollout.actor import Actor
from rlopt.rollout.copies import are_independent
from rlopt.rollout.environment import Environment
from rlopt.rollout.streams import reseed, seed_spaces, stream

COPIES = 64  # of the environment, at most


@dataclass
class Steps:
    """What was played, in the order in which it was."""

    columns: list[int] = field(default_factory=list)
    rewards: list[Any] = field(default_factory=list)
    infos: list[Any] = field(default_factory=list)  # only if some are to be logged
    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    masks: list[Array] = field(default_factory=list)
    endings: dict[int, tuple[Any, bool]] = field(default_factory=dict)  # observation, terminated
    info: Any = None  # the one that the step under way followed


class GymnasiumCollector:
    engine = "gymnasium"

    def __init__(
        self,
        actor: Actor,
        batch: int,
        seed: int,
        logged: Sequence[str] = (),
        use: str = "gymnasium",
    ) -> None:
        """`logged` are keys of `info`. `use` names the random stream."""
        self.actor, self.batch, self.seed, self.logged, self.use = actor, batch, seed, logged, use
        self.environment: Environment = actor.environment
        environment, stock = actor.environment, actor.environment.is_stock()
        self.by_table = bool(environment.n_states) and not actor.masked
        many = batch > 1 and not self.by_table and are_independent(environment)
        more = range(1, min(batch, COPIES) if many else 1)
        self.envs = [environment.env, *(environment.make() for _ in more)]
        # Seeding is slow. Gymnasium's own environments go on from one seed a batch, but a user's
        # may start a new generator at every reset.
        self.seeded = len(self.envs) if stock else batch
        self.generators: list[Any] = [] if stock else [*GLOBAL_GENERATORS]
        self.spaces: list[Any] = []
        for env in () if stock else self.envs:
            generators, spaces = environment.sources_of_chance(env)
            self.generators += generators
            self.spaces += spaces

    def collect(self, theta: Array, first: int) -> Episodes:
        """Episodes number `first` onwards, counted from 0."""
        rng, steps = stream(self.seed, self.use, first), Steps()
        # Any library's seed has room for 31 bits. Training takes the even ones, evaluation the odd.
        seeds = (2 * rng.integers(2**30, size=self.seeded) + (self.use == "evaluation")).tolist()
        reseed(self.generators, rng)
        if self.spaces:
            seed_spaces(self.spaces, stream(self.seed, "spaces", seeds[0]))
        try:
            play = self._from_a_table if self.by_table else self._in_turn
            play(theta, seeds + [None] * self.batch, rng, steps)
            episodes = self._padded(theta, steps)
        except (Exception, SystemExit) as error:
            self._explain(error, steps.info)
        sums = episodes.observations.sum(axis=0).reshape(-1, self.batch).sum(axis=0)
        if not (finite := np.isfinite(sums + episodes.totals)).all():
            episode = first + int(finite.argmin()) + 1
            raise Diverged(f"episode {episode} had a reward or an observation that is not finite")
        return episodes

    def _in_turn(self, theta: Array, seeds: list[Any], rng: Any, steps: Steps) -> None:
        """The copies step in turn, so that one call of the policy serves them all."""
        actor, environment, last = self.actor, self.environment, self.environment.limit - 1
        for wave in range(0, self.batch, len(self.envs)):
            playing = [
                (b, env, *self._reset(env, seeds[b]))
                for b, env in zip(range(wave, self.batch), self.envs)
            ]
            for t in range(last + 1):
                steps.observations.append(seen := environment.observations([p[2] for p in playing]))
                masks = actor.masks([p[3] for p in playing])
                steps.masks += [] if masks is None else [masks]
                if not math.isfinite(seen.sum()):  # `collect` says so, once the batch is over
                    seen = np.nan_to_num(seen, posinf=0, neginf=0)
                steps.actions.append(actions := actor.choose(theta, seen, masks, rng))
                going = []
                for (b, env, _, steps.info), action in zip(playing, actor.decode(actions)):
                    observation, reward, terminated, truncated, info = env.step(action)
                    steps.columns.append(t * self.batch + b)
                    steps.rewards.append(reward if type(reward) is float else self._number(reward))
                    if self.logged:
                        steps.infos.append({**info})
                    if terminated or truncated or t == last:
                        steps.endings[b] = environment.observations([observation]), terminated
                    else:
                        going.append((b, env, observation, info))
                if not (playing := going):
                    break

    def _from_a_table(self, theta: Array, seeds: list[Any], rng: Any, steps: Steps) -> None:
        """With numbered states, one call of the policy covers every state that can come up."""
        actor, env, space = self.actor, self.envs[0], self.environment.observation_space
        table = actor.parameters(theta, np.arange(float(space.n))[None], None)
        drawn: dict[int, list[Any]] = defaultdict(list)  # actions drawn ahead, for each state
        states, actions, start = [], [], int(space.start)
        for b in range(self.batch):
            observation, info = self._reset(env, seeds[b])
            for column in range(b, self.environment.limit * self.batch, self.batch):
                states.append(state := int(observation))
                if not (ahead := drawn[state]):
                    number = int(self.environment.observations([state])[0, 0])
                    some = actor.draw(table[:, number, None].repeat(32, axis=1), rng)
                    ahead += zip(some.T.tolist(), actor.decode(some))
                action, decoded = ahead.pop()
                actions.append(action)
                steps.info = info
                observation, reward, terminated, truncated, info = env.step(decoded)
                steps.columns.append(column)
                steps.rewards.append(
                    reward if type(reward) in (float, int) else self._number(reward)
                )
                if self.logged:
                    steps.infos.append({**info})
                if terminated or truncated:
                    break
            final = state if terminated else int(observation)  # which may be outside the space
            steps.endings[b] = [[final - start]], terminated
        steps.observations.append(np.array([states], float) - start)
        steps.actions.append(np.array(actions).T)

    def _padded(self, theta: Array, steps: Steps) -> Episodes:
        """Put each step in its column. The padding repeats an episode's last step."""
        columns, shape = np.array(steps.columns), (max(steps.columns) // self.batch + 1, self.batch)
        rewards, alive, latest = np.zeros(shape), np.zeros(shape), np.zeros(shape, int)
        rewards.flat[columns], alive.flat[columns] = steps.rewards, 1
        latest.flat[columns] = np.arange(len(columns))
        order = np.maximum.accumulate(latest).ravel()
        seen, masks = np.hstack(steps.observations), np.hstack(steps.masks) if steps.masks else None
        finals, terminated = zip(*(steps.endings[b] for b in range(self.batch)))
        return Episodes(
            theta=theta,
            observations=seen.take(order, axis=1),
            actions=np.hstack(steps.actions).take(order, axis=-1),
            distribution=self.actor.policy.distribution,
            parameters=self.actor.parameters(theta, seen, masks).take(order, axis=1),
            rewards=rewards,
            alive=alive,
            totals=rewards.sum(axis=0),
            lengths=alive.sum(axis=0),
            terminated=np.array(terminated, bool).ravel(),
            final_observations=np.hstack(finals).astype(float),
            masks=None if masks is None else masks.take(order, axis=1),
            info={
                key: float(np.mean(values))
                for key in self.logged
                if (
                    values := [
                        self._number(i[key], f"info[{key!r}]") for i in steps.infos if key in i
                    ]
                )
            },
        )

    def _reset(self, env: Any, seed: int | None) -> tuple[Any, Any]:
        answer = env.reset(seed=seed)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
            raise UserError(f"--env {self.environment.name}: reset must return (observation, info)")
        return answer

    def _number(self, value: Any, what: str = "the reward from step") -> float:
        if isinstance(value, int | float | np.number):
            return float(value)
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "fiub":
            raise UserError(
                f"--env {self.environment.name}: {what} must be one number, not {value!r}"
            )
        return float(np.ravel(value)[0])

    def _explain(self, error: BaseException, info: Any) -> NoReturn:
        name = self.environment.name
        if "unpack (expected 5" in str(error):
            five = "(observation, reward, terminated, truncated, info)"
            raise UserError(f"--env {name}: step must return {five}") from error
        unheeded = isinstance(info, dict) and "action_mask" in info and not self.actor.masked
        reraise(f"playing {name}", error, ". It gives a mask: try --action-mask" * unheeded)

    def close(self) -> None:
        self.environment.close(*self.envs[1:])
