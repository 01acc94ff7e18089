"""Each function here makes one panel of a race. Its axes do not depend on the sliders."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.playground.landscapes import LANDSCAPES, LARGEST_BATCH, Sampling
from rlopt.playground.offer import RACE_DEFAULTS
from rlopt.playground.panels import Axis, Line, Mark, Panel
from rlopt.playground.race import Path
from rlopt.playground.relief import relief_of
from rlopt.playground.runners import Runner, is_on_the_map
from rlopt.playground.scenes import Race, Racer

N_ESTIMATES = 60


def map_panel(scene: Race, runners: list[Runner]) -> Panel:
    landscape = LANDSCAPES[scene.landscape]
    left, right, bottom, top = landscape.window
    note = "Each dot is one step. You can drag the start."
    if scene.seeds > 1:
        note = f"These are {scene.seeds} runs, on different seeds."
    if not landscape.has_exact_gradient and any(runner.racer.batch is None for runner in runners):
        note = f"It has no exact gradient, so these are batches of {LARGEST_BATCH}."
    x = Axis(landscape.axes[0], left, right)
    y = Axis(landscape.axes[1], bottom, top)
    panel = Panel("map", landscape.title, note, x, y, relief=relief_of(scene.landscape))

    best = "minimum" if landscape.is_descended else "best on this map"
    panel.marks = [Mark("optimum", *point, best) for point in landscape.optima()]
    for runner in runners:
        for path in runner.paths:
            kind = "path" if len(runner.paths) == 1 else "trail"
            label = "ended here before" if runner.is_earlier and _has_room(path, scene) else ""
            x_values, y_values = _until_it_leaves(path, scene.landscape).T
            panel.lines.append(_line(runner, kind, x_values, y_values, label=label))
        if not runner.is_earlier and scene.seeds == 1:
            panel.marks += _exit(runner, scene.landscape)
    if scene.racers:
        panel.marks.append(Mark("start", *scene.racers[0].start, "start"))
    return panel


def height_panel(scene: Race, runners: list[Runner]) -> Panel:
    landscape = LANDSCAPES[scene.landscape]
    low, high = RACE_DEFAULTS[scene.landscape]["heights"]
    y = Axis("", low, high, is_log=landscape.is_descended)
    if landscape.is_descended:
        panel = Panel("height", "Loss", "Lower is better.", _steps(scene), y)
    else:
        panel = Panel("height", "Return", "Higher is better.", _steps(scene), y)
    panel.lines = _curves(runners, lambda path: path.heights, y, first_step=0)
    return panel


def length_panel(scene: Race, runners: list[Runner]) -> Panel:
    low, high = RACE_DEFAULTS[scene.landscape]["lengths"]
    y = Axis("", low, high, is_log=True)
    panel = Panel("length", "Length of each step", "How far the point moved.", _steps(scene), y)
    panel.lines = _curves(runners, lambda path: path.lengths, y, first_step=1)
    return panel


def speed_panel(scene: Race, runners: list[Runner]) -> Panel:
    note = "How far each step goes in x, towards the minimum."
    y = Axis("", -0.03, 0.17)
    panel = Panel("speed", "Speed along the floor", note, _steps(scene), y)
    panel.lines = _curves(runners, lambda path: path.moves[:, 0], y, first_step=1)
    return panel


def stride_panel(scene: Race, runners: list[Runner]) -> Panel:
    note = "At 1, a step in x is as long as the step size."
    y = Axis("", 0, 7)
    panel = Panel("stride", "Step in x ÷ step size", note, _steps(scene), y)
    panel.lines = [Line("guide", "ink", np.array([0, scene.steps]), np.ones(2))]
    panel.lines += _curves(runners, lambda path: path.strides, y, first_step=1)
    return panel


def across_panel(scene: Race, runners: list[Runner]) -> Panel:
    _, _, bottom, top = LANDSCAPES[scene.landscape].window
    y = Axis("", bottom, top)
    note = "This is y. The floor is at 0."
    panel = Panel("across", "Position across the ravine", note, _steps(scene), y)
    panel.lines = _curves(runners, lambda path: path.points[:, 1], y, first_step=0)
    return panel


def rate_panel(scene: Race, runners: list[Runner]) -> Panel:
    note = "Each parameter's step, over its gradient."
    y = Axis("", 1e-3, 0.3, is_log=True)
    panel = Panel("rate", "Effective rate", note, _steps(scene), y)
    for runner in runners:
        steps = 1 + np.arange(len(runner.path.rates))
        of_x, of_y = runner.path.rates.T
        if np.allclose(of_x, of_y):
            panel.lines.append(_line(runner, "curve", steps, of_x, 1, label="one rate for both"))
        else:
            panel.lines.append(_line(runner, "curve", steps, of_x, 1, label="rate of x"))
            panel.lines.append(
                _line(runner, "curve", steps, of_y, 1, label="rate of y", is_dashed=True)
            )
    return panel


def rate_of_x_panel(scene: Race, runners: list[Runner]) -> Panel:
    note = "The step in x, over the gradient in x."
    y = Axis("", 1e-4, 1, is_log=True)
    panel = Panel("rate-of-x", "Effective rate along the floor", note, _steps(scene), y)
    panel.lines = _curves(runners, lambda path: path.rates[:, 0], y, first_step=1)
    return panel


def turn_panel(scene: Race, runners: list[Runner]) -> Panel:
    note = "In degrees: 0 is straight on, and 180 is back."
    y = Axis("", 0, 180)
    panel = Panel("turn", "How sharply the path turns", note, _steps(scene), y)
    panel.lines = _curves(runners, lambda path: path.turns, y, first_step=2)
    return panel


def side_panel(scene: Race, runners: list[Runner]) -> Panel:
    """Cut the landscape along the line from the start to the optimum."""
    landscape = LANDSCAPES[scene.landscape]
    optimum = np.array(landscape.optima()[0])
    start = scene.racers[0].start if scene.racers else optimum
    angle = np.arctan2(optimum[1] - start[1], optimum[0] - start[0])
    direction = np.array([np.cos(angle), np.sin(angle)])
    reach = 0.55 * (landscape.window[1] - landscape.window[0])
    distances = np.linspace(-reach, reach, 81)
    heights = [landscape.sample(optimum + way * direction, Sampling())[0] for way in distances]

    x = Axis("distance from the minimum", -reach, reach)
    y = Axis(landscape.height, -0.1 * max(heights), max(heights))
    note = "A cut along the path. Each dot is one step."
    panel = Panel("side", "Seen from the side", note, x, y)
    panel.lines = [Line("guide", "ink", distances, np.array(heights))]
    for runner in runners:
        along = (runner.path.points - optimum) @ direction
        panel.lines.append(_line(runner, "path", along, runner.path.heights))
        panel.marks = [Mark("start", along[0], runner.path.heights[0], "start")]
    panel.marks.append(Mark("optimum", 0, landscape.sample(optimum, Sampling())[0], "minimum"))
    return panel


def estimates_panel(scene: Race, runners: list[Runner]) -> Panel:
    """Draw many estimates of the first gradient, and a ring at their root mean square error."""
    start = scene.racers[0].start if scene.racers else (0, 0)
    # The scale comes from one fixed way of sampling, so that it holds still as the batch changes.
    usual = _estimates(scene.landscape, start, batch=4, baseline=None)
    reach = 1.15 * np.quantile(np.hypot(*usual.T), 0.9) or 1
    axis = Axis("", -reach, reach)
    title = f"{N_ESTIMATES} estimates of the first gradient"
    note = "Each dot is one batch's estimate. The arrow is the true gradient, and the ring "
    note += "is the typical error."
    panel = Panel("estimates", title, note, axis, axis, is_to_scale=True)

    truth = _true_gradient(scene.landscape, start)
    by_sampling = {(runner.racer.batch, runner.racer.baseline): runner for runner in runners}
    rings = []
    for (batch, baseline), runner in by_sampling.items():
        x, y = _estimates(scene.landscape, start, batch, baseline).T
        panel.lines.append(Line("rays", "estimate", x, y, is_earlier=runner.is_earlier))
        rings.append(_ring(truth, typical_error(scene, runner.racer), runner.is_earlier))
    panel.lines += rings
    panel.lines.append(Line("arrow", "ink", np.array([0, truth[0]]), np.array([0, truth[1]])))
    return panel


def typical_error(scene: Race, racer: Racer) -> float:
    """Return the root mean square error of this racer's estimates of the first gradient."""
    start = scene.racers[0].start if scene.racers else (0, 0)
    estimates = _estimates(scene.landscape, start, racer.batch, racer.baseline)
    errors = estimates - _true_gradient(scene.landscape, start)
    return float(np.sqrt(np.mean(np.sum(errors**2, axis=1))))


PANELS: dict[str, Callable[[Race, list[Runner]], Panel]] = {
    "map": map_panel,
    "height": height_panel,
    "length": length_panel,
    "speed": speed_panel,
    "stride": stride_panel,
    "across": across_panel,
    "turn": turn_panel,
    "rate": rate_panel,
    "rate-of-x": rate_of_x_panel,
    "side": side_panel,
    "estimates": estimates_panel,
}


@functools.lru_cache(64)
def _estimates(
    landscape: str, start: tuple[float, float], batch: int | None, baseline: str | None
) -> Array:
    sample = LANDSCAPES[landscape].sample
    samplings = [Sampling(batch, baseline, draw) for draw in range(N_ESTIMATES)]
    return np.array([sample(np.array(start, float), sampling)[1] for sampling in samplings])


@functools.lru_cache(64)
def _true_gradient(landscape: str, start: tuple[float, float]) -> Array:
    """Return the exact gradient. Where there is none, average a few of the largest batches."""
    sample = LANDSCAPES[landscape].sample
    gradients = [sample(np.array(start, float), Sampling(draw=draw))[1] for draw in range(8)]
    return np.mean(gradients, axis=0)


def _ring(centre: Array, radius: float, is_earlier: bool) -> Line:
    angles = np.linspace(0, 2 * np.pi, 61)
    x = centre[0] + radius * np.sin(angles)
    y = centre[1] + radius * np.cos(angles)
    return Line("ring", "ink", x, y, is_dashed=True, is_earlier=is_earlier)


def _has_room(path: Path, scene: Race) -> bool:
    """Say whether a label at this path's end would stand clear of the map's other labels."""
    landscape = LANDSCAPES[scene.landscape]
    distances = np.linalg.norm(path.points[-1] - landscape.optima(), axis=1)
    width = landscape.window[1] - landscape.window[0]
    return len(scene.racers) * scene.seeds == 1 and distances.min() > width / 8


def _until_it_leaves(path: Path, landscape: str) -> Array:
    """Return a path's points, without those that follow its last step off the map."""
    inside = np.flatnonzero(is_on_the_map(path, landscape))
    return path.points[: inside.max(initial=0) + 2]


def _exit(runner: Runner, landscape: str) -> list[Mark]:
    """Mark the last point on the map of a path that ends outside it."""
    is_inside = is_on_the_map(runner.path, landscape)
    if is_inside[-1] or not is_inside.any():
        return []
    last = np.flatnonzero(is_inside)[-1]
    x, y = runner.path.points[last]
    return [Mark("exit", x, y, f"off the map after step {last}", runner.colour)]


def _steps(scene: Race) -> Axis:
    return Axis("step", 0, scene.steps)


def _curves(
    runners: list[Runner], values_of: Callable[[Path], Array], y: Axis, first_step: int
) -> list[Line]:
    """Return a curve for each path. What is too small for a log axis lies along its bottom."""
    lines = []
    for runner in runners:
        for path in runner.paths:
            values = np.maximum(values_of(path), y.low) if y.is_log else values_of(path)
            steps = first_step + np.arange(len(values))
            kind = "curve" if len(runner.paths) == 1 else "seed"
            lines.append(_line(runner, kind, steps, values, first_step))
    return lines


def _line(runner: Runner, kind: Any, x: Array, y: Array, first_step: int = 0, **look: Any) -> Line:
    is_earlier = runner.is_earlier
    return Line(kind, runner.colour, x, y, is_earlier=is_earlier, first_step=first_step, **look)
