"""The functions that students can be asked to write."""

from typing import NamedTuple


class Task(NamedTuple):
    title: str
    file: str
    block: str  # a function, or Class.method
    points: float = 0  # by default
    stage: int = 0  # 0 for a task that belongs to neither stage
    builds_on: str = ""  # a task whose class this one's inherits from
    edition: int = 1  # A course of an earlier edition sets it only if asked to.


OPTIMIZERS = "rlopt/optimizers.py"
SOLUTIONS = "rlopt/assignment/staff/solutions/"

TASKS = {
    "returns": Task("Returns", "agents/returns.py", "returns_to_go", 10, 1),
    "softmax": Task("Softmax", "agents/policies.py", "softmax", 10, 1),
    "score": Task("Score function", "agents/policies.py", "score", 15, 1),
    "baseline": Task("Baseline", "agents/baselines.py", "leave_one_out", 10, 1),
    "estimate": Task("Gradient estimate", "agents/reinforce.py", "estimate", 15, 1),
    "momentum": Task("Momentum", OPTIMIZERS, "Momentum.step", 5, 1),
    "ema": Task("EMA momentum", OPTIMIZERS, "EMAMomentum.step", 5, 1),
    "nesterov": Task("Nesterov", OPTIMIZERS, "Nesterov.lookahead", 5, 1, builds_on="momentum"),
    "adagrad": Task("AdaGrad", OPTIMIZERS, "AdaGrad.step", 5, 1),
    "rmsprop": Task("RMSProp", OPTIMIZERS, "RMSProp.step", 5, 1),
    "adam": Task("Adam", OPTIMIZERS, "Adam.step", 15, 1),
    "finite_diff": Task(
        "Finite differences", "agents/gradient_check.py", "finite_difference", 10, 1, edition=2
    ),
    "two_step": Task("Two steps", "agents/two_step.py", "two_step_moments", 10, 1, edition=2),
    "train_loop": Task("Training loop", "agents/loop.py", "training_loop", 20, 1, edition=2),
    "gaussian": Task("Gaussian score", "agents/distributions.py", "gaussian_score", 20, 2),
    "gae": Task("GAE", "agents/critic.py", "gae", 30, 2),
    "natural": Task("Natural direction", "agents/natural.py", "natural_direction", 25, 2),
    "ppo": Task("Clipped objective", "agents/ppo.py", "clipped_weights", 25, 2),
}

# What differs from student to student.
PERSONAL = {
    "bug": Task("Planted bug", "agents/trainer.py", "train"),
    "seeds": Task("Own seeds", "figures/", "the experiments"),
    "open_task": Task("Open task", "choice.toml", "your choice", 10, edition=2),
}
LOOP_CALLS = "returns", "softmax", "score", "baseline", "estimate"  # the tasks that the loop uses

GIVEN = "# This was handed out solved, and earns no points."  # opens such a function's body


def files_of(tasks: dict[str, Task]) -> list[str]:
    """The files that hold these tasks, each once."""
    return list(dict.fromkeys(task.file for task in tasks.values()))


def solution_file(task: Task) -> str:
    """Return the file with a task's solution. rlopt itself needs none of the second edition's."""
    return task.file.replace("agents/", SOLUTIONS) if task.edition > 1 else task.file


def module_of(file: str) -> str:
    return file.removesuffix(".py").replace("/", ".")
