"""Set rlopt as an assignment, and grade it.

python -m rlopt.course build DIR
python -m rlopt.course build DIR --stage 2
python -m rlopt.course build DIR --config course.toml
python -m rlopt.course grade DOWNLOAD --config DIR/course.toml --gradebook FILE
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from rlopt.assignment.staff.config import (
    Choices,
    Grading,
    Source,
    leaves_the_edition_open,
    read_course,
)
from rlopt.command_line import execute, parse, shell_command
from rlopt.errors import UserError
from rlopt.settings import flag


def build(argv: Sequence[str]) -> None:
    about = "Write the handout, the rubric and the Gradescope autograder."
    given = parse("course build", about, argv, Choices, Source, dir="a new or empty folder")
    place = Path(given.pop("dir")).expanduser()
    if leaves_the_edition_open(given):
        given["edition"] = 2
    whole = read_course(given)

    from rlopt.assignment.staff.kit import write_kit

    grade = "python", "-m", "rlopt.course", "grade", "DOWNLOAD", "--config"
    for folder, course in write_kit(whole, place).items():
        tasks = course.set_tasks() | course.personal_tasks()
        scored = {name: task.points for name, task in tasks.items() if task.points}
        print(f"Tasks: {', '.join(scored)} ({sum(scored.values()):g} points)")
        if questions := course.asked():
            print(f"Written questions: {', '.join(questions)} ({course.written_total:g} points)")
        for name in (name for name in tasks if name not in scored):
            option = flag(f"{name}_points")
            print(f"{tasks[name].title}: checked and reported; {option} would score it")
        print(f"For students:   {folder / 'handout.zip'}, which is {folder / 'handout'} zipped")
        print(f"For you:        {folder / 'RUBRIC.md'}")
        print(f"For Gradescope: {folder / 'gradescope.zip'}")
        print("To grade here: ", shell_command(*grade, folder / "course.toml"), end="\n\n")


def grade(argv: Sequence[str]) -> None:
    about = "Mark a class. This runs the students' code as you: it is not a sandbox."
    about_place = "Canvas's or Moodle's zip, or a folder with a folder or archive for each student"
    given = parse("course grade", about, argv, Grading, Source, Choices, download=about_place)
    place = Path(given.pop("download")).expanduser()
    options = Grading(**{name: given.pop(name, None) for name in Grading.__dataclass_fields__})
    if leaves_the_edition_open(given):
        from rlopt.assignment.staff.editions import edition_in

        given["edition"] = edition_in(place)
    course = read_course(given)
    if course.weeks and not course.week:
        raise UserError("this course has weeks: pass --week N, or that week's course.toml")

    from rlopt.assignment.staff.grader import grade_class

    print(grade_class(course, place, options))


def main(argv: Sequence[str] | None = None) -> int:
    action, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if action in ("-h", "--help"):
        print(f"{__doc__}\n`build --help` and `grade --help` explain the flags.")
    elif action in ("build", "grade"):
        (build if action == "build" else grade)(rest)
    else:
        raise UserError(f"the first word must be build or grade, not {action!r}")
    return 0


if __name__ == "__main__":
    execute(main)
