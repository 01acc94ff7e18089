"""Drive a comparison, for `python -m rlopt.compare` and for `rlopt.compare_optimizers`."""

import contextlib
import datetime
import importlib.metadata
import platform
import sys
import time
from pathlib import Path
from typing import Any

from rlopt.comparison import journal, resuming
from rlopt.comparison.config import MAX_RUNS, listed
from rlopt.comparison.contenders import shown
from rlopt.comparison.journal import Record
from rlopt.comparison.plan import FORMAT, PLAN
from rlopt.comparison.planning import Prepared, prepare
from rlopt.comparison.playing import Callback, Player
from rlopt.comparison.pool import Pool
from rlopt.comparison.protocol import expected_runs
from rlopt.comparison.result import FILES, Comparison
from rlopt.errors import UserError
from rlopt.records.files import claim, locked, refuse_if_taken, writing
from rlopt.settings import read_toml
from rlopt.settings.config import Files
from rlopt.settings.parts import short_name
from rlopt.settings.sources import gather
from rlopt.terminal import watched
from rlopt.training.summary import resume_command

SLOW = 90  # seconds, from which a comparison starts with an estimate of its time
LIBRARIES = ("rlopt-lab", "numpy", "scipy", "numba", "gymnasium")


def compare_optimizers(
    opts: Any = None,
    *,
    callback: Callback | None = None,
    quiet: bool | None = None,
    **settings: Any,
) -> Comparison:
    """Tune and compare optimizers. The keywords are the flags of `python -m rlopt.compare`.

    `opts` is a list of names, specs like "adam,beta1=0.5", classes and objects, or a dict from
    labels to those. What a spec names, or an object has other than by default, is fixed; the rest
    is tuned. `callback(done, expected)` follows the count of runs. Nothing is written unless `out`
    or `resume` names a folder.
    """
    if not (callback is None or callable(callback)):
        raise UserError("callback must be a function, which gets the runs done and expected")
    quiet = not watched() if quiet is None else quiet
    result = compare({"opts": opts, **settings}, quiet, callback=callback)
    if not quiet:
        print(result)
    return result


def compare(
    given: dict[str, Any], quiet: bool = False, command: str = "", callback: Callback | None = None
) -> Comparison:
    """Run a comparison. A `command` from the shell always gets a folder."""
    started = time.monotonic()
    settings, files = _gathered(given)
    with contextlib.ExitStack() as stack:
        folder = Path(files.resume) if files.resume else None
        saved = None
        if folder:
            if (folder / PLAN).is_file():
                stack.enter_context(locked(folder))
            saved = Record.read(folder)
        elif files.out:
            refuse_if_taken(Path(files.out), FILES)
        prepared = prepare(settings, files.preset, saved.plan if saved else None, folder or Path())
        if files.out or command:
            prepared.plan.to_json()  # which refuses settings that cannot be saved
        pool = _started_pool(prepared, saved, quiet, stack)

        record = Record(prepared.plan)
        adds_nothing = saved is not None and resuming.adds_nothing(saved, prepared.plan)
        if saved and folder:
            if adds_nothing and saved.format < FORMAT:
                return Comparison.load(folder)
            outdated = resuming.outdated(saved, pool, folder, adds_nothing)
            if edited_tasks := resuming.wholly_outdated(saved, outdated):
                prepared = prepare(settings, files.preset, saved.plan, folder, edited_tasks)
                pool = _started_pool(prepared, saved, True, stack)
            record = Record(prepared.plan, saved.runs, saved.codes)
            if adds_nothing:
                record.plan.runs = saved.plan.runs
        plan = record.plan
        if not adds_nothing:
            plan.history.append(_provenance(command or _call(given)))
        if saved and folder:
            resuming.reopen(record, saved, outdated, folder, pool)

        def save(lines: list[dict[str, Any]], with_the_plan: bool) -> None:
            nonlocal folder
            if not folder and (files.out or command):  # It is made with the first finished run.
                config = plan.entries[0].config
                name = plan.tasks[0].name if len(plan.tasks) == 1 else f"{len(plan.tasks)}-tasks"
                folder = claim(files.out, ("compare", name, short_name(config.features)), stack)
                with_the_plan = True
            if folder and with_the_plan:
                journal.write_plan(folder, plan)
            if folder and lines:
                journal.append(folder, lines)

        try:
            Player(record, pool, save, callback).play(started, quiet)
        except (UserError, KeyboardInterrupt) as error:
            if folder and record.runs:
                advice = f"Finished runs are saved. Resume: {resume_command('compare', folder)}"
                if isinstance(error, UserError):
                    raise UserError(f"{error}\n{advice}") from error
                print(advice)
            raise

        result = Comparison.of(record, folder, prepared.objects)
        if folder:
            from rlopt.comparison.report import write_all

            with writing(folder):
                write_all(result, folder)
        return result


def _started_pool(
    prepared: Prepared, saved: Record | None, quiet: bool, stack: contextlib.ExitStack
) -> Pool:
    """Return the workers for a plan. If it will take long, say so first."""
    plan = prepared.plan
    expected = expected_runs(plan)
    if expected > MAX_RUNS:
        raise UserError(f"--seeds, --trials: {expected:,} runs; the limit is {MAX_RUNS:,}")
    left = max(0, expected - len(saved.runs)) if saved else expected
    least, most = (sum(ends) * left / len(plan.entries) for ends in zip(*prepared.seconds.values()))
    pool = Pool(prepared, most + 60 * (plan.protocol.minutes or 0))
    stack.enter_context(pool.workers.started())
    processes = pool.workers.processes
    if not quiet and not plan.protocol.scheduler and most > SLOW * processes:
        print(_estimate(left, least / processes, most / processes), file=sys.stderr)
    return pool


def _gathered(given: dict[str, Any]) -> tuple[dict[str, Any], Files]:
    """Each task has its own preset, so none is applied yet."""
    if given.get("env") is not None and len(envs := listed(given["env"])) < 2:
        if not envs:
            raise UserError("--env must name a task")
        given = given | {"env": envs[0]}
    settings, files = gather(given | {"preset": False})
    settings.pop("chosen", None)
    in_file = read_toml(files.config).get("preset") if files.config else None
    files.preset = Files.of({"preset": given.get("preset", in_file)}).preset
    return settings, files


def _estimate(runs: int, least: float, most: float) -> str:
    def span(seconds: float) -> str:
        return f"{seconds / 3600:.1f} h" if seconds > 5400 else f"{max(1, seconds / 60):.0f} min"

    longer = f", or up to {span(most)} if episodes grow to their limit" * (most > 1.5 * least)
    return (
        f"{runs:,} runs will take about {span(least)}{longer}. "
        "Fewer --trials, --tunings or --seeds take less."
    )


def _call(given: dict[str, Any]) -> str:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {text(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(text, value))}]"
        return shown(value) if callable(value) else repr(value)

    keywords = (f"{name}={text(value)}" for name, value in given.items() if value is not None)
    return f"rlopt.compare_optimizers({', '.join(keywords)})"


def _provenance(command: str) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # as in a handout
            versions[name] = importlib.metadata.version(name)
    date = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return {"command": command, "date": date, "system": platform.platform(), "versions": versions}
