"""Draw the work that is no study over seeds: the planted bug, the loop and the open task."""

from typing import Any

import gymnasium
import numpy as np
from matplotlib.figure import Figure
from scipy.special import entr

from agents import policies
from agents.episodes import Array
from rlopt.assignment.choice import BUDGET, TARGET
from rlopt.assignment.experiments.design import student_function
from rlopt.assignment.experiments.dispatch import FEATURES, MACHINES, Dispatch
from rlopt.assignment.experiments.drawing import PALETTE, add_key, letter_the_panels, new_figure
from rlopt.assignment.personal import Trainer
from rlopt.optimizers import SGD
from rlopt.records.plots import GREY, style

ORANGE, BLUE = PALETTE[:2]

LOOP_BATCH = 16
LOOP_UPDATES = 30
LOOP_LIMIT = 200  # steps in an episode
LOOP_RATE = 0.005
TYPICAL = np.array([0.5, 0.5, 0.07, 0.7])  # the usual size of each number in CartPole's state
POINTS = 20  # on a curve of the open task


def run_trainer(text: str, file: str) -> Array:
    """Return the rows of a whole run of the trainer with this source. Errors name `file`."""
    module: dict[str, Any] = {}
    exec(compile(text, file, "exec"), module)
    return module["train"](0)


def draw_trainer(own: Trainer, runs: dict[str, Array]) -> Figure:
    """Draw each run's curves over the healthy ones."""
    figure, all_axes = new_figure(2, 2)
    for n, (axes, title) in enumerate(zip(all_axes, own.curves)):
        axes.plot(np.array(own.healthy)[:, n], color=GREY, linewidth=5, alpha=0.4, label="healthy")
        for (label, rows), colour in zip(runs.items(), PALETTE):
            axes.plot(rows[:, n], color=colour, label=label)
        axes.locator_params("x", integer=True)
        style(axes, "update", title=title)
        add_key(axes)
    letter_the_panels(figure)
    return figure


def train_with_the_loop(seed: int) -> list[float]:
    """Let the student's loop learn CartPole, and return the mean return of each batch."""
    carts = gymnasium.make_vec("CartPole-v1", LOOP_BATCH, "vector_entry_point")
    rng = np.random.default_rng(seed)
    mean_returns = []

    def play(theta: Array) -> tuple[Array, ...]:
        states, _ = carts.reset(seed=int(rng.integers(2**31)))
        alive: Array = np.ones(LOOP_BATCH)
        steps: list[tuple[Array, ...]] = []
        while alive.any() and len(steps) < LOOP_LIMIT:
            features = np.vstack([(states / TYPICAL).T, np.ones(LOOP_BATCH)])
            logits = theta.reshape(2, -1) @ features
            actions = (rng.random(LOOP_BATCH) < policies.softmax(logits)[1]).astype(int)
            steps.append((logits, features, actions, alive))
            states, _, has_fallen, _, _ = carts.step(actions)
            alive = alive * ~has_fallen
        logits, features, actions, alive = (np.hstack(parts) for parts in zip(*steps))
        alive = alive.reshape(-1, LOOP_BATCH)
        rewards = alive.copy()  # Each real step earns 1.
        mean_returns.append(float(rewards.sum(axis=0).mean()))
        return logits, features, actions, rewards, alive

    student_function("train_loop")(play, SGD(lr=LOOP_RATE), np.zeros(10), 0.99, LOOP_UPDATES)
    return mean_returns


def draw_loop(mean_returns: list[float]) -> Figure:
    figure, (axes,) = new_figure(1, 1)
    axes.plot(mean_returns, color=BLUE)
    axes.set_ylim(0, 1.05 * LOOP_LIMIT)
    style(axes, "update", "mean return of the batch", "Your loop learns CartPole")
    return figure


def draw_open_task(task: Dispatch, title: str, runs: list[Array]) -> Figure:
    """Draw what the task looks like, and below it what became of the runs, if there are any."""
    figure, all_axes = new_figure(2 if runs else 1, 2)
    features, pays = task.random_play()
    all_axes[0].bar(np.arange(1, FEATURES + 1), features.std(axis=1), color=GREY)
    style(all_axes[0], "feature", "standard deviation", "The sizes of the features")
    all_axes[1].hist(pays, bins=50, log=True, color=GREY)
    style(all_axes[1], "reward", "jobs", f"The rewards of {len(pays):,} random choices")
    if runs:
        scores, entropies = all_axes[2:]
        for run in runs:
            updates = np.unique(np.linspace(0, len(run) - 1, POINTS).astype(int))
            episodes = updates * BUDGET / updates[-1]
            thetas = run[updates]
            entropy = [entr(task.probabilities(theta)).sum(axis=0).mean() for theta in thetas]
            scores.plot(episodes, [task.score(theta) for theta in thetas], color=BLUE, alpha=0.5)
            entropies.plot(episodes, entropy, color=BLUE, alpha=0.5)
        scores.axhline(TARGET, color=ORANGE, linestyle="--", label="the target for their mean")
        scores.set_ylim(top=100)
        entropies.set_ylim(0, 1.05 * np.log(MACHINES))
        style(scores, "episodes played", "score of each run", title)
        style(entropies, "episodes played", "the policy's entropy", "How much they explore")
        add_key(scores)
    letter_the_panels(figure)
    return figure
