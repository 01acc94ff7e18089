"""Film one episode of a trained policy, and send the page each frame as it is made."""

import base64
import io
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from rlopt.errors import UserError, failure_of
from rlopt.playground.answers import Show
from rlopt.playground.curves import setup_of
from rlopt.playground.scenes import Trainee
from rlopt.records.video import need_no_screen, open_for_filming
from rlopt.rollout.layers import steps_through
from rlopt.training.evaluation import on_trial, play
from rlopt.training.loop import Training
from rlopt.training.result import Run

SECONDS_OF_CALM = 0.3  # Filming waits for this long, so that it does not slow a moving slider.


def send_film(trainee: Trainee, percent: float, show: Show) -> None:
    """Film seed 0 after this share of its training. If that fails, the curves still stand."""
    begin_at = time.monotonic() + SECONDS_OF_CALM
    while time.monotonic() < begin_at:
        time.sleep(0.002)
        show()
    need_no_screen()
    run = _trained(trainee, percent, show)
    title = f"{trainee.label} after {len(run.returns):,} episodes"
    try:
        _send_frames(run, title, show)
    except Exception as error:
        excuse = str(error) if isinstance(error, UserError) else failure_of("Filming", error)
        show({"film": {"title": title, "excuse": excuse}})


def _send_frames(run: Run, title: str, show: Show) -> None:
    """Send an episode's first state, and then the state after every move."""
    with on_trial(run.trained.actor()) as actor:
        environment = actor.environment
        open_for_filming(environment, refusal=f"{environment.name} cannot draw itself.")
        show({"film": {"title": title, "fps": environment.metadata.get("render_fps", 30)}})
        rewards: list[float] = []

        def send_frame() -> None:
            show({"frame": {"image": _jpeg(environment.env), "return": f"{sum(rewards):.4g}"}})

        def filmed_step(step: Callable[[Any], Any], action: Any) -> Any:
            if not rewards:
                send_frame()
            outcome = step(action)
            rewards.append(float(outcome[1]))
            send_frame()
            return outcome

        with steps_through(environment.env, filmed_step):
            scores = play(actor, np.asarray(run.theta), run.config.seed, 1)
    show({"film_ended": {"return": f"{scores.returns[0]:.4g}"}})


def _trained(trainee: Trainee, percent: float, show: Show) -> Run:
    """Return the run of seed 0, stopped at the last update within this share of its episodes."""
    training = Training.started(setup_of(trainee))
    updates = training.updates()
    try:
        for _ in range(int(trainee.episodes * percent / 100) // trainee.batch):
            next(updates, None)
            show()
    finally:
        training.collector.close()
    return Run.of(training)


def _jpeg(env: gym.Env) -> str:
    file = io.BytesIO()
    Image.fromarray(np.asarray(env.render())).save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()
