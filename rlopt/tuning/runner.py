"""Drive a search from start to end, for `python -m rlopt.tune` and for `rlopt.tune`."""

import contextlib
import time
from dataclasses import fields
from pathlib import Path
from typing import Any

import joblib

from rlopt.comparison.workers import Workers
from rlopt.errors import UserError
from rlopt.records.checkpoint import Checkpoint
from rlopt.records.files import locked, refuse_if_taken
from rlopt.records.resuming import changed, reopened
from rlopt.rollout import deadline
from rlopt.settings.config import Files
from rlopt.settings.setup import Setup
from rlopt.settings.sources import gather
from rlopt.settings.versions import version_of
from rlopt.terminal import progress_bar, watched
from rlopt.training.assemble import make_actor, make_environment
from rlopt.training.numerics import repeatable
from rlopt.training.rules import Rule, find_rule, rule_player, traces_of
from rlopt.training.summary import resume_command
from rlopt.tuning.clock import Clock
from rlopt.tuning.findings import TunedRun
from rlopt.tuning.keeper import Keeper
from rlopt.tuning.options import USUAL_MINUTES, Options
from rlopt.tuning.record import NAME, Record, Tried
from rlopt.tuning.scoring import FEWEST_EPISODES
from rlopt.tuning.search import Search
from rlopt.tuning.space import Space, names_in

SHARE_FOR_TRYING_THE_RULE = 0.02  # of the time
LEAST_SECONDS_FOR_A_LOOK = 5.0  # A task's first steps may have to load or compile something.


def tune(*, quiet: bool | None = None, **settings: Any) -> TunedRun:
    """Search for the settings that suit a task, and return the best run that was found.

    The keywords are the flags of `python -m rlopt.tune`. Any setting of a run that is named stays
    as it is. `findings` on the result says how to act, and what that earns. Nothing is written
    unless `out` or `resume` names a folder.
    """
    quiet = not watched() if quiet is None else quiet
    run = search_for(settings, time.monotonic(), quiet)
    if not quiet or not run.findings.is_finished:
        print(run)
    if not run.findings.is_finished:
        raise KeyboardInterrupt  # A script's loop over tasks is to end too.
    return run


def search_for(
    given: dict[str, Any], started: float, quiet: bool = False, as_command: bool = False
) -> TunedRun:
    """Search with the settings that the user gave. A command always gets a folder.

    `started` is when the user's call began, by `time.monotonic`.
    """
    settings, files = gather(given)
    options = Options.of({item.name: settings.pop(item.name, None) for item in fields(Options)})
    rule = None if options.against is None else find_rule(options.against)

    with contextlib.ExitStack() as stack:
        if files.resume:
            record, base = _reopened(Path(files.resume), settings, options, stack)
        else:
            record, base = _begun(files, settings, options)
        clock = Clock(started - record.spent, 60 * record.minutes)
        space = _space(base, record, clock)
        players = 2 if rule else 1
        clock.least_scoring_seconds = players * FEWEST_EPISODES * space.episode_seconds
        if rule:
            _try_out(rule, space)
        keeper = Keeper(space, record, files, as_command, stack)
        if not record.is_finished:
            workers = Workers(options.jobs or joblib.cpu_count(), options.scheduler, [record.code])
            with workers.started():
                _search(space, record, workers, keeper, clock, quiet)
        return keeper.result(options.against, clock)


def _begun(files: Files, settings: dict[str, Any], options: Options) -> tuple[Record, Setup]:
    if files.out:
        refuse_if_taken(Path(files.out), [NAME])
    for name in settings.pop("chosen", ()):  # A run's config.toml lists what was not the user's.
        settings.pop(name, None)
    base = Setup.of({"agent": "ppo"} | settings)
    minutes = options.minutes or USUAL_MINUTES
    return Record(base.config, names_in(settings, base), version_of(base), minutes), base


def _reopened(
    folder: Path, settings: dict[str, Any], options: Options, stack: contextlib.ExitStack
) -> tuple[Record, Setup]:
    if (folder / NAME).is_file():
        stack.enter_context(locked(folder))
    record = Record.read(folder)
    setup = reopened(record.config, settings, folder)
    for budget in "episodes", "steps":
        if getattr(setup.config, budget) != getattr(record.config, budget):
            raise changed(budget, getattr(record.config, budget), getattr(setup.config, budget))
    if version_of(setup) != record.code:
        raise UserError(
            f"your code has changed since {folder} was saved, so its trials cannot be compared "
            "with new ones: start a new search"
        )
    if options.minutes:
        record.begin_a_round(options.minutes)
    left_open = {"engine", "max_episode_steps", "patience"} - set(record.named)
    return record, Setup(setup.config, setup.sources, frozenset(left_open))


def _space(base: Setup, record: Record, clock: Clock) -> Space:
    """Take a first look at the task, unless that alone would use up the time."""
    try:
        with deadline.in_seconds(max(clock.seconds, LEAST_SECONDS_FOR_A_LOOK)):
            return Space(base, record.named, clock.seconds)
    except deadline.OutOfTime:
        raise clock.too_short("a first look at the task") from None


def _try_out(rule: Rule, space: Space) -> None:
    """Play some of an episode with the rule, so that a mistake in it shows before the search."""
    with repeatable(), space.isolated.fresh() as sources:
        setup = Setup(space.usual, sources, space.base.chosen)
        actor = make_actor(setup, make_environment(setup, None, space.environment.tryout))
        with (
            contextlib.closing(actor.environment),
            contextlib.suppress(deadline.OutOfTime),
            deadline.in_seconds(max(SHARE_FOR_TRYING_THE_RULE * space.seconds, 0.2)),
        ):
            traces_of(actor, rule_player(actor, rule), space.usual.seed, episodes=1, steps=1)


def _search(
    space: Space, record: Record, workers: Workers, keeper: Keeper, clock: Clock, quiet: bool
) -> None:
    """Search, and show the progress. After Ctrl-C, the best so far is the result."""
    with progress_bar(round(60 * record.minutes), round(record.spent), "second", quiet) as bar:

        def keep(trials: list[Tried], checkpoint: Checkpoint | None) -> None:
            keeper.keep(trials, checkpoint)
            if bar is not None and record.champion:
                best = sum(record.champion.returns) / len(record.champion.returns)
                bar.n = min(bar.total, round(record.spent))
                bar.set_postfix_str(f"{len(record.trials)} trials, best return {best:.5g}")

        try:
            Search(space, record, workers, keep, clock).run()
        except KeyboardInterrupt:
            if keeper.checkpoint is None:
                raise
        except UserError as error:
            if keeper.folder is None:
                raise
            resume = resume_command("tune", keeper.folder)
            raise UserError(f"{error}\nThe best so far is saved. Resume: {resume}") from error
