"""Student's t interval for a mean, which both evaluation and comparison report."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array

LEVEL = 0.95


class Estimate(NamedTuple):
    """A value with its 95% interval, or with None where there is too little data for one."""

    value: float
    low: float | None = None
    high: float | None = None

    def text(self, style: str = ".4g") -> str:
        interval = "" if self.low is None else f" [{self.low:{style}}, {self.high:{style}}]"
        return f"{self.value:{style}}{interval}"

    def within(self, least: float, most: float) -> "Estimate":
        """Return it with its interval cut off at these two ends."""
        if self.low is None or self.high is None:
            return self
        return Estimate(self.value, max(self.low, least), min(self.high, most))

    def lies_within(self, least: float, most: float) -> bool:
        """Say whether it has an interval, and all of that is between these two ends."""
        if self.low is None or self.high is None:
            return False
        return least < self.low and self.high < most

    def negated(self) -> "Estimate":
        if self.low is None or self.high is None:
            return Estimate(-self.value)
        return Estimate(-self.value, -self.high, -self.low)


def half_width(standard_deviation: Any, n: int, level: float = LEVEL) -> Any:
    """Of the interval for the mean of n >= 2 independent values."""
    from scipy.special import stdtrit  # It is slow to load, and a plain run never gets here.

    return stdtrit(n - 1, (1 + level) / 2) * standard_deviation / np.sqrt(n)


def mean_interval(values: Array) -> Estimate:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    half = float(half_width(np.std(values, ddof=1), len(values)))
    return Estimate(mean, mean - half, mean + half)


class Band(NamedTuple):
    """This is a mean curve, with the ends of its 95% interval at each point."""

    mean: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, estimates: Iterable[Estimate]) -> "Band":
        """Return the band through these estimates. Where one has no interval, it has no width."""
        rows = [[found.value] * 3 if found.low is None else list(found) for found in estimates]
        return cls(*np.array(rows).T)


def mean_band(
    runs: Array, geometric: bool = False, interval: Callable[[Array], Estimate] = mean_interval
) -> Band:
    """Return the band of (runs, points) values. Without an interval, it has no width.

    `interval` gives the estimate at one point. With `geometric`, it is given the logarithms.
    """
    values = np.log(runs) if geometric else np.asarray(runs)
    band = Band.of(interval(at_one_point) for at_one_point in values.T)
    return Band(*np.exp(band)) if geometric else band
