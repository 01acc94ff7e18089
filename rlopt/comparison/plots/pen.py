"""A pen holds what every plot of one comparison needs: the result, and how to draw its labels."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from rlopt.comparison.lettering import spelled, wrapped
from rlopt.comparison.plots.styles import line_styles
from rlopt.comparison.standings import Ranking
from rlopt.comparison.tables import score_name

if TYPE_CHECKING:
    from rlopt.comparison.result import Comparison

BANDS_UP_TO = 8  # contenders; among more, bands would hide the lines


class Pen:
    def __init__(self, result: "Comparison", missing: Collection[str], spells: bool) -> None:
        """`missing` are the letters that no font here has. A browser may have one, so on the page
        they stay as they are. With `spells`, they are written as their code points."""
        self.result = result
        self.missing = missing
        self.spells = spells
        contenders = result.plan.contenders
        self.looks = line_styles(contenders)

        # In a facet, a dash need not stand for its combination, so a family keeps its first one.
        dashes = {c.family: self.looks[c.label]["linestyle"] for c in reversed(contenders)}
        self.family_looks: dict[str, dict[str, Any]] = {
            c.label: self.looks[c.label] | {"linestyle": dashes[c.family]} for c in contenders
        }

    def text(self, words: str, room: int) -> str:
        """Return a user's text as it is to be drawn, in lines of so many narrow letters."""
        if self.spells:
            return wrapped(spelled(words, self.missing), room)
        return wrapped(words, room, wide=self.missing)

    def score_label(self, ranking: Ranking) -> str:
        return score_name(ranking, short=True)

    def opacity(self, lines: int) -> float:
        """Return how strongly a band is shaded among so many lines."""
        return 0.11 if lines <= BANDS_UP_TO else 0
