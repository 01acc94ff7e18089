"""What a comparison came to."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rlopt.command_line import shell_command
from rlopt.comparison import numbers, tables, verdict
from rlopt.comparison.config import Protocol
from rlopt.comparison.contenders import words
from rlopt.comparison.journal import Record
from rlopt.comparison.outcomes import PHASES, Key, Outcome
from rlopt.comparison.pairs import Pair
from rlopt.comparison.plan import FORMAT, SIZES, TERMS, Plan, flags_of
from rlopt.comparison.rankings import Objects, Ranker
from rlopt.comparison.standings import Ranking, Standing
from rlopt.errors import UserError
from rlopt.settings.parts import short_name
from rlopt.training.summary import resume_command

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHEETS = ["paper", "curves", "intervals", "differences", "rates", "sensitivity", "budget"]
SHEETS += ["profiles", "facets", "varied"]
ALWAYS_WRITTEN = ["runs.csv", "curves.csv", "summary.json", "table.tex", "method.txt"]
ALWAYS_WRITTEN += ["method.tex", "report.html", "tensorboard"]
FILES = ALWAYS_WRITTEN + [f"{name}.{kind}" for name in SHEETS for kind in ("png", "pdf")]


@dataclass(eq=False)
class Comparison:
    plan: Plan
    outcomes: dict[Key, Outcome]
    tasks: dict[str, Ranking]  # by name
    overall: Ranking  # the one task's, or else the aggregate of the normalized scores
    folder: Path | None = None

    @classmethod
    def of(cls, record: Record, folder: Path | None = None, objects: Objects | None = None) -> Self:
        """`objects` are the parts that were given as classes, functions or objects."""
        ranker = Ranker(record, objects or {})
        tasks = {task.name: ranker.on_one_task(task) for task in record.plan.tasks}
        overall = ranker.over_all_tasks(list(tasks.values()))
        return cls(record.plan, ranker.outcomes, tasks, overall, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """This writes nothing and runs no user's code."""
        record = Record.read(folder)
        if not record.is_complete:
            raise UserError(f"{folder} is unfinished. Resume: {resume_command('compare', folder)}")
        result = cls.of(record, folder)
        stored = numbers.stored_in(folder) if record.format < FORMAT else {}
        if stored.get("seeds") == record.plan.protocol.seeds:
            result.verdict = stored["verdict"]
            result.setup = stored["setup"]
            if record.format == 1:  # Its intervals were made by other methods.
                numbers.restore(result.overall, stored)
        return result

    def __getitem__(self, label: str) -> Standing:
        return self.overall[label]

    @property
    def protocol(self) -> Protocol:
        return self.plan.protocol

    @property
    def standings(self) -> list[Standing]:
        return self.overall.standings

    @property
    def ranked(self) -> list[Standing]:
        return self.overall.ranked

    @property
    def pairs(self) -> list[Pair]:
        return self.overall.pairs

    @property
    def leaders(self) -> list[str]:
        """Return the labels of the best contender, and of those shown to be equivalent to it."""
        return self.overall.leaders

    @property
    def margin(self) -> float:
        """Return the least difference that matters, in the units of the scores."""
        return self.overall.rules.margin

    @property
    def engine(self) -> str:
        """Which collectors played, and why."""
        return " and the ".join(dict.fromkeys(entry.engine for entry in self.plan.entries))

    @cached_property
    def verdict(self) -> list[str]:
        """Return the answer in a few sentences. A command stands on a line of its own."""
        return verdict.sentences(self.plan, self.overall, self.tasks, self.folder)

    @cached_property
    def setup(self) -> str:
        """What all runs have in common."""
        tasks, configs = self.plan.tasks, [vars(entry.config) for entry in self.plan.entries]
        same = {k: v for k, v in configs[0].items() if all(other[k] == v for other in configs)}
        said = [tasks[0].name if len(tasks) == 1 else f"{len(tasks)} tasks"]
        said += [f"{short_name(same[k])} {k}" for k in ("policy", "features") if k in same]
        said += [short_name(same["agent"])] if same.get("agent", "reinforce") != "reinforce" else []
        if len({(task.budget, task.unit) for task in tasks}) == 1:
            batches = f" in batches of {same['batch']}" if "batch" in same else ""
            said.append(tables.counted(tasks[0].budget, tasks[0].unit[:-1]) + batches)
        return (
            f"{', '.join(said)}; {tables.counted(len(self.outcomes), 'run')} on the {self.engine}"
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        """One for each run, as in runs.csv."""
        entries = {(entry.label, entry.task): entry for entry in self.plan.entries}
        commands = {where: entry.command() for where, entry in entries.items()}
        for key in sorted(self.outcomes, key=lambda key: PHASES.index(key.phase)):
            run, command = self.outcomes[key], commands[key[:2]]
            flags = flags_of(key.values, entries[key[:2]].owners)
            yield {
                "optimizer": key.label,
                "phase": key.phase,
                "lr": key.values[0][1],
                "seed": key.seed,
                **{name: getattr(run, name) for name in ("mean_return", "final_return", "steps")},
                **{name: getattr(run, name) for name in ("status", "episodes", "solved_at")},
                "command": command and f"{command} {flags} --seed {key.seed}",
                "env": key.task,
                "score": run.score,
                "tuning": key.tuning if entries[key[:2]].is_tuned else None,
                "tuned": words(dict(key.values[1:])),
                "stopped_at": run.stopped_at,
            }

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        tasks = [
            {k: getattr(task, k) for k in ("name", "unit", "budget", "low", "high", "references")}
            | (numbers.of(self.tasks[task.name]) if len(self.tasks) > 1 else {})
            for task in self.plan.tasks
        ]
        return {
            "setup": self.setup,
            **{name: getattr(self.protocol, name) for name in SIZES + TERMS},
            "steps": sum(run.steps for run in self.outcomes.values()),
            "verdict": self.verdict,
            **numbers.of(self.overall),
            "tasks": tasks,
            "history": self.plan.history,
        }

    def figures(self) -> dict[str, "Figure"]:
        """Matplotlib figures, by the names of their files."""
        from rlopt.comparison.plots.figures import sheets

        return sheets(self)

    def __repr__(self) -> str:
        """Return the answer, and below it the numbers behind it."""
        parts = [verdict.for_a_terminal(self.verdict)]
        parts.append(tables.aligned(tables.headline(self.overall)))
        if len(self.tasks) > 1:
            parts.append(tables.aligned(tables.leaders(self.tasks)))
        if any(entry.is_tuned for entry in self.plan.entries):
            parts.append(tables.settings_to_use(self.overall))
            parts.append(tables.what_was_tuned(self.plan.entries))
        parts.append(self.setup)
        if self.folder:
            curves = shell_command("tensorboard", "--logdir", self.folder)
            parts[-1] += f"\nReport: {self.folder / 'report.html'}\nCurves: {curves}"
        return "\n\n".join(parts)
