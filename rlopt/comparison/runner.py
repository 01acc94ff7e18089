"""Drive a comparison, for `python -m rlopt.compare` and for `rlopt.compare_optimizers`."""

import contextlib
import datetime
import importlib.metadata
import itertools
import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rlopt.comparison import journal
from rlopt.comparison.config import MAX_RUNS, listed
from rlopt.comparison.contenders import shown
from rlopt.comparison.jobs import Done
from rlopt.comparison.journal import Record
from rlopt.comparison.outcomes import Key
from rlopt.comparison.plan import PLAN
from rlopt.comparison.planning import prepare
from rlopt.comparison.pool import Pool
from rlopt.comparison.protocol import expected_runs, run_protocol
from rlopt.comparison.result import FILES, Comparison, is_complete
from rlopt.errors import UserError
from rlopt.records.files import claim, locked, refuse_if_taken, writing
from rlopt.settings import read_toml
from rlopt.settings.config import Files
from rlopt.settings.parts import short_name
from rlopt.settings.sources import gather
from rlopt.terminal import progress_bar, watched
from rlopt.training.summary import resume_command

Callback = Callable[[int, int], object]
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
    """A `command` from the shell always gets a folder."""
    settings, files = _gathered(given)
    with contextlib.ExitStack() as stack:
        folder, saved = Path(files.resume) if files.resume else None, None
        if folder:
            if (folder / PLAN).is_file():
                stack.enter_context(locked(folder))
            saved = Record.read(folder)
        elif files.out:
            refuse_if_taken(Path(files.out), FILES)
        prepared = prepare(settings, files.preset, saved.plan if saved else None, folder or Path())
        plan, expected = prepared.plan, expected_runs(prepared.plan)
        if expected > MAX_RUNS:
            raise UserError(f"--seeds, --trials: {expected:,} runs; the limit is {MAX_RUNS:,}")
        if files.out or command:
            plan.to_json()  # which refuses settings that cannot be saved
        left = max(0, expected - len(saved.runs)) if saved else expected
        seconds = [sum(ends) * left / len(plan.entries) for ends in zip(*prepared.seconds.values())]
        pool = Pool(prepared, seconds[1])
        stack.enter_context(pool.started())
        if not quiet and not pool.client and seconds[1] > SLOW * pool.workers:
            print(_estimate(left, *(s / pool.workers for s in seconds)), file=sys.stderr)

        record = Record(plan, saved.runs, saved.codes) if saved else Record(plan)
        if saved and folder and saved.format == 1 and is_complete(record):
            return Comparison.load(folder)
        if not (saved and is_complete(record)):
            plan.history.append(_provenance(command or _call(given)))
        if saved and folder:
            _drop_outdated_runs(saved, record, folder, pool)

        def keep(done: Done) -> None:
            nonlocal folder
            if not folder and (files.out or command):  # it is made with the first finished run
                config = plan.entries[0].config
                name = plan.tasks[0].name if len(plan.tasks) == 1 else f"{len(plan.tasks)}-tasks"
                folder = claim(files.out, ("compare", name, short_name(config.features)), stack)
                journal.write_plan(folder, plan)
            if folder:
                lines = [journal.line_of(key, run, pool.digests[key[:2]]) for key, run in done]
                journal.append(folder, lines)

        try:
            _play(record, pool, keep, expected, quiet, callback)
        except (UserError, KeyboardInterrupt) as error:
            if folder and record.runs:
                advice = f"Finished runs are saved. Resume: {resume_command('compare', folder)}"
                if isinstance(error, UserError):
                    raise UserError(f"{error}\n{advice}") from error
                print(advice)
            raise

        result = Comparison.of(record, folder)
        if folder:
            from rlopt.comparison.report import write_all

            with writing(folder):
                write_all(result, folder)
        return result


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


def _drop_outdated_runs(saved: Record, record: Record, folder: Path, pool: Pool) -> None:
    """Drop the saved runs of other code than today's: two versions must not be mixed."""
    for name in set(FILES) - set(record.plan.files):
        if (folder / name).exists():
            raise UserError(f"{folder / name} is not rlopt's, and would be overwritten: move it")
    outdated = {
        where
        for where, code in record.codes.items()
        if not journal.is_same_code(code, pool.digests[where])
    }
    if outdated and is_complete(record):
        raise UserError(
            f"the code of {min(outdated)[0]} has changed since this comparison was finished. Its "
            "results stay as they are: read them with rlopt.load, or start a new comparison"
        )
    best: dict[Any, Key] = {}
    for key in (
        () if is_complete(record) else sorted(record.runs, key=lambda k: record.runs[k].score)
    ):
        best[key[:2]] = key
    for where in best.keys() - outdated:
        # An edit anywhere else shows when a run is repeated, unless no two runs are alike anyway.
        run, again = record.runs[best[where]], _totals(pool, best[where])
        if again != (run.steps, run.mean_return) and again == _totals(pool, best[where]):
            outdated.add(where)

    if (outdated and (folder / "summary.json").exists()) or saved.format == 1:
        kept = next(p for k in itertools.count(1) if not (p := folder / f"earlier-{k}").exists())
        with writing(folder):
            shutil.copytree(folder, kept, ignore=shutil.ignore_patterns("earlier-*", ".lock"))
        print(f"The earlier results are kept in {kept}.", file=sys.stderr)
    for where in sorted(outdated):
        record.forget(where)
    for label in sorted({label for label, _ in outdated}):
        print(
            f"Running {label} again: its code was edited, or acts otherwise here.", file=sys.stderr
        )
    lines = [{"forget": where} for where in sorted(outdated)]
    if saved.format == 1:  # each format's reader skips the other's lines
        runs = record.runs.items()
        journal.append(folder, [journal.line_of(k, run, pool.digests[k[:2]]) for k, run in runs])
    elif lines:
        journal.append(folder, lines)
    journal.write_plan(folder, record.plan)


def _totals(pool: Pool, key: Key) -> tuple[int, float]:
    done: Done = []
    pool.run([key], done.extend)
    return done[0][1].steps, done[0][1].mean_return


def _play(
    record: Record,
    pool: Pool,
    save: Callable[[Done], None],
    expected: int,
    quiet: bool,
    callback: Callback | None,
) -> None:
    """Go through the protocol, running only what is not saved yet."""
    answers: dict[Any, Any] = dict(record.runs)
    with progress_bar(max(expected, len(answers)), len(answers), "run", quiet) as bar:

        def keep(done: Done) -> None:
            answers.update(done)
            if runs := [(key, run) for key, run in done if isinstance(key, Key)]:
                save(runs)
                record.runs.update(runs)
                if bar:
                    bar.update(len(runs))
                if callback:
                    callback(len(record.runs), max(expected, len(record.runs)))

        def answer(keys: list[Any]) -> dict[Any, Any]:
            if missing := [key for key in keys if key not in answers]:
                pool.run(missing, keep)
            return answers

        if callback:
            callback(len(record.runs), max(expected, len(record.runs)))
        run_protocol(record.plan, record.runs, answer)
        if callback and len(record.runs) < expected:  # some tasks shared their best setting
            callback(len(record.runs), len(record.runs))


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
