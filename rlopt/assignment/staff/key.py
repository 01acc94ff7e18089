"""Record what the real source, its accepted alternatives and the wrong versions return."""

import functools
import importlib
from typing import Any

import numpy as np

from rlopt.assignment.child.probing import Outcome, Probe, attempt, unpack
from rlopt.assignment.marking import Key
from rlopt.assignment.staff import (
    agent_mistakes,
    control_mistakes,
    optimizer_mistakes,
    reasoning_mistakes,
)
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.own_tasks import OwnTask
from rlopt.assignment.staff.probes import drawn, probe, record, worked
from rlopt.assignment.staff.starter import starter_code
from rlopt.assignment.staff.variations import misreadings, perturbations
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.tasks import OPTIMIZERS, TASKS, module_of, solution_file
from rlopt.errors import UserError

HANDOUT_SEED, HIDDEN_SEED = 1, 2
MISTAKES = agent_mistakes.MISTAKES | control_mistakes.MISTAKES | reasoning_mistakes.MISTAKES


def make_key(course: Course, hidden: bool) -> Key:
    """Return the handout's key, or with `hidden` the grader's, which has more probes."""
    starter = {
        name: content.decode()
        for name, content in starter_code(course).items()
        if name.startswith((OPTIMIZERS, "agents/"))
    }
    tasks = course.set_tasks()
    asked = course.asked()
    task_keys = {
        name: _own_task_key(course.own[name], hidden)
        if name in course.own
        else make_task_key(name, hidden)
        for name in tasks
    }
    titles = [question.title for question in asked.values()]
    experiments = [name for name, question in asked.items() if question.seconds]
    tasks |= course.personal_tasks()
    return Key(
        course.heading,
        tasks,
        course.seconds,
        starter,
        task_keys,
        titles,
        experiments,
        course.salt,
    )


@functools.cache
def make_task_key(name: str, hidden: bool) -> TaskKey:
    task = TASKS[name]
    shown = worked(name) + drawn(name, HANDOUT_SEED)
    probes = shown + (drawn(name, HIDDEN_SEED) if hidden else [])
    real = getattr(
        importlib.import_module(module_of(solution_file(task))), task.block.split(".")[0]
    )
    right = [record(task.block, v, probes) for v in (real, *optimizer_mistakes.alternatives(name))]
    if any(outcome.raised for outcome in right[0]):
        raise UserError(f"{task.block} in this copy of rlopt fails, so it cannot be the solution")
    listed = MISTAKES.get(name)
    mistakes: list[tuple[str, list[Outcome]]] = []
    for mistake, version in listed() if listed else optimizer_mistakes.mistakes(name):
        if (entry := (mistake, record(task.block, version, probes))) not in mistakes:
            mistakes.append(entry)
    base_states = (
        [*map(list, zip(*(_states(real, inputs) for inputs in probes)))] if task.builds_on else []
    )
    task_key = TaskKey(probes, len(shown), right, mistakes, base_states, *_varied(name, real))
    if name == "train_loop":
        apart = [inputs | {"with stand-ins": True} for inputs in probes]
        return task_key._replace(with_stand_ins=record(task.block, real, apart))
    return task_key


def _own_task_key(own: OwnTask, hidden: bool) -> TaskKey:
    probes = own.shown + own.hidden * hidden
    block = own.task.block
    right = [record(block, own.function, probes)]
    return TaskKey(
        probes, len(own.shown), right, [], [], *_variations(block, own.function, own.shown)
    )


@functools.cache
def _varied(name: str, real: Any) -> tuple[Any, Any]:
    return _variations(TASKS[name].block, real, worked(name) + drawn(name, HANDOUT_SEED))


def _variations(block: str, real: Any, probes: list[Probe]) -> tuple[Any, Any]:
    return list(perturbations(block, real, probes)), list(misreadings(block, real, probes))


def _states(real: Any, inputs: Probe) -> list[Probe]:
    """Return what a right `Momentum.step` may store: its step, that over lr, or the old theta."""
    given = unpack(inputs)
    thetas = np.array([given["theta"], *attempt("Momentum.step", real, inputs).values])
    deltas = np.diff(thetas, axis=0)
    kept = deltas, deltas / given["lr"], thetas[:-1]
    return [probe(state=np.stack([thetas[1:], deltas, stored], axis=1)) for stored in kept]
