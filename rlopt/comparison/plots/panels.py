"""Every plot of a comparison, one pair of axes each. The page and the files both lay these out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rlopt.comparison.contenders import words
from rlopt.comparison.plots import curves, scores, settings
from rlopt.comparison.plots.pen import Pen
from rlopt.comparison.standings import Ranking

Key = dict[str, dict[str, Any]]  # the line that stands for each name


@dataclass
class Panel:
    sheet: str  # the figure that it is part of
    task: str  # empty for the aggregate
    title: str
    draw: Callable[[Any], None]
    key: Key = field(default_factory=dict)  # It is empty if each row has its label.
    height: float = 2.4  # inches


def panels_of(pen: Pen) -> Iterator[Panel]:
    result = pen.result
    main = result.overall.task.name if result.overall.task else ""
    if not main:
        yield from _of_a_ranking(pen, result.overall, "", "Mean over tasks")
        draw = partial(scores.profiles, pen, result.overall)
        yield Panel("profiles", "", "Performance profiles", draw, pen.looks)
    for name, ranking in result.tasks.items():
        yield from _of_a_ranking(pen, ranking, name, name)
    if result.overall.task and result.overall.task.unit == "episodes":
        draw = partial(curves.by_steps, pen, result.overall)
        yield Panel("curves", main, "The same by steps", draw, pen.looks)
    yield from _of_the_tuning(pen, main)
    yield from _of_the_varied_settings(pen, main)


def _of_a_ranking(pen: Pen, ranking: Ranking, task: str, title: str) -> Iterator[Panel]:
    height = scores.height_for_rows(pen, ranking)
    if ranking.pairs and ranking is pen.result.overall:
        draw = partial(scores.differences, pen, ranking)
        yield Panel("differences", task, title, draw, height=height)
    yield Panel("intervals", task, title, partial(scores.intervals, pen, ranking), height=height)
    yield Panel("curves", task, title, partial(curves.curves, pen, ranking), pen.looks)


def _of_the_tuning(pen: Pen, task: str) -> Iterator[Panel]:
    standings = pen.result.standings
    for name in dict.fromkeys(name for standing in standings for name in standing.sweeps):
        key = {each.label: pen.looks[each.label] for each in standings if name in each.sweeps}
        sheet = "rates" if name == "lr" else "sensitivity"
        title = "Moving the rate" if name == "lr" else f"Moving {name}"
        yield Panel(sheet, task, title, partial(settings.sweep, pen, name), key)
    key = {each.label: pen.looks[each.label] for each in standings if each.tuning.by_budget}
    if key:
        yield Panel(
            "budget", task, "Score against tuning budget", partial(settings.budget, pen), key
        )


def _of_the_varied_settings(pen: Pen, task: str) -> Iterator[Panel]:
    result = pen.result
    contenders = result.plan.contenders
    for name, values in result.protocol.vary.items():
        if len(values) > 1 and all(type(value) in (int, float) for value in values):
            key: Key = {}
            for contender in contenders:
                others = {k: value for k, value in contender.facet.items() if k != name}
                key.setdefault(
                    f"{contender.family} {words(others)}".strip(), pen.looks[contender.label]
                )
            yield Panel(
                "varied", task, f"Score against {name}", partial(scores.varied, pen, name), key
            )

    is_by_family = len({contender.family for contender in contenders}) > 1
    for facet in dict.fromkeys(words(each.facet) for each in contenders if each.facet):
        some = [contender for contender in contenders if words(contender.facet) == facet]
        key = {c.family if is_by_family else c.label: pen.family_looks[c.label] for c in some}
        draw = partial(curves.facet, pen, [result[contender.label] for contender in some])
        yield Panel("facets", task, facet, draw, key)
