"""Carry an experiment out: its table, its figure, and the record that the grader checks."""

import contextlib
import importlib
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.assignment.experiments import episodes, surfaces
from rlopt.assignment.experiments.design import SCORES, Experiment, Panel
from rlopt.assignment.marking import mark
from rlopt.assignment.personal import FIGURE, RESULTS, fingerprint, seeds_of
from rlopt.assignment.verdicts import PASSED
from rlopt.assignment.workspace import Handout
from rlopt.errors import UserError, describe
from rlopt.intervals import Estimate, mean_band, mean_interval
from rlopt.records.files import write_json
from rlopt.records.plots import COLOURS, GREY, draw_band, save, style
from rlopt.terminal import progress_bar

EXPERIMENTS = surfaces.EXPERIMENTS | episodes.EXPERIMENTS
OTHER_COLOURS = "#D55E00", "#0072B2", "#009E73", "#CC79A7"
TRAINER_CURVES = "mean return", "size of the advantages", "gradient's length", "step's length"

Curves = list[dict[str, Array]]  # for each panel and label, (seeds, x)


def measure(experiment: Experiment, seeds: list[int]) -> Curves:
    count = sum(len(panel.trials) for panel in experiment.panels) * len(seeds)
    with progress_bar(count, 0, "run", quiet=False) as bar, np.errstate(all="ignore"):

        def curve(trial: Any, seed: int) -> Array:
            if bar:
                bar.update()
            return trial(seed, experiment.x)

        return [
            {
                label: np.array([curve(trial, s) for s in seeds])
                for label, trial in panel.trials.items()
            }
            for panel in experiment.panels
        ]


def scores(panel: Panel, curves: Array) -> Estimate:
    values = np.log(curves) if panel.log else curves
    estimate: Any = mean_interval(np.array([SCORES[panel.score](curve) for curve in values]))
    return Estimate(*np.exp(estimate).tolist()) if panel.log else estimate


def run_experiment(handout: Handout, name: str) -> str:
    """Write the experiment's folder, and return what to print."""
    path = handout.folder / FIGURE.format(name)
    try:
        figure, lines, results = _trainer(handout) if name == "bug" else _study(handout, name)
    except (UserError, NotImplementedError):
        raise
    except Exception as error:  # it is the student's code that runs
        raise UserError(f"{describe(error)}. Run python -m rlopt.check") from None
    figure.suptitle(
        f"{name}: {handout.student}".strip(": "), x=0.99, ha="right", fontsize=9, parse_math=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    save(figure, path, dpi=110)
    if results:
        results["figure"] = fingerprint(path.read_bytes())
        write_json(handout.folder / RESULTS.format(name), results)
    return "\n".join([*lines, "", f"Figure: {path}"])


def _study(handout: Handout, name: str) -> tuple[Any, list[str], dict[str, Any]]:
    experiment = EXPERIMENTS[name]
    seeds = seeds_of(handout.key.salt, handout.student, name, experiment.seeds)
    curves = measure(experiment, seeds)
    figure, axes = _figure(len(curves) + bool(experiment.sketch))
    if experiment.sketch:
        experiment.sketch(axes.pop(0), seeds[0])
    lines = []
    for panel, own, subplot in zip(experiment.panels, curves, axes):
        _draw(subplot, experiment, panel, own)
        lines += ["", f"{panel.title}: {panel.ylabel}, {panel.score}"]
        lines += [
            f"  {label:<19}{scores(panel, own[label]).text('.4g' if not panel.log else '.3g')}"
            for label in own
        ]
    lines = [f"{len(seeds)} seeds, with 95% intervals.", *lines]
    verdicts = mark(handout.key, handout.work())
    if wrong := [
        task for task, verdict in verdicts.items() if verdict.status != PASSED and verdict.reason
    ]:
        lines += [
            "",
            f"Warning: these results may be off, since check fails for {', '.join(wrong)}.",
        ]
    first = next(iter(curves[0].values()))[0, 0]
    return (
        figure,
        lines,
        {"student": handout.student, "seed": seeds[0], "first": float(first), "table": lines},
    )


def starts_as_recorded(name: str, results: dict[str, Any]) -> bool:
    """Whether the first trial, run again from the recorded seed, gives the recorded first value.
    The tolerance is for another machine's rounding, which a swinging pendulum magnifies."""
    experiment = EXPERIMENTS[name]
    trial: Any = next(iter(experiment.panels[0].trials.values()))
    engines = [{}, {"engine": "gymnasium"}] if name in episodes.EXPERIMENTS else [{}]
    again = (trial(results["seed"], experiment.x[:1], **engine)[0] for engine in engines)
    with contextlib.suppress(TypeError, KeyError, OverflowError):
        return any(abs(value - results["first"]) <= 3e-3 * abs(value) for value in again)
    return False


def _trainer(handout: Handout) -> tuple[Any, list[str], dict[str, Any]]:
    handout.enrol(handout.student)  # which writes the trainer again if it was deleted
    own: Any = handout.trainer()
    with np.errstate(all="ignore"):
        rows = importlib.import_module("agents.trainer").train(0)
    figure, axes = _figure(len(TRAINER_CURVES), width=3)
    for subplot, title, yours, healthy in zip(
        axes, TRAINER_CURVES, rows.T, np.transpose(own.healthy)
    ):
        subplot.plot(healthy, color=GREY, linewidth=4, alpha=0.5, label="healthy")
        subplot.plot(yours, color=OTHER_COLOURS[0], label="yours")
        subplot.set_ylim(bottom=0)
        subplot.locator_params("x", integer=True)
        style(subplot, "update", title=title)
    axes[0].legend(frameon=False)
    return figure, ["Once the bug is gone, your curves lie on the healthy ones."], {}


def _figure(panels: int, width: float = 4.2) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    figure = Figure((max(6, width * panels), 3.8), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def _draw(axes: Any, experiment: Experiment, panel: Panel, curves: dict[str, Array]) -> None:
    usual = curves.keys() <= COLOURS.keys()
    for n, (label, rows) in enumerate(curves.items()):
        colour = COLOURS[label] if usual else OTHER_COLOURS[n]
        band = mean_band(rows, geometric=panel.log)
        draw_band(axes, experiment.x, band, color=colour, label=label)
    axes.set(
        xscale="log" if experiment.log_x else "linear", yscale="log" if panel.log else "linear"
    )
    style(axes, experiment.xlabel, panel.ylabel, panel.title)
    axes.legend(frameon=False, fontsize=9)
