"""Write the kit: the handout and its zip, the rubric, and the Gradescope autograder."""

import hashlib
import importlib.metadata
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import tomli_w

from rlopt.assignment import choice
from rlopt.assignment.child.importer import REST
from rlopt.assignment.handover import ENGINE
from rlopt.assignment.personal import number
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.staff.questions import TEMPLATES
from rlopt.assignment.staff.starter import source_code, starter_code
from rlopt.assignment.staff.trainers import BUGS, PLANTED, trainer
from rlopt.assignment.tasks import files_of
from rlopt.assignment.workspace import KEY, TRAINERS, zipped
from rlopt.errors import UserError
from rlopt.records.files import safe_name

DISTRIBUTION = "rlopt-lab"
INCLUDE = "from rlopt.assignment.handover import include\ninclude(globals(), {!r})\ndel include\n"
PENDULUM = "--env Pendulum-v1 --policy mlp --hidden 32 --gamma 0.95 --batch 4 --episodes 240"


def write_kit(course: Course, folder: Path) -> dict[Path, Course]:
    """Write one kit, or one for each week. Nothing is written until all of them are made."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in use, and may hold somebody's work: name a new folder")
    weeks = [] if course.week else range(1, len(course.weeks) + 1)
    kits = {folder / f"week{n}": replace(course, week=n) for n in weeks} or {folder: course}
    files = {folder / name: content for name, content in course.files().items()}
    files |= {place / name: x for place, kit in kits.items() for name, x in kit_files(kit).items()}
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return kits


def kit_files(course: Course) -> dict[str, bytes]:
    handout = {f"handout/{name}": content for name, content in handout_files(course).items()}
    autograder = {
        **source_code(),
        **course.files(),
        "requirements.txt": "\n".join([*requirements(), ""]).encode(),
        "setup.sh": render("setup.sh", course),
        "run_autograder": render("run_autograder", course),
    }
    zips = {"handout.zip": zipped(handout), "gradescope.zip": zipped(autograder)}
    return handout | zips | course.files() | {"RUBRIC.md": render("RUBRIC.md", course)}


def handout_files(course: Course) -> dict[str, bytes]:
    """The files with tasks lie open. All other code is in a zip, which unpacks itself."""
    metadata = importlib.metadata.metadata(DISTRIBUTION)
    project = {
        "build-system": {"requires": ["hatchling>=1.27"], "build-backend": "hatchling.build"},
        "project": {
            "name": "rlopt-assignment",
            "version": metadata["Version"],
            "requires-python": metadata["Requires-Python"],
            "dependencies": requirements(),
            "optional-dependencies": {name: requirements(name) for name in ("video", "play")},
            "scripts": {"rlopt": "rlopt.__main__:main"},
        },
        "tool": {"hatch": {"build": {"targets": {"wheel": {"packages": ["agents", "rlopt"]}}}}},
    }
    key, engine = make_key(course, hidden=False), starter_code(course)
    to_edit = {name: engine.pop(name) for name in files_of(course.set_tasks())}
    for name in to_edit:
        if rest := engine.pop(name + REST, None):
            engine[name] = INCLUDE.format(name).encode() + rest
    if "open_task" in key.tasks:
        to_edit[choice.CHOICE] = render("choice.toml", course)
    installed = importlib.metadata.files(DISTRIBUTION) or []
    engine |= {file.name: file.read_binary() for file in installed if file.name == "LICENSE"}
    engine[KEY] = json.dumps(vars(key), allow_nan=False).encode()
    if "bug" in key.tasks:
        trainers = [trainer(key.salt, *planted, hidden=False) for planted in PLANTED]
        engine[TRAINERS] = json.dumps(trainers).encode()
    version = hashlib.sha256(zipped(engine)).hexdigest()[:8]
    engine["loader.py"] = render("loader.py", course, version=version)
    return to_edit | {
        ENGINE: zipped(engine),
        "rlopt/__init__.py": render("rlopt.py", course),
        "agents/__init__.py": render("agents.py", course),
        "pyproject.toml": tomli_w.dumps(project).encode(),
        "ASSIGNMENT.md": render("ASSIGNMENT.md", course),
        "task.png": (TEMPLATES / f"task{max(course.stages())}.png").read_bytes(),
        "answers.md": render("answers.md", course),
        "assignment.ipynb": notebook(render("notebook.txt", course).decode()),
    }


def requirements(extra: str = "") -> list[str]:
    """What rlopt itself needs, or what one of its extras adds."""
    lines = importlib.metadata.requires(DISTRIBUTION) or []
    if extra:
        return [line.split(";")[0] for line in lines if re.search(f"extra == .{extra}.", line)]
    return [line for line in lines if "extra ==" not in line]


def render(template: str, course: Course, **more: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["plain"] = lambda text: re.sub(
        r"[\\`*_\[\]<>$&#|~]", r"\\\g<0>", " ".join(text.split())
    )
    stages, tasks, withheld = course.stages(), course.set_tasks(), course.withheld()
    values = more | {
        "course": course,
        "stages": stages,
        "tasks": tasks,
        "described": {
            name: task
            for name, task in course.included.items()
            if name in tasks or (task.stage in stages and name not in withheld)
        },
        "personal": course.personal_tasks(),
        "questions": course.asked(),
        "bugs": BUGS[max(stages)],
        "choice": choice,
        "drive_folder": safe_name(f"rlopt-{course.heading}-{number(*tasks):x}"),
        "train": _first_run(stages, withheld),
    }
    return environment.get_template(f"{template}.jinja").render(values).encode()


def _first_run(stages: set[int], withheld: set[str]) -> str:
    """A command that trains with no task of a later week, if there is one."""
    if withheld & {"returns", "softmax", "score", "baseline", "estimate"}:
        return ""
    flags = " --opt sgd" * ("adam" in withheld)
    if 2 in stages:
        if withheld & {"gaussian", "gae"} or {"ppo", "natural"} <= withheld:
            return ""
        agent = "natural --opt sgd" if "ppo" in withheld else "ppo"
        flags += f" --agent {agent} {PENDULUM}"
    return "python -m rlopt.train" + flags


def notebook(text: str) -> bytes:
    """A notebook from text in which a line `%% code` or `%% markdown` starts each cell."""
    _, *parts = re.split(r"(?m)^%% (code|markdown)\n", text)
    cells: list[dict[str, Any]] = []
    for kind, source in zip(parts[::2], parts[1::2]):
        metadata = {"checksum": number(source.strip())}  # By this the grader sees what was typed.
        cell: dict[str, Any] = {"cell_type": kind, "id": f"cell{len(cells)}", "metadata": metadata}
        unrun: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
        cells.append(cell | unrun | {"source": source.strip()})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    whole = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}, "cells": cells}
    return json.dumps(whole, indent=1).encode()
