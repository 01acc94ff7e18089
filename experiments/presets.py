"""What each preset reaches, and each learner with each optimizer, on fresh seeds.

python -m experiments.presets      # about ten minutes, with the box2d and mujoco extras
python -m experiments.presets Pendulum-v1 learners
"""

import sys
import time

import numpy as np

import rlopt
from rlopt.optimizers import OPTIMIZERS
from rlopt.settings.sources import presets

FIRST_SEED = 30_000
SLOW = ("LunarLander-v3", "InvertedPendulum-v5", "HalfCheetah-v5")  # three seeds each, and not 20


def preset_row(env: str) -> str:
    returns, steps, seconds = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + (3 if env in SLOW else 20)):
        start = time.process_time()
        run = rlopt.run(env=env, preset=True, seed=seed, quiet=True)
        seconds.append(time.process_time() - start)
        returns.append(run.evaluate().mean())
        steps.append(run.steps)
    low, median, high = (f"{value:.4g}" for value in np.quantile(returns, [0, 0.5, 1]))
    cells = env, run.config.agent, f"{max(steps):,}", median, f"{low} to {high}"
    return f"| {' | '.join(cells)} | {np.median(seconds):.2g} |"


def learner_row(agent: str) -> str:
    """Of 20 seeds, how many end with a policy that earns CartPole's threshold."""
    counts = []
    for opt in OPTIMIZERS:
        runs = (rlopt.run(agent=agent, opt=opt, seed=FIRST_SEED + k, quiet=True) for k in range(20))
        counts.append(sum((run.final_return or 0) >= 475 for run in runs))
    return f"| `{agent}` | {' | '.join(map(str, counts))} |"


def main() -> None:
    for name in sys.argv[1:] or [*presets(), "learners"]:
        if name == "learners":
            print(*map(learner_row, ("reinforce", "natural", "ppo")), sep="\n", flush=True)
        else:
            print(preset_row(name), flush=True)


if __name__ == "__main__":
    main()
