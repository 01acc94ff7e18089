"""Train Stable-Baselines3's PPO under the settings of an rlopt config."""

import importlib
import math
from typing import Any

import gymnasium as gym
import numpy as np

from agents.episodes import Array

ENVIRONMENTS = 4  # CleanRL's batch is this many environments, for this many steps each.
STEPS_EACH = 128


def train(settings: dict[str, Any], seed: int) -> tuple[Array, Array]:
    """Return the episodes' returns, and the number of steps that had been played as each ended."""
    torch = importlib.import_module("torch")
    sb3 = importlib.import_module("stable_baselines3")
    env_util = importlib.import_module("stable_baselines3.common.env_util")
    torch.set_num_threads(1)

    learner = settings["agent_args"]
    model = sb3.PPO(
        "MlpPolicy",
        env_util.make_vec_env(lambda: _make(settings["env"]), ENVIRONMENTS, seed * ENVIRONMENTS),
        learning_rate=lambda share_left: share_left * settings["lr"],
        n_steps=STEPS_EACH,
        batch_size=learner["minibatch"],
        n_epochs=learner["epochs"],
        clip_range=learner["epsilon"],
        gamma=settings["gamma"],
        gae_lambda=settings["gae_lambda"],
        ent_coef=settings["entropy"],
        max_grad_norm=settings["clip"] or math.inf,
        policy_kwargs={
            "net_arch": settings["hidden"],
            "log_std_init": float(settings["log_std"]),
            "optimizer_kwargs": settings["opt_args"],
        },
        seed=seed * ENVIRONMENTS,
        device="cpu",
    )
    returns = []
    ends = []

    def note_the_episodes(variables: dict[str, Any], _: Any) -> bool:
        for info in variables["infos"]:
            if "episode" in info:
                returns.append(info["episode"]["r"])
                ends.append(model.num_timesteps)
        return True

    # The budget is whole batches, so that the schedule never falls below 0.
    batch = ENVIRONMENTS * STEPS_EACH
    model.learn(settings["steps"] // batch * batch, note_the_episodes)
    return np.array(returns), np.array(ends)


def _make(name: str) -> gym.Env:
    """Make the task. As in rlopt, -1 and 1 stand for the bounds of a real action."""
    env = gym.make(name)
    if isinstance(env.action_space, gym.spaces.Box):
        return gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))
    return env
