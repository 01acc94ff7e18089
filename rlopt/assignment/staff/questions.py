"""The written questions: the built-in ones, and an instructor's own."""

import tomllib
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rlopt.errors import UserError
from rlopt.settings import real, suggestion, whole

TEMPLATES = Path(__file__).with_name("templates")
SECTIONS = "introduction", "rules", "hand_in"  # the parts of the text that are not tasks


class Question(NamedTuple):
    title: str
    text: str
    answer: str = ""  # for the rubric
    points: float = 2
    week: int = 0
    stage: int = 0
    needs: Any = ()  # the tasks that must have been set, or given, before it can be asked
    seconds: float = 0  # for an experiment, about how long it runs
    editions: Sequence[int] = (1, 2)  # those that ask it, unless a course lists its experiments


BUILT_IN = {
    name: Question(**table)
    for name, table in tomllib.loads((TEMPLATES / "questions.toml").read_text("utf-8")).items()
}


def own_question(name: str, table: dict[str, Any], weeks: int) -> Question:
    """From a table [questions.NAME]. Without a week, it is asked in the last."""
    where = f"[questions.{name}]"
    if name in BUILT_IN:
        raise UserError(f"{where} is built in: reword it under [wording], or choose another name")
    check_keys(
        where,
        table,
        {"text": str, "title": str, "answer": str, "points": object, "week": object},
        "text",
    )
    try:
        points = real("points from 0 to 1,000", lambda x: 0 <= x <= 1000)(table.get("points", 2))
        week = whole(1, weeks)(table.get("week", weeks)) if weeks else 0
    except ValueError as needed:
        raise UserError(f"{where} needs, as its points or week, {needed}") from None
    title = " ".join(table.get("title", name).split())
    return Question(title, table["text"], table.get("answer", ""), points, week)


def scaled(questions: dict[str, Question], total: float) -> dict[str, Question]:
    """Share out the total in proportion to the questions' points, in whole hundredths.

    It is the running sum that is rounded, so that the shares add up exactly.
    """
    weights = [question.points for question in questions.values()]
    if not any(weights):
        weights = [1] * len(weights)
    running_sums = [round(total * so_far / sum(weights), 2) for so_far in accumulate(weights)]
    return {
        name: question._replace(points=round(end - start, 2))
        for (name, question), (start, end) in zip(questions.items(), pairwise([0, *running_sums]))
    }


def check_keys(where: str, table: dict[str, Any], kinds: dict[str, type], *needed: str) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise UserError(f"{where} has no setting {key!r}.{suggestion(key, kinds)}")
        if not isinstance(value, kinds[key]):
            raise UserError(f"{where}: {key} must be {'text' if kinds[key] is str else 'a list'}")
    for key in needed:
        if not table.get(key):
            raise UserError(f"{where} needs {key}")
