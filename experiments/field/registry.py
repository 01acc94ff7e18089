"""Every task of the field suite, by its name."""

from experiments.field import held_out, published, tuning

HALVES = "tuning", "held-out", "published"
TASKS = {task.name: task for task in [*tuning.TASKS, *held_out.TASKS, *published.TASKS]}
