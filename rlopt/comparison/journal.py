"""A comparison's record: comparison.json, and each finished run as a line of journal.jsonl."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from rlopt.comparison import format1, format3
from rlopt.comparison.outcomes import Key, Outcome, Where
from rlopt.comparison.plan import FORMAT, PLAN, Plan
from rlopt.errors import UserError
from rlopt.records.files import write_json, writing
from rlopt.settings import trust

JOURNAL = "journal.jsonl"
OUTCOME_FIELDS = {item.name for item in fields(Outcome)}  # A line may have others, which are kept.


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
            version, lines = stored["format_version"], lines_in(folder)
            if version == 1:
                stored, lines = format1.upgraded(stored, lines, folder)
            if 1 <= version <= 3:
                stored = format3.upgraded(stored)
            lines = map(format3.upgraded_line, lines)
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
        if record.format < FORMAT:
            format3.settle(record.plan, record.runs)
        return record

    @property
    def is_complete(self) -> bool:
        return self.plan.runs == len(self.runs)

    def forget(self, where: Where) -> None:
        if self.codes.pop(where, None) is not None:
            self.runs = {key: run for key, run in self.runs.items() if key[:2] != where}

    def _take(self, line: dict[str, Any]) -> None:
        if "forget" in line:
            self.forget(tuple(line["forget"]))
            return
        if "unused" in line:
            self.runs.pop(_key_in(line["unused"]), None)
            return
        key = _key_in(line)
        code = line["code"]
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
    line = _fields_of(key) | {"code": code, "format": FORMAT} | numbers
    return {name: value for name, value in line.items() if value not in (None, {})}


def line_for_unused(key: Key) -> dict[str, Any]:
    """Return the line which says that a saved run is no longer part of the comparison."""
    return {"unused": _fields_of(key)}


def _fields_of(key: Key) -> dict[str, Any]:
    return key._asdict() | {"values": dict(key.values)}


def _key_in(line: dict[str, Any]) -> Key:
    key = Key(**{name: line[name] for name in Key._fields})
    return key._replace(values=tuple(dict(key.values).items()))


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


def lines_in(folder: Path) -> Iterator[dict[str, Any]]:
    """A line that a kill or a full disk has cut short is a run to do again."""
    with contextlib.suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as file:
        for text in file:
            with contextlib.suppress(ValueError):
                if isinstance(line := json.loads(text), dict):
                    yield line
