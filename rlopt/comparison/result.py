"""What a comparison came to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rlopt.command_line import shell_command
from rlopt.comparison import format1, tables, verdict
from rlopt.comparison.config import Protocol
from rlopt.comparison.contenders import words
from rlopt.comparison.journal import FIGURES_OF_FORMAT_2, Record
from rlopt.comparison.outcomes import PHASES, Key, Outcome
from rlopt.comparison.plan import Plan, flags_of
from rlopt.comparison.protocol import best_single, single_seeds
from rlopt.comparison.standings import Pair, Ranking, Standing
from rlopt.comparison.statistics import Mean
from rlopt.errors import UserError
from rlopt.intervals import Estimate
from rlopt.settings.parts import short_name
from rlopt.training.summary import resume_command

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHEETS = ("curves", "intervals", "rates", "sensitivity", "budget", "profiles", "facets")
FILES = ["runs.csv", "curves.csv", "summary.json", "table.tex", "report.html", "tensorboard"]
FILES += [f"{name}.{kind}" for name in SHEETS for kind in ("png", "pdf")]


@dataclass(eq=False)
class Comparison:
    plan: Plan
    outcomes: dict[Key, Outcome]
    tasks: dict[str, Ranking]  # by name
    overall: Ranking  # the one task's, or else the aggregate of the normalized scores
    folder: Path | None = None

    @classmethod
    def of(cls, record: Record, folder: Path | None = None) -> Self:
        plan, protocol = record.plan, record.plan.protocol
        is_repeated = protocol.repeats > 1 and any(entry.is_tuned for entry in plan.entries)
        groups, runs = protocol.repeats if is_repeated else None, _sorted(record)
        tasks = {task.name: Ranking(task, [], groups) for task in plan.tasks}
        for entry in plan.entries:
            ranking = tasks[entry.task]
            assert ranking.task
            own = runs[entry.label, entry.task]
            ranking.standings.append(Standing.of(entry, ranking.task, own, groups))
        overall = tasks[plan.tasks[0].name]
        if len(tasks) > 1:
            each = zip(*(ranking.standings for ranking in tasks.values()))
            overall = Ranking(None, [Standing.across(plan.tasks, e, groups) for e in each], groups)
            for standing in overall.standings:
                if single := _single_runs(plan, standing.label, runs):
                    scores = [
                        t.normalized([run.score for run in single[t.name]]) for t in plan.tasks
                    ]
                    standing.single = Mean.of(np.stack(scores, axis=1)).estimate()
                    standing.single_values = _single_values(plan, standing.label, runs)
        outcomes = {key: run for own in runs.values() for key, run in own.items()}
        return cls(plan, outcomes, tasks, overall, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """This writes nothing and runs no user's code."""
        record = Record.read(folder)
        if not is_complete(record):
            raise UserError(f"{folder} is unfinished. Resume: {resume_command('compare', folder)}")
        result = cls.of(record, folder)
        stored = format1.summary_in(folder) if record.format == 1 else {}
        if stored and stored["seeds"] == record.plan.protocol.seeds:  # by the methods of its day
            for numbers in stored["optimizers"]:
                vars(result[numbers["label"]]).update(_estimates(numbers))
            result.overall.pairs = [
                Pair(pair["ahead"], pair["behind"], p_value=pair["p_value"], **_estimates(pair))
                for pair in stored["pairs"]
            ]
            result.verdict, result.setup = stored["verdict"], stored["setup"]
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
    def engine(self) -> str:
        """Which collectors played, and why."""
        return " and the ".join(dict.fromkeys(entry.engine for entry in self.plan.entries))

    @cached_property
    def verdict(self) -> list[str]:
        return verdict.sentences(self.plan, self.overall, self.tasks)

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
        sizes = ("metric", "seeds", "tune_seeds", "trials", "tunings")
        tasks = [
            {k: getattr(task, k) for k in ("name", "unit", "budget", "low", "high", "references")}
            | (_numbers(self.tasks[task.name]) if len(self.tasks) > 1 else {})
            for task in self.plan.tasks
        ]
        return {
            "setup": self.setup,
            **{name: getattr(self.protocol, name) for name in sizes},
            "steps": sum(run.steps for run in self.outcomes.values()),
            "verdict": self.verdict,
            **_numbers(self.overall),
            "tasks": tasks,
            "history": self.plan.history,
        }

    def figures(self) -> dict[str, "Figure"]:
        """Matplotlib figures, by the names of their files."""
        from rlopt.comparison.figures import sheets

        return sheets(self)

    def __repr__(self) -> str:
        parts = [self.setup, tables.aligned(tables.headline(self.overall, self.protocol.metric))]
        if len(self.tasks) > 1:
            parts.append(tables.aligned(tables.leaders(self.tasks)))
        parts.append("\n".join(self.verdict))
        if any(entry.is_tuned for entry in self.plan.entries):
            parts.append(tables.what_was_tuned(self.plan.entries))
        if self.folder:
            curves = shell_command("tensorboard", "--logdir", self.folder)
            parts.append(f"Report: {self.folder / 'report.html'}\nCurves: {curves}")
        return "\n\n".join(parts)


Runs = dict[tuple[str, str], dict[Key, Outcome]]  # by label and task


def is_complete(record: Record) -> bool:
    plan, runs = record.plan, _sorted(record)
    if any(sum(k.phase == "report" for k in own) < plan.protocol.seeds for own in runs.values()):
        return False
    tuned = {entry.label for entry in plan.entries if entry.is_tuned and len(plan.tasks) > 1}
    return all(_single_runs(plan, label, runs) for label in tuned)


def _sorted(record: Record) -> Runs:
    """In an order that does not depend on how the work went."""
    runs: Runs = {(entry.label, entry.task): {} for entry in record.plan.entries}
    for key in sorted(record.runs, key=lambda key: (key.seed, key)):
        runs.get(key[:2], {})[key] = record.runs[key]
    return runs


def _single_values(plan: Plan, label: str, runs: Runs) -> Any:
    own = [runs[label, task.name].items() for task in plan.tasks]
    tried = {key: run for some in own for key, run in some if key.phase == "transfer"}
    return best_single(plan, tried) if tried else ()


def _single_runs(plan: Plan, label: str, runs: Runs) -> dict[str, list[Outcome]]:
    """By task, the fresh runs of the best single setting; or nothing while any is missing."""
    wanted = "single", _single_values(plan, label, runs)
    found = {
        task.name: [r for k, r in runs[label, task.name].items() if (k.phase, k.values) == wanted]
        for task in plan.tasks
    }
    return found if all(len(some) == single_seeds(plan) for some in found.values()) else {}


def _numbers(ranking: Ranking) -> dict[str, Any]:
    optimizers = []
    for standing in ranking.ranked:
        winners = list(map(dict, standing.tuning.winners))
        chosen = {"lr": standing.tuning.lr, "on_edge": standing.tuning.on_edge, "winners": winners}
        single = {"single_values": dict(standing.single_values)}
        settings = chosen if ranking.task else single
        figures = (
            dict.fromkeys(FIGURES_OF_FORMAT_2) | standing.figures
        )  # Those keys are always there.
        optimizers.append({"label": standing.label, **figures, **settings, **_plain(standing)})
    pairs = [_plain(pair) | {"tie": pair.tie} for pair in ranking.pairs]
    return {"optimizers": optimizers, "pairs": pairs}


def _plain(record: Any) -> dict[str, Any]:
    """A record's numbers and estimates for strict JSON, where "never" is null."""
    plain: dict[str, Any] = {}
    for name, item in vars(record).items():
        if isinstance(item, Estimate):
            plain[name] = {k: None if v == math.inf else v for k, v in item._asdict().items()}
        elif item is None or isinstance(item, str | int | float):
            plain[name] = item
    return plain


def _estimates(plain: dict[str, Any]) -> dict[str, Any]:
    """The inverse of `_plain`. Only a bound above a known one can be "never"."""
    estimates = {}
    for name, item in plain.items():
        if isinstance(item, dict):
            value, low, high = (math.inf if item[k] is None else item[k] for k in Estimate._fields)
            estimates[name] = Estimate(value) if item["low"] is None else Estimate(value, low, high)
    return estimates
