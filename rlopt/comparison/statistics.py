"""Intervals and tests, on (seeds, tasks) scores.

Runs that share a tuning share its luck. So they form a group, and the independent unit is a group
on one task. Where nothing was tuned, each seed is a group.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import bdtr, betaincinv, stdtr, stdtrit

from agents.episodes import Array
from rlopt.intervals import LEVEL, Estimate

TAIL = (1 - LEVEL) / 2
ALPHA = 0.05  # the chance of calling any equal pair different, over all pairs together
BOOTSTRAP_FROM = 8  # runs
RESAMPLES = 2000
# Skewness g moves the 97.5% point of Student's statistic by about g (2 * 1.96^2 + 1) / 6. The
# samples that miss are those that show too little of it, so twice that is allowed for.
SKEW = 2 * (2 * 1.96**2 + 1) / 6
MOST_GROUPS = 200  # in a bootstrap; more seeds than this are resampled in that many groups
TRIMMED = 8  # Of so many tunings, the best one and the worst one are left out of a score.

Statistic = Callable[[Array, Array], Array]  # of scores, under each of (resamples, *shape) counts

# This is each seed's group. A number n puts seed k in group k % n, and None puts each in its own.
Groups = Array | int | None


class Mean(NamedTuple):
    """A mean with Student's t interval, lengthened on the side to which the scores are skewed."""

    value: float
    error: float
    freedom: float  # degrees of freedom; 0 if there is nothing to measure the error by
    skew: float  # that lengthening, in errors, and negative if it is downwards

    @classmethod
    def of(cls, scores: Array, groups: Groups = None) -> Self:
        scores = np.asarray(scores, float).reshape(len(scores), -1)
        n = len(scores)
        value = float(scores.mean())
        sums = group_sums(scores - scores.mean(axis=0), groups) / scores.size
        units = len(sums)
        if units < 2:
            return cls(value, 0, 0, 0)
        # A few groups can agree by chance, but the error is never less than the seeds' own.
        least = scores.var(axis=0, ddof=1) * n / scores.size**2
        variances = np.maximum(least, (sums**2).sum(axis=0) * units / (units - 1))
        error = float(np.sqrt(variances.sum()))
        if error <= 1e-14 * abs(value):
            return cls(value, 0, units - 1, 0)
        freedom = (units - 1) / ((variances / error**2) ** 2).sum()  # Satterthwaite's
        unbiased = units**2 / ((units - 1) * (units - 2)) if units > 2 else 0
        skewness = ((sums / error) ** 3).sum() * unbiased
        return cls(value, error, float(freedom), float(SKEW * skewness))

    @classmethod
    def trimmed(cls, scores: Array, groups: Groups, minus: Array | None = None) -> Self:
        """Return the mean of each task's tunings but their best and their worst eighth.

        With `minus`, it is the difference of two such means. The error is Yuen's (1974).
        """
        units = count_of(groups, len(scores))
        cut = 0 if groups is None else units // TRIMMED
        if not cut:
            return cls.of(scores if minus is None else scores - minus, groups)
        values = _stand_ins(scores, groups, cut)
        if minus is not None:
            values = values - _stand_ins(minus, groups, cut)
        found = cls.of(values)
        return found._replace(freedom=found.freedom * (units - 2 * cut - 1) / (units - 1))

    def estimate(self, risk: float = ALPHA) -> Estimate:
        """Return it with an interval that misses the truth with this probability."""
        if not self.freedom:
            return Estimate(self.value)
        t = stdtrit(self.freedom, 1 - risk / 2)
        ends = self.value + self.error * np.array([min(self.skew, 0) - t, max(self.skew, 0) + t])
        return Estimate(self.value, *ends.tolist())

    def wary_estimate(self, risk: float = ALPHA) -> Estimate:
        """Return an interval that allows on both sides for failures which no unit happens to show.

        Each side is lengthened at least as exponential luck, whose skewness is 2, asks for.
        """
        least = SKEW / np.sqrt(self.freedom + 1)
        downwards = self._replace(skew=min(self.skew, -least)).estimate(risk)
        upwards = self._replace(skew=max(self.skew, least)).estimate(risk)
        return Estimate(self.value, downwards.low, upwards.high)

    def p_value(self) -> float | None:
        """Two-sided, that the mean is 0. It is under 0.05 just when the interval excludes 0."""
        if not self.freedom or not self.error:
            return float(self.value == 0) if self.freedom else None
        z = abs(self.value) / self.error - abs(self.skew) * (self.skew * self.value < 0)
        return float(2 * stdtr(self.freedom, -max(0, z)))


def mean(scores: Array, groups: Groups = None) -> Estimate:
    """Return one contender's mean. A tuning can fail but cannot overshoot, so it is wary below."""
    found = Mean.of(scores, groups)
    if groups is None:
        return found.estimate()
    return found.estimate()._replace(low=found.wary_estimate().low)


def trimmed_mean(scores: Array, groups: Groups = None) -> Estimate:
    """Return one contender's score, which is its plain mean if there are too few tunings to cut."""
    if groups is None or count_of(groups, len(scores)) < TRIMMED:
        return mean(scores, groups)
    return Mean.trimmed(scores, groups).estimate()


def _stand_ins(scores: Array, groups: Groups, cut: int) -> Array:
    """Return (groups, tasks) numbers whose plain mean and error are those of the trimmed mean."""
    scores = scores.reshape(len(scores), -1)
    means = group_sums(scores, groups) / group_sums(np.ones_like(scores), groups)
    kept = np.sort(means, axis=0)[cut:-cut]
    winsorized = means.clip(kept[0], kept[-1])
    stretch = np.sqrt(len(means) * (len(means) - 1) / (len(kept) * (len(kept) - 1)))
    return kept.mean(axis=0) + stretch * (winsorized - winsorized.mean(axis=0))


def group_of_each(groups: Groups, seeds: int) -> Array:
    if isinstance(groups, np.ndarray):
        return groups
    return np.arange(seeds) % (groups or seeds)


def count_of(groups: Groups, seeds: int) -> int:
    return int(group_of_each(groups, seeds).max()) + 1


def group_sums(values: Array, groups: Groups) -> Array:
    """Return (groups, tasks) sums of (seeds, tasks) values."""
    if groups is None:
        return values
    members = group_of_each(groups, len(values))
    return np.array([np.bincount(members, column) for column in values.T]).T


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction for testing several pairs at once."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    return list(np.minimum(1, np.maximum.accumulate(scaled))[np.argsort(order)].tolist())


def interquartile_mean(scores: Array, groups: Groups = None) -> Estimate:
    """The mean of all runs but the lowest and the highest quarter, each rounded down."""
    return Bootstrap.of(middle_half, scores, groups).estimate()


def median(scores: Array, groups: Groups = None) -> Estimate:
    """Of the tasks' means."""
    return Bootstrap.of(lambda *s: np.median(_task_means(*s), axis=1), scores, groups).estimate()


def optimality_gap(scores: Array, groups: Groups = None) -> Estimate:
    """How far runs fall short of 1, on average."""
    gaps = 1 - np.minimum(scores, 1)
    return Bootstrap.of(lambda *s: _task_means(*s).mean(axis=1), gaps, groups).estimate()


def profile(scores: Array, levels: Array, groups: Groups = None) -> "Bootstrap":
    """The share of runs that score above each level."""

    def shares(scores: Array, counts: Array) -> Array:
        weights = counts / counts.sum(axis=1, keepdims=True) / scores.shape[1]
        return weights.reshape(len(counts), -1) @ (scores.reshape(-1, 1) > levels)

    return Bootstrap.of(shares, scores, groups)


def middle_half(scores: Array, counts: Array) -> Array:
    order = np.argsort(scores, axis=None)
    ranks = counts.reshape(len(counts), -1)[:, order].cumsum(axis=1)
    total, cut = ranks[:, -1:], ranks[:, -1:] // 4
    kept = np.diff(ranks.clip(cut, total - cut), prepend=cut)
    return kept @ scores.ravel()[order] / kept.sum(axis=1)


def _task_means(scores: Array, counts: Array) -> Array:
    return (counts * scores).sum(axis=1) / counts.sum(axis=1)


class Bootstrap(NamedTuple):
    """Stratified: on each task, whole groups are drawn with replacement."""

    value: Array
    resampled: Array
    groups: int
    freedom: float  # 0 if there are too few runs

    @classmethod
    def of(cls, statistic: Statistic, scores: Array, groups: Groups = None) -> Self:
        """Scores of the same shape get the same draws, so results can be subtracted."""
        scores = np.asarray(scores, float).reshape(len(scores), -1)
        (n, tasks), value = scores.shape, statistic(scores, np.ones((1, *scores.shape), int))[0]
        members = group_of_each(groups, n) % MOST_GROUPS
        units = count_of(members, n)
        if units < 2 or scores.size < BOOTSTRAP_FROM:
            return cls(value, np.empty(0), units, 0)
        picks = np.random.default_rng(0).integers(units, size=(RESAMPLES * tasks, units))
        picks += units * np.arange(len(picks))[:, None]
        draws = np.bincount(picks.ravel(), minlength=picks.size).reshape(-1, tasks, units)
        chunks = np.array_split(draws.swapaxes(1, 2), min(RESAMPLES, 1 + scores.size // 100))
        resampled = [statistic(scores, some[:, members]) for some in chunks]
        return cls(value, np.concatenate(resampled), units, Mean.of(scores, members).freedom)

    @property
    def error(self) -> Array:
        return self.resampled.std(axis=0) * np.sqrt(self.groups / (self.groups - 1))

    def minus(self, other: Self) -> Self:
        gaps = self.value - other.value, self.resampled - other.resampled
        return type(self)(*gaps, self.groups, min(self.freedom, other.freedom))

    def p_value(self) -> float | None:
        error = float(self.error) if self.freedom else 0
        return Mean(float(self.value), error, self.freedom, 0).p_value()

    def bounds(self) -> tuple[Array, Array]:
        """The percentile interval. Few groups make that too short, so it is at least Student's."""
        low, high = np.quantile(self.resampled, [TAIL, 1 - TAIL], axis=0)
        half = stdtrit(self.freedom, 1 - TAIL) * self.error
        return np.minimum(low, self.value - half), np.maximum(high, self.value + half)

    def estimate(self) -> Estimate:
        return Estimate(float(self.value), *map(float, self.bounds() if self.freedom else ()))


def improvement(a: Array, b: Array, groups: Groups = None) -> Estimate:
    """The probability that a run of a beats a run of b on the same task, with a tie as half. Its
    error is that of each seed's placement among the other's runs."""

    def beaten(ours: Array, theirs: Array) -> Array:
        ranks = [np.searchsorted(np.sort(theirs), ours, side) for side in ("left", "right")]
        return np.mean(ranks, axis=0) / len(theirs)

    tasks = list(zip(a.reshape(len(a), -1).T, b.reshape(len(b), -1).T))
    wins = np.array([beaten(x, y) for x, y in tasks]).T
    losses = np.array([beaten(y, x) for x, y in tasks]).T
    return Mean.of(wins - losses + losses.mean(axis=0), groups).estimate().within(0, 1)


def share(hits: Array, groups: Groups = None) -> Estimate:
    """With Clopper and Pearson's interval, on as many independent runs as these are worth."""
    value, n = float(hits.mean()), _effective_size(hits, groups)
    if len(hits) < 2:
        return Estimate(value)
    low = betaincinv(value * n, (1 - value) * n + 1, TAIL) if value else 0
    high = betaincinv(value * n + 1, (1 - value) * n, 1 - TAIL) if value < 1 else 1
    return Estimate(value, float(low), float(high))


def censored_median(times: Sequence[float | None], groups: Groups = None) -> Estimate:
    """None is a run that never got there. It counts as slower than all that did, so a value or a
    bound can be infinite. The interval is the one from order statistics."""
    values = np.array([np.inf if time is None else time for time in times])
    ordered, middle = np.sort(values), float(np.median(values))
    n = max(1, int(_effective_size(values < middle, groups) + 1e-6))
    outside = int((bdtr(np.arange(n), n, 0.5) <= TAIL).sum()) * len(values) // n
    bounds = (float(ordered[outside - 1]), float(ordered[-outside])) if outside else ()
    return Estimate(middle, *bounds)


def _effective_size(hits: Array, groups: Groups) -> float:
    """The effective sample size."""
    grouped, alone = (Mean.of(hits.astype(float), count) for count in (groups, None))
    if not grouped.error:
        return len(hits)
    grouped_t, alone_t = stdtrit([grouped.freedom, alone.freedom], 1 - TAIL)
    return float(len(hits) * (alone.error * alone_t / (grouped.error * grouped_t)) ** 2)
