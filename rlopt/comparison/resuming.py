"""Go on with a saved comparison, without mixing the runs of two versions of the user's code."""

import itertools
import shutil
import sys
from pathlib import Path
from typing import Any

from rlopt.comparison import journal
from rlopt.comparison.jobs import Done
from rlopt.comparison.journal import Record
from rlopt.comparison.outcomes import Key, Where
from rlopt.comparison.plan import FORMAT, SIZES, TERMS, Plan
from rlopt.comparison.pool import Pool
from rlopt.comparison.result import FILES
from rlopt.errors import UserError
from rlopt.records.files import writing


def adds_nothing(saved: Record, plan: Plan) -> bool:
    """Say whether the saved comparison is finished, and the new plan asks for no more."""
    return saved.is_complete and not plan.protocol.minutes and _asked(plan) == _asked(saved.plan)


def outdated(saved: Record, pool: Pool, folder: Path, adds_nothing: bool) -> set[Where]:
    """Return the entries whose saved runs are of other code than today's."""
    for name in set(FILES) - set(saved.plan.files):
        if (folder / name).exists():
            raise UserError(f"{folder / name} is not rlopt's, and would be overwritten: move it")
    edited = {
        where
        for where, code in saved.codes.items()
        if not journal.is_same_code(code, pool.digests[where])
    }
    if adds_nothing and edited:
        raise UserError(
            f"the code of {min(edited)[0]} has changed since this comparison was finished. Its "
            "results stay as they are: read them with rlopt.load, or start a new comparison"
        )
    if adds_nothing:
        return set()

    # An edit anywhere else shows when a run is repeated, unless no two runs are alike anyway.
    best = {key[:2]: key for key in sorted(saved.runs, key=lambda key: saved.runs[key].score)}
    for where in best.keys() - edited:
        run = saved.runs[best[where]]
        again = _totals(pool, best[where])
        if again != (run.steps, run.mean_return) and again == _totals(pool, best[where]):
            edited.add(where)
    return edited


def wholly_outdated(saved: Record, outdated: set[Where]) -> set[str]:
    """Return the tasks on which no saved run is left. They may have been edited themselves."""
    still_good = {task for _, task in saved.codes.keys() - outdated}
    return {task for _, task in outdated} - still_good


def reopen(record: Record, saved: Record, outdated: set[Where], folder: Path, pool: Pool) -> None:
    """Drop the outdated runs, and save the new plan. Results that this would lose are copied."""
    was_finished = (folder / "summary.json").exists()
    if (was_finished and (outdated or saved.format < FORMAT)) or saved.format == 1:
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

    lines: list[dict[str, Any]] = [{"forget": where} for where in sorted(outdated)]
    if saved.format == 1:  # Each format's reader skips the other's lines.
        lines = [journal.line_of(k, run, pool.digests[k[:2]]) for k, run in record.runs.items()]
    if lines:
        journal.append(folder, lines)
    journal.write_plan(folder, record.plan)


def _asked(plan: Plan) -> list[Any]:
    """Return all that decides which runs a plan has."""
    entries = [(entry.label, entry.task) for entry in plan.entries]
    return [entries, plan.repeats_looks, *(getattr(plan.protocol, name) for name in SIZES + TERMS)]


def _totals(pool: Pool, key: Key) -> tuple[int, float]:
    done: Done = []
    pool.run([key], done.extend)
    ((_, run),) = done
    return run.steps, run.mean_return
