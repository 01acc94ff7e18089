"""Put the contenders in order, and say which of them lead and which pairs are still in doubt."""

from collections.abc import Sequence
from functools import cached_property

from rlopt.comparison import statistics
from rlopt.comparison.pairs import Pair, Rules, every_pair, pairs_against
from rlopt.comparison.samples import Sample, side_by_side
from rlopt.intervals import Estimate


class Judgement:
    def __init__(self, samples: Sequence[Sample], rules: Rules) -> None:
        self.rules = rules
        self.as_played = {sample.label: sample for sample in samples}
        self.samples = {sample.label: sample for sample in side_by_side(samples, rules.metric)}
        self.is_tuned = any(sample.is_tuned for sample in samples)
        self.scores = {label: self._score(sample) for label, sample in self.samples.items()}

        # A contender that diverged in every run comes last, since it never leaves a policy.
        self.ranked = sorted(
            self.samples,
            key=lambda label: (self.samples[label].failed.all(), -self.scores[label].value),
        )

    @property
    def pivot(self) -> str:
        """Return the contender with which the others are compared: as named, or else the best."""
        return self.rules.against or self.ranked[0]

    @cached_property
    def pairs(self) -> list[Pair]:
        if self.rules.against:
            return pairs_against([self.as_played[label] for label in self.ranked], self.rules)
        return self._every_pair

    @cached_property
    def contrasts(self) -> dict[str, Pair]:
        """Return each other contender's pair with the pivot, from the best of them to the worst."""
        with_the_pivot = [pair for pair in self.pairs if self.pivot in pair.labels]
        return {pair.other_than(self.pivot): pair for pair in with_the_pivot}

    @property
    def doubts(self) -> list[Pair]:
        """Return the undecided pairs that matter, and that more runs could decide."""
        return [
            pair
            for pair in self.contrasts.values()
            if pair.outcome == "undecided"
            and not any(self.samples[label].failed.all() for label in pair.labels)
        ]

    @property
    def leaders(self) -> list[str]:
        """Return the best, and those shown to be equivalent to it. None is below a beaten one."""
        best, *others = self.ranked
        if self.samples[best].failed.all():
            return []
        pairs = self.pairs if best == self.pivot else self._every_pair
        beaten = {pair.behind for pair in pairs if pair.outcome == "better"}
        equivalent = {
            pair.other_than(best)
            for pair in pairs
            if best in pair.labels and pair.outcome == "equivalent"
        }
        leaders = [best]
        for label in others:
            if label in beaten:
                break
            if label in equivalent:
                leaders.append(label)
        return leaders

    @cached_property
    def _every_pair(self) -> list[Pair]:
        return every_pair([self.samples[label] for label in self.ranked], self.rules)

    def _score(self, sample: Sample) -> Estimate:
        groups = self.rules.groups(sample.seeds, self.is_tuned)
        mean = statistics.trimmed_mean if self.rules.trims else statistics.mean
        return sample.possible(mean(sample.scores, groups))
