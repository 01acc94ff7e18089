"""Measure rlopt's speed, and print the tables of docs/speed.md. It takes about twelve minutes.

python -m experiments.benchmark --jax PYTHON --ppo COMMAND    # leave a peer out to skip it
python -m experiments.benchmark --only tasks settings
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np

import rlopt
from experiments.speed.plain_loop import bare_environment, plain_reinforce
from experiments.speed.timing import ROOT, one_core, process, steps_per_second
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.kit import write_kit
from rlopt.assignment.staff.starter import source_code
from rlopt.assignment.tasks import TASKS, files_of
from rlopt.assignment.workspace import write_zip
from rlopt.settings import flag
from rlopt.settings.parts import short_name

Rows = Iterator[tuple[str, ...]]  # the header first
ROUNDS = 5
CORRIDOR = "experiments.corridor_env:ShortCorridor-v0"
INVENTORY = f"{ROOT / 'examples' / 'inventory.py'}:Inventory"
TASKS_PLAYED = {  # with the episodes that Gymnasium is given, since it would take minutes over more
    "CartPole-v1": 320,
    "Acrobot-v1": 64,
    "Pendulum-v1": 256,
    "MountainCar-v0": 256,
    "MountainCarContinuous-v0": 128,
    "FrozenLake-v1": 1600,
    "CliffWalking-v1": 32,
    "Taxi-v4": 320,
    CORRIDOR: 1600,
    INVENTORY: 1600,
}
SIMULATORS = {
    f"experiments.speed.simulators:{name}": 1600 for name in ("Thermostat", "Maze", "Machines")
}
SETTINGS: list[dict[str, Any]] = [
    *({"env": env} for env in TASKS_PLAYED if env != "CliffWalking-v1"),
    {"env": "CliffWalking-v1", "max_episode_steps": 200},
    *({"agent": name, "episodes": 320} for name in ("natural", "ppo")),
    *({"agent": name, "env": "Pendulum-v1", "episodes": 320} for name in ("natural", "ppo")),
    {"agent": "exact", "env": "FrozenLake-v1"},
    *({"policy": name} for name in ("sigmoid", "mlp")),
    {"policy": "mlp", "hidden": [64, 64], "episodes": 160},
    {"policy": "mlp", "env": "Pendulum-v1"},
    *({"features": name} for name in ("raw", "tiles")),
    *({"baseline": name} for name in ("running", "value")),
    {"baseline": "critic", "episodes": 320},
    {"opt": "sgd"},
    {"entropy": 0.01},
    {"batch": 1},
    {"batch": 256, "episodes": 25_600},
    {"engine": "gymnasium", "episodes": 48},
]


def warm(settings: dict[str, Any], seconds: float = 1.0) -> float:
    brief: dict[str, Any] = settings | {"episodes": 1, "batch": 2}
    rlopt.run(**brief, quiet=True)
    return steps_per_second(
        lambda seed: rlopt.run(**settings, seed=seed, quiet=True).steps, seconds
    )


def peer(python: str, **flags: int) -> dict[str, float]:
    script = ROOT / "experiments" / "speed" / "jax_peer.py"
    words = [f"--{name}={value}" for name, value in flags.items()]
    return dict(json.loads(subprocess.check_output([python, script, *words])))


def jax_warm(python: str) -> Rows:
    """Medians of rounds that take turns, since a machine's speed drifts."""
    yield "warm, one core", "JAX, million steps/s", "rlopt", "ratio", "score never skipped", "ratio"
    jobs: dict[str, dict[str, Any]] = {"the default job": {}}
    for batch in 1, 16, 64, 256:
        job = {"batch": batch, "episodes": 100 * max(16, batch), "baseline": "running"}
        jobs[f"batch {batch}, `--baseline running`"] = job
    with one_core():
        for name, job in jobs.items():
            theirs, ours, whole = np.array([_round(python, job) for _ in range(ROUNDS)]).T / 1e6
            cells = [f"{np.median(theirs):.1f}"]
            for speeds in ours, whole:
                cells += f"{np.median(speeds):.1f}", f"{np.median(speeds / theirs):.2f}"
            yield name, *cells


def _round(python: str, job: dict[str, Any]) -> tuple[float, float, float]:
    """The peer's speed, rlopt's, and rlopt's with `score` worked out even where episodes tie."""
    sizes = {key: job[key] for key in job.keys() & {"batch", "episodes"}}
    runs = max(16, 1024 // max(16, job.get("batch", 16)))
    theirs, ours = peer(python, runs=runs, **sizes)["steps_per_second"], warm(job)
    with mock.patch("agents.shortcuts.all_zero", lambda weights: False):
        return theirs, ours, warm(job)


def ppo(command: str | None) -> Rows:
    """The peer's last line is JSON, with `seconds_per_run` and a list `final_returns`."""
    yield "PPO on Pendulum, warm, one core", "seconds a run", "median return", "above −200", "ratio"
    job: dict[str, Any] = {"env": "Pendulum-v1", "preset": True, "quiet": True}
    with one_core():
        rlopt.run(**job)
        start = time.perf_counter()
        runs = [rlopt.run(**job, seed=seed) for seed in range(70_000, 70_020)]
        ours = (time.perf_counter() - start) / len(runs)
        rows = {"rlopt, `preset=True`": (ours, [run.evaluate(100).mean() for run in runs])}
        if command:
            theirs = json.loads(subprocess.check_output(command, shell=True).splitlines()[-1])
            rows["the peer"] = theirs["seconds_per_run"], theirs["final_returns"]
    for name, (seconds, returns) in rows.items():
        solved = f"{sum(one > -200 for one in returns)} of {len(returns)}"
        median = f"{statistics.median(returns):.0f}"
        yield name, f"{seconds:.3g}", median, solved, f"{seconds / ours:.1f}"


def tasks() -> Rows:
    columns = "compiled, million steps/s", "Gymnasium", "ratio"
    yield "warm, one core", *columns, *(f"batch 256: {name}" for name in columns)
    with one_core():
        for env, episodes in (TASKS_PLAYED | SIMULATORS).items():
            cells: list[str] = []
            # CliffWalking has no limit, and 256 random walks over it take Gymnasium ten seconds.
            cut = {"max_episode_steps": 200} if env == "CliffWalking-v1" else {}
            small = {"env": env, "batch": 16, "episodes": 1600}
            for job in small, {"env": env, "batch": 256, "episodes": 25_600, **cut}:
                ours = warm(job | {"engine": "compiled"})
                theirs = warm(job | {"engine": "gymnasium", "episodes": episodes})
                cells += f"{ours / 1e6:.3g}", f"{theirs / 1e6:.2g}", f"{ours / theirs:.0f}"
            yield short_name(env), *cells


def jax_cold(python: str, folder: Path) -> Rows:
    yield "whole process, every core", "rlopt, s", "JAX, s", "peak MB"
    one = statistics.median(peer(python, runs=1)["cold"] for _ in range(3))
    first = process("-m", "rlopt.train", folder=folder, NUMBA_CACHE_DIR=str(folder / "empty"))
    later = process("-m", "rlopt.train", folder=folder, repeats=5)
    for name, cost in ("one run, compiling included", first), ("one run", later):
        yield name, f"{cost.seconds:.2f}", f"{one:.2f}", f"{cost.megabytes:.0f}"
    many = "-m", "rlopt.compare", "--opts", "adam", "--lr", 0.2, "--seeds"
    for runs in 200, 2000:
        cost = process(*many, runs, folder=folder)
        theirs = peer(python, runs=runs, cores=joblib.cpu_count())["cold"]
        times = f"{cost.seconds:.1f}", f"{theirs:.1f}"
        yield f"{runs:,} runs of Adam, with the report", *times, f"{cost.megabytes:.0f}"
    cost = process("-m", "rlopt.compare", folder=folder)
    yield "the default comparison", f"{cost.seconds:.1f}", "-", f"{cost.megabytes:.0f}"


def gymnasium() -> Rows:
    yield "thousand steps/s", "rlopt", "plain loop", "no learner", "x plain", "of no learner"
    jobs = {"CartPole-v1": 640, "FrozenLake-v1": 1600, "Taxi-v4": 160, "Blackjack-v1": 1600}
    for env, episodes in jobs.items():
        speeds = ours, plain, bare = _three_ways(env, episodes)
        ratios = f"{ours / plain:.1f}", f"{ours / bare:.0%}"
        yield env, *(f"{speed / 1e3:.0f}" for speed in speeds), *ratios


def _three_ways(env: str, episodes: int) -> tuple[float, float, float]:
    return (
        warm({"env": env, "episodes": episodes, "engine": "gymnasium"}),
        steps_per_second(lambda _: plain_reinforce(env, min(episodes, 320))),
        steps_per_second(lambda _: bare_environment(env, 20_000)),
    )


def settings(folder: Path) -> Rows:
    yield "settings", "episodes", "Python, million steps/s", "at 10x", "command, s", "at 10x", "MB"
    for own in SETTINGS:
        episodes = own.get("episodes", 1600)
        sizes = [own | {"episodes": episodes * times} for times in (1, 10)]
        speeds = [f"{warm(size, 0.3) / 1e6:.3g}" for size in sizes]
        costs = [process("-m", "rlopt.train", *_words(size), folder=folder) for size in sizes]
        shown = map(short_name, _words({k: v for k, v in own.items() if k != "episodes"}))
        times = *(f"{cost.seconds:.2f}" for cost in costs), f"{costs[-1].megabytes:.0f}"
        yield f"`{' '.join(shown)}`", f"{episodes:,}", *speeds, *times


def _words(settings: dict[str, Any]) -> list[str]:
    return [str(word) for k, v in settings.items() for word in (flag(k), *np.ravel(v))]


def commands(folder: Path) -> Rows:
    rlopt.run(out=folder / "run", quiet=True)
    write_kit(Course(), folder / "kit")
    solved = {name: source_code()[name] for name in files_of(TASKS)}
    for name, code in solved.items():
        (folder / "kit" / "handout" / name).write_bytes(code)
    for size in 10, 100:
        (folder / f"class{size}").mkdir()
        for number in range(size):
            write_zip(folder / f"class{size}" / f"{number}.zip", solved)

    yield "command", "seconds", "peak MB"
    for words, where, repeats in [
        (["-c", "import rlopt"], "", 5),
        (["-m", "rlopt.train", "--help"], "", 5),
        *((["-m", "rlopt.evaluate", "run", "--episodes", f"{n}"], "", 1) for n in (100, 1000)),
        (["-m", "rlopt.check"], "kit/handout", 5),
        *(
            (["-m", "rlopt.course", "grade", f"class{n}", "--out", f"{n}.csv"], "", 1)
            for n in (10, 100)
        ),
        *((["-m", "rlopt.train", "--episodes", f"{10**k}"], "", 1) for k in (5, 6)),
    ]:
        cost = process(*words, folder=folder / where, repeats=repeats)
        yield f"`{' '.join(words[1:])}`", f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"


def playground() -> Rows:
    from experiments.speed.playground import rows  # which needs Chromium and the `test` extra

    yield from rows()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--jax", metavar="PYTHON", help="an interpreter that has jax")
    parser.add_argument("--ppo", metavar="COMMAND", help=ppo.__doc__)
    parts = "warm", "cold", "ppo", "tasks", "settings", "gymnasium", "commands", "playground"
    parser.add_argument("--only", nargs="+", choices=parts)
    args = parser.parse_args()
    if not args.jax and {"warm", "cold"} & set(args.only or ()):
        parser.error("warm and cold need --jax")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        process("-m", "rlopt.train", folder=folder)  # fills the caches
        tables = (
            {"warm": jax_warm(args.jax), "cold": jax_cold(args.jax, folder)} if args.jax else {}
        )
        tables |= {
            "ppo": ppo(args.ppo),
            "tasks": tasks(),
            "settings": settings(folder),
            "gymnasium": gymnasium(),
            "commands": commands(folder),
            "playground": playground(),
        }
        for rows in (rows for key, rows in tables.items() if key in (args.only or tables)):
            for number, row in enumerate(rows):
                print("|", " | ".join(row), "|", flush=True)
                if number == 0:
                    print("|---|" + "--:|" * (len(row) - 1))
            print()


if __name__ == "__main__":
    main()
