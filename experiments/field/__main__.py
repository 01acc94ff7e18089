"""How well does rlopt learn tasks that it was not tuned on?

python -m experiments.field --out runs/field.jsonl
python -m experiments.field --tasks reactor battery --seeds 1
python -m experiments.field --learners --seeds 1
python -m experiments.field --half published --peer "python other_trainer.py"

A score is 0 for a task's naive policy and 1 for its rule. Those two and every policy that rlopt
trains are played on the same seeds. Each figure is a median over the training seeds, and rlopt's
CPU time is that of a warm run.

A peer is run once for each task, as `COMMAND module:Name STEPS`, and prints a line of JSON with
`cpu_seconds` and `greedy_return`. A dict observation is flattened for it. It evaluates on seeds of
its own, so its score is uncertain by "one episode's noise" over the root of its episodes' number.

Results in `--out` are reused as they stand: name a new file after changing rlopt or a task.
"""

import argparse
from pathlib import Path

from experiments.field.journal import Journal
from experiments.field.registry import HALVES, TASKS
from experiments.field.studies import Study
from experiments.field.tables import markdown


def count(text: str) -> int:
    """Read a whole number above 0."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.field",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--half", choices=[*HALVES, "all"], default="tuning")
    parser.add_argument("--tasks", nargs="+", metavar="NAME", help="these, in place of a half")
    parser.add_argument("--seeds", type=count, default=5, help="training runs on each task")
    parser.add_argument("--steps", type=count, default=200_000, help="steps in a training run")
    parser.add_argument("--jobs", type=count, default=1, help="processes")
    parser.add_argument("--out", type=Path, help="a JSON-lines file to add to, and to resume from")
    study = parser.add_mutually_exclusive_group()
    study.add_argument("--learners", action="store_true", help="try each learner's plain defaults")
    study.add_argument("--peer", metavar="COMMAND", help="another trainer, to set beside rlopt")
    return parser


def main(words: list[str] | None = None) -> None:
    parser = make_parser()
    options = parser.parse_args(words)
    in_the_half = [name for name, task in TASKS.items() if options.half in (task.half, "all")]
    names = dict.fromkeys(options.tasks or in_the_half)
    if unknown := [name for name in names if name not in TASKS]:
        parser.error(f"there is no task {unknown[0]}. This half has {', '.join(in_the_half)}")

    tasks = [TASKS[name] for name in names]
    study = Study(tasks, options.seeds, Journal(options.out), options.jobs)
    if options.learners:
        print(markdown(study.learner_rows()))
    else:
        print(markdown(study.network_rows(options.steps, options.peer)))


if __name__ == "__main__":
    main()
