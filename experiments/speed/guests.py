"""Time a run with torch.optim:Adam against one with rlopt's adam plus PyTorch's own steps.

    python -m experiments.speed.guests

The two rules give the same iterates, so both runs play the same episodes. Times are CPU times.
"""

import importlib
import statistics
import time
from typing import Any

import rlopt

REPEATS = 15
JOBS: dict[str, dict[str, Any]] = {
    "the default job": {"lr": 0.2},
    "PPO, 64 x 64": {
        "lr": 0.001,
        "agent": "ppo",
        "policy": "mlp",
        "hidden": [64, 64],
        "steps": 1e5,
    },
}


def seconds(**settings: Any) -> float:
    started = time.process_time()
    rlopt.run(**settings, quiet=True)
    return time.process_time() - started


def seconds_in_steps(**settings: Any) -> float:
    """Return the time that a run spends inside torch.optim.Adam.step."""
    adam = importlib.import_module("torch.optim").Adam
    spent = []

    def timed_adam(params: Any, lr: float) -> Any:
        rule = adam(params, lr)
        step = rule.step

        def timed_step() -> None:
            started = time.process_time()
            step()
            spent.append(time.process_time() - started)

        rule.step = timed_step
        return rule

    rlopt.run(opt=timed_adam, **settings, quiet=True)
    return sum(spent)


def main() -> None:
    for name, job in JOBS.items():
        rounds = [
            (
                seconds(opt="adam", **job),
                seconds_in_steps(**job),
                seconds(opt="torch.optim:Adam", **job),
            )
            for _ in range(REPEATS)
        ]
        ours, steps, guest = (1000 * statistics.median(times) for times in zip(*rounds))
        ratio = guest / (ours + steps)
        print(
            f"{name}: ours {ours:.1f} ms, steps {steps:.1f} ms, guest {guest:.1f} ms: {ratio:.2f}"
        )


if __name__ == "__main__":
    main()
