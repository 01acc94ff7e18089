"""What a comparison is to do, as plain data: the content of comparison.json."""

import tomllib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from rlopt.command_line import shell_command
from rlopt.comparison.config import Protocol
from rlopt.comparison.contenders import Contender, combined
from rlopt.comparison.looks import Looks
from rlopt.comparison.outcomes import Outcome, Values, Where
from rlopt.comparison.pairs import Rules
from rlopt.comparison.samples import Sample
from rlopt.comparison.space import Owners, Space
from rlopt.comparison.tasks import Task
from rlopt.errors import UserError
from rlopt.settings import flag
from rlopt.settings.arguments import pairs, words_of
from rlopt.settings.config import NAMES, Config
from rlopt.settings.parts import is_anonymous, name_of
from rlopt.settings.setup import Setup

FORMAT = 4
PLAN = "comparison.json"
SIZES = ("metric", "seeds", "tunings", "trials", "tune_seeds")
TERMS = ("against", "margin")  # of the judgement, which a resume may change
PLAYOFF_LEAD = 1.5  # standard errors, by which a setting must beat the default to be recommended
PROGRESS = ("repeats_looks", "reached", "seconds", "runs")


@dataclass
class Entry:
    """One contender on one task."""

    label: str
    task: str
    config: Config  # before tuning; its seed is the first seed
    tunes_rate: bool
    space: Space  # what else is tuned
    engine: str  # which collector plays, and why
    is_public: bool  # whether a command can name its environment
    about: str = ""  # the first paragraph of the rule's docstring
    left_to_train: list[str] = field(default_factory=list)  # settings that a command need not name
    owners: dict[str, str] = field(default_factory=dict)  # where the run's own tuned names belong

    @property
    def is_tuned(self) -> bool:
        return self.tunes_rate or bool(self.space)

    def values(self, tuned: dict[str, Any]) -> Values:
        return tuple(({"lr": self.config.lr} | tuned).items())

    @property
    def default_values(self) -> Values:
        """Return what it runs with if nothing is tuned. A written range stands at its middle."""
        values = {}
        for name in self.space:
            owner = self.owners.get(name, "opt_args")
            holder = vars(self.config) if owner == name else getattr(self.config, owner)
            value = holder.get(name)
            if isinstance(value, list) and len(value) == 1:  # This is so for --hidden.
                (value,) = value
            if isinstance(value, int | float):
                values[name] = value
        return self.values(values)

    def settings(self, values: Values = ()) -> dict[str, Any]:
        """Return the keywords for `rlopt.run` with these tuned values, and with no seed."""
        config = self.config
        usual: dict[str, Any] = vars(Config()) | {"engine": "compiled"}
        usual |= {name: getattr(config, name) for name in self.left_to_train}
        if config.agent == "reinforce" and config.batch > 1:
            usual["baseline"] = "leave-one-out"
        if config.opt in NAMES["opt"]:
            usual["opt_args"] = Setup.of({"opt": config.opt}, ["opt"]).config.opt_args
        own = config.opt_args.items()
        fixed = {k: v for k, v in own if k not in self.space and usual["opt_args"].get(k, ...) != v}
        untuned = vars(config) | {"opt_args": fixed}
        for name, owner in self.owners.items():
            if owner == name:
                untuned[name] = None
            else:
                untuned[owner] = {k: v for k, v in untuned[owner].items() if k != name}

        settings: dict[str, Any] = {"opt": config.opt}
        for name, value in untuned.items():
            unused = name in ("lr", "seed", "patience") or name.startswith("stop_")
            if not unused and value not in (None, {}, usual[name]):
                settings[name] = value
        for name, value in values:
            owner = name if name == "lr" else self.owners.get(name, "opt_args")
            settings[owner] = value if owner == name else settings.get(owner, {}) | {name: value}
        return settings

    @property
    def can_be_named(self) -> bool:
        """Say whether flags can name its environment and all of its parts."""
        return self.is_public and not any(map(is_anonymous, self.config.names().values()))

    def command(self) -> str:
        """Return the train command but for what is tuned, or nothing if flags cannot say it."""
        return train_command(as_flags(self.settings())) if self.can_be_named else ""


def train_command(flags: str) -> str:
    return flags and f"python -m rlopt.train {flags}"


def as_flags(settings: dict[str, Any]) -> str:
    """Return settings as a shell takes them, or nothing if flags cannot say them."""
    words: list[Any] = []
    for name, value in settings.items():
        try:
            items = words_of(value) if isinstance(value, dict) else value
        except UserError:
            return ""
        if isinstance(items, list):
            words += [flag(name), *items]
        else:  # argparse would take -1e-05 for a flag
            words += [f"{flag(name)}={value}"] if "-" in str(value)[0] else [flag(name), value]
    return shell_command(*words)


def flags_of(values: Values, owners: Owners | None = None) -> str:
    """Return what completes an entry's command, but for the seed. `owners` are that entry's."""
    (_, lr), *tuned = values
    words = []
    arguments: dict[str, dict[str, Any]] = {}
    for name, value in tuned:
        owner = (owners or {}).get(name, "opt_args")
        if owner == name:
            words.append(f"{flag(name)}={value!r}")
        else:
            arguments.setdefault(owner, {})[name] = value
    for owner, own in arguments.items():
        words += [flag(owner), *words_of(own)]
    return " ".join([*words, "--lr", repr(lr)])


@dataclass
class Plan:
    protocol: Protocol
    shared: dict[str, Any]  # the settings that were given for every run
    families: list[Contender]  # the contenders before --vary
    tasks: list[Task]
    entries: list[Entry]  # task by task, in the contenders' order
    history: list[dict[str, Any]] = field(default_factory=list)  # each call's command and versions
    files: list[str] = field(default_factory=list)  # those in the folder that are rlopt's
    repeats_looks: bool = False  # whether runs may be added after the first round
    playoff_lead: float = PLAYOFF_LEAD
    reached: dict[str, int] = field(default_factory=dict)  # each label's look, under --minutes
    seconds: dict[str, float] = field(default_factory=dict)  # of a label's run, on average
    runs: int | None = None  # how many there are, once the comparison is finished

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(entry.label for entry in self.entries))

    @property
    def looks(self) -> Looks:
        return Looks(self.protocol.seeds, self.protocol.repeats, self.repeats_looks)

    def entries_of(self, label: str) -> list[Entry]:
        """Return a contender's entries, in the order of the tasks."""
        return [entry for entry in self.entries if entry.label == label]

    def task_of(self, entry: Entry) -> Task:
        (task,) = (task for task in self.tasks if task.name == entry.task)
        return task

    def samples(self, tasks: list[Task], runs_of: Callable[[Where], list[Outcome]]) -> list[Sample]:
        """Return each contender's sample on these tasks. `runs_of` gives an entry's runs."""
        samples = []
        for label in self.labels:
            runs = [runs_of((label, task.name)) for task in tasks]
            is_tuned = any(entry.is_tuned for entry in self.entries_of(label))
            samples.append(Sample(label, tasks, runs, is_tuned))
        return samples

    def rules(self, tasks: list[Task]) -> Rules:
        """Return the terms of the judgement on one task, or on several together."""
        protocol = self.protocol
        span = tasks[0].high - tasks[0].low if len(tasks) == 1 else 1
        if isinstance(protocol.margin, str):
            margin = float(protocol.margin.removesuffix("%")) / 100 * span
        else:  # Among several tasks, a score is a share of the range already.
            margin = protocol.margin * (span if len(self.tasks) > 1 else 1)
        return Rules(self.looks, protocol.metric, margin, span, protocol.against)

    @property
    def contenders(self) -> list[Contender]:
        return combined(self.families, self.protocol.vary)

    @property
    def seed(self) -> int:
        return self.entries[0].config.seed

    def to_json(self) -> dict[str, Any]:
        names = {entry.label: entry.config.opt for entry in self.entries}
        opts = {contender.family: names[contender.label] for contender in self.contenders}
        return {
            "format_version": FORMAT,
            **{name: getattr(self.protocol, name) for name in SIZES + TERMS},
            "shared": _words(self.shared),
            "vary": _words(self.protocol.vary),
            "contenders": [
                {
                    "label": contender.label,
                    "opt": opts[contender.label],
                    "named": _words(contender.named),
                }
                for contender in self.families
            ],
            "tasks": [asdict(task) for task in self.tasks],
            "entries": [vars(entry) | {"config": entry.config.to_toml()} for entry in self.entries],
            "history": self.history,
            "files": self.files,
            "playoff_lead": self.playoff_lead,
            **{name: getattr(self, name) for name in PROGRESS},
        }

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Self:
        sizes = {name: plan[name] for name in SIZES}
        terms: dict[str, Any] = {name: plan.get(name) for name in TERMS}
        return cls(
            Protocol(**sizes, **terms, vary=pairs(plan["vary"])),
            pairs(plan["shared"]),
            [
                Contender(contender["label"], contender["opt"], pairs(contender["named"]))
                for contender in plan["contenders"]
            ],
            [Task(**task) for task in plan["tasks"]],
            [
                Entry(**entry | {"config": Config.of(tomllib.loads(entry["config"]))})
                for entry in plan["entries"]
            ],
            plan["history"],
            plan["files"],
            playoff_lead=plan.get("playoff_lead", 1.0),  # Plans without it were made with 1.
            **{name: plan[name] for name in PROGRESS if name in plan},
        )


def _words(settings: dict[str, Any]) -> list[str]:
    """A part that was given as an object is saved by its name."""

    def plain(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [plain(key, item) for item in value]
        return name_of(key, value) if key in NAMES and not isinstance(value, str) else value

    return words_of({key: plain(key, value) for key, value in settings.items()})
