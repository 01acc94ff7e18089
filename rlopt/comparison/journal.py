"""A comparison's record: comparison.json, and each finished run as a line of journal.jsonl."""

import contextlib
import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import tomli_w

from rlopt.comparison import format1
from rlopt.comparison.outcomes import Key, Outcome
from rlopt.comparison.plan import FORMAT, PLAN, Plan
from rlopt.errors import UserError
from rlopt.records.files import write_json, writing
from rlopt.settings import trust
from rlopt.settings.config_file import before_format_4

JOURNAL = "journal.jsonl"
FIGURES_OF_FORMAT_2 = ("kl", "signal_to_noise", "zero_gradients")
DEFAULTS_OF_FORMAT_3 = {
    "batch": 16,
    "gamma": 0.99,
    "endless": True,
    "action_scale": [1.0],
    "log_std": -0.5,
    "features": "scaled",
}
OUTCOME_FIELDS = {item.name for item in fields(Outcome)}  # A line may have others, which are kept.
Where = tuple[str, str]  # a label and a task


@dataclass
class Record:
    plan: Plan
    runs: dict[Key, Outcome] = field(default_factory=dict)
    codes: dict[Where, str] = field(default_factory=dict)  # the version of the user's code
    format: int = FORMAT

    @classmethod
    def read(cls, folder: Path) -> Self:
        """This writes nothing and runs no user's code."""
        path = folder / PLAN
        if not path.is_file():
            raise UserError(f"{folder} is not a comparison's folder: it has no {PLAN}")
        try:
            stored = json.loads(path.read_bytes())
            version, lines = stored["format_version"], _lines(folder / JOURNAL)
            if version == 1:
                stored, lines = format1.upgraded(stored, lines, folder)
            if 1 <= version <= 3:
                stored = _plan_of_format_3(stored)
            lines = map(_of_format_2, lines)
            record = cls(Plan.from_json(stored), format=version) if version <= FORMAT else None
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise UserError(
                f"{path} is damaged, or is not an rlopt comparison ({error})"
            ) from error
        if not record:
            raise UserError(f"{path} has format {version}: upgrade rlopt to open it")
        for line in lines:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                record._take(line)
        return record

    def forget(self, where: Where) -> None:
        if self.codes.pop(where, None) is not None:
            self.runs = {key: run for key, run in self.runs.items() if key[:2] != where}

    def _take(self, line: dict[str, Any]) -> None:
        if "forget" in line:
            self.forget(tuple(line["forget"]))
            return
        key = Key(**{name: line.pop(name) for name in Key._fields})
        key, code = key._replace(values=tuple(dict(key.values).items())), line.pop("code")
        run = Outcome(**{name: line[name] for name in line.keys() & OUTCOME_FIELDS})
        run.curve = None if run.curve is None else np.array(run.curve)
        if not is_same_code(self.codes.get(key[:2], code), code):
            self.forget(key[:2])
        self.runs[key], self.codes[key[:2]] = run, code


def is_same_code(earlier: str, now: str) -> bool:
    """Say whether two versions agree. One from an earlier format covers only the user's files."""
    return earlier in (now, now.partition("+")[0])


def line_of(key: Key, run: Outcome, code: str) -> dict[str, Any]:
    numbers = {item.name: getattr(run, item.name) for item in fields(run)}
    numbers["curve"] = None if run.curve is None else run.curve.tolist()
    line = key._asdict() | {"values": dict(key.values), "code": code, "format": FORMAT} | numbers
    return {name: value for name, value in line.items() if value not in (None, {})}


def append(folder: Path, lines: list[dict[str, Any]]) -> None:
    with writing(folder), (folder / JOURNAL).open("a+b") as file:
        if file.seek(0, 2) and file.seek(-1, 2) >= 0 and file.read(1) != b"\n":
            file.write(b"\n")
        file.write(encoded(lines))


def encoded(lines: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()


def write_plan(folder: Path, plan: Plan) -> None:
    stored = plan.to_json()
    names = [name for entry in plan.entries for name in entry.config.names().values()]
    given = [
        *plan.shared.values(),
        *(v for contender in plan.contenders for v in contender.named.values()),
    ]
    trust.grant(folder, {*names, *(name for name in given if isinstance(name, str))})
    with writing(folder):
        write_json(folder / PLAN, stored)


def _plan_of_format_3(plan: dict[str, Any]) -> dict[str, Any]:
    """Its defaults were the same on every task. A contender that joins it gets those too."""
    for entry in plan["entries"]:
        entry["config"] = tomli_w.dumps(before_format_4(tomllib.loads(entry["config"])))
    for task in plan["tasks"]:
        budget = {} if "steps" in task["settings"] else {"episodes": 1600}
        task["settings"] = DEFAULTS_OF_FORMAT_3 | budget | task["settings"]
    return plan


def _of_format_2(line: dict[str, Any]) -> dict[str, Any]:
    """Such a line has three figures of its own, and no `format`.

    Its version of any code that is in no file cannot be worked out again, so that is dropped. A
    resume then tells an edit by repeating a run. A journal may have later lines after these.
    """
    if "format" in line or "code" not in line:
        return line
    figures = {k: line[k] for k in FIGURES_OF_FORMAT_2 if k in line}
    return line | {"figures": figures, "code": str(line["code"]).partition("+")[0]}


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    """A line that a kill or a full disk has cut short is a run to do again."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for text in file:
            with contextlib.suppress(ValueError):
                if isinstance(line := json.loads(text), dict):
                    yield line
