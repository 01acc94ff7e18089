"""A `Run` is what training came to: its numbers and its policy."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium.wrappers import TimeLimit

from agents.episodes import Array
from rlopt.inspection.state import attributes, global_generators_kept
from rlopt.intervals import mean_interval
from rlopt.optimizers import Optimizer
from rlopt.rollout.actor import Actor
from rlopt.rollout.streams import stream
from rlopt.settings import location
from rlopt.settings.config import Config
from rlopt.settings.parts import short_name
from rlopt.training import evaluation, rules
from rlopt.training.advice import advice_for
from rlopt.training.loop import Training
from rlopt.training.stopping import WINDOW
from rlopt.training.summary import summary_text
from rlopt.training.theta import Theta
from rlopt.training.trained import InMemory, Trained


@dataclass(eq=False)
class Run:
    config: Config  # every setting, resolved
    status: str  # finished, stopped, interrupted or diverged
    reason: str  # the stopping rule that fired, or what diverged
    theta: Array
    returns: Array  # one for each episode
    lengths: Array
    latest_totals: Array  # the last batch's returns, which `returns` lacks if its update diverged
    final_returns: Array  # of fresh episodes under the last policy; empty if it was not scored
    chosen: frozenset[str]  # the settings that the user left to rlopt
    began_from_theta: bool
    cut_off: int  # episodes that rlopt ended, on a task with no limit of its own
    threshold: float | None  # the mean return that counts as solved
    why_gymnasium: str
    trained: Trained
    folder: Path | None = None
    earlier: "Run | None" = None  # this run with the policy that did best in training
    kept_at: int | None = None  # the episode that its policy is from, unless that is the last one

    @classmethod
    def of(cls, training: Training, folder: Path | None = None) -> Self:
        history = training.history
        actor = training.actor
        config = training.config
        status, reason = ending_of(training.divergence, training.stopped_by, history.used)
        task = actor.environment.state()
        features_state = attributes(actor.written_features)
        trained = InMemory.of(training, task)
        run = cls(
            config=config,
            status=status,
            reason=reason,
            theta=Theta.of(training.theta, config, features_state, task),
            returns=history.returns,
            lengths=history.lengths,
            latest_totals=training.latest_totals,
            final_returns=np.empty(0) if training.final_returns is None else training.final_returns,
            chosen=training.setup.chosen,
            began_from_theta=training.began_from_theta,
            cut_off=history.counts.cut_off,
            threshold=actor.environment.threshold,
            why_gymnasium=training.why_gymnasium,
            trained=trained,
            folder=folder,
        )
        if kept := training.best.kept:
            features = kept.written_features
            run.earlier = replace(
                run,
                theta=Theta.of(kept.theta, config, attributes(features), task),
                final_returns=kept.returns,
                trained=replace(trained, features=kept.features, written_features=features),
                kept_at=kept.episodes,
            )
        return run

    @property
    def best(self) -> "Run":
        """Return this run with its best policy, which is the last one unless the run fell back.

        If the last policy was scored, an earlier one must have beaten it on the same episodes.
        """
        if self.earlier and (len(self.earlier.final_returns) or not len(self.final_returns)):
            return self.earlier
        return self

    def with_env_args(self, **changes: Any) -> "Run":
        """Return this run with other arguments for its environment, to play on other data."""
        earlier = self.earlier and self.earlier.with_env_args(**changes)
        return replace(self, trained=self.trained.with_env_args(changes), earlier=earlier)

    @cached_property
    def optimizer(self) -> Optimizer:
        """Return the optimizer, in the state in which it ended."""
        return self.trained.optimizer()

    def act(self, observation: Any, greedy: bool = False, action_mask: Any = None) -> Any:
        """Return an action for one observation. It is drawn, or with `greedy` the likeliest."""
        actor, rng = self._acting
        actor.greedy = greedy
        return evaluation.act(actor, np.asarray(self.theta), observation, action_mask, rng)

    def evaluate(self, episodes: int = 100, greedy: bool = False) -> Array:
        """Return the returns of fresh episodes on Gymnasium. The same call gives the same ones."""
        return self.scores(episodes, greedy).returns

    def scores(self, episodes: int, greedy: bool) -> evaluation.Scores:
        """Do as `evaluate` does, and return the episodes' lengths as well."""
        checked = _checked_count(episodes)
        with global_generators_kept(), evaluation.on_trial(self.trained.actor()) as actor:
            actor.greedy = greedy
            return evaluation.play(actor, np.asarray(self.theta), self.config.seed, checked)

    def against(
        self, rule: str | rules.Rule, episodes: int = 100, greedy: bool = False
    ) -> rules.Match:
        """Play the policy and a rule, which is a plain function, on the same fresh episodes."""
        checked = _checked_count(episodes)
        function = rules.find_rule(rule)
        with global_generators_kept():
            actor = self.trained.actor()
        actor.greedy = greedy
        with contextlib.closing(actor.environment):
            return rules.match(actor, np.asarray(self.theta), function, self.config.seed, checked)

    def export(self, path: str | Path) -> Path:
        """Write the greedy policy as a .py file that needs no library, or as an .onnx file."""
        from rlopt.exporting import writing  # It is slow to import, and most runs do not need it.

        path = Path(location(path))
        writing.check_the_path(path)
        actor, _ = self._acting
        writing.write(actor, np.asarray(self.theta), self.title, path)
        return path

    def make_env(self) -> Any:
        """Return a Gymnasium environment for `act`: the run's problem, with what it has learned."""
        with global_generators_kept():
            environment = self.trained.actor().environment
            evaluation.freeze_statistics(environment.env)
        return TimeLimit(environment.env, environment.limit)

    @cached_property
    def _acting(self) -> tuple[Actor, np.random.Generator]:
        with global_generators_kept():
            actor = self.trained.actor()
        actor.environment.close()
        return actor, stream(self.config.seed, "acting")

    @property
    def engine(self) -> str:
        return self.config.engine

    @property
    def steps(self) -> int:
        return int(self.lengths.sum(dtype=np.int64))

    @property
    def last_returns(self) -> Array:
        """Return the last policy's returns, or training's last 100 if that was never scored."""
        return self.final_returns if len(self.final_returns) else self.returns[-WINDOW:]

    @property
    def final_return(self) -> float | None:
        """Return the mean return of the policy that the run ended with."""
        return float(self.last_returns.mean()) if len(self.returns) else None

    @property
    def ends_solved(self) -> bool:
        """Say whether the last policy earns the threshold. Few episodes must show it clearly."""
        returns = self.final_returns
        if self.threshold is None or self.status == "diverged" or len(returns) == 0:
            return False
        if len(returns) >= WINDOW:
            return bool(returns.mean() >= self.threshold)
        lowest = mean_interval(returns).low
        return lowest is not None and lowest >= self.threshold

    @property
    def scored_returns(self) -> Array:
        """Return the returns, with a stopped run's recent mean carried on to its budget's end."""
        if self.status != "stopped" or not self.config.episodes:
            return self.returns
        unplayed = self.config.episodes - len(self.returns)
        return np.concatenate([self.returns, np.full(unplayed, self.returns[-WINDOW:].mean())])

    @property
    def mean_return(self) -> float | None:
        """Return the mean return over training."""
        return float(self.scored_returns.mean()) if len(self.returns) else None

    @property
    def mean_return_by_steps(self) -> float:
        """Return the mean return over the budget's steps: an episode weighs as much as its own."""
        steps_so_far = np.minimum(np.cumsum(self.lengths), self.config.steps or self.steps)
        return float(np.average(self.returns, weights=np.diff(steps_so_far, prepend=0)))

    def worst_return(self, if_none_played: float = np.nan) -> float:
        """Return what each episode counts as that a diverged run never got to play.

        That is the worst episode that it did play, including those of the batch that failed.
        """
        played = np.concatenate([self.returns, self.latest_totals])
        return float(played.min()) if len(played) else if_none_played

    def returns_until(self, episodes: int) -> Array:
        """Return exactly so many returns, filled up with `worst_return` if the run diverged."""
        missed = max(0, episodes - len(self.returns))
        return np.concatenate([self.returns[:episodes], np.full(missed, self.worst_return())])

    @property
    def solved_at(self) -> int | None:
        """Return the first episode at which the last 100 returns averaged the threshold or more.

        Failing that, it is the last episode if the last policy earns the threshold. A run that
        diverged is unsolved, whatever came before.
        """
        if self.threshold is None or self.status == "diverged":
            return None
        full_windows = recent_means(self.returns, WINDOW)[WINDOW - 1 :]
        is_solved = full_windows >= self.threshold
        if is_solved.any():
            return int(is_solved.argmax()) + WINDOW
        return len(self.returns) if self.ends_solved else None

    @property
    def advice(self) -> str:
        """Return what went wrong and one thing to try, or nothing if the run went well."""
        return advice_for(self)

    def summary(self) -> dict[str, Any]:
        """Return the content of summary.json."""
        summary = {
            "episodes": len(self.returns),
            "status": self.status,
            "reason": self.reason,
            "steps": self.steps,
            "mean_return": self.mean_return,
            "final_return": self.final_return,
            "engine": self.engine,
            "threshold": self.threshold,
            "solved_at": self.solved_at,
        }
        if self.cut_off:
            summary["cut_off"] = self.cut_off
        if self.best is not self and len(self.best.final_returns):
            summary["best_return"] = self.best.final_return
        return summary

    @property
    def title(self) -> str:
        config = self.config
        agent = "" if config.agent == "reinforce" else f"{short_name(config.agent)} with "
        task = f"{short_name(config.env)}, seed {config.seed}"
        return f"{agent}{short_name(config.opt)} at lr {config.lr:g} on {task}"

    def __repr__(self) -> str:
        return summary_text(self)


def ending_of(divergence: str, stopped_by: str, budget_used: float) -> tuple[str, str]:
    """Return a run's status, and the reason for it."""
    if divergence:
        return "diverged", divergence
    if stopped_by:
        return "stopped", stopped_by
    if budget_used >= 1:
        return "finished", "budget"
    return "interrupted", ""


def recent_means(values: Array, window: int) -> Array:
    """Return the mean of each value and those before it: `window` in all, or as many as exist."""
    sums = np.cumsum(values, dtype=float)
    sums[window:] -= sums[:-window]
    sums[window:] /= window
    at_the_start = sums[:window]
    at_the_start /= np.arange(1, len(at_the_start) + 1)
    return sums


def _checked_count(episodes: int) -> int:
    """Return a number of episodes to play, or refuse it as `--episodes` would."""
    return Config(episodes=episodes, batch=1).episodes or 1
