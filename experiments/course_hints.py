"""Show what the checker says about each mistake in course_mistakes.toml.

python -m experiments.course_hints

Whether a hint is true and useful is for the reader to judge. It exits with 1 if a mistake passes.
"""

import sys
import tomllib
from pathlib import Path

from rlopt.assignment.marking import mark
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.staff.starter import replace_body
from rlopt.assignment.verdicts import PASSED


def main() -> int:
    mistakes = tomllib.loads(Path(__file__).with_name("course_mistakes.toml").read_text("utf-8"))
    passed = 0
    for label, body in mistakes.items():
        name = label.split(":")[0]
        key = make_key(Course(points={name: 1}), hidden=False)
        task = key.tasks[name]
        code = replace_body(key.starter[task.file], task.block, body)
        verdict = mark(key, {task.file: code.encode()})[name]
        passed += verdict.status == PASSED
        print(label, verdict.reason or verdict.status, *verdict.hints, sep="\n    ")
    print(f"{passed} of {len(mistakes)} passed.")
    return int(passed > 0)


if __name__ == "__main__":
    sys.exit(main())
