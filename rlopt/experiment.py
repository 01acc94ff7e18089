"""Run one of the assignment's experiments with your own code and seeds, and draw its figure.

python -m rlopt.experiment ravine
"""

from collections.abc import Sequence

from rlopt.command_line import execute, parse
from rlopt.errors import UserError


def main(argv: Sequence[str] | None = None) -> int:
    name = parse("experiment", __doc__, argv, experiment="its name in ASSIGNMENT.md")["experiment"]

    from rlopt.assignment.tasks import PERSONAL
    from rlopt.assignment.workspace import Handout

    handout = Handout()
    name = name.strip().lower()
    own_work = [task for task in ("train_loop", "bug", "open_task") if task in handout.key.tasks]
    offered = handout.key.experiments + own_work
    if name not in offered:
        raise UserError(f"there is no experiment {name!r}. This handout has: {', '.join(offered)}")
    if not handout.student and PERSONAL.keys() & handout.key.tasks.keys():
        raise UserError("first give your student id: python -m rlopt.check --id YOUR_ID")

    from rlopt.assignment.experiments.runner import run_experiment

    print(run_experiment(handout, name))
    return 0


if __name__ == "__main__":
    execute(main)
