"""Which server should take the next job?"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

SPEEDS = np.array([1.0, 1.0, 2.0, 3.0, 5.0])  # gigabytes a second
JOBS = 100
SECONDS_BETWEEN_JOBS = 0.5
TIMEOUT = 30.0  # seconds lost by a job that is sent to a server which is offline
QUEUE_WEIGHT = 2.54


class Dispatch(gym.Env[Any, Any]):
    """A balancer sends each of 100 jobs to one of five servers of unequal speed. It sees the job's
    size, each server's backlog in seconds, and which servers are online, but not the time. One
    server is offline for each job, as info["action_mask"] says, and a job that is sent there times
    out. The reward is minus the job's latency in milliseconds. The episode ends by `truncated`."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(0, np.inf, (1 + 2 * len(SPEEDS),))
        self.action_space = spaces.Discrete(len(SPEEDS))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.backlogs = np.zeros(len(SPEEDS))
        self.jobs_sent = 0
        return self.next_job()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.online[action]:
            self.backlogs[action] += self.size / SPEEDS[action]
            latency = float(self.backlogs[action])
        else:
            latency = TIMEOUT
        self.backlogs = np.maximum(0, self.backlogs - SECONDS_BETWEEN_JOBS)
        self.jobs_sent += 1
        observation, info = self.next_job()
        return observation, -1000 * latency, False, self.jobs_sent == JOBS, info

    def next_job(self) -> tuple[Any, dict[str, Any]]:
        self.size = self.np_random.uniform(0.5, 7.5)
        self.online = np.ones(len(SPEEDS), np.int8)
        self.online[self.np_random.integers(len(SPEEDS))] = 0
        observation = np.concatenate([[self.size], self.backlogs, self.online], dtype=np.float32)
        return observation, {"action_mask": self.online.copy()}


def naive(observation: Any) -> Any:
    """Send every job to the fastest server that is online."""
    online = observation[6:]
    return int(np.argmax(SPEEDS * online))


def rule(observation: Any) -> Any:
    """Choose the online server with the least weighted sum of backlog and working time."""
    size, backlogs, online = observation[0], observation[1:6], observation[6:]
    delays = QUEUE_WEIGHT * backlogs + size / SPEEDS
    return int(np.argmin(np.where(online, delays, np.inf)))
