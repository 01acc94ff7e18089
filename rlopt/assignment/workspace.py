"""A student's own copy of the handout: finding it, reading it, and packing it to hand in."""

import io
import json
import time
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rlopt.assignment import answers
from rlopt.assignment.handover import ENGINE, handout_around
from rlopt.assignment.marking import Key
from rlopt.assignment.personal import (
    FIGURE,
    ID_FILE,
    RESULTS,
    TRAINER,
    Trainer,
    id_in,
    number,
    plain_id,
)
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.tasks import files_of
from rlopt.errors import UserError
from rlopt.records.files import replacing, write_text

KEY, TRAINERS = "key.json", "trainers.json"  # in the engine
RECEIPT = "rlopt-receipt.json"  # in a packed zip: which tasks were set
HANDED_OUT = "assignment.md", "task.png", "pyproject.toml"
MAX_FILE = 1_000_000  # bytes in a Python file
MAX_DOCUMENT = 50_000_000  # bytes in any other file


class Packed(NamedTuple):
    names: list[str]
    warnings: list[str]


class Handout:
    def __init__(self) -> None:
        """The one that the working folder is in, or else the one that this code came with."""
        places = handout_around(), *Path(__file__).parents[2:5]
        folder = next((place for place in places if place and (place / ENGINE).is_file()), None)
        if not folder:
            raise UserError(
                "this folder is not a handout: go to the one that holds ASSIGNMENT.md. "
                "An instructor makes it with: python -m rlopt.course build DIR"
            )
        self.folder, self.key = folder, Key(**_from_engine(folder, KEY))

    @property
    def student(self) -> str:
        return id_in(self._read([ID_FILE]))

    def trainer(self) -> Trainer | None:
        if not (self.student and "bug" in self.key.tasks):
            return None
        trainers = _from_engine(self.folder, TRAINERS)
        text, task_key, *run = trainers[number(self.key.salt, self.student) % len(trainers)]
        return Trainer(text, TaskKey.of(task_key), *run)

    def enrol(self, student: str) -> None:
        """Record the student's id, and write their trainer."""
        if not 0 < len(student := plain_id(student)) <= 100 or not student.isprintable():
            raise UserError("--id must be your student id, of at most 100 characters")
        trainer = self.folder / TRAINER
        if trainer.exists() and self.student not in ("", student):
            raise UserError(
                f"{TRAINER} was made for {self.student}, and may hold your work: to change the id, "
                "delete that file first"
            )
        write_text(self.folder / ID_FILE, student + "\n")
        if not trainer.exists() and (own := self.trainer()):
            write_text(trainer, own.text)

    def work(self) -> dict[str, bytes]:
        """Read what is marked: the files with tasks, any added to agents/, and the experiments'."""
        added = [f"agents/{path.name}" for path in sorted(self.folder.glob("agents/[!.]*.py"))]
        names = files_of(self.key.tasks) + [x for x in added if x not in self.key.starter]
        names += [
            file.format(experiment)
            for experiment in self.key.experiments
            for file in (FIGURE, RESULTS)
        ]
        return self._read([*names, RESULTS.format("open_task"), ID_FILE])

    def pack(self, work: dict[str, bytes]) -> Packed:
        """Write submission.zip with the work that was checked, and with all that is written."""
        kinds = answers.TEXTS + answers.DOCUMENTS + answers.PICTURES
        top = [p for p in sorted(self.folder.glob("[!.~]*")) if p.name.lower() not in HANDED_OUT]
        chosen = [p for p in top if p.suffix.lower() in kinds or p.stem.lower() == "answers"]
        chosen += sorted(self.folder.glob("figures/**/[!.]*"))
        files = self._read([p.relative_to(self.folder).as_posix() for p in chosen]) | work

        texts = [name for name in files if name.lower().endswith(answers.TEXTS) and name != ID_FILE]
        text = "\n".join(files[name].decode("utf-8-sig", "replace") for name in texts)
        warnings = []
        for link in answers.links(text):
            if found := self._read([link]):
                files[linked_name(link)] = found[link]
            else:
                warnings.append(f"your answers link {link}, and there is no such file")
        written = answers.sections(text, self.key.questions, self.key.title)
        if blank := [question for question in self.key.questions if not written[question]]:
            warnings.append("these have no heading, or nothing under it:\n  " + "\n  ".join(blank))
        known = {"agents", "rlopt", "runs", "submission.zip", "__pycache__"}
        known |= {name.split("/")[0] for name in files}
        if left := [path.name for path in top if path.name not in known and path.name != "figures"]:
            warnings.append("these are not packed: " + ", ".join(left))

        receipt = json.dumps({"tasks": list(self.key.sheets)}).encode()
        write_zip(self.folder / "submission.zip", files | {RECEIPT: receipt})
        return Packed(list(files), warnings)

    def _read(self, names: list[str]) -> dict[str, bytes]:
        paths = {name: self.folder / name for name in names if (self.folder / name).is_file()}
        for name, path in paths.items():
            if path.stat().st_size > (limit := MAX_FILE if name.endswith(".py") else MAX_DOCUMENT):
                raise UserError(f"{name} is larger than {limit:,} bytes, which the grader refuses")
        return {name: path.read_bytes() for name, path in paths.items()}


def linked_name(link: str) -> str:
    """Where a linked file lies in the zip: as in the handout, or under linked/ if it is outside."""
    path = PurePosixPath(link)
    if path.is_absolute() or ".." in path.parts or ":" in link:
        return f"linked/{number(link):x}/{path.name}"
    return str(path)


def _from_engine(folder: Path, name: str) -> Any:
    try:
        with zipfile.ZipFile(folder / ENGINE) as engine:
            return json.loads(engine.read(name))
    except (ValueError, KeyError, zipfile.BadZipFile):
        raise UserError(f"{ENGINE} is damaged: take it from a fresh copy of the handout") from None


def write_zip(path: Path, files: dict[str, bytes]) -> None:
    """Dated now, so that the grader can tell which of two attempts is the later."""
    with replacing(path) as file:
        file.write(zipped(files, time.localtime()[:6]))


def zipped(files: dict[str, bytes], date: Any = (1980, 1, 1, 0, 0, 0)) -> bytes:
    """The same files and date give the same zip. Scripts in it are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date)
            entry.create_system = 3  # Unix, or else unzip would ignore the mode
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
