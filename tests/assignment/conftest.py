"""Model-written answers to the tasks, and ways to hand them in."""

import csv
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from rlopt import course
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.staff.kit import write_kit
from rlopt.assignment.staff.starter import body_lines, replace_body, source_code
from rlopt.assignment.tasks import TASKS, files_of, solution_file

LOOPS = {
    "returns": """
        out = np.zeros(rewards.shape)
        running = 0.0
        for t in reversed(range(len(rewards))):
            running = rewards[t] + gamma * running
            out[t] = running
        return out""",
    "softmax": """
        import math
        if logits.ndim == 2:
            return np.array([softmax(column) for column in logits.T]).T
        top = max(logits)
        powers = [math.exp(z - top) for z in logits]
        total = sum(powers)
        return np.array([p / total for p in powers])""",
    "score": """
        total = np.zeros((len(probabilities), len(features)))
        for n in range(len(actions)):
            onehot = np.zeros(len(probabilities))
            onehot[actions[n]] = 1
            total += weights[n] * np.outer(onehot - probabilities[:, n], features[:, n])
        return total""",
    "baseline": """
        T, B = returns.shape
        out = np.zeros((T, B))
        for t in range(T):
            for b in range(B):
                out[t, b] = sum(returns[t, j] for j in range(B) if j != b) / (B - 1)
        return out""",
    "estimate": """
        T, B = returns.shape
        weights = np.zeros((T, B))
        for t in range(T):
            for b in range(B):
                weights[t, b] = alive[t, b] * (returns[t, b] - baseline[t, b])
        return score(weights) / B""",
    "momentum": """
        step = self.lr * grad + self.beta * self.delta
        self.delta = step
        return theta + step""",
    "ema": """
        self.v = (1 - self.beta) * grad + self.beta * self.v
        return theta + self.v * self.lr""",
    "nesterov": "return theta + self.delta * self.beta",
    "adagrad": """
        self.s += grad * grad
        new = theta.copy()
        for i in range(len(theta)):
            new[i] += self.lr * grad[i] / np.sqrt(self.s[i] + self.eps)
        return new""",
    "rmsprop": """
        self.s = self.beta * self.s + (1 - self.beta) * grad * grad
        return theta + self.lr * grad / np.sqrt(self.s + self.eps)""",
    "adam": """
        self.t = self.t + 1
        b1, b2 = self.beta1, self.beta2
        self.m = b1 * self.m + (1 - b1) * grad
        self.v = b2 * self.v + (1 - b2) * grad * grad
        m = self.m / (1 - b1**self.t)
        v = self.v / (1 - b2**self.t)
        return theta + self.lr * m / (np.sqrt(v) + self.eps)""",
    "finite_diff": """
        out = np.zeros(theta.size)
        for i in range(theta.size):
            up, down = theta.copy(), theta.copy()
            up.flat[i] += h
            down.flat[i] -= h
            out[i] = (f(up) - f(down)) / (2 * h)
        return out.reshape(theta.shape)""",
    "two_step": """
        mean = square = 0
        for a in 0, 1:
            for b in 0, 1:
                chance = (p if a else 1 - p) * (p if b else 1 - p)
                g = (returns[a, b] - baseline) * (a + b - 2 * p)
                mean += chance * g
                square += chance * g * g
        return np.array([mean, square - mean**2])""",
    "train_loop": """
        for update in range(updates):
            ahead = optimizer.lookahead(theta)
            z, phi, a, r, alive = play(ahead)
            G = returns_to_go(r, gamma)
            g = estimate(G, leave_one_out(G), alive, lambda w: score(softmax(z), a, phi, w.ravel()))
            theta = optimizer.step(theta, g.flatten())
        return theta""",
    "gaussian": """
        A, N = means.shape
        out = np.zeros((2 * A, N))
        for k in range(A):
            for n in range(N):
                std = np.exp(log_stds[k, n])
                u = (actions[k, n] - means[k, n]) / std
                out[k, n] = u / std
                out[A + k, n] = u**2 - 1
        return out""",
    "gae": """
        T, B = rewards.shape
        out = np.zeros((T, B))
        for b in range(B):
            following, running = final_values[b], 0.0
            for t in reversed(range(int(alive[:, b].sum()))):
                delta = rewards[t, b] + gamma * following - values[t, b]
                running = delta + gamma * lam * running
                out[t, b] = running
                following = values[t, b]
        return out""",
    "natural": """
        if np.all(gradient == 0):
            return np.zeros_like(gradient)
        y = conjugate_gradients(fisher_product, gradient)
        size = np.dot(y, fisher_product(y))
        return np.sqrt(2 * kl / size) * y""",
    "ppo": """
        out = np.zeros(len(ratios))
        for n in range(len(ratios)):
            r, a = ratios[n], advantages[n]
            if a > 0 and r > 1 + epsilon:
                continue
            if a < 0 and r < 1 - epsilon:
                continue
            out[n] = r * a
        return out""",
}

# Other formulations, with other state and with eps in its other places.
ARRAYS = {
    "returns": """
        t = np.arange(len(rewards))
        return np.triu(gamma ** np.abs(t[None, :] - t[:, None])) @ rewards""",
    "softmax": "return np.exp(logits - np.logaddexp.reduce(logits, axis=0))",
    "score": """
        gaps = np.eye(len(probabilities))[actions].T - probabilities
        return np.einsum("an,fn,n->af", gaps, features, weights)""",
    "baseline": """
        columns = [np.delete(returns, b, 1).mean(1) for b in range(returns.shape[1])]
        return np.stack(columns, 1).astype(np.float32)""",
    "estimate": "return score(np.where(alive > 0, returns - baseline, 0) / alive.shape[1])",
    "momentum": """
        self.velocity = self.beta * getattr(self, "velocity", 0) + grad
        return theta + self.lr * self.velocity""",
    "ema": """
        self.v += (1 - self.beta) * (grad - self.v)
        return theta + self.lr * self.v""",
    "nesterov": 'return theta + self.lr * self.beta * getattr(self, "velocity", 0)',
    "adagrad": """
        self.s = np.hypot(self.s, grad)
        return theta + grad * (self.lr / (self.s + self.eps))""",
    "rmsprop": """
        self.s += (1 - self.beta) * (np.square(grad) - self.s)
        return theta + self.lr * grad / (self.s**0.5 + self.eps)""",
    "adam": """
        self.t += 1
        self.m += (1 - self.beta1) * (grad - self.m)
        self.v += (1 - self.beta2) * (grad**2 - self.v)
        rate = self.lr * np.sqrt(1 - self.beta2**self.t) / (1 - self.beta1**self.t)
        return theta + rate * self.m / (np.sqrt(self.v) + self.eps)""",
    "finite_diff": """
        moves = h * np.eye(theta.size).reshape(-1, *theta.shape)
        return np.reshape([f(theta + x) - f(theta - x) for x in moves], theta.shape) / h / 2""",
    "two_step": """
        ones = np.array([0, 1, 1, 2])
        weights = p**ones * (1 - p) ** (2 - ones)
        g = (returns.ravel() - baseline) * (ones - 2 * p)
        return np.array([weights @ g, weights @ g**2 - (weights @ g) ** 2])""",
    "train_loop": """
        for _ in range(updates):
            logits, features, actions, rewards, alive = play(optimizer.lookahead(theta))
            G = returns_to_go(rewards, gamma)
            weights = (alive * (G - leave_one_out(G))).ravel() / G.shape[1]
            gradient = score(softmax(logits), actions, features, weights)
            theta = optimizer.step(theta, gradient.ravel())
        return theta""",
    "gaussian": """
        variances, gaps = np.exp(2 * log_stds), actions - means
        return np.vstack([gaps / variances, gaps**2 / variances - 1])""",
    "gae": """
        padded = np.vstack([values, final_values])
        padded[alive.sum(0).astype(int), np.arange(len(final_values))] = final_values
        deltas = alive * (rewards + gamma * padded[1:] - values)
        t = np.arange(len(rewards))
        return np.triu((gamma * lam) ** np.abs(t[None, :] - t[:, None])) @ deltas""",
    "natural": """
        fisher = np.array([fisher_product(row) for row in np.eye(len(gradient))])
        y = np.linalg.solve(fisher, gradient)
        return y * np.sqrt(2 * kl / (y @ gradient + 1e-8))""",
    "ppo": """
        plain = ratios * advantages
        return plain * (plain <= np.clip(ratios, 1 - epsilon, 1 + epsilon) * advantages)""",
}


class Answers:
    """Bodies for the tasks, and the files that result from typing them into the handout."""

    def __init__(self, key):
        self.starter, self.tasks = key.starter, {name: TASKS[name] for name in key.sheets}
        self.loops = {name: textwrap.dedent(LOOPS[name]).strip() for name in self.tasks}
        self.arrays = {name: textwrap.dedent(ARRAYS[name]).strip() for name in self.tasks}
        source, self.solution = source_code(), {}
        for name, task in self.tasks.items():
            text = source[solution_file(task)].decode()
            lines = text.split("\n")[body_lines(text, task.block)]
            self.solution[name] = textwrap.dedent("\n".join(lines))

    def files(self, bodies, starter=None, **changes):
        texts = {file: (starter or self.starter)[file] for file in files_of(self.tasks)}
        for name, body in (bodies | changes).items():
            task = TASKS[name]
            texts[task.file] = replace_body(texts[task.file], task.block, body)
        return {file: text.encode() for file, text in texts.items()}

    def edited(self, task, *swaps, of="loops"):
        """A correct body, with each old text swapped for the new one after it."""
        body = getattr(self, of)[task]
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in body
            body = body.replace(old, new)
        return body

    @staticmethod
    def save(folder, files):
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


@pytest.fixture(scope="session")
def key():
    """The grader's key."""
    return make_key(Course(), hidden=True)


@pytest.fixture(scope="session")
def answers(key):
    return Answers(key)


@pytest.fixture(scope="session")
def key2():
    return make_key(Course(stage=2), hidden=True)


@pytest.fixture(scope="session")
def answers2(key2):
    return Answers(key2)


@pytest.fixture(scope="session")
def newer_key():
    """The grader's key for the first stage's second edition."""
    return make_key(Course(edition=2), hidden=True)


@pytest.fixture(scope="session")
def newer_answers(newer_key):
    return Answers(newer_key)


@pytest.fixture(scope="session")
def newer_kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("newer")
    course.main(["build", str(folder)])
    return folder


@pytest.fixture(scope="session")
def kit2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit2")
    write_kit(Course(stage=2), folder)
    return folder


@pytest.fixture
def grade(tmp_path):
    """Run `grade`, and return the rows of its CSV file by their first cell."""

    def run(download, *flags, out="grades.csv"):
        course.main(["grade", str(download), "--out", str(tmp_path / out), *map(str, flags)])
        with (tmp_path / out).open(encoding="utf-8", newline="") as file:
            return {row["submission"]: row for row in csv.DictReader(file)}

    return run


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    write_kit(Course(), folder)
    return folder


@pytest.fixture
def handout(kit, tmp_path):
    return Path(shutil.copytree(kit / "handout", tmp_path / "my handout"))


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """Run Python in a folder, where the full rlopt can be imported too."""
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("numba")),
    }

    def run(folder, *words):
        command = [sys.executable, *map(str, words)]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run
