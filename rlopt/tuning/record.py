"""A search's record is tuning.json, and each finished trial as a line of journal.jsonl."""

import contextlib
import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from rlopt.comparison import journal
from rlopt.errors import UserError
from rlopt.records.files import write_json, writing
from rlopt.settings.config import Config
from rlopt.tuning.candidates import Candidate

FORMAT = 1
NAME = "tuning.json"


class Tried(NamedTuple):
    """This is what is kept of every trial."""

    number: int
    round: int  # A resume with more minutes begins a new one.
    stage: int
    parent: int | None  # the trial of the same stage of which it is a change
    candidate: Candidate
    steps: int
    score: float | None  # None if it diverged


class Champion(NamedTuple):
    """This is the trial whose policy is the best so far."""

    number: int
    seconds: float  # that it trained for
    greedy: bool
    returns: list[float]  # on the episodes by which trials are compared


@dataclass
class Record:
    config: Config  # the user's settings, with defaults for the rest
    named: list[str]  # those that the user did name
    code: str  # the version of the user's code
    minutes: float  # allowed for the present round
    round: int = 0
    spent: float = 0.0  # seconds of that round, up to the last trials that were saved
    stages: list[Any] = field(default_factory=list)  # of that round, once they are planned
    is_finished: bool = False
    champion: Champion | None = None
    trials: list[Tried] = field(default_factory=list)

    def begin_a_round(self, minutes: float) -> None:
        self.minutes = minutes
        self.round += 1
        self.spent = 0.0
        self.stages = []
        self.is_finished = False

    def write(self, folder: Path, new_trials: Iterable[Tried] = ()) -> None:
        lines = [tried._asdict() | {"candidate": vars(tried.candidate)} for tried in new_trials]
        if lines:
            journal.append(folder, lines)
        stored = {name: value for name, value in vars(self).items() if name != "trials"}
        stored["config"] = self.config.to_toml()
        stored["champion"] = self.champion and self.champion._asdict()
        with writing(folder):
            write_json(folder / NAME, {"format_version": FORMAT, **stored})

    @classmethod
    def read(cls, folder: Path) -> Self:
        """This writes nothing and runs no user's code."""
        path = folder / NAME
        if not path.is_file():
            raise UserError(f"{folder} was not written by rlopt.tune: it has no {NAME}")
        try:
            stored = json.loads(path.read_bytes())
            version = stored.pop("format_version")
            if version > FORMAT:
                raise UserError(f"{path} has format {version}: upgrade rlopt to open it")
            stored["config"] = Config.of(tomllib.loads(stored["config"]))
            stored["champion"] = stored["champion"] and Champion(**stored["champion"])
            record = cls(**stored)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{path} is damaged ({error})") from error

        for line in journal.lines_in(folder):
            with contextlib.suppress(KeyError, TypeError):  # A damaged line is a trial forgotten.
                candidate = Candidate.from_json(line.pop("candidate"))
                record.trials.append(Tried(**line, candidate=candidate))
        return record


def ranked(trials: Iterable[Tried]) -> list[Tried]:
    """Return the trials that did not diverge, with the best first. The earlier wins a tie."""
    scored = [tried for tried in trials if tried.score is not None]
    return sorted(scored, key=lambda tried: tried.score or 0.0, reverse=True)
