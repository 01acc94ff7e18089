"""The files that show a finished comparison. All of them can be made again from its journal."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rlopt.comparison import latex, method
from rlopt.comparison.journal import write_plan
from rlopt.comparison.page import page_of
from rlopt.comparison.plots.figures import sheets, styled
from rlopt.comparison.result import ALWAYS_WRITTEN, Comparison
from rlopt.records.board import Board
from rlopt.records.files import as_text, replacing, write_json, write_text
from rlopt.records.plots import save

TALLEST = 12_000  # pixels
# No file name on Windows may hold these. Each has a full-width twin that reads the same.
TWINS = {ord(sign): ord(sign) + 0xFEE0 for sign in '<>:"/\\|?*'}


def write_all(result: Comparison, folder: Path) -> None:
    figures, plan = sheets(result), result.plan
    pictures = [f"{name}.{kind}" for name in figures for kind in ("png", "pdf")]
    plan.files = sorted({*plan.files, *ALWAYS_WRITTEN, *pictures})
    write_plan(folder, plan)

    _write_csv(folder / "runs.csv", result.rows())
    _write_csv(folder / "curves.csv", _points(result))
    write_json(folder / "summary.json", result.summary())
    write_text(folder / "table.tex", latex.table_of(result.overall, result.tasks))
    paragraph = method.paragraph(plan, result.overall, result.tasks.values())
    write_text(folder / "method.txt", paragraph + "\n")
    write_text(folder / "method.tex", latex.escaped(paragraph) + "\n")
    _write_events(result, folder / "tensorboard")
    with styled(result):
        for name, figure in figures.items():
            save(
                figure, folder / f"{name}.png", dpi=min(200, int(TALLEST / figure.get_figheight()))
            )
            figure.set_layout_engine("none")  # it is laid out now, which is half the time of a save
            save(figure, folder / f"{name}.pdf")
    write_text(folder / "report.html", page_of(result))


def _write_csv(path: Path, rows: Iterator[dict[str, Any]]) -> None:
    with replacing(path) as file:
        text, first = io.TextIOWrapper(file, "utf-8", newline=""), next(rows)
        writer = csv.writer(text)
        writer.writerow(first)
        writer.writerows(map(as_text, row.values()) for row in itertools.chain([first], rows))
        text.detach()


def _points(result: Comparison) -> Iterator[dict[str, Any]]:
    for key, run in result.outcomes.items():
        for mean, episodes, steps in () if run.curve is None else run.curve.T.tolist():
            where = {"optimizer": key.label, "env": key.task, "seed": key.seed}
            yield where | {"episodes": round(episodes), "steps": round(steps), "return": mean}


def _write_events(result: Comparison, root: Path) -> None:
    """Write one curve a contender: the mean over its seeds, under the tags of a single run."""
    names = _folder_names(result.plan.labels)
    places = _folder_names(result.tasks) if len(result.tasks) > 1 else [""]
    for place, name in itertools.product({"", *places}, names):
        _remove_events(root / place / name)  # Before a resume, there may have been only one task.

    for task, place in zip(result.plan.tasks, places):
        for name, standing in zip(names, result.tasks[task.name].standings):
            folder = root / place / name
            folder.mkdir(parents=True, exist_ok=True)
            board = Board()
            means = standing.returns.mean(axis=0)
            for end, mean, steps in zip(task.ends, means, standing.steps.mean(axis=0)):
                board.scalars(end, {"episode/return": mean, "episode/env_steps": steps})
            board.flush(folder)


def _remove_events(folder: Path) -> None:
    """Remove the event files that rlopt wrote here, and the folder if that leaves it empty."""
    for path in folder.glob("events.out.tfevents." + "[0-9]" * 6):
        path.unlink()
    with contextlib.suppress(OSError):
        folder.rmdir()


def _folder_names(labels: Iterable[str]) -> list[str]:
    """As near to the labels as every system allows, since TensorBoard shows them."""
    names: list[str] = []
    for number, label in enumerate(labels, 1):
        name = label.translate(TWINS).encode()[:200].decode(errors="ignore")
        name = re.sub(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))|(?<=[. ])$", "_", name)
        names.append(f"{name} ({number})" if name.casefold() in map(str.casefold, names) else name)
    return names
