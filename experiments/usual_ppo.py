"""Does rlopt's PPO learn as Stable-Baselines3's does under the same settings, and how much sooner?

python -m experiments.usual_ppo
python -m experiments.usual_ppo --record    # trains Stable-Baselines3 again, for about 15 minutes

The settings are those of examples/cleanrl_ppo.toml. Without --record, Stable-Baselines3's curves
are the stored ones. If that library is installed, one run of it on each task is timed too.
"""

import argparse
import importlib.metadata
import importlib.util
import json
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import rlopt
from agents.episodes import Array
from experiments import sb3_peer
from rlopt.intervals import mean_band, mean_interval

HERE = Path(__file__).parent
CONFIG = HERE.parent / "examples" / "cleanrl_ppo.toml"
STORED = HERE / "usual_ppo_sb3.json"
PICTURE = HERE / "figures" / "usual_ppo.png"

SEEDS = 10
STEPS = 81_920
POINTS = 10  # on each curve
TASKS: dict[str, dict[str, Any]] = {
    "CartPole-v1": {},
    "Acrobot-v1": {},
    "Pendulum-v1": {"gamma": 0.9, "lr": 0.002},  # The file's are for discrete actions.
}

# Stable-Baselines3 clips the two networks' gradients together, and rlopt clips each alone.
CLIPS = {"clipped": 0.5, "not clipped": None}

Trainer = Callable[[dict[str, Any], int], tuple[Array, Array]]
Results = dict[str, Any]  # the `curves` and the CPU `seconds`, with one entry for each seed


def train_rlopt(settings: dict[str, Any], seed: int) -> tuple[Array, Array]:
    run = rlopt.run(**settings, seed=seed, quiet=True)
    return run.returns, run.lengths.cumsum()


def curve(returns: Array, ends: Array) -> list[float]:
    """Return the mean return of the episodes that ended in each tenth of the budget."""
    tenths = (ends - 1) * POINTS // STEPS
    return [round(float(returns[tenths == k].mean()), 2) for k in range(POINTS)]


def measure(trainer: Trainer, env: str, clip: float | None, seeds: int = SEEDS) -> Results:
    """Train on each seed. A short run comes first, so that loading and compiling are not timed."""
    settings = tomllib.loads(CONFIG.read_text(encoding="utf-8"))
    settings |= {"env": env, "steps": STEPS, "clip": clip, **TASKS[env]}
    trainer(settings | {"steps": 1024}, 0)
    results: Results = {"curves": [], "seconds": []}
    for seed in range(seeds):
        started = time.process_time()
        returns, ends = trainer(settings, seed)
        results["seconds"].append(round(time.process_time() - started, 3))
        results["curves"].append(curve(returns, ends))
    return results


def measure_all(trainer: Trainer) -> dict[str, Results]:
    return {
        f"{env}, {word}": measure(trainer, env, clip)
        for word, clip in CLIPS.items()
        for env in TASKS
    }


def record() -> None:
    stored: dict[str, Any] = {"version": importlib.metadata.version("stable-baselines3")}
    stored |= measure_all(sb3_peer.train)
    STORED.write_text(json.dumps(stored) + "\n", encoding="utf-8")


def row(name: str, ours: Results, theirs: Results) -> str:
    _, our_low, our_high = mean_band(ours["curves"])
    _, their_low, their_high = mean_band(theirs["curves"])
    overlaps = (our_low <= their_high) & (their_low <= our_high)
    cells = [name]
    for results in ours, theirs:
        cells.append(mean_interval(np.array(results["curves"])[:, -1]).text(".0f"))
    cells.append(f"{overlaps.sum()} of {POINTS}")
    return f"| {' | '.join(cells)} |"


def row_of_times(env: str) -> str:
    """Time both trainers now, one after the other, so that they meet the same machine."""
    ours = np.median(measure(train_rlopt, env, CLIPS["clipped"], seeds=3)["seconds"])
    (theirs,) = measure(sb3_peer.train, env, CLIPS["clipped"], seeds=1)["seconds"]
    return f"| {env} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.0f} |"


def draw(ours: dict[str, Results], theirs: dict[str, Results]) -> None:
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    thousands = (np.arange(POINTS) + 0.5) * STEPS / POINTS / 1000
    grid = figure.subplots(len(CLIPS), len(TASKS), sharey="col")
    for axes, name in zip(grid.flat, ours):
        for label, results, line in ("rlopt", ours, "-"), ("Stable-Baselines3", theirs, "--"):
            mean, low, high = mean_band(results[name]["curves"])
            axes.plot(thousands, mean, line, label=label)
            axes.fill_between(thousands, low, high, alpha=0.2)
        axes.set(title=name, xlabel="thousands of steps")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("return")
    figure.axes[0].legend(frameon=False)
    figure.savefig(PICTURE, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description="Set rlopt's PPO beside Stable-Baselines3's.")
    parser.add_argument("--record", action="store_true", help="train Stable-Baselines3 again")
    if parser.parse_args().record:
        record()
    theirs = json.loads(STORED.read_text(encoding="utf-8"))
    ours = measure_all(train_rlopt)
    print("| task | rlopt | SB3 | intervals overlap |")
    for name in ours:
        print(row(name, ours[name], theirs[name]))
    draw(ours, theirs)
    if importlib.util.find_spec("stable_baselines3"):
        print("\n| task | CPU seconds | SB3's | times as fast |")
        for env in TASKS:
            print(row_of_times(env))


if __name__ == "__main__":
    main()
