"""These simulators were written after `rlopt.tune` was finished, to test it."""

from experiments.field.task import Task

TASKS: list[Task] = []
