"""Make the panels that show training: the returns, and the figures that explain them."""

from dataclasses import dataclass, field

import numpy as np

from agents.episodes import Array
from rlopt.intervals import mean_band
from rlopt.playground.curves import WATCHED, Curve, ends_of
from rlopt.playground.panels import Axis, Line, Panel, axis_around
from rlopt.playground.scenes import Trainee

# These hold the returns of the tasks on offer, so that their axes need never move.
RETURNS = {
    "CartPole-v1": (0, 520),
    "Acrobot-v1": (-520, 0),
    "Pendulum-v1": (-2000, 0),
    "MountainCarContinuous-v0": (-100, 100),
    "FrozenLake-v1": (0, 1),
}
DIAGNOSTICS = {
    "kl": (
        "Change of the policy",
        "One update's KL divergence. 1 is a leap.",
        Axis("", 1e-6, 100, is_log=True),
    ),
    "gradient_norm": (
        "Length of the gradient",
        "Signal and noise together. A batch of equal returns may give 0.",
        Axis("", 1e-4, 1e4, is_log=True),
    ),
    "entropy": (
        "Entropy",
        "How random the actions are. Low means little exploring.",
        Axis("", 0, 1),
    ),
}


@dataclass
class Team:
    """This is a trainee with the curves of its seeds so far."""

    trainee: Trainee
    colour: str
    is_earlier: bool
    curves: list[Curve] = field(default_factory=list)

    @property
    def returns(self) -> Array:
        """Return the (seeds, episodes) returns."""
        return np.array([curve.returns for curve in self.curves])

    @property
    def endings(self) -> Array:
        """Return each seed's mean return over its last 100 episodes."""
        return self.returns[:, -100:].mean(axis=1)

    @property
    def n_diverged(self) -> int:
        return sum(curve.diverged for curve in self.curves)


def returns_panel(teams: list[Team]) -> Panel:
    seeds = []
    means = []
    for team in teams:
        ends = ends_of(team.trainee)
        starts = np.append(0, ends[:-1])
        points = np.add.reduceat(team.returns, starts, axis=1) / (ends - starts)
        if team.is_earlier:
            mean = points.mean(axis=0)
            means.append(Line("curve", team.colour, ends, mean, is_dashed=True, is_earlier=True))
            continue
        mean, low, high = mean_band(points)
        seeds += [Line("seed", team.colour, ends, of_a_seed) for of_a_seed in points]
        outline = np.append(ends, ends[::-1]), np.append(low, high[::-1])
        seeds.append(Line("band", team.colour, *outline))
        means.append(Line("curve", team.colour, ends, mean))

    trainee = teams[-1].trainee
    y = _returns(trainee, seeds + means)
    n_seeds = len(teams[-1].curves)
    note = (
        f"Thin lines are the {n_seeds} seeds. The thick one is their mean, with its 95% interval."
    )
    return Panel("returns", "Return", note, _episodes(trainee), y, seeds + means)


def endings_panel(teams: list[Team]) -> Panel:
    ranks = 1 + np.arange(len(teams[-1].curves))
    lines = [
        Line(
            "path",
            team.colour,
            ranks,
            np.sort(team.endings),
            is_dashed=team.is_earlier,
            is_earlier=team.is_earlier,
        )
        for team in teams
    ]
    x = Axis("seeds, from the worst to the best", 0, len(ranks) + 1)
    y = _returns(teams[-1].trainee, lines)
    note = "Its mean return over the last 100 episodes."
    return Panel("endings", "Where each seed ended", note, x, y, lines)


def diagnostic_panel(name: str, teams: list[Team]) -> Panel:
    """Average a figure over the watched seeds. What is too small for a log axis lies at its end."""
    title, note, y = DIAGNOSTICS[name]
    lines = []
    for team in teams:
        watched = np.array([curve.figures[name] for curve in team.curves[:WATCHED]])
        n_known = np.isfinite(watched).sum(axis=0)  # A seed that has diverged has no figures.
        mean = np.nansum(watched, axis=0) / np.where(n_known > 0, n_known, np.nan)
        if y.is_log:
            mean = np.clip(mean, y.low, y.high)
        ends = ends_of(team.trainee)
        lines.append(
            Line(
                "curve",
                team.colour,
                ends,
                mean,
                is_dashed=team.is_earlier,
                is_earlier=team.is_earlier,
            )
        )
    if not y.is_log:
        y = axis_around([np.array([y.low, y.high]), *(line.y for line in lines)])
    return Panel(name, title, note, _episodes(teams[-1].trainee), y, lines)


def _returns(trainee: Trainee, lines: list[Line]) -> Axis:
    if trainee.env in RETURNS:
        return Axis("", *RETURNS[trainee.env])
    return axis_around([line.y for line in lines])


def _episodes(trainee: Trainee) -> Axis:
    return Axis("episodes", 0, trainee.episodes)
