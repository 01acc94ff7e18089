"""Turn the study's results into Markdown."""

from typing import Any

import numpy as np

from experiments.field.measure import Figures
from experiments.field.scoring import score

Row = dict[str, Any]  # from a column's title to its cell

SCORE_COLUMNS = "sampled", "greedy", "peer greedy"
STANDARD_ERRORS = 3  # A learner is clearly lower if it has lost this many,
SMALLEST_LOSS = 0.01  # and also this much of the gap from naive play to the rule.


def median_of(name: str, runs: list[Figures]) -> float:
    return float(np.median([run[name] for run in runs]))


def network_cells(scale: Figures, runs: list[Figures]) -> Row:
    """Return the medians over one task's seeds."""
    engine = runs[0]["engine"]
    if diverged := sum(run["status"] == "diverged" for run in runs):
        engine += f", {diverged} diverged"
    return {
        "sampled": score(median_of("sampled_return", runs), scale["naive"], scale["rule"]),
        "greedy": score(median_of("greedy_return", runs), scale["naive"], scale["rule"]),
        "engine": engine,
        "CPU seconds": median_of("cpu_seconds", runs),
    }


def peer_cells(scale: Figures, runs: list[Figures], peer: Figures, compiling: list[Figures]) -> Row:
    """Return the peer's figures, and what explains rlopt's time beside them."""
    seconds = median_of("cpu_seconds", runs)
    share = median_of("env_seconds", runs) / seconds
    is_compiled = runs[0]["engine"] == "compiled"
    return {
        "compile seconds": compiling[0]["cpu_seconds"] if compiling and is_compiled else "",
        "environment's share": "" if is_compiled else f"{share:.0%}",
        "peer greedy": score(peer["greedy_return"], scale["naive"], scale["rule"]),
        "one episode's noise": scale["spread"] / (scale["rule"] - scale["naive"]),
        "peer seconds": peer["cpu_seconds"],
        "peer / rlopt": peer["cpu_seconds"] / seconds,
    }


def learner_cells(scale: Figures, runs: list[Figures]) -> Row:
    """Return one learner's median returns, and in how many seeds training did clear harm."""
    gap = scale["rule"] - scale["naive"]
    lower = 0
    for run in runs:
        loss = run["untrained_return"] - run["trained_return"]
        lower += loss > max(STANDARD_ERRORS * run["standard_error"], SMALLEST_LOSS * gap)
    flags = [f"**lower** in {lower} of {len(runs)}"] if lower else []
    if diverged := sum(run["status"] == "diverged" for run in runs):
        flags.append(f"{diverged} diverged")
    return {
        "untrained": f"{median_of('untrained_return', runs):.5g}",
        "trained": f"{median_of('trained_return', runs):.5g}",
        "score": score(median_of("trained_return", runs), scale["naive"], scale["rule"]),
        "note": ", ".join(flags),
    }


def summary_rows(rows: list[Row]) -> list[Row]:
    """Return the mean, the median and the worst of each column of scores."""
    summaries: list[Row] = [{"task": "**mean**"}, {"task": "**median**"}, {"task": "**worst**"}]
    mean, median, worst = summaries
    for column in SCORE_COLUMNS:
        scores = {row["task"]: row[column] for row in rows if column in row}
        if scores:
            values = list(scores.values())
            mean[column] = float(np.mean(values))
            median[column] = float(np.median(values))
            name = min(scores, key=scores.__getitem__)
            worst[column] = f"{scores[name]:.3f} ({name})"
    if failures := sum("note" in row for row in rows):
        for summary in summaries:
            summary["note"] = f"{failures} of {len(rows)} tasks are incomplete"
    return summaries


def markdown(rows: list[Row]) -> str:
    """Return a table with every column that any row has."""
    titles = list(dict.fromkeys(title for row in rows for title in row))
    titles.sort(key=lambda title: title == "note")
    lines = [titles, ["---"] * len(titles)]
    lines += [[text_of(title, row.get(title, "")) for title in titles] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def text_of(title: str, cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:.3f}" if title in SCORE_COLUMNS else f"{cell:.2f}"
