"""The two studies: which measurements each takes, and which rows it makes of them."""

from dataclasses import dataclass

import rlopt
from experiments.field import measure, tables
from experiments.field.journal import Job, Journal
from experiments.field.tables import Row
from experiments.field.task import Task

LEARNERS = "reinforce", "natural", "ppo"
FIRST_SEED = 40_000


@dataclass
class Study:
    tasks: list[Task]
    seeds: int
    journal: Journal
    processes: int

    def network_rows(self, steps: int, peer: str | None) -> list[Row]:
        """Score PPO with a 64 x 64 network on each task, and the peer too if there is one."""
        jobs = []
        for task in self.tasks:
            jobs += scale_jobs(task) + self.network_jobs(task, steps)
            if peer:
                jobs += peer_jobs(task, peer, steps) + compile_jobs(task)
        self.journal.complete(jobs, self.processes)
        rows = [self.network_row(task, steps, peer) for task in self.tasks]
        return rows + tables.summary_rows(rows)

    def network_row(self, task: Task, steps: int, peer: str | None) -> Row:
        scale = self.journal.results(scale_jobs(task))
        runs = self.journal.results(self.network_jobs(task, steps))
        if not (scale and runs):
            return {"task": task.name, "note": "**failed**"}
        row = {"task": task.name} | tables.network_cells(scale[0], runs)
        if not peer:
            return row
        answers = self.journal.results(peer_jobs(task, peer, steps))
        if not answers:
            return row | {"note": "the peer **failed**"}
        compiling = self.journal.results(compile_jobs(task))
        return row | tables.peer_cells(scale[0], runs, answers[0], compiling)

    def learner_rows(self) -> list[Row]:
        """Set each learner at its plain defaults beside its untrained policy, on each task."""
        jobs = []
        for task in self.tasks:
            jobs += scale_jobs(task)
            for agent in LEARNERS:
                jobs += self.learner_jobs(task, agent)
        self.journal.complete(jobs, self.processes)
        return [self.learner_row(task, agent) for task in self.tasks for agent in LEARNERS]

    def learner_row(self, task: Task, agent: str) -> Row:
        row = {"task": task.name, "learner": agent}
        scale = self.journal.results(scale_jobs(task))
        runs = self.journal.results(self.learner_jobs(task, agent))
        if not (scale and runs):
            return row | {"note": "**failed**"}
        return row | tables.learner_cells(scale[0], runs)

    def network_jobs(self, task: Task, steps: int) -> list[Job]:
        seeds = range(FIRST_SEED, FIRST_SEED + self.seeds)
        return [Job(measure.network, task, seed=seed, steps=steps) for seed in seeds]

    def learner_jobs(self, task: Task, agent: str) -> list[Job]:
        seeds = range(FIRST_SEED, FIRST_SEED + self.seeds)
        return [Job(measure.learner, task, agent=agent, seed=seed) for seed in seeds]


def scale_jobs(task: Task) -> list[Job]:
    return [Job(measure.references, task, episodes=task.episodes)]


def peer_jobs(task: Task, command: str, steps: int) -> list[Job]:
    return [Job(measure.peer, task, command=command, steps=steps)]


def compile_jobs(task: Task) -> list[Job]:
    is_simulator = task.half != "published" and isinstance(task.make(), rlopt.Simulator)
    return [Job(measure.compiling, task)] if is_simulator else []
