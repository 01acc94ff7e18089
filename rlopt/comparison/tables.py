"""The numbers as tables, for the terminal, the page and LaTeX. A column has one precision."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from rlopt.comparison.config import METRICS
from rlopt.comparison.contenders import words
from rlopt.comparison.plan import Entry
from rlopt.comparison.standings import Ranking
from rlopt.intervals import Estimate

NAMED = 8  # contenders in one list, at most

Table = list[list[str]]  # the first row is the header
Column = Sequence[Estimate | None]


def style_for(column: Iterable[Estimate | None]) -> str:
    """Four digits of the largest value, or three of one under 10. Never an exponent."""
    sizes = [
        abs(estimate.value)
        for estimate in column
        if estimate and 0 < abs(estimate.value) < math.inf
    ]
    digits = math.floor(math.log10(max(sizes, default=1))) + 1
    return f"z,.{max(1, 4 - digits) if digits > 1 else 3 - max(digits, 0) - min(digits, 0)}f"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str], most: int = NAMED) -> str:
    """Return "a, b and c". If the list is long, the names after the first `most` are counted."""
    *first, last = names
    if len(first) > most:
        last = f"{len(first) - most + 1} more"
        first = first[:most]
    return f"{', '.join(first)} and {last}" if first else last


def score_name(ranking: Ranking, short: bool = False) -> str:
    """Return what a score is called. `train` prints a run's under the same name."""
    if not ranking.task:
        return "normalized score"
    name = METRICS[ranking.rules.metric]
    if short:
        return name.removesuffix(" over training")
    is_by_steps = ranking.rules.metric == "mean" and ranking.task.unit == "steps"
    return f"{name} (by steps)" if is_by_steps else name


def headline(ranking: Ranking) -> Table:
    """Return each contender's score, and how it compares with the best or with the one named."""
    judgement = ranking.judgement
    ranked = ranking.ranked
    style = style_for(standing.score for standing in ranked)
    name = score_name(ranking, short=True)
    name = f"tuned {name}" if judgement.is_tuned else name
    name += "" if ranked[0].score.low is None else " [95%]"
    contrasts = [judgement.contrasts.get(standing.label) for standing in ranked]
    gaps = [pair.lead_of(pair.other_than(judgement.pivot)) if pair else None for pair in contrasts]
    columns = {
        name: _cells([standing.score for standing in ranked]),
        f"minus {'the best' if not ranking.rules.against else judgement.pivot}": _cells(
            gaps, style
        ),
        "verdict": [verdict_on(standing.label, ranking) for standing in ranked],
    }
    if ranking.rules.against:
        columns["p"] = [_p_value(pair.p_value_alone) if pair else "-" for pair in contrasts]
        columns["p (Holm)"] = [_p_value(pair.p_value_holm) if pair else "-" for pair in contrasts]
    return _table(ranking, columns)


def verdict_on(label: str, ranking: Ranking) -> str:
    """Return in a word how a contender compares with the best, or with the one named."""
    pair = ranking.judgement.contrasts.get(label)
    if pair is None:
        is_ranked = len(ranking[label].scores) > 1 and ranking.leaders and ranking.pairs
        return "best" if is_ranked and not ranking.rules.against else "-"
    if pair.p_value is None:
        return "-"
    if pair.outcome == "better":
        return "better" if pair.ahead == label else "worse"
    return "as good" if pair.outcome == "equivalent" else "undecided"


def recommendations(ranking: Ranking) -> Table:
    """Return each contender's whole setting, beside that setting's own score."""
    advice = [standing.recommendation for standing in ranking.ranked]
    style = style_for(standing.score for standing in ranking.standings)
    spreads = [each.spread for each in advice]
    columns = {
        f"its {score_name(ranking, short=True)}": _cells([each.score for each in advice], style),
        "nine runs in ten": [f"{s[0]:{style}} to {s[1]:{style}}" if s else "-" for s in spreads],
        "command": [each.command or words(dict(each.values)) for each in advice],
    }
    return _table(ranking, columns)


def settings_to_use(ranking: Ranking) -> str:
    """Return the recommendations for a terminal, in which a command has a line to itself."""
    header, *rows = recommendations(ranking)
    for_all = "" if ranking.task else " for all tasks (add --env)"
    lines = [f"Each one's setting{for_all}, with its own score on fresh seeds:"]
    for label, *cells, command in rows:
        score = cells[0] if header[1].startswith("its") else "not scored"
        kept_its_default = ranking.judgement.is_tuned and ranking[label].recommendation.is_default
        remark = " (its default, which no tuned setting clearly beat)" if kept_its_default else ""
        lines += [f"{label}: {score}{remark}", f"    {command}"]
    return "\n".join(lines)


def details(ranking: Ranking) -> Table:
    styles = {"solved": ".0%", "episodes_to_solve": ",.0f", "steps_to_solve": ",.0f"}
    names = ["mean", "interquartile_mean", "median", "optimality_gap", "final_return", *styles]
    columns = {
        name.replace("_", " "): _cells([getattr(o, name) for o in ranking.ranked], styles.get(name))
        for name in names
    }
    columns["seeds"] = [f"{len(standing.scores):,}" for standing in ranking.ranked]
    columns["diverged"] = [f"{standing.diverged:,}" for standing in ranking.ranked]
    return _table(ranking, columns)


def causes(ranking: Ranking) -> Table:
    """Return a column for each figure that any contender's runs recorded."""
    ranked = ranking.ranked
    columns = {}
    for name in dict.fromkeys(name for standing in ranked for name in standing.figures):
        values = [standing.figures.get(name) for standing in ranked]
        estimates = [None if value is None else Estimate(value) for value in values]
        columns[name.replace("_", " ")] = _cells(estimates)
    return _table(ranking, columns)


def pairs(ranking: Ranking) -> Table:
    table = [["A", "B", "A minus B", "p", "p (Holm)", "P(a run of A beats one of B)", "verdict"]]
    gaps = _cells([pair.difference for pair in ranking.pairs])
    chances = _cells([pair.improvement for pair in ranking.pairs], ".2f")
    for pair, gap, chance in zip(ranking.pairs, gaps, chances):
        p_values = _p_value(pair.p_value_alone), _p_value(pair.p_value_holm)
        verdict = "A is better" if pair.outcome == "better" else pair.outcome
        table.append([pair.ahead, pair.behind, gap, *p_values, chance, verdict])
    return table


def leaders(tasks: Mapping[str, Ranking]) -> Table:
    """Return each task's best contender, and how many others are not shown to be worse."""
    table = [["task", "highest score", "its score", "not shown to be worse"]]
    for name, ranking in tasks.items():
        best, *others = ranking.ranked
        beaten = {pair.behind for pair in ranking.pairs if pair.outcome == "better"}
        count = sum(standing.label not in beaten for standing in others)
        is_known = len(best.scores) > 1 and not ranking.rules.against
        table.append(
            [name, best.label, *_cells([best.score]), f"{count} of {len(others)}" * is_known]
        )
    return table if table[1][-1] else [row[:-1] for row in table]


def what_was_tuned(entries: Iterable[Entry]) -> str:
    """Return a line for each list of tuned names, with the contenders for which it holds."""
    labels: dict[str, dict[str, None]] = {}
    for entry in entries:
        names = dict.fromkeys(["lr"] * entry.tunes_rate + list(entry.space))
        labels.setdefault(", ".join(names) or "nothing", {})[entry.label] = None
    return "\n".join(f"Tuned for {'; '.join(who)}: {names}" for names, who in labels.items())


def for_a_paper(ranking: Ranking) -> Table:
    """Return the headline, with the correction for many comparisons but not the plain p-value."""
    columns = [column for column in zip(*headline(ranking)) if column[0] != "p"]
    return [list(row) for row in zip(*columns)]


def by_task(overall: Ranking, tasks: Mapping[str, Ranking]) -> Table:
    """Return each contender's normalized score on these tasks."""
    columns = {}
    for title, ranking in tasks.items():
        assert ranking.task
        scores = [ranking[standing.label].score.value for standing in overall.ranked]
        columns[title] = [f"{score:z.2f}" for score in ranking.task.normalized(scores)]
    return _table(overall, columns)


def _p_value(p: float | None) -> str:
    return "-" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _table(ranking: Ranking, columns: dict[str, list[str]]) -> Table:
    """Without the columns that are empty."""
    filled = {name: cells for name, cells in columns.items() if set(cells) != {"-"}}
    labels = [standing.label for standing in ranking.ranked]
    return [["optimizer", *filled], *map(list, zip(labels, *filled.values()))]


def _cells(column: Column, style: str | None = None) -> list[str]:
    """A time is infinite where the budget ended first."""
    style = style or style_for(column)
    texts = [
        "-" if not estimate else "inf" if estimate.value == math.inf else estimate.text(style)
        for estimate in column
    ]
    return [text.replace("inf", "over budget") for text in texts]


def width(text: str) -> int:
    """In a terminal's cells."""
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)


def aligned(table: Table) -> str:
    """A long label gets a line of its own, so that the columns stay in view."""
    rows = []
    for label, *cells in table:
        rows += [[label], ["", *cells]] if width(label) > 30 else [[label, *cells]]
    widths = [max(map(width, column)) for column in zip(*(row for row in rows if row[1:]))]
    lines = []
    for label, *cells in rows:
        padded = [" " * (room - width(cell)) + cell for cell, room in zip(cells, widths[1:])]
        lines.append("  ".join([label + " " * (widths[0] - width(label)), *padded]))
    return "\n".join(lines)
