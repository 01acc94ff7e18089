"""Comparisons of format 1, in today's terms: one task, and one tuning of the rate alone."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import registry

from rlopt.comparison.tasks import Task, curve_ends
from rlopt.optimizers import OPTIMIZERS
from rlopt.records import migration
from rlopt.settings.arguments import words_of
from rlopt.settings.config import Config
from rlopt.settings.parts import short_name

Json = dict[str, Any]
FILES = ["runs.csv", "summary.json", "report.html", "tensorboard"]
FILES += [f"{name}.{kind}" for name in ("curves", "rates", "intervals") for kind in ("png", "pdf")]


def upgraded(stored: Json, lines: Iterable[Json], folder: Path) -> tuple[Json, Iterator[Json]]:
    """The plan and the journal, as format 2 has them."""
    tables = {k: migration.upgraded(tomllib.loads(v)) for k, v in stored["contenders"].items()}
    configs, tuned = {k: Config.of(table) for k, table in tables.items()}, stored["tune_seeds"] > 0
    first, rows = next(iter(configs.values())), folder / "runs.csv"
    ends, name = curve_ends(first.episodes or 0, first.batch), short_name(first.env)
    spec = registry.get(name)
    is_usual = (
        spec and not first.env_args and first.max_episode_steps in (None, spec.max_episode_steps)
    )
    threshold = spec.reward_threshold if spec and is_usual else None
    task = Task(name, first.env, {}, "episodes", ends, threshold, 0, 1, "")  # it had no references
    shared = next(iter(tables.values())).items()
    is_public = not rows.exists() or b"rlopt.train" in rows.read_bytes()
    plan = {
        **{"metric": "mean", "tunings": 1, "trials": 9, "vary": [], "history": [], "files": FILES},
        **{size: stored[size] for size in ("seeds", "tune_seeds")},
        "shared": words_of({k: v for k, v in shared if k not in ("opt", "opt_args", "lr")}),
        "contenders": [
            {"label": label, "opt": config.opt, "named": words_of(_named(label, config, tuned))}
            for label, config in configs.items()
        ],
        "tasks": [asdict(task)],
        "entries": [
            {"label": label, "task": name, "config": config.to_toml(), "is_public": is_public}
            | {"tunes_rate": tuned, "space": {}, "engine": f"{config.engine} collector"}
            for label, config in configs.items()
        ],
    }
    return plan, _runs(lines, list(configs), task)


def _named(label: str, config: Config, tuned: bool) -> Json:
    usual = vars(OPTIMIZERS[config.opt]()) if config.opt in OPTIMIZERS else {}
    named = {key: value for key, value in config.opt_args.items() if usual.get(key) != value}
    return named | ({"lr": config.lr} if not tuned and " lr=" in label else {})


def _runs(lines: Iterable[Json], labels: list[str], task: Task) -> Iterator[Json]:
    """What a diverged run missed counted as the worst episode of any run, or of any tuning run."""
    runs: dict[tuple[Any, ...], Json] = {}
    for line in lines:
        if "forget" in line:
            runs = {key: run for key, run in runs.items() if key[0] != line["forget"]}
        elif "key" in line:
            runs.pop(tuple(line["key"]), None)
            runs[tuple(line["key"])] = line
    lows = [
        (k[1], run["lowest_return"]) for k, run in runs.items() if run["lowest_return"] is not None
    ]
    floors = {
        "tune": min((low for phase, low in lows if phase == "tune"), default=0.0),
        "report": min((low for _, low in lows), default=0.0),
    }
    ends, widths = np.array(task.ends), np.diff(task.ends, prepend=0)
    for (position, phase, lr, seed), run in runs.items():
        floor, mean, final = floors[phase], run["mean_return"], run["final_return"]
        lasted = run["episodes"] if run["status"] == "diverged" else task.budget
        if run["status"] == "diverged":
            mean, final = floor + ((mean or 0) - floor) * lasted / task.budget, floor
        line = {"label": labels[position], "task": task.name, "phase": phase, "tuning": 0}
        line |= {"trial": 0, "values": {"lr": lr}, "seed": seed, "score": mean, "mean_return": mean}
        kept = ("code", "status", "episodes", "steps", "solved_at", "solved_steps")
        line |= {"final_return": final} | {name: run[name] for name in kept}
        if phase == "report":
            sums, steps = np.array(run["curve"])
            returns = (sums + floor * np.clip(ends - lasted, 0, widths)) / widths
            line["curve"] = [returns, ends, steps]
        yield line
