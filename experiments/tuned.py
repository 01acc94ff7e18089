"""What does `rlopt.tune` reach in a minute or two, on tasks for which it has no settings?

    python -m experiments.tuned
    python -m experiments.tuned reactor Taxi-v4

It needs a quiet machine, since a search has only its time. Each search is a command of its own,
so its seconds include starting Python and compiling the task.

A simulator gets one minute. Its score is 0 for naive play and 1 for the task's rule, and it is set
beside the untuned PPO on the same episodes. A task of Gymnasium's gets two minutes. It is scored
as its preset is, on 100 episodes with sampled actions, and also in the way that the search advises.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import rlopt
from experiments.field import later, measure
from experiments.field.registry import TASKS
from experiments.field.scoring import by_hand, play, score, trained
from experiments.field.task import Task
from rlopt.intervals import mean_interval

SIMULATORS = {
    task.name: task
    for task in [*TASKS.values(), *later.TASKS]
    if task.half != "published" and isinstance(task.make(), rlopt.Simulator)
}
GYMNASIUMS = "Pendulum-v1", "Acrobot-v1", "MountainCar-v0", "Taxi-v4"
UNTUNED_STEPS = 200_000


class Found(NamedTuple):
    run: rlopt.Run
    greedy: bool  # whether the search advises acting greedily
    trials: int
    seconds: float


def search(env: str, minutes: float, settings: dict[str, Any], folder: Path, seed: int) -> Found:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    flags += ["--env", env, "--minutes", str(minutes), "--seed", str(seed), "--out", str(folder)]
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "rlopt.tune", *flags], check=True, capture_output=True)
    seconds = time.perf_counter() - started

    record = json.loads((folder / "tuning.json").read_bytes())
    trials = len((folder / "journal.jsonl").read_bytes().splitlines())
    run = rlopt.load(folder)
    return Found(run, record["champion"]["greedy"], trials, seconds)


def simulators_row(task: Task, folder: Path, seed: int) -> list[Any]:
    found = search(task.env, 1, task.settings, folder, seed)
    settings = measure.NETWORK | task.settings
    untuned = rlopt.run(env=task.env, steps=UNTUNED_STEPS, seed=seed, quiet=True, **settings)

    naive = play(task, by_hand(task, task.naive)).returns.mean()
    rule = play(task, by_hand(task, task.rule)).returns.mean()
    ours = score(play(task, trained(found.run, found.greedy)).returns, naive, rule)
    theirs = score(play(task, trained(untuned, greedy=True)).returns, naive, rule)
    lead = mean_interval(ours - theirs).text("+z.3f")
    scores = [f"{ours.mean():.3f}", f"{theirs.mean():.3f}", lead]
    return [task.name, task.half, *scores, found.trials, f"{found.seconds:.1f}"]


def gymnasiums_row(env: str, folder: Path, seed: int) -> list[Any]:
    found = search(env, 2, {}, folder, seed)
    sampled = found.run.evaluate().mean()
    as_advised = found.run.evaluate(greedy=found.greedy).mean()
    return [env, f"{sampled:.4g}", f"{as_advised:.4g}", found.trials, f"{found.seconds:.1f}"]


def show(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.tuned", description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="these tasks, in place of all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a folder in which to keep the searches")
    options = parser.parse_args()
    names = options.tasks or [*SIMULATORS, *GYMNASIUMS]

    with tempfile.TemporaryDirectory() as scratch:
        root = options.out or Path(scratch)
        show("task", "part", "tuned", "untuned", "tuned minus untuned", "trials", "seconds")
        for name in filter(SIMULATORS.__contains__, names):
            show(*simulators_row(SIMULATORS[name], root / name, options.seed))
        print()
        show("task", "sampled", "as advised", "trials", "seconds")
        for name in names:
            if name not in SIMULATORS:
                show(*gymnasiums_row(name, root / name, options.seed))


if __name__ == "__main__":
    main()
