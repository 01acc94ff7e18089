"""Short seeded runs of every learner, policy and collector, which a refactoring must reproduce.

    python -m tests.pinned_runs

That command records them again. Use it only for a change that is meant to alter seeded numbers,
and say so in CHANGELOG.md. The runs are short, because one action that rounding tips the other
way sends the rest of a run elsewhere.
"""

import json
import warnings
from pathlib import Path

import numpy as np

import rlopt

ROOT = Path(__file__).parents[1]
FILE = ROOT / "tests" / "fixtures" / "pinned_runs.json"
ODD = ROOT / "tests" / "fixtures" / "user_code" / "odd.py"
PARTS = ROOT / "examples" / "parts.py"

COMMON = {"batch": 8, "episodes": 32, "max_episode_steps": 40, "opt": "sgd", "seed": 3}
TASKS = {
    "softmax": {},
    "three actions": {"env": "Acrobot-v1", "entropy": 0.01, "baseline": "none"},
    "gaussian": {"env": "Pendulum-v1"},
    "table": {"env": "FrozenLake-v1", "env_args": {"reward_schedule": (1, -1, -0.1)}},
    "masked table": {"env": "Taxi-v4", "action_mask": True, "baseline": "none"},
    "simulator": {"env": f"{ROOT / 'examples' / 'inventory.py'}:Inventory"},
}
POLICIES = {"linear": {}, "mlp": {"policy": "mlp", "hidden": [5, 3]}}
VARIATIONS = {
    "sigmoid": {"policy": "sigmoid"},
    "raw": {"features": "raw"},
    "tiles": {"features": "tiles"},
    "tiles under ppo": {"features": "tiles", "agent": "ppo"},
    "running": {"baseline": "running"},
    "batch of one": {"batch": 1, "episodes": 20},
    "value": {"baseline": "value"},
    "critic": {"baseline": "critic"},
    "value network": {"agent": "ppo", "baseline": "network", "env": "Pendulum-v1"},
    "regularized": {"l1": 0.1, "l2": 0.2, "entropy": 0.05, "exact_discount": True, "clip": 20},
    "regularized ppo": {"agent": "ppo", "l2": 0.01, "entropy": 0.05, "exact_discount": True},
    "minibatches": {"agent": "ppo", "agent_args": {"minibatch": 50, "epochs": 2}},
    "nesterov": {"opt": "nesterov", "schedule": "cosine"},
    "adam": {"opt": "adam"},
    "long episodes": {"opt": "adam", "max_episode_steps": 500, "batch": 16, "episodes": 96},
    "exact": TASKS["table"] | {"agent": "exact", "lr": 1},
    "exact and masked": TASKS["masked table"] | {"agent": "exact", "entropy": 0.1, "lr": 1},
}
ONLY_ON_GYMNASIUM = {
    "multi-discrete": {"env": f"{ODD}:Switches"},
    "multi-binary": {"env": f"{ODD}:Switches", "env_args": {"binary": True}, "agent": "ppo"},
    "masks": {"env": f"{ODD}:Rules", "action_mask": True, "agent": "natural"},
    "own parts": {
        "env": f"{PARTS}:Thermostat",
        "features": f"{PARTS}:squares",
        "policy": f"{PARTS}:Bounded",
        "baseline": f"{PARTS}:median",
        "agent": f"{PARTS}:Averaging",
    },
}


def cases():
    """Every pinned run's settings, by its name."""
    on_both = dict(VARIATIONS)
    for agent in "reinforce", "natural", "ppo":
        for task, task_settings in TASKS.items():
            for policy, policy_settings in POLICIES.items():
                on_both[f"{agent}, {task}, {policy}"] = (
                    {"agent": agent} | task_settings | policy_settings
                )
    named = {}
    for engine, table in ("compiled", on_both), ("gymnasium", on_both | ONLY_ON_GYMNASIUM):
        for name, settings in table.items():
            named[f"{name}, {engine}"] = COMMON | settings | {"engine": engine}
    return named


def outcome(settings):
    """A run's steps, each batch's mean return, and theta as seen from four random directions."""
    with warnings.catch_warnings(action="ignore"):
        run = rlopt.run(**settings, quiet=True)
    theta = np.asarray(run.theta)
    directions = np.random.default_rng(0).normal(size=(4, len(theta)))
    return {
        "steps": run.steps,
        "returns": run.returns.reshape(-1, settings["batch"]).mean(axis=1).tolist(),
        "theta": (directions @ theta).tolist(),
    }


if __name__ == "__main__":
    lines = [f"{json.dumps(k)}: {json.dumps(outcome(v))}" for k, v in cases().items()]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
