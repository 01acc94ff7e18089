"""What gradescope.zip runs: `python -m rlopt.assignment.staff.gradescope /autograder`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from rlopt.assignment.feedback import explain
from rlopt.assignment.marking import earned
from rlopt.assignment.personal import aliases
from rlopt.assignment.staff.archives import on_disk
from rlopt.assignment.staff.assessment import assess
from rlopt.assignment.staff.config import read_course
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.verdicts import PASSED
from rlopt.records.files import write_json


def results(root: Path, user: str | None) -> dict[str, Any]:
    """Mark the submission, and return the content of results.json."""
    key = make_key(read_course({"config": root / "source" / "course.toml"}), hidden=True)
    marked, _ = assess(key, on_disk(root / "submission"), user)
    own = _submitters(root / "submission_metadata.json")
    if own and marked.student_id and marked.student_id not in own:
        marked.fail_personal_tasks(
            f"{marked.student_id} is not your student id or address on Gradescope"
        )
    points = earned(key, marked.verdicts)
    tests = [
        {
            "name": key.tasks[name].title,
            "score": points[name],
            "max_score": key.tasks[name].points,
            "status": "passed" if verdict.status == PASSED else "failed",
            "output": explain(key.tasks[name], verdict),
            "output_format": "text",
            "visibility": "visible",
        }
        for name, verdict in marked.verdicts.items()
    ]
    return {"output": "\n".join(marked.notes), "output_format": "text", "tests": tests}


def _submitters(metadata: Path) -> set[str]:
    """What they go by, if the roster has student ids."""
    users = json.loads(metadata.read_bytes()).get("users", []) if metadata.exists() else []
    texts = [str(user.get(part) or "") for user in users for part in ("sid", "email")]
    return aliases(*texts) if any(user.get("sid") for user in users) else set()


def main(root: Path) -> None:
    out = root / "results" / "results.json"
    out.parent.mkdir(exist_ok=True)
    for private in root / "source", out.parent:
        private.chmod(0o700)
    # Gradescope needs a valid file even if this process is killed.
    write_json(out, {"score": 0, "output": "The autograder failed. Please tell your instructor."})
    write_json(out, results(root, "nobody" if os.geteuid() == 0 else None))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
