"""Say in a few lines what a run came to."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rlopt.command_line import shell_command
from rlopt.settings import flag
from rlopt.settings.config import USUAL_GAMMA, USUAL_LOG_STD
from rlopt.training.stopping import REASONS, WINDOW

if TYPE_CHECKING:
    from rlopt.training.result import Run


def summary_text(run: "Run") -> str:
    played = len(run.returns)
    reason = f": {REASONS.get(run.reason, run.reason)}" if run.reason else ""
    lines = [
        f"{run.title}, {collector_name(run.engine, run.why_gymnasium)}",
        f"{run.status.title()} after {played:,} episodes and {run.steps:,} steps{reason}.",
    ]
    if chosen := _chosen_numbers(run):
        lines.insert(1, f"rlopt chose {' '.join(chosen)}")
    if scored := len(run.final_returns):
        which = "the last policy" if run.kept_at is None else f"episode {run.kept_at:,}'s policy"
        on_what = f"{which}, over {scored:,} fresh episodes"
        lines.append(f"Mean return of {on_what}: {run.final_return:.6g}")
    elif played:
        lines.append(f"Mean return of the last {min(played, WINDOW)}: {run.final_return:.6g}")
    if run.best is not run and run.status != "interrupted":
        lines.append(_about_the_best(run.best))
    if played:
        by_steps = f" (by steps: {run.mean_return_by_steps:.6g})" if run.config.steps else ""
        lines.append(f"Mean return over training: {run.mean_return:.6g}{by_steps}")
    if run.cut_off:
        lines.append(
            f"{run.cut_off:,} episodes had not ended after {run.config.max_episode_steps:,} "
            "steps, and were cut off there (--max-episode-steps)."
        )
    if run.threshold is not None:
        verdict = f"Solved at episode {run.solved_at:,}" if run.solved_at else "Not solved"
        threshold = f"a mean of {run.threshold:g} over {WINDOW} episodes"
        lines.append(f"{verdict} (the threshold is {threshold}).")
    if advice := run.advice:
        lines.append(advice)
    if run.folder:
        logs = run.folder.parent if run.folder.parent.name == "runs" else run.folder
        lines.append(f"Files:  {run.folder}")
        lines.append("Curves: " + shell_command("tensorboard", "--logdir", logs))
        if run.status == "interrupted":
            lines.append("Resume: " + resume_command("train", run.folder))
    return "\n".join(lines)


def _about_the_best(best: "Run") -> str:
    earned = f", and earns {best.final_return:.6g}" if len(best.final_returns) else ""
    return f"The best policy is from episode {best.kept_at:,}{earned}: --best or run.best takes it."


def collector_name(engine: str, why_gymnasium: str) -> str:
    return f"{engine} collector ({why_gymnasium})" if why_gymnasium else f"{engine} collector"


def resume_command(command: str, folder: Path) -> str:
    return shell_command("python", "-m", f"rlopt.{command}", "--resume", folder)


def _chosen_numbers(run: "Run") -> list[str]:
    """Return the flags for the numbers that rlopt chose. The usual ones go without saying."""
    config = run.config
    usual = {"gamma": USUAL_GAMMA, "log_std": USUAL_LOG_STD, "action_scale": [1.0]}
    flags = []
    for name in "lr", "batch", "episodes", *usual:
        value = getattr(config, name)
        if name in run.chosen and value not in (None, usual.get(name)):
            flags.append(" ".join([flag(name), *map(str, np.ravel(value).tolist())]))
    if "endless" in run.chosen and config.endless:
        flags.append("--endless")
    if "baseline_args" in run.chosen and config.baseline_args.get("cosines"):
        flags.append(f"--baseline-args cosines={config.baseline_args['cosines']}")
    return flags
