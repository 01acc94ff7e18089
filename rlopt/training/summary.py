"""Say in a few lines what a run came to."""

from pathlib import Path
from typing import TYPE_CHECKING

from rlopt.command_line import shell_command
from rlopt.settings.sources import presets
from rlopt.training.stopping import REASONS, WINDOW

if TYPE_CHECKING:
    from rlopt.training.result import Run

WELL_SHORT = 0.25  # A run that ends this share below its preset's return is told of the preset.


def summary_text(run: "Run") -> str:
    played = len(run.returns)
    reason = f": {REASONS.get(run.reason, run.reason)}" if run.reason else ""
    lines = [
        f"{run.title}, {collector_name(run.engine, run.why_gymnasium)}",
        f"{run.status.title()} after {played:,} episodes and {run.steps:,} steps{reason}.",
    ]
    if played:
        lines.append(f"Mean return of the last {min(played, WINDOW)}: {run.final_return:.6g}")
    if run.cut_off:
        lines.append(
            f"{run.cut_off:,} episodes had not ended after {run.config.max_episode_steps:,} "
            "steps, and were cut off there (--max-episode-steps)."
        )
    if run.threshold is not None:
        verdict = f"Solved at episode {run.solved_at:,}" if run.solved_at else "Not solved"
        lines.append(f"{verdict} (the threshold is a mean of {run.threshold:g} over {WINDOW}).")
    lines += _advice(run)
    if run.folder:
        logs = run.folder.parent if run.folder.parent.name == "runs" else run.folder
        lines.append(f"Files:  {run.folder}")
        lines.append("Curves: " + shell_command("tensorboard", "--logdir", logs))
        if run.status == "interrupted":
            lines.append("Resume: " + resume_command("train", run.folder))
    return "\n".join(lines)


def collector_name(engine: str, why_gymnasium: str) -> str:
    return f"{engine} collector ({why_gymnasium})" if why_gymnasium else f"{engine} collector"


def resume_command(command: str, folder: Path) -> str:
    return shell_command("python", "-m", f"rlopt.{command}", "--resume", folder)


def _advice(run: "Run") -> list[str]:
    """Point to the task's preset, if the run did not use it and ended well short of it."""
    config = run.config
    preset = presets().get(config.env)
    if not preset or config.env_args or run.status == "interrupted" or run.solved_at:
        return []
    if all(getattr(config, name) == preset[name] for name in ("agent", "batch", "lr")):
        return []
    near_enough = preset["reaches"] - WELL_SHORT * abs(preset["reaches"])
    if run.final_return is not None and run.final_return >= near_enough:
        return []
    return [f"With --preset, rlopt reaches about {preset['reaches']:g} on this task."]
