"""Print the CPU seconds that compiling adds to a simulator's first run.

The study starts this in a process of its own, with an empty NUMBA_CACHE_DIR.
"""

import sys
import time

from experiments.field.measure import NETWORK, WARM_UP_EPISODES
from rlopt import run


def seconds_of_a_short_run(env: str) -> float:
    start = time.process_time()
    run(env=env, episodes=WARM_UP_EPISODES, quiet=True, **NETWORK)
    return time.process_time() - start


if __name__ == "__main__":
    first = seconds_of_a_short_run(sys.argv[1])
    second = seconds_of_a_short_run(sys.argv[1])
    print(first - second)
