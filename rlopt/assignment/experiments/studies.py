"""Carry out an experiment on a student's seeds, and give its table and its figure."""

import contextlib

import numpy as np
from matplotlib.figure import Figure

from agents.episodes import Array
from rlopt.assignment.experiments import confirmations, episodes, surfaces
from rlopt.assignment.experiments.design import BEST, MEAN, Experiment, Panel, lowest_point
from rlopt.assignment.experiments.drawing import LETTERS, draw_panel, letter_the_panels, new_figure
from rlopt.intervals import Estimate, mean_interval
from rlopt.terminal import progress_bar

EXPERIMENTS = confirmations.EXPERIMENTS | surfaces.EXPERIMENTS | episodes.EXPERIMENTS
ROUNDING = 3e-3  # of a first value on another machine; a swinging pendulum magnifies it

Curves = dict[str, dict[str, Array]]  # by the panel's letter and the label, each (seeds, x)


def panels_of(experiment: Experiment) -> dict[str, Panel]:
    """Return the panels that show trials, by their letters."""
    lettered = zip(LETTERS, experiment.panels)
    return {letter: panel for letter, panel in lettered if isinstance(panel, Panel)}


def measure(experiment: Experiment, seeds: list[int]) -> Curves:
    """Run each trial once on every seed. A panel with a shorter axis gets its curves' start."""
    panels = panels_of(experiment)
    runs: dict = {trial: [] for panel in panels.values() for trial in panel.trials.values()}
    count = len(runs) * len(seeds)
    with progress_bar(count, 0, "run", quiet=False) as bar, np.errstate(all="ignore"):
        for trial, measures in runs.items():
            for seed in seeds:
                measures.append(trial(seed))
                if bar:
                    bar.update()
    curves: Curves = {letter: {} for letter in panels}
    for letter, panel in panels.items():
        for label, trial in panel.trials.items():
            rows = np.array([measures[panel.measure] for measures in runs[trial]])
            curves[letter][label] = rows[:, : len(panel.x.values)]
    return curves


def estimate(panel: Panel, curves: Array) -> Estimate:
    """Return the table's entry for one label's (seeds, x) curves."""
    values = (panel.summary or MEAN).of(curves)
    if panel.median:
        return Estimate(*np.percentile(values, [50, 25, 75]).tolist())
    return mean_interval(values)


def table(experiment: Experiment, curves: Curves) -> list[str]:
    lines = [
        f"Means over {experiment.seeds} seeds with 95% intervals, unless a heading says otherwise."
    ]
    for letter, panel in panels_of(experiment).items():
        if not panel.summary:
            continue
        lines += ["", f"({letter}) {panel.title}: {panel.measure}, {panel.summary.words}"]
        if panel.median:
            lines[-1] += "; the median seed, and the middle half"
        for label, rows in curves[letter].items():
            line = f"  {label:<23}{estimate(panel, rows).text('.4g')}"
            if panel.summary is BEST:
                line += f" at η {panel.x.values[lowest_point(rows)]:.2g}"
            lines.append(line)
    return lines


def draw(experiment: Experiment, curves: Curves, seed: int) -> Figure:
    """Return the figure. Its sketches show one seed."""
    figure, all_axes = new_figure(len(experiment.rows), len(experiment.rows[0]))
    for letter, axes, panel in zip(LETTERS, all_axes, experiment.panels):
        if isinstance(panel, Panel):
            draw_panel(axes, panel, curves[letter])
        else:
            panel(axes, seed)
    letter_the_panels(figure)
    return figure


def starts_as_recorded(name: str, results: dict) -> bool:
    """Say whether the recorded seed gives the recorded first value, if the experiment has one."""
    starts = EXPERIMENTS[name].starts
    with contextlib.suppress(TypeError, KeyError, OverflowError):
        again = (start(results["seed"]) for start in starts)
        return not starts or any(abs(x - results["first"]) <= ROUNDING * abs(x) for x in again)
    return False
