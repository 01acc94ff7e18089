"""The study's measurements. Each takes a task and plain arguments, and returns plain figures."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np
from gymnasium import spaces

import rlopt
from experiments.field.scoring import by_hand, play, seconds_per_reset, trained
from experiments.field.task import Task

Figures = dict[str, Any]
NETWORK: dict[str, Any] = {"agent": "ppo", "policy": "mlp", "hidden": (64, 64)}
WARM_UP_EPISODES = 2

warmed_up: set[str] = set()  # the tasks that this process has already run


def references(task: Task, episodes: int) -> Figures:
    """Measure the two ends of the task's scale."""
    naive = play(task, by_hand(task, task.naive), episodes).returns
    rule = play(task, by_hand(task, task.rule), episodes).returns
    return {"naive": float(naive.mean()), "rule": float(rule.mean()), "spread": float(rule.std())}


def network(task: Task, seed: int, steps: int) -> Figures:
    """Train PPO with a 64 x 64 network and no other setting, time it, and play what it learned."""
    settings = {"env": task.env, "seed": seed, "quiet": True, **NETWORK, **task.settings}
    if task.name not in warmed_up:
        rlopt.run(episodes=WARM_UP_EPISODES, **settings)
        warmed_up.add(task.name)

    start = time.process_time()
    run = rlopt.run(steps=steps, **settings)
    seconds = time.process_time() - start

    sampled = play(task, trained(run, greedy=False))
    greedy = play(task, trained(run, greedy=True))
    in_steps = run.steps * sampled.step_seconds / sampled.steps
    in_resets = len(run.returns) * seconds_per_reset(task)
    return {
        "sampled_return": float(sampled.returns.mean()),
        "greedy_return": float(greedy.returns.mean()),
        "status": run.status,
        "engine": run.engine,
        "steps_taken": run.steps,
        "cpu_seconds": seconds,
        "env_seconds": in_steps + in_resets,  # an estimate, from what they cost in evaluation
    }


def learner(task: Task, agent: str, seed: int) -> Figures:
    """Train one learner at its plain defaults, and play it beside the policy that it began with."""
    settings = {"env": task.env, "agent": agent, "seed": seed, "quiet": True, **task.settings}
    run = rlopt.run(**settings)
    untrained = rlopt.run(lr=0, episodes=run.config.batch, **settings)
    after = play(task, trained(run, greedy=False)).returns
    before = play(task, trained(untrained, greedy=False)).returns
    return {
        "trained_return": float(after.mean()),
        "untrained_return": float(before.mean()),
        "standard_error": float(np.std(after - before) / np.sqrt(len(after))),
        "status": run.status,
    }


def peer(task: Task, command: str, steps: int) -> Figures:
    """Run another trainer, whose last line of output is to be JSON."""
    env = task.env
    if isinstance(task.make().observation_space, spaces.Dict):
        env = f"experiments.field.flattened:{task.name}"
    answer = json.loads(last_line_of([*shlex.split(command), env, str(steps)]))
    return {name: float(answer[name]) for name in ("cpu_seconds", "greedy_return")}


def compiling(task: Task) -> Figures:
    """Measure what a simulator's first run costs on a machine that has nothing in its cache."""
    command = [sys.executable, "-m", "experiments.field.compile_time", task.env]
    with tempfile.TemporaryDirectory() as empty:
        return {"cpu_seconds": float(last_line_of(command, NUMBA_CACHE_DIR=empty))}


def last_line_of(command: list[str], **variables: str) -> str:
    """Run a command with these further environment variables, and return its last line."""
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode or not done.stdout.strip():
        complaint = done.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"{shlex.join(command)} gave no answer: {complaint}")
    return done.stdout.strip().splitlines()[-1]
