"""Check the assignment's tasks, and explain what is wrong. Run it in the handout's folder.

python -m rlopt.check
python -m rlopt.check adam
python -m rlopt.check --id YOUR_ID
python -m rlopt.check --pack
"""

import argparse
from collections.abc import Sequence

from rlopt.command_line import execute
from rlopt.errors import UserError
from rlopt.settings import suggestion


def main(argv: Sequence[str] | None = None) -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("python -m rlopt.check", None, __doc__, formatter_class=layout)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="check only these")
    parser.add_argument("--id", help="record your student id, and write your own trainer")
    parser.add_argument("--pack", action="store_true", help="also write the zip to hand in")
    options = parser.parse_intermixed_args(argv)

    from rlopt.assignment.feedback import report
    from rlopt.assignment.personal import mark_all
    from rlopt.assignment.verdicts import PASSED
    from rlopt.assignment.workspace import Handout

    handout = Handout()
    key = handout.key
    only = [name for word in options.tasks for name in _meant(word, key.tasks)]
    if options.id is not None:
        handout.enrol(options.id)
    whose = f", as {handout.student}" if handout.student else ""
    print(f"Checking the code in {handout.folder}{whose}\n", flush=True)
    work = handout.work()
    verdicts = mark_all(key, work, handout.trainer(), None, only)
    print(report(key, verdicts))
    if options.pack:
        names, warnings = handout.pack(work)
        print(f"\nHand in {handout.folder / 'submission.zip'}. It holds:", *names, sep="\n  ")
        for warning in warnings:
            print(f"\nWarning: {warning}")
    counted = [name for name in verdicts if only or key.tasks[name].points]
    return 0 if all(verdicts[name].status == PASSED for name in counted) else 1


def _meant(word: str, tasks: dict) -> list[str]:
    """The tasks that go by this name, or by this function's or class's."""
    word = word.strip(" ,").lower()
    found = [
        name
        for name, task in tasks.items()
        if word in (name, task.block.lower(), task.block.lower().split(".")[0])
    ]
    if not found:
        hint = suggestion(word, tasks) or f" The tasks are {', '.join(tasks)}."
        raise UserError(f"this handout has no task {word!r}.{hint}")
    return found


if __name__ == "__main__":
    execute(main)
