"""The return of a step is the discounted sum of the rewards from that step on."""

from agents.episodes import Array


def returns_to_go(rewards: Array, gamma: float) -> Array:
    """Return G_t = r_t + gamma r_(t+1) + gamma^2 r_(t+2) + ... for every step t.

    rewards: (T,) for one episode or (T, B) for a batch; time is the first axis.
    The result is a new array of floats of the same shape.

    >>> import numpy as np
    >>> returns_to_go(np.array([0, 0, 1]), gamma=0.9)
    array([0.81, 0.9 , 1.  ])
    """
    returns = rewards * 1.0  # a copy that holds floats, even if the rewards are integers
    for t in reversed(range(len(rewards) - 1)):
        returns[t] += gamma * returns[t + 1]
    return returns
