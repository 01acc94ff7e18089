"""The numbers as tables, for the terminal, the page and LaTeX. A column has one precision."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from rlopt.comparison.config import METRICS
from rlopt.comparison.contenders import words
from rlopt.comparison.plan import Entry
from rlopt.comparison.standings import Ranking
from rlopt.intervals import Estimate

Table = list[list[str]]  # the first row is the header
Column = Sequence[Estimate | None]

LATEX = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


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


def score_name(ranking: Ranking, metric: str) -> str:
    return METRICS[metric] if ranking.task else "normalized score"


def headline(ranking: Ranking, metric: str) -> Table:
    """Short enough for a terminal."""
    ranked, style = ranking.ranked, style_for(standing.mean for standing in ranking.standings)
    tied = ranking.unbeaten if len(ranked[0].scores) > 1 else []
    gaps = {
        pair.behind: f"{pair.difference.value:{style}}" + " (tie)" * (pair.behind in tied)
        for pair in ranking.pairs
        if pair.ahead == ranked[0].label
    }
    name = score_name(ranking, metric).removesuffix(" over training")
    name += " [95%]" * (ranked[0].mean.low is not None)
    columns = {name: _cells([standing.mean for standing in ranked])}
    columns["behind best"] = [gaps.get(standing.label, "-") for standing in ranked]
    if not ranking.task:
        columns["interquartile mean"] = _cells([standing.interquartile_mean for standing in ranked])
        return _table(ranking, columns)
    halves = [
        standing.episodes_to_solve and Estimate(standing.episodes_to_solve.value)
        for standing in ranked
    ]
    columns["solved"] = _cells(
        [standing.solved and Estimate(standing.solved.value) for standing in ranked], ".0%"
    )
    columns["median episode"] = _cells(halves, ",.0f")
    return _table(ranking, {"lr": [f"{standing.tuning.lr:g}" for standing in ranked]} | columns)


def details(ranking: Ranking) -> Table:
    styles = {"solved": ".0%", "episodes_to_solve": ",.0f", "steps_to_solve": ",.0f"}
    names = ["interquartile_mean", "median", "optimality_gap", "final_return", *styles]
    columns = {
        name.replace("_", " "): _cells([getattr(o, name) for o in ranking.ranked], styles.get(name))
        for name in names
    }
    return _table(ranking, columns | {"diverged": [f"{o.diverged:,}" for o in ranking.ranked]})


def causes(ranking: Ranking) -> Table:
    """Return a column for each figure that any contender's runs recorded."""
    ranked = ranking.ranked
    columns = {}
    for name in dict.fromkeys(name for standing in ranked for name in standing.figures):
        values = [standing.figures.get(name) for standing in ranked]
        estimates = [None if value is None else Estimate(value) for value in values]
        columns[name.replace("_", " ")] = _cells(estimates)
    return _table(ranking, columns)


def singles(ranking: Ranking) -> Table:
    ranked = ranking.ranked
    columns = {"one setting for all tasks": [words(dict(o.single_values)) or "-" for o in ranked]}
    columns["its normalized score"] = _cells([standing.single for standing in ranked])
    return _table(
        ranking, columns | {"tuned for each task": _cells([standing.mean for standing in ranked])}
    )


def pairs(ranking: Ranking) -> Table:
    table = [["A", "B", "A minus B", "p (Holm)", "P(a run of A beats one of B)", "verdict"]]
    gaps = _cells([pair.difference for pair in ranking.pairs])
    chances = _cells([pair.improvement for pair in ranking.pairs], ".2f")
    for pair, gap, chance in zip(ranking.pairs, gaps, chances):
        p = pair.p_value
        said = "-" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
        verdict = "-" if p is None else "tie" if pair.tie else "A is better"
        table.append([pair.ahead, pair.behind, gap, said, chance, verdict])
    return table


def leaders(tasks: Mapping[str, Ranking]) -> Table:
    table = [["task", "highest mean", "its score", "tied with it"]]
    for name, ranking in tasks.items():
        best = ranking.ranked[0]
        tied = ranking.unbeaten[1:]
        count = f"{len(tied)} of {len(ranking.standings) - 1}" if len(best.scores) > 1 else "-"
        table.append([name, best.label, *_cells([best.mean]), count])
    return table


def what_was_tuned(entries: Iterable[Entry]) -> str:
    """Return a line for each list of tuned names, with the contenders for which it holds."""
    labels: dict[str, dict[str, None]] = {}
    for entry in entries:
        names = dict.fromkeys(["lr"] * entry.tunes_rate + list(entry.space))
        labels.setdefault(", ".join(names) or "nothing", {})[entry.label] = None
    return "\n".join(f"Tuned for {'; '.join(who)}: {names}" for names, who in labels.items())


def paper(overall: Ranking, tasks: Mapping[str, Ranking], metric: str) -> Table:
    """Over several tasks, each one's mean stands beside the aggregates."""
    if overall.task:
        return [a[:3] + b[1:-3] for a, b in zip(headline(overall, metric), details(overall))]
    ranked = overall.ranked
    columns = {
        name: _cells([Estimate(ranking[standing.label].mean.value) for standing in ranked])
        for name, ranking in tasks.items()
    }
    columns["normalized mean"] = _cells([standing.mean for standing in ranked])
    columns["interquartile mean"] = _cells([standing.interquartile_mean for standing in ranked])
    return _table(overall, columns)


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


def latex(table: Table) -> str:
    """For the booktabs package. Braces keep a label's leading [ or * from being an argument."""
    rows = []
    for label, *cells in ([cell.translate(str.maketrans(LATEX)) for cell in row] for row in table):
        rows.append(" & ".join([f"{{{label}}}", *cells]) + r" \\")
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    lines = [begin, r"\toprule", rows[0], r"\midrule", *rows[1:], r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
