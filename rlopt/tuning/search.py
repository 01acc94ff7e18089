"""The search keeps every worker busy with one trial at a time, stage by stage, until time is up.

Trials are compared at equal seconds, and not at equal steps, since a cheaper setting gets more
steps for the user's time. All have the user's seed, so they meet the same problem.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rlopt.comparison.workers import Workers
from rlopt.errors import UserError
from rlopt.records.checkpoint import Checkpoint
from rlopt.settings.config import Config
from rlopt.tuning import proposals
from rlopt.tuning.candidates import Candidate
from rlopt.tuning.clock import Clock
from rlopt.tuning.proposals import Proposal
from rlopt.tuning.record import Champion, Record, Tried
from rlopt.tuning.space import Space
from rlopt.tuning.stages import Stage, stages_for
from rlopt.tuning.trials import Outcome, Pacing, Trial, is_clearly_ahead

PACING_SECONDS = 0.1
SHARE_OF_NEWCOMERS = 0.5  # of a stage's trials, which go to the leaders of the stage before
SCORED_STEPS = 0.06  # for each step that a trial trains, in each of the two ways of acting
FEWEST_SCORED_EPISODES = 2
MOST_SCORED_EPISODES = 5000

# It gets the new trials, and the checkpoint if one of them is the best so far.
Keep = Callable[[list[Tried], Checkpoint | None], None]


class Search:
    def __init__(
        self, space: Space, record: Record, workers: Workers, keep: Keep, clock: Clock
    ) -> None:
        self.space = space
        self.record = record
        self.workers = workers
        self.keep = keep
        self.clock = clock
        self.end = clock.end_of_the_search
        self.rng = np.random.default_rng([space.base.config.seed, len(record.trials)])
        self.chosen = space.base.chosen & {"engine", "max_episode_steps", "patience"}
        self.divergence = ""  # of the latest trial that diverged

    @property
    def elapsed(self) -> float:
        return self.clock.elapsed

    def run(self) -> None:
        record = self.record
        self.space.pace = self._measured_pace()
        if self.space.has_a_budget:
            record.stages = [Stage(None, self.end, 1)]
        elif not record.stages:
            record.stages = stages_for(self.elapsed, self.end, self.space.pace)

        stages = [Stage(*stage) for stage in record.stages]
        for number, stage in enumerate(stages):
            is_the_long_run = number == len(stages) - 1 and stage.seconds is not None
            if is_the_long_run:  # It gets whatever time the other stages have left over.
                stage = stage._replace(seconds=max(self.end - self.elapsed, PACING_SECONDS))
            self._go_through(number, stage, is_the_long_run)

        if not record.champion and not self.divergence:
            raise self.clock.too_short("one batch of episodes")
        if not record.champion:
            raise UserError(f"every trial diverged; the last one did so {self.divergence}")
        record.is_finished = True

    def _go_through(self, number: int, stage: Stage, is_the_long_run: bool) -> None:
        at_once = self.workers.at_once
        seconds = stage.seconds or 0.0  # of one trial
        room = at_once * (stage.ends_at - self.elapsed) / max(seconds, PACING_SECONDS)
        count = max(at_once, round(SHARE_OF_NEWCOMERS * room))
        waiting = proposals.newcomers(self.space, self._stage_before(number), count)

        while True:
            peers = self._trials_of(number)
            if is_the_long_run and peers:
                return
            has_time = self.elapsed + seconds / 2 < stage.ends_at
            if self.record.champion and not has_time:
                return
            proposed = self._proposed(waiting, peers, at_once)
            if not proposed:
                return
            started = self.elapsed
            self._try(proposed, number, stage)
            seconds = stage.seconds or self.elapsed - started
            if not has_time:
                return

    def _proposed(self, waiting: list[Candidate], peers: list[Tried], count: int) -> list[Proposal]:
        """Return the next few candidates: those that are waiting, and then changes to the best."""
        taken = {tried.candidate for tried in peers}
        proposed = [Proposal(candidate) for candidate in waiting if candidate not in taken][:count]
        taken.update(proposal.candidate for proposal in proposed)
        while len(proposed) < count:
            proposal = proposals.changed_leader(self.space, peers, taken, self.rng)
            if proposal is None:
                break
            proposed.append(proposal)
            taken.add(proposal.candidate)
        return proposed

    def _try(self, proposed: list[Proposal], number: int, stage: Stage) -> None:
        """Make these trials side by side, and keep them."""
        record = self.record
        configs = [self.space.config(each.candidate, stage.growth) for each in proposed]
        episodes = self._scored_episodes(number, configs[0])
        started = self.elapsed
        trial = partial(
            Trial,
            seconds=stage.seconds,
            most_seconds=self.end - started,
            most_steps=self.clock.most_episodes * self.space.episode_length,
            episodes=episodes,
            scoring_seconds=2 * episodes * self.space.episode_seconds,
        )
        outcomes: list[Outcome] = self._answers(trial, configs)
        seconds = stage.seconds or self.elapsed - started

        first = len(record.trials)
        checkpoint = None
        for (candidate, parent), outcome in zip(proposed, outcomes):
            steps = int(outcome.checkpoint.arrays["lengths"].sum()) if outcome.checkpoint else 0
            score = outcome.score if outcome.checkpoint else None
            tried = Tried(len(record.trials), record.round, number, parent, candidate, steps, score)
            record.trials.append(tried)
            self.divergence = outcome.divergence or self.divergence
            if outcome.checkpoint and _beats(outcome, seconds, record.champion):
                returns = outcome.returns.tolist()
                record.champion = Champion(tried.number, seconds, outcome.greedy, returns)
                checkpoint = outcome.checkpoint
        record.spent = self.elapsed
        self.keep(record.trials[first:], checkpoint)

    def _measured_pace(self) -> float:
        """Return the first opening's pace. Other workers meanwhile compile for the next ones."""
        openings = proposals.newcomers(self.space, [], 0)[: self.workers.at_once]
        configs = [self.space.config(candidate, 1) for candidate in openings]
        paces = self._answers(partial(Pacing, seconds=PACING_SECONDS), configs)
        return max(1.0, paces[0])

    def _answers(self, job_of: Callable[..., Any], configs: Sequence[Config]) -> list[Any]:
        """Return what a job for each of these configs gives, in their order."""
        space = self.space
        sources = self.workers.packed(space.isolated, space.base.config)
        task = sources, self.chosen, space.environment.tryout, space.seconds_per_step
        jobs = [job_of(k, config, *task) for k, config in enumerate(configs)]
        answers = dict(self.workers.answers(iter(jobs)))
        for answer in answers.values():
            if isinstance(answer, UserError):
                if self.workers.can_get_round(answer):
                    return self._answers(job_of, configs)
                raise answer
        return [answers[k] for k in range(len(configs))]

    def _scored_episodes(self, number: int, config: Config) -> int:
        """Return on how many episodes a stage's trials are scored. That is the same for all."""
        length = self.space.episode_length
        if seconds := Stage(*self.record.stages[number]).seconds:
            steps = self.space.pace * seconds
        else:
            budget = config.steps or (config.episodes or 0) * length
            steps = min(budget, self.space.pace * self.end)
        episodes = math.ceil(SCORED_STEPS * steps / length)
        return min(max(episodes, FEWEST_SCORED_EPISODES), MOST_SCORED_EPISODES)

    def _trials_of(self, stage: int) -> list[Tried]:
        here = self.record.round, stage
        return [tried for tried in self.record.trials if (tried.round, tried.stage) == here]

    def _stage_before(self, stage: int) -> list[Tried]:
        """Return the latest stage's trials before this one. It may be of an earlier round."""
        earlier: dict[tuple[int, int], list[Tried]] = {}
        for tried in self.record.trials:
            if (tried.round, tried.stage) < (self.record.round, stage) and tried.score is not None:
                earlier.setdefault((tried.round, tried.stage), []).append(tried)
        return earlier[max(earlier)] if earlier else []


def _beats(outcome: Outcome, seconds: float, champion: Champion | None) -> bool:
    """Say whether a trial is the best so far. Where that is unclear, the longer run is trusted.

    The best of many short runs has been lucky with the episodes that it was scored on.
    """
    if champion is None:
        return True
    theirs = np.array(champion.returns)
    if seconds > 2 * champion.seconds:
        return not is_clearly_ahead(theirs, outcome.returns)
    if seconds < champion.seconds / 2:
        return is_clearly_ahead(outcome.returns, theirs)
    shared = min(len(theirs), len(outcome.returns))
    return bool(outcome.returns[:shared].mean() > theirs[:shared].mean())
