"""What a comparison is to do, as plain data: the content of comparison.json."""

import tomllib
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from rlopt.command_line import shell_command
from rlopt.comparison.config import Protocol
from rlopt.comparison.contenders import Contender, combined
from rlopt.comparison.outcomes import Values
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

    def command(self) -> str:
        """The train command without what is tuned and --seed, or nothing if flags cannot say it."""
        config = self.config
        if not self.is_public or any(map(is_anonymous, config.names().values())):
            return ""
        words: list[Any] = ["python", "-m", "rlopt.train", "--opt", config.opt]
        usual: dict[str, Any] = vars(Config()) | {"engine": "compiled"}
        usual |= {name: getattr(config, name) for name in self.left_to_train}
        if config.agent == "reinforce" and config.batch > 1:
            usual["baseline"] = "leave-one-out"
        if config.opt in NAMES["opt"]:
            usual["opt_args"] = Setup.of({"opt": config.opt}, ["opt"]).config.opt_args
        own = config.opt_args.items()
        fixed = {k: v for k, v in own if k not in self.space and usual["opt_args"].get(k, ...) != v}
        settings = vars(config) | {"opt_args": fixed}
        for name, owner in self.owners.items():
            if owner == name:
                settings[name] = None
            else:
                settings[owner] = {k: v for k, v in settings[owner].items() if k != name}
        for name, value in settings.items():
            unused = name in ("opt", "lr", "seed", "patience") or name.startswith("stop_")
            if unused or value in (None, {}, usual[name]):
                continue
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
            **{name: getattr(self.protocol, name) for name in SIZES},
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
        }

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Self:
        return cls(
            Protocol(**{name: plan[name] for name in SIZES}, vary=pairs(plan["vary"])),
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
        )


def _words(settings: dict[str, Any]) -> list[str]:
    """A part that was given as an object is saved by its name."""

    def plain(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [plain(key, item) for item in value]
        return name_of(key, value) if key in NAMES and not isinstance(value, str) else value

    return words_of({key: plain(key, value) for key, value in settings.items()})
