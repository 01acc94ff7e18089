"""Sum up a race in a few numbers, before and after the last change.

A race's table usually shows its last step. That can contradict the picture: one step of a noisy
race is mostly luck, and Adam's bias correction acts at the start. So a race with a panel about
either of those gets this summary in its table instead.
"""

import numpy as np

from rlopt.playground.landscapes import LANDSCAPES
from rlopt.playground.race_panels import typical_error
from rlopt.playground.runners import Runner
from rlopt.playground.scenes import Race

Cells = dict[str, str]  # by the column's title


def summary_of(runner: Runner, runners: list[Runner], scene: Race) -> dict[str, Cells]:
    """Return a rule's rows, "before" and "now". A race that needs no summary gets none."""
    earlier = [other for other in runners if other.is_earlier]
    if len(runners) - len(earlier) > 1:  # A single rule is compared with whichever it replaced.
        earlier = [other for other in earlier if other.racer.label == runner.racer.label]
    rows = {}
    if len(earlier) == 1:
        rows["before"] = _cells(earlier[0], scene)
    rows["now"] = _cells(runner, scene)
    return rows if rows["now"] else {}


def _cells(runner: Runner, scene: Race) -> Cells:
    cells = {}
    if "turn" in scene.panels:
        turns = np.concatenate([path.turns for path in runner.paths])
        lengths = np.concatenate([path.lengths for path in runner.paths])
        cells["mean turn"] = f"{turns.mean():.0f}°" if turns.size else "–"
        cells["mean length of a step"] = f"{lengths.mean():.2g}" if lengths.size else "–"
    if "stride" in scene.panels and runner.path.strides.size:
        cells["first step ÷ step size"] = f"{runner.path.strides[0]:.1f}"
        cells["longest step ÷ step size"] = f"{runner.path.strides.max():.1f}"
    if "estimates" in scene.panels:
        height = LANDSCAPES[scene.landscape].height
        ends = [path.heights[-1] for path in runner.paths]
        cells["typical error of an estimate"] = f"{typical_error(scene, runner.racer):.3g}"
        cells[f"final {height}, mean of the runs"] = f"{np.mean(ends):.3g}"
    return cells
