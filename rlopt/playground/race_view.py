"""Make a race's figure, and the table of each rule's numbers at every step."""

from dataclasses import replace
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.playground.answers import Answer
from rlopt.playground.landscapes import LANDSCAPES
from rlopt.playground.panels import Figure, Key, baseline_in_words, key_for
from rlopt.playground.race import Path
from rlopt.playground.race_panels import PANELS
from rlopt.playground.race_summary import summary_of
from rlopt.playground.rules import beta_of, equations_of, in_signs
from rlopt.playground.runners import Runner, runners_of
from rlopt.playground.scenes import Race, Racer, script_for


def figure_of(scene: Race) -> Figure:
    runners = runners_of(scene)
    panels = [PANELS[name](scene, runners) for name in scene.panels]
    keys = [_key(runner, runners) for runner in runners]
    return Figure(f"Paths on {scene.landscape}", panels, keys)


def answer(scene: Race, with_relief: bool) -> Answer:
    """Return all that the page shows. The relief is large, so a page asks for it only once."""
    figure = figure_of(scene)
    if not with_relief:
        figure.panels = [replace(panel, relief=None) for panel in figure.panels]
    runners = runners_of(scene)
    present = [runner for runner in runners if not runner.is_earlier]
    completed = replace(scene, racers=tuple(runner.racer for runner in present))
    return {
        "figure": figure,
        "landscape": scene.landscape,
        "steps": scene.steps,
        "rules": [_row(runner, runners, scene) for runner in present],
        "values": _values(present),
        "script": script_for(completed),
    }


def _values(runners: list[Runner]) -> dict[str, Any]:
    """Return what the controls are to show, which the address may have left open."""
    values: dict[str, Any] = {}
    for runner in runners:
        racer = runner.racer
        values["start"] = " ".join(map(str, racer.start))
        values[f"colour.{racer.label}"] = runner.colour
        values["batch"] = racer.batch or "exact"
        values[f"lr.{racer.label}"] = racer.lr
        if racer.beta is not None:
            values[f"beta.{racer.label}"] = racer.beta
    return values


def _key(runner: Runner, runners: list[Runner]) -> Key:
    racer = runner.racer
    facts = [f"step size {racer.lr:g}"]
    if beta := beta_of(racer.opt):
        sign = "β₁" if beta.name in ("beta1", "b1") else "β"
        facts.append(f"{sign} = {racer.beta:g}")
    if runner.path.diverged:
        facts.append("diverged")
    everyones = [_circumstances(other.racer) for other in runners]
    return key_for(
        racer.label, runner.colour, runner.is_earlier, facts, _circumstances(racer), everyones
    )


def _circumstances(racer: Racer) -> dict[str, str]:
    return {
        "batch": f"batch of {racer.batch}" if racer.batch else "exact gradient",
        "baseline": baseline_in_words(racer.baseline or "leave-one-out"),
    }


def _row(runner: Runner, runners: list[Runner], scene: Race) -> dict[str, Any]:
    """Return a rule's line in the table. Row k of each column is for the moment after step k."""
    path = runner.path
    landscape = LANDSCAPES[scene.landscape]
    gradient = "g = −gradient" if landscape.is_descended else "gradient g"
    columns = [
        _column(f"state {in_signs(name)}", "The rule keeps this for its next step.", values)
        for name, values in _states(path).items()
    ]
    columns += [
        _column(gradient, "What the rule was given for this step.", _from_step_1(path.gradients)),
        _column("step", "How far each parameter moved.", _from_step_1(path.moves)),
        _column("effective rate", "The step over the gradient.", _from_step_1(path.rates)),
        _column("θ after the step", "Where this step has led.", path.points),
        _column(landscape.height, "The height at this point.", path.heights[:, None]),
    ]
    return {
        "label": runner.racer.label,
        "colour": runner.colour,
        "equations": equations_of(path.optimizer),
        "diverged_at": len(path.points) if path.diverged else None,
        "columns": columns,
        "summary": summary_of(runner, runners, scene),
    }


def _column(title: str, about: str, values: Array) -> dict[str, Any]:
    return {"title": title, "about": about, "values": values}


def _from_step_1(values: Array) -> Array:
    """Add an empty row for the moment before the first step."""
    return np.vstack([np.full(values.shape[1], np.nan), values])


def _states(path: Path) -> dict[str, Array]:
    """Return each variable of the last state, through all the steps in which it had that size."""
    last = path.states[-1] if path.states else {}
    tables = {}
    for name, final in last.items():
        table = np.full((len(path.points), len(final)), np.nan)
        for step, state in enumerate(path.states, start=1):
            if len(state.get(name, ())) == len(final):
                table[step] = state[name]
        tables[name] = table
    return tables
