"""Which optimizer is better? All sixteen on eight tasks, under REINFORCE and under PPO, beside
a control that uses no gradient at all.

    python -m experiments.flagship

It writes two comparisons under runs/, each with its report, or goes on from those that are there.
"""

import pkgutil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import rlopt
from agents.episodes import Array
from experiments.study import FIGURES
from rlopt.comparison.statistics import Mean
from rlopt.comparison.tables import headline
from rlopt.intervals import Estimate
from rlopt.records.plots import COLOURS, GREY, save, style
from rlopt.settings.config import NAMES

CONTROL = "random search"
HOME = "experiments.random_search"
OPTS = {name: name for name in NAMES["opt"]}
OPTS[CONTROL] = f"{HOME}:RandomSearch,agent={HOME}:Returns,baseline=none,batch=4"
SIZES: dict[str, Any] = {"tunings": 3, "trials": 16, "tune_seeds": 2, "seeds": 12}
LEARNERS: dict[str, dict[str, Any]] = {
    "REINFORCE": {"suite": "classic"},
    "PPO": {"suite": "quick", "agent": "ppo", "agent_args": {"minibatch": 1024}},
}


def measure(learner: str, root: Path, opts: Any = OPTS, **changes: Any) -> rlopt.Comparison:
    folder = root / f"flagship-{learner.lower()}"
    where: dict[str, Any] = {"resume" if folder.exists() else "out": folder}
    return rlopt.compare_optimizers(opts, **SIZES | LEARNERS[learner] | where | changes)


def table(results: dict[str, rlopt.Comparison]) -> str:
    """In the first learner's order, and bold where a contender leads or ties with the leader."""
    columns = []
    for result in results.values():
        rows = headline(result.overall, "mean")[1:]
        columns.append(
            {r[0]: f"**{r[1]}**" if "tie" in r[2] or r[2] == "-" else r[1] for r in rows}
        )
    lines = [["", *results], ["---", *["--:"] * len(results)]]
    lines += [[label, *(column[label] for column in columns)] for label in columns[0]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def contrasts(result: rlopt.Comparison) -> dict[str, Estimate]:
    """Whole families' means, which are far less noisy than any one rule's."""
    families: dict[str, list[Array]] = {}
    for standing in result.standings:
        kind = (
            pkgutil.resolve_name(NAMES["opt"][standing.label]).step_kind
            if standing.label != CONTROL
            else CONTROL
        )
        families.setdefault(kind, []).append(standing.scores)
    means = {kind: np.mean(scores, axis=0) for kind, scores in families.items()}
    return {
        kind: Mean.of(means["normalized"] - means[kind], result.overall.groups).estimate()
        for kind in ("gradient", CONTROL)
        if kind in means
    }


def draw(results: dict[str, rlopt.Comparison]) -> Figure:
    """For each learner, the aggregate beside each task's own normalized mean."""
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    panels = figure.subplots(1, 2 * len(results), sharey=True, width_ratios=[2, 3] * len(results))
    labels = [standing.label for standing in next(iter(results.values())).ranked]
    for (learner, result), (means, tasks) in zip(results.items(), panels.reshape(-1, 2)):
        for row, label in enumerate(labels):
            colour = COLOURS["adam"] if label in result.overall.unbeaten else GREY
            means.plot(result[label].mean[1:], [row, row], color=colour, linewidth=3)
            means.plot(result[label].mean.value, row, "o", color=colour, markeredgecolor="white")
        style(means, "normalized score,\nwith its 95% interval", title=learner)
        scores = np.array([result[label].scores.mean(axis=0) for label in labels])
        tasks.imshow(scores.max(axis=0) - scores, cmap="Oranges", vmin=0, vmax=0.6, aspect="auto")
        for (row, column), score in np.ndenumerate(scores):
            ink = "white" if scores[:, column].max() - score > 0.4 else "black"
            text = f"{score:z.2f}".replace("0.", ".", 1) if abs(score) < 0.995 else f"{score:.1f}"
            tasks.text(column, row, text, ha="center", va="center", fontsize=7.5, color=ink)
        names = [name.rpartition("-")[0].replace("Continuous", "Cont.") for name in result.tasks]
        tasks.set_xticks(range(len(names)), names, rotation=40, ha="right", fontsize=8)
        tasks.tick_params(length=0)
        tasks.spines[:].set_visible(False)
    panels[0].set_yticks(range(len(labels)), labels)
    figure.supxlabel(
        "Blue: tied for first place. Orange: how far behind that task's best.",
        fontsize=9,
    )
    return figure


def main() -> None:
    results = {learner: measure(learner, Path("runs"), quiet=False) for learner in LEARNERS}
    print(table(results))
    for learner, result in results.items():
        for kind, gap in contrasts(result).items():
            print(f"{learner}: normalized steps minus {kind}: {gap.text('.3f')}")
    save(draw(results), FIGURES / "flagship.png")


if __name__ == "__main__":
    main()
