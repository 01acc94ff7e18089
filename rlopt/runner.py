"""Drive one run from start to end, for `python -m rlopt.train` and for `rlopt.run`."""

import contextlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from rlopt.errors import UserError
from rlopt.records.checkpoint import Checkpoint, find
from rlopt.records.files import locked, refuse_if_taken
from rlopt.records.resuming import resumed
from rlopt.records.run_folder import RunFolder
from rlopt.records.users_code import UsersCode
from rlopt.rollout.choose import deserves_a_warning
from rlopt.settings.setup import Setup
from rlopt.settings.sources import gather
from rlopt.terminal import deferred_interrupt, progress_bar, watched
from rlopt.training.assemble import make_environment
from rlopt.training.figures import values_of
from rlopt.training.last_policy import judge_the_best_policy, score_the_last_policy
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable
from rlopt.training.result import Run
from rlopt.training.theta import settings_of

Callback = Callable[[dict[str, Any]], object]


def run(
    *,
    theta: ArrayLike | None = None,
    callback: Callback | None = None,
    quiet: bool | None = None,
    **settings: Any,
) -> Run:
    """Train one agent. The keywords are the flags of `python -m rlopt.train`, with underscores.

    A part may also be a class, a function or an object, which is copied. `theta` is a starting
    point. `callback` gets a dict of figures after each update, and stops the run by returning
    True. Nothing is written unless `out` or `resume` names a folder. Progress and a summary show in
    a terminal or a notebook, unless `quiet` says otherwise.
    """
    if not (callback is None or callable(callback)):
        raise UserError("callback must be a function, which gets a dict of each update's figures")
    quiet = not watched() if quiet is None else quiet
    result = train(settings, theta, callback, quiet)
    if not quiet:
        print(result)
    elif deserves_a_warning(result.why_gymnasium):
        warnings.warn(f"using Gymnasium: {result.why_gymnasium}", stacklevel=2)
    return result


def train(
    given: dict[str, Any],
    theta: ArrayLike | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
    as_command: bool = False,
) -> Run:
    """Train with the settings that the user gave. A command always gets a folder."""
    settings, files = gather(given, has_theta=theta is not None)
    with contextlib.ExitStack() as stack:
        checkpoint = None
        if files.resume:
            if theta is not None:
                raise UserError("--resume goes on from the saved theta, and takes no other")
            stack.enter_context(locked(find(Path(files.resume)).parent))
            checkpoint = Checkpoint.read(Path(files.resume))
        elif files.out:
            refuse_if_taken(Path(files.out))
        setup = (
            resumed(checkpoint, settings) if checkpoint else Setup.of(settings_of(theta) | settings)
        )

        stack.enter_context(repeatable())
        environment = make_environment(setup, checkpoint.task()) if checkpoint else None
        training = Training.started(setup, theta, environment)
        stack.callback(training.collector.close)

        folder = None
        out = files.resume or files.out
        if out or as_command:
            users_code = UsersCode(training)
            if checkpoint:
                users_code.continue_from(checkpoint.header, checkpoint.path.parent)
                checkpoint.restore(training)
            folder = RunFolder(training, users_code, out, checkpoint is not None, stack)

        interrupt = stack.enter_context(deferred_interrupt())
        _drive(training, folder, callback, interrupt.is_set, quiet)
        score_the_last_policy(training)
        judge_the_best_policy(training)
        result = Run.of(training, folder.finish() if folder else None)
    if interrupt.is_set() and not as_command:
        print(result)
        raise KeyboardInterrupt  # A script's loop over runs is to end too.
    return result


def _drive(
    training: Training,
    folder: RunFolder | None,
    callback: Callback | None,
    interrupted: Callable[[], bool],
    quiet: bool,
) -> None:
    """Make the updates, and after each one tell the folder, the callback and the progress bar."""
    config = training.config
    history = training.history
    budget = config.episodes or config.steps or 0

    def used() -> int:
        return min(budget, history.counts.episodes if config.episodes else history.counts.steps)

    def is_watched() -> bool:
        return callback is not None or (folder is not None and folder.board.wants_figures())

    with progress_bar(budget, used(), "episode" if config.episodes else "step", quiet) as bar:
        for figures in training.updates(is_watched):
            if folder:
                folder.record(figures)
            if callback and figures and callback(values_of(figures)):
                training.stopped_by = training.stopped_by or "callback"
            if bar and bar.update(used() - bar.n):  # It is true when the bar was drawn again.
                bar.set_postfix_str(f"return {history.returns[-config.batch :].mean():.4g}")
            if interrupted():
                break
