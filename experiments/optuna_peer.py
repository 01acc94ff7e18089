"""What does Optuna find for Stable-Baselines3's PPO, on a task of the field suite?

    python -m experiments.optuna_peer reactor --cpu-minutes 20

Twenty CPU-minutes stand for ten minutes on two cores, with nothing lost to running in parallel.
The search starts from the library's defaults, normalizes observations and rewards, and prunes
trials that are below the median. It needs `stable-baselines3` and `optuna`.
"""

import argparse
import copy
import importlib
import json
import time
from typing import Any

import gymnasium as gym
import numpy as np

from experiments.field import scoring
from experiments.field.registry import TASKS
from experiments.field.task import Task

ENVIRONMENTS = 8
STAGES = 4  # A trial is scored, and may be pruned, after each of these.
STEPS_IN_A_STAGE = 49_152
DEFAULTS = {
    "learning_rate": 3e-4,
    "n_steps": 256,
    "batch_size": 64,
    "n_epochs": 10,
    "one_minus_gamma": 0.01,
    "gae_lambda": 0.95,
    "ent_coef": 1e-8,
    "width": 64,
    "log_std_init": 0.0,
}


def suggested(trial: Any) -> dict[str, Any]:
    """Return the keywords of one trial's PPO."""
    width = trial.suggest_categorical("width", [16, 32, 64])
    log_std = trial.suggest_float("log_std_init", -2, 0)
    return {
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
        "n_steps": trial.suggest_categorical("n_steps", [64, 256, 1024]),
        "batch_size": trial.suggest_categorical("batch_size", [64, 256, 512]),
        "n_epochs": trial.suggest_categorical("n_epochs", [4, 10]),
        "gamma": 1 - trial.suggest_float("one_minus_gamma", 1e-3, 0.1, log=True),
        "gae_lambda": trial.suggest_float("gae_lambda", 0.8, 1),
        "ent_coef": trial.suggest_float("ent_coef", 1e-8, 0.03, log=True),
        "policy_kwargs": {"net_arch": [width, width], "log_std_init": log_std},
    }


def rescaled(task: Task) -> gym.Env:
    """Make the task, with -1 and 1 for the bounds of a real action."""
    env = task.make()
    if isinstance(env.action_space, gym.spaces.Box):
        return gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))
    return env


def player_of(model: Any, task: Task) -> scoring.Player:
    """Return a greedy player that keeps the model's weights and scales as they are now."""
    policy = copy.deepcopy(model.policy.state_dict())
    moments = copy.deepcopy(model.get_env().obs_rms)
    in_the_tasks_units = getattr(rescaled(task), "action", lambda action: action)

    def choose(envs: list[Any], observations: list[Any], infos: list[Any]) -> list[Any]:
        model.policy.load_state_dict(policy)
        scaled = (np.array(observations) - moments.mean) / np.sqrt(moments.var + 1e-8)
        actions, _ = model.predict(scaled.clip(-10, 10), deterministic=True)
        return [in_the_tasks_units(action) for action in actions]

    return choose


def search(task: Task, cpu_seconds: float) -> dict[str, Any]:
    """Search for this long, and score the best policy that any trial had at the end of a stage."""
    optuna = importlib.import_module("optuna")
    sb3 = importlib.import_module("stable_baselines3")
    make_vec_env = importlib.import_module("stable_baselines3.common.env_util").make_vec_env
    normalized = importlib.import_module("stable_baselines3.common.vec_env").VecNormalize
    importlib.import_module("torch").set_num_threads(1)
    deadline = time.process_time() + cpu_seconds
    found: list[tuple[float, scoring.Player]] = []

    def objective(trial: Any) -> float:
        envs = normalized(make_vec_env(lambda: rescaled(task), ENVIRONMENTS, trial.number))
        model = sb3.PPO("MlpPolicy", envs, seed=trial.number, device="cpu", **suggested(trial))
        for stage in range(STAGES):
            model.learn(STEPS_IN_A_STAGE, reset_num_timesteps=False)
            player = player_of(model, task)
            # These are a quarter of the episodes of the final score, which is kind to the peer.
            mean = float(scoring.play(task, player, max(10, task.episodes // 4)).returns.mean())
            found.append((mean, player))
            trial.report(mean, stage)
            if time.process_time() > deadline:
                trial.study.stop()
                break
            if trial.should_prune():
                raise optuna.TrialPruned
        return mean

    sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=5, multivariate=True)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.enqueue_trial(DEFAULTS)
    study.optimize(objective, catch=ValueError)  # A trial that diverges raises this.

    _, best = max(found, key=lambda each: each[0])
    returns = scoring.play(task, best).returns
    return {"task": task.name, "trials": len(study.trials), "returns": returns.round(4).tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.optuna_peer", description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--cpu-minutes", type=float, default=20)
    options = parser.parse_args()
    print(json.dumps(search(TASKS[options.task], 60 * options.cpu_minutes)))


if __name__ == "__main__":
    main()
