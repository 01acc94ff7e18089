"""What an instructor chooses."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import tomli_w

from rlopt.assignment.staff.own_tasks import OwnTask, own_task
from rlopt.assignment.staff.questions import BUILT_IN, SECTIONS, Question, own_question, scaled
from rlopt.assignment.tasks import PERSONAL, TASKS, Task
from rlopt.errors import UserError
from rlopt.settings import (
    Settings,
    read_toml,
    real,
    setting,
    suggestion,
    switch,
    text,
    whole,
)
from rlopt.settings.arguments import pairs

worth = real("a number from 0 to 1,000", lambda x: 0 <= x <= 1000)


def names(value: Any) -> list[str]:
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise ValueError("a list of names")
    return [word.strip().lower() for word in words]


def lists_of_names(value: Any) -> list[list[str]]:
    if not isinstance(value, list) or not all(
        isinstance(week, str | list) and week for week in value
    ):
        raise ValueError('a list of tasks for each week, such as [["returns"], ["adam", "ema"]]')
    return [names(week) for week in value]


def table_of(kind: type, needed: str) -> Any:
    def read(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict) or not all(isinstance(x, kind) for x in value.values()):
            raise ValueError(needed)
        return {name.strip().lower(): item for name, item in value.items()}

    return read


@dataclass
class Choices(Settings):
    """The assignment."""

    title: str | None = setting(None, text, "the assignment's heading")
    stage: int | None = setting(
        None,
        whole(1, 2),
        "1 for REINFORCE and the optimizers (the default), 2 for GAE, PPO and more",
    )
    edition: int = setting(
        1,
        whole(1, 2),
        "2 adds the training loop, two more tasks and an open one, and drops three experiments "
        "(default: 2, but 1 if you pass --points, --weeks or a file that names no edition)",
    )
    points: Any = setting(
        None, pairs, "the tasks to set (default: the stage's); the stage's others come solved",
        nargs="+", action="extend", metavar="TASK=POINTS",
    )  # fmt: skip
    weeks: list[list[str]] = setting(
        [], lists_of_names, "split the tasks over weeks, with a kit for each",
        nargs="+", metavar="TASK,TASK",
    )  # fmt: skip
    week: int | None = setting(None, whole(1, 100), "only this one of the weeks", metavar="N")
    seconds: float = setting(
        5.0,
        real("a number from 0.1 to 15", lambda x: 0.1 <= x <= 15),
        "the limit of processor time for one task; importing a file may take twice this",
    )
    personal: bool = setting(
        True, switch, "give each student a planted bug and their own seeds", metavar="true|false"
    )
    bug_points: float = setting(0.0, worth, "points for the planted bug", metavar="POINTS")
    seeds_points: float = setting(0.0, worth, "points for using one's own seeds", metavar="POINTS")
    open_task_points: float = setting(
        PERSONAL["open_task"].points, worth, "points for the open task's score", metavar="POINTS"
    )
    written_points: float | None = setting(
        None,
        worth,
        "the points that the written questions share (default: 2 each)",
        metavar="POINTS",
    )
    term: str | None = setting(None, text, "any word; a new one gives new trainers and seeds")


@dataclass
class Course(Choices):
    """Those choices, and the ones that only a file can hold."""

    experiments: list[str] | None = setting(None, names, "only these experiments")
    wording: dict[str, str] = setting(
        {}, table_of(str, "a table of texts, each named after the part that it replaces"), ""
    )
    questions: dict[str, Any] = setting(
        {}, table_of(dict, "tables like [questions.NAME], each with a text"), ""
    )
    tasks: dict[str, Any] = setting(
        {}, table_of(dict, "tables like [tasks.NAME]; built-in tasks go under [points]"), ""
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.own: dict[str, OwnTask] = {k: own_task(k, table) for k, table in self.tasks.items()}
        self.known = TASKS | {name: own.task for name, own in self.own.items()}
        planned = [name for week in self.weeks for name in week]
        _refuse_unknown("--weeks", planned, self.known)
        if self.points is None:
            usual = [
                name
                for name, task in TASKS.items()
                if task.stage == (self.stage or 1) and task.edition <= self.edition
            ]
            self.points = {name: self.known[name].points for name in planned or usual}
        self.points = self._checked(self.points)
        if self.weeks and sorted(planned) != sorted(self.points):
            odd = [name for name in self.known if planned.count(name) != (name in self.points)]
            raise UserError(f"--weeks must name each task with points once, unlike {odd[0]}")
        if (self.week or 0) > len(self.weeks):
            raise UserError(f"there is no week {self.week}: --weeks has {len(self.weeks)}")
        stages = {self.known[name].stage for name in self.points}
        if self.stage and stages - {0} and self.stage not in stages:
            raise UserError(f"--stage is {self.stage}, but --points has no task of that stage")
        _refuse_unknown(
            "experiments", self.experiments or [], [k for k, q in BUILT_IN.items() if q.seconds]
        )
        needed = {need for name in self.experiments or [] for need in BUILT_IN[name].needs}
        self.included = {  # These are the tasks that the handout sets, gives or withholds.
            name: task
            for name, task in self.known.items()
            if task.edition <= self.edition or name in self.points or name in needed
        }
        _refuse_unknown("[wording]", self.wording, [*SECTIONS, *self.known, *BUILT_IN])
        self.asked()

    def _checked(self, given: dict[str, Any]) -> dict[str, float]:
        """Points by task, in the order of the assignment."""
        points = {word.strip().lower(): number for word, number in given.items()}
        for name in points.keys() & PERSONAL.keys():
            raise UserError(f"give {name} its points as {name}_points, above [points]")
        _refuse_unknown("--points", points, self.known)
        if len(points) < len(given) or not (points or self.own):
            raise UserError("--points must be one task or more, each named once")
        points = {name: own.task.points for name, own in self.own.items()} | points
        for name, number in points.items():
            try:
                points[name] = real("", lambda x: 0 < x <= 1000)(number)
            except ValueError:
                raise UserError(
                    f"--points must be above 0 and at most 1,000 for {name} (to hand it out "
                    f"solved, leave it out), not {number!r}"
                ) from None
        return {name: points[name] for name in self.known if name in points}

    def set_tasks(self, week: int | None = None) -> dict[str, Task]:
        """The functions to write in this kit, each with its points."""
        week = week or self.week
        chosen = [name for name in self.points if not week or name in self.weeks[week - 1]]
        return {name: self.known[name]._replace(points=self.points[name]) for name in chosen}

    def stages(self, week: int | None = None) -> set[int]:
        return {task.stage for task in self.set_tasks(week).values()} - {0} or {self.stage or 1}

    def withheld(self, week: int | None = None) -> set[str]:
        """The tasks of later weeks and of a later stage."""
        week = week or self.week or len(self.weeks)
        done = {name for names in self.weeks[:week] for name in names}
        reached = max(*self.stages(week), *(self.known[name].stage for name in done), 1)
        later = {name for names in self.weeks[week:] for name in names}
        return later | {name for name, task in TASKS.items() if task.stage > reached}

    def asked(self) -> dict[str, Question]:
        """This kit's written questions, in the instructor's wording. An empty one is dropped."""
        own = {k: own_question(k, table, len(self.weeks)) for k, table in self.questions.items()}
        asked = {
            name: question._replace(text=wording)
            for name, question in (BUILT_IN | own).items()
            if (wording := self.wording.get(name, question.text)) and self._is_due(name, question)
        }
        return scaled(asked, self.written_points) if self.written_points else asked

    def _is_due(self, name: str, question: Question) -> bool:
        """A question comes in the first week that has all it needs, and the bug in the last."""
        if name == "bug":
            return self.personal and self.week in (None, len(self.weeks))
        if name == "open_task" and not self.personal:
            return False
        if question.seconds and self.experiments is not None:
            if name not in self.experiments:
                return False
        elif self.edition not in question.editions:
            return False
        if not question.stage:
            return self.week in (None, question.week)
        ready = [
            week
            for week in (range(1, self.week + 1) if self.week else [None])
            if question.stage in self.stages(week) and not self.withheld(week) & {*question.needs}
        ]
        return ready[:1] == [self.week]

    def personal_tasks(self) -> dict[str, Task]:
        asked = self.asked()
        present = {*asked, "seeds"} if any(q.seconds for q in asked.values()) else {*asked}
        return {
            name: task._replace(points=getattr(self, f"{name}_points"))
            for name, task in PERSONAL.items()
            if self.personal and name in present
        }

    @property
    def heading(self) -> str:
        usual = ["Policy gradients and optimizers", "Continuous control"][min(self.stages()) - 1]
        return (self.title or usual) + (f", week {self.week}" if self.week else "")

    @property
    def salt(self) -> str:
        """With a student's id it decides their trainer and seeds, which differ by stage too."""
        return f"{self.term or ''} {max(self.stages())}"

    @property
    def written_total(self) -> float:
        return self.written_points or sum(question.points for question in self.asked().values())

    def files(self) -> dict[str, bytes]:
        """course.toml, with a copy of each file that it names."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        values = {name: value for name, value in values.items() if value not in (None, {})}
        copies = {}
        for name, own in self.own.items():
            copies[f"tasks/{name}.py"] = own.source.encode()
            moved = {"function": f"tasks/{name}.py:{own.task.block}"}
            values["tasks"] = values["tasks"] | {name: self.tasks[name] | moved}
        return {"course.toml": tomli_w.dumps(values, multiline_strings=True).encode()} | copies


def _refuse_unknown(where: str, given: Any, known: Any) -> None:
    for name in given:
        if name not in known:
            hint = suggestion(name, known) or f" The choices are {', '.join(known)}."
            raise UserError(f"{where} has {name!r}, which is unknown.{hint}")


@dataclass
class Source(Settings):
    """Files."""

    config: str | None = setting(
        None, text, "a TOML file with the assignment's settings; flags win", metavar="FILE"
    )


@dataclass
class Grading(Settings):
    """Grading."""

    out: str = setting("grades.csv", text, "the new CSV file to write", metavar="FILE")
    gradebook: str | None = setting(
        None, text, "Canvas's exported gradebook or Moodle's worksheet, to fill in", metavar="FILE"
    )
    column: str | None = setting(
        None, text, "the gradebook's column to fill in, if there is a choice", metavar="TITLE"
    )
    written: str | None = setting(
        None, text, "a CSV file with your marks in its column `written`", metavar="FILE"
    )
    jobs: int | None = setting(
        None, whole(1, 256), "submissions at a time (default: one for each core)", metavar="N"
    )


def leaves_the_edition_open(given: dict[str, Any]) -> bool:
    """Say whether these flags fix no tasks. Whatever does fix them must go on meaning the same."""
    return not any(given.get(name) for name in ("edition", "config", "points", "weeks"))


def read_course(given: dict[str, Any]) -> Course:
    """Return the course that the flags and their `config` file describe."""
    file = Source(config=given.pop("config", None)).config
    stored = read_toml(file) if file else {}
    if file and not stored:
        raise UserError(f"{file} holds no settings: leave out --config to get the defaults")
    if misplaced := [name for name in stored if name in TASKS]:
        raise UserError(f"{file}: put {misplaced[0]} below a line that says [points]")
    below = stored["points"] if isinstance(stored.get("points"), dict) else {}
    if misplaced := [name for name in below if name.lower() in Course.__dataclass_fields__]:
        raise UserError(f"{file}: put {misplaced[0]} above the line that says [points]")
    for table in stored["tasks"].values() if isinstance(stored.get("tasks"), dict) else ():
        if file and isinstance(table, dict) and isinstance(table.get("function"), str):
            table["function"] = str(Path(file).parent / Path(table["function"]).expanduser())
    return Course.of(stored | given)
