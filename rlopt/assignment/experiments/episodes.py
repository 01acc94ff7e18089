"""Experiments that train agents. Each is sized so that chance cannot reverse its findings."""

from typing import Any

import numpy as np

import rlopt
from agents.episodes import Array
from rlopt.assignment.experiments.design import Experiment, Panel, Trial

CARTPOLE = {"max_episode_steps": 200, "opt": "sgd"}  # shorter episodes keep plain loops quick
PENDULUM = {"env": "Pendulum-v1", "policy": "mlp", "hidden": 32, "batch": 4, "gamma": 0.95}
PENDULUM |= {"agent": "ppo", "opt": "adam", "lr": 0.01, "baseline": "critic", "gae_lambda": 0.9}
PENDULUM |= {"endless": True, "features": "scaled", "action_scale": 1}
TEXTBOOK: dict[str, Any] = {"kl_weight": 0, "pull": 0}  # PPO, with the clipped objective alone

Variants = dict[str, dict[str, Any]]  # settings by label


def returns(**settings: Any) -> Trial:
    """The mean return of the episodes up to each x, since the one before."""

    def trial(seed: int, x: Array, **more: Any) -> Array:
        run = rlopt.run(seed=seed, episodes=int(x[-1]), quiet=True, **settings | more)
        played = run.returns_until(int(x[-1]))
        return np.array([some.mean() for some in np.split(played, x[:-1])])

    return trial


def _panel(title: str, common: dict[str, Any], variants: Variants) -> Panel:
    trials = {label: returns(**common | own) for label, own in variants.items()}
    return Panel(title, "return", trials, "mean of the second half")


def _rates(opt: str, *rates: float) -> Variants:
    return {f"{opt}, lr {lr:g}": {"opt": opt, "lr": lr} for lr in rates}


def _experiment(seeds: int, batch: int, episodes: int, *panels: Panel) -> Experiment:
    """The first point is the first trial's first batch, which no learning has touched."""
    return Experiment(seeds, np.unique([batch, *range(16, episodes + 1, 16)]), "episode", [*panels])


BATCHES = {f"batch {size}": {"batch": size} for size in (16, 2, 128)}
BASELINES = {name: {"baseline": name, "batch": 8} for name in ("none", "leave-one-out")}
RAW = _rates("sgd", 0.003, 0.01, 0.03) | _rates("adam", 0.3)
CRITICS: Variants = {
    "no critic": {"baseline": "leave-one-out"},
    "λ 1": {"gae_lambda": 1},
    "λ 0.9": {},
}
STEPS = {f"natural, kl {kl}": {"agent_args": {"kl": kl}, "lr": 1} for kl in (0.02, 2)}
STEPS |= {f"plain, lr {lr}": {"agent": "reinforce", "lr": lr} for lr in (0.0001, 0.01)}
CLIPPING: Variants = {
    "1 epoch": {"agent_args": TEXTBOOK | {"epochs": 1}},
    "6 epochs": {"agent_args": TEXTBOOK | {"epochs": 6}},
    "6, unclipped": {"agent_args": TEXTBOOK | {"epochs": 6, "epsilon": 1e9}},
}

EXPERIMENTS = {
    "step": _experiment(
        16, 16, 256,
        _panel("SGD", CARTPOLE, _rates("sgd", 0.0001, 0.01, 1)),
        _panel("Adam", CARTPOLE, _rates("adam", 0.003, 0.2, 30)),
    ),
    "conditioning": _experiment(
        10, 16, 256,
        _panel("Scaled features", CARTPOLE, _rates("sgd", 0.01) | _rates("adam", 0.2)),
        _panel("Raw features", CARTPOLE | {"features": "raw"}, RAW),
    ),
    "batch": _experiment(40, 16, 256, _panel("SGD at lr 0.05", CARTPOLE | {"lr": 0.05}, BATCHES)),
    "baselines": _experiment(
        16, 8, 256,
        *(_panel(f"SGD at lr {lr}", CARTPOLE | {"lr": lr}, BASELINES) for lr in (0.003, 0.01)),
    ),
    "critic": _experiment(
        8, 4, 160,
        _panel("PPO at γ 0.99", PENDULUM | {"gamma": 0.99, "agent_args": TEXTBOOK}, CRITICS),
    ),
    "trust": _experiment(
        8, 4, 160, _panel("SGD", PENDULUM | {"agent": "natural", "opt": "sgd"}, STEPS)
    ),
    "clipping": _experiment(8, 4, 160, _panel("PPO", PENDULUM, CLIPPING)),
}  # fmt: skip
