"""Film one episode of a trained policy."""

import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rlopt.errors import UserError
from rlopt.records.files import replacing
from rlopt.rollout.environment import Environment
from rlopt.rollout.layers import steps_through
from rlopt.training.evaluation import on_trial, play
from rlopt.training.result import Run

FILMED_STEPS = 1000


def record(run: Run, path: Path, greedy: bool) -> None:
    if path.suffix.lower() != ".gif" or not path.parent.is_dir():
        raise UserError(f"--video must name a .gif file in a folder that exists, not {path}")
    gif = film(run, greedy)
    with replacing(path) as file:
        file.write(gif)


def film(run: Run, greedy: bool = False) -> bytes:
    """Return a GIF of one episode, or of its start if it is long."""
    need_no_screen()
    frames: list[Image.Image] = []
    with on_trial(run.trained.actor()) as actor:
        actor.greedy = greedy
        environment = actor.environment
        open_for_filming(environment, refusal=f"--video: {environment.name} cannot draw itself")

        def filmed_step(step: Callable[[Any], Any], action: Any) -> Any:
            frames.append(_frame(environment.env))
            return step(action)

        with steps_through(environment.env, filmed_step):
            play(actor, np.asarray(run.theta), run.config.seed, 1)
    duration = max(20, 1000 // environment.metadata.get("render_fps", 30))
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=duration, loop=0)
    return file.getvalue()


def need_no_screen() -> None:
    """Have environments draw into memory. This must come before one is made."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if sys.platform == "linux" and "DISPLAY" not in os.environ:  # as on Colab
        os.environ.setdefault("MUJOCO_GL", "egl")


def open_for_filming(environment: Environment, refusal: str) -> None:
    """Open an environment so that it draws itself, with episodes short enough for a film."""
    if "rgb_array" not in environment.metadata.get("render_modes", ()):
        raise UserError(refusal)
    environment.limit = min(environment.limit, FILMED_STEPS)
    environment.open(render_mode="rgb_array")


def _frame(env: Any) -> Image.Image:
    try:
        picture = Image.fromarray(np.asarray(env.render()))
    except gym.error.DependencyNotInstalled as error:
        raise UserError("--video needs pygame: python -m pip install pygame-ce") from error
    return picture.quantize(method=Image.Quantize.FASTOCTREE)
