"""Play episodes on Gymnasium itself."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, UserError, reraise
from rlopt.inspection.entropy import fixed_entropy
from rlopt.inspection.state import GLOBAL_GENERATORS
from rlopt.rollout import deadline
from rlopt.rollout.actor import Actor
from rlopt.rollout.copies import can_have_copies
from rlopt.rollout.layers import rewards_paid_by
from rlopt.rollout.masks import MaskReader, flat_mask, mask_reader
from rlopt.rollout.quick_actor import QuickActor, quick_actor
from rlopt.rollout.steps import Steps
from rlopt.rollout.streams import reseed, stream

STOCK_COPIES = 64  # of one of Gymnasium's own environments, at most
USERS_COPIES = 16  # of any other, which may be slow to make
FEW_COPIES = 4  # Fewer copies than this are slower than one with a quick actor.
WIDE = 1000  # So are any, if an observation has more numbers than this.
DRAWN_AHEAD = 32  # actions for a numbered state


@dataclass(slots=True)
class Player:
    """This is one copy of the environment, and where it stands in its episode."""

    env: Any
    read_mask: MaskReader
    episode: int = 0  # within the batch
    observation: Any = None
    info: Any = None

    def mask(self) -> Any:
        return self.read_mask(self.observation, self.info)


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
        self.actor = actor
        self.environment = actor.environment
        self.batch = batch
        self.seed = seed
        self.logged = logged
        self.use = use
        self.by_table = bool(self.environment.n_states) and not actor.masked
        self.quick = None if self.by_table else quick_actor(actor)

        n_copies = self._n_copies()
        self.envs = [self.environment.env, *(self.environment.make() for _ in range(1, n_copies))]
        self.players = [Player(env, mask_reader(env)) for env in self.envs]
        is_stock = self.environment.is_stock()
        self.chance = None if is_stock else self.environment.maker.chance_in(self.envs)

    def collect(self, theta: Array, first: int) -> Episodes:
        """Play the episodes from number `first` onwards, counted from 0."""
        rng = stream(self.seed, self.use, first)
        seeds = self._seeds(rng)
        steps = Steps(self.actor, self.batch)
        try:
            with self._users_chance_seeded(rng, seeds[0] or 0):
                self._play(theta, seeds, rng, steps)
            episodes = steps.episodes(theta)
        except (Exception, SystemExit) as error:
            self._explain(error)
        sums = episodes.observations.sum(axis=0).reshape(-1, self.batch).sum(axis=0)
        is_finite = np.isfinite(sums + episodes.totals + episodes.rewards.sum(axis=0))
        if not is_finite.all():
            episode = first + int(is_finite.argmin()) + 1
            raise Diverged(f"episode {episode} had a reward or an observation that is not finite")
        return episodes

    def close(self) -> None:
        for env in self.envs[1:]:
            self.environment.maker.close(env)
        self.environment.close()

    def _n_copies(self) -> int:
        is_wide = len(self.environment.continuous) > WIDE
        if self.quick and (self.batch < FEW_COPIES or is_wide):
            return 1
        if self.batch == 1 or self.by_table or not can_have_copies(self.environment):
            return 1
        return min(self.batch, STOCK_COPIES if self.environment.is_stock() else USERS_COPIES)

    def _seeds(self, rng: np.random.Generator) -> list[int | None]:
        """Return a seed for each episode, or None where a copy is to go on from its last one.

        Any library's seed has room for 31 bits. Training takes the even ones, evaluation the odd.
        """
        n_drawn = len(self.envs) if self.environment.is_stock() else self.batch
        seeds = 2 * rng.integers(2**30, size=n_drawn) + (self.use == "evaluation")
        n_used = self.batch if self.environment.habits.needs_every_seed else len(self.envs)
        return seeds[:n_used].tolist() + [None] * (self.batch - n_used)

    def _users_chance_seeded(
        self, rng: np.random.Generator, seed: int
    ) -> contextlib.AbstractContextManager[None]:
        """Seed the generators that the environment has, and those that it makes in this context."""
        if self.chance is None:
            return contextlib.nullcontext()
        reseed([*GLOBAL_GENERATORS, *self.chance.generators], rng)
        self.chance.share(stream(self.seed, "spaces", seed))
        return fixed_entropy(seed)

    def _play(
        self, theta: Array, seeds: list[int | None], rng: np.random.Generator, steps: Steps
    ) -> None:
        """Play the batch in waves, in each of which every copy plays one episode."""
        if self.quick:
            self.quick.load(theta)
        table = ActionTable(self.actor, theta, rng) if self.by_table else None
        with self._own_rewards() as own_rewards:
            for wave in range(0, self.batch, len(self.players)):
                players = self.players[: self.batch - wave]
                for episode, player in enumerate(players, wave):
                    self._reset(player, episode, seeds[episode])
                if table:
                    self._from_a_table(players[0], table, steps)
                else:
                    self._in_turn(players, theta, rng, steps)
                if own_rewards is not None:
                    steps.own_totals.append(sum(map(self._number, own_rewards)))
                    own_rewards.clear()

    def _own_rewards(self) -> contextlib.AbstractContextManager[list[Any] | None]:
        """Listen beneath a wrapper that rescales rewards. Such an environment has only one copy."""
        depth = self.environment.habits.own_rewards_at
        if not depth:
            return contextlib.nullcontext()
        return rewards_paid_by(self.environment.layers()[depth])

    def _in_turn(
        self, players: list[Player], theta: Array, rng: np.random.Generator, steps: Steps
    ) -> None:
        """The copies step in turn, so that one call of the policy serves them all."""
        actor = self.actor
        for t in range(self.environment.limit):
            if self.quick and len(players) == 1:
                self._alone(players[0], t, self.quick, theta, rng, steps)
                return
            seen = self.environment.observations([player.observation for player in players])
            masks = actor.masks([player.mask() for player in players]) if actor.masked else None
            actions = self._choose(theta, seen, masks, rng)
            steps.add_choices(seen, masks, actions)
            going = []
            for player, action in zip(players, actor.decode(actions)):
                if self._step(player, action, t, steps):
                    going.append(player)
            if not going:
                return
            players = going

    def _alone(
        self,
        player: Player,
        start: int,
        quick: QuickActor,
        theta: Array,
        rng: np.random.Generator,
        steps: Steps,
    ) -> None:
        """Play the rest of one episode, from step `start` on."""
        mask = None
        for t in range(start, self.environment.limit):
            quick.see(player.observation)
            steps.observations.frombytes(quick.seen.tobytes())
            if self.actor.masked:
                mask = flat_mask(player.mask())
                steps.masks.frombytes(mask.tobytes())
            action = quick.choose(mask, rng)
            if action is None:
                masks = None if mask is None else self.actor.masks([mask])
                action = self._choose(theta, quick.seen[:, None], masks, rng).ravel().tolist()
            steps.actions.extend(action)
            if not self._step(player, quick.decode(action), t, steps):
                return

    def _from_a_table(self, player: Player, table: "ActionTable", steps: Steps) -> None:
        """Play one episode of a task whose states are numbered."""
        for t in range(self.environment.limit):
            state = int(player.observation)
            action, decoded = table.draw(state)
            steps.observations.append(state - table.first_state)
            steps.actions.extend(action)
            if not self._step(player, decoded, t, steps):
                return

    def _choose(
        self, theta: Array, seen: Array, masks: Array | None, rng: np.random.Generator
    ) -> Array:
        if not math.isfinite(seen.sum()):  # `collect` says so, once the batch is over.
            seen = np.nan_to_num(seen, posinf=0, neginf=0)
        return self.actor.choose(theta, seen, masks, rng)

    def _reset(self, player: Player, episode: int, seed: int | None) -> None:
        answer = player.env.reset(seed=seed)
        if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
            raise UserError(f"--env {self.environment.name}: reset must return (observation, info)")
        player.episode = episode
        player.observation, player.info = answer

    def _step(self, player: Player, action: Any, t: int, steps: Steps) -> bool:
        """Take step t of an episode and note what follows. Return whether the episode goes on."""
        deadline.check()
        before = player.observation
        player.observation, reward, terminated, truncated, player.info = player.env.step(action)
        steps.columns.append(t * self.batch + player.episode)
        steps.rewards.append(reward if type(reward) is float else self._number(reward))
        for key in self.logged:
            if key in player.info:
                value = self._number(player.info[key], f"info[{key!r}]")
                steps.logged.setdefault(key, []).append(value)
        if not (terminated or truncated or t + 1 == self.environment.limit):
            return True
        steps.terminated[player.episode] = bool(terminated)
        # A numbered state after the task's end may lie outside the space.
        last = before if self.by_table and terminated else player.observation
        steps.final_observations[player.episode] = self._flat(last)
        return False

    def _flat(self, observation: Any) -> Array | int:
        if self.by_table:
            return int(observation) - int(self.environment.observation_space.start)
        if self.quick:
            self.quick.see(observation)
            return self.quick.seen
        return self.environment.observations([observation])[:, 0]

    def _number(self, value: Any, what: str = "the reward from step") -> float:
        if isinstance(value, (int, float, np.number, np.bool_)):
            return float(value)
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "fiub":
            raise UserError(
                f"--env {self.environment.name}: {what} must be one number, not {value!r}"
            )
        return float(np.ravel(value)[0])

    def _explain(self, error: BaseException) -> NoReturn:
        name = self.environment.name
        if "unpack (expected 5" in str(error):
            five = "(observation, reward, terminated, truncated, info)"
            raise UserError(f"--env {name}: step must return {five}") from error
        advice = ""
        with contextlib.suppress(Exception):
            if not self.actor.masked and self.players[0].mask() is not None:
                advice = ". It gives a mask: try --action-mask"
        reraise(f"playing {name}", error, advice)


class ActionTable:
    """With numbered states, one call of the policy covers every state that can come up."""

    def __init__(self, actor: Actor, theta: Array, rng: np.random.Generator) -> None:
        self.actor = actor
        self.rng = rng
        self.first_state = int(actor.environment.observation_space.start)
        every_state = np.arange(float(actor.environment.n_states))[None]
        self.parameters = actor.parameters(theta, every_state)
        self.drawn: dict[int, list[tuple[list[Any], Any]]] = defaultdict(list)

    def draw(self, state: int) -> tuple[list[Any], Any]:
        """Return an action's numbers, and the member of the action space that they stand for."""
        ahead = self.drawn[state]
        if not ahead:
            column = int(self.actor.environment.observations([state])[0, 0])
            parameters = self.parameters[:, column, None].repeat(DRAWN_AHEAD, axis=1)
            actions = self.actor.draw(parameters, self.rng)
            ahead += zip(actions.T.reshape(DRAWN_AHEAD, -1).tolist(), self.actor.decode(actions))
        return ahead.pop()
