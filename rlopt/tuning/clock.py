"""The clock shares the user's minutes between the search and the scoring of its result."""

import time
from dataclasses import dataclass

from rlopt.errors import UserError

SHARE_FOR_SCORING = 0.04
MOST_SCORING_SECONDS = 20.0
FILE_SECONDS = 1.0  # for writing the result's folder, which has to load the plotting library
LARGEST_SHARE_FOR_THE_END = 0.25
EPISODES_FOR_A_SECOND = 100_000  # of the user's. Writing their rows takes under a tenth of it.

# Scoring is given up once the time is overrun by this share, or has had this long if that is later.
OVERRUN = 0.06
LEAST_SECONDS = 0.5


@dataclass
class Clock:
    began: float  # by `time.monotonic`
    seconds: float  # that the user allows
    least_scoring_seconds: float = 0.0  # for the fewest episodes that give an interval

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    @property
    def scoring_seconds(self) -> float:
        """Return how long the result is to be scored for, if its episodes are quick."""
        return min(SHARE_FOR_SCORING * self.seconds, MOST_SCORING_SECONDS)

    @property
    def end_of_the_search(self) -> float:
        """Return when the last trial must be over, in seconds after the beginning."""
        for_the_end = FILE_SECONDS + max(self.scoring_seconds, self.least_scoring_seconds)
        return self.seconds - min(for_the_end, LARGEST_SHARE_FOR_THE_END * self.seconds)

    @property
    def most_episodes(self) -> float:
        """Return how many episodes a trial may have, if its folder is to be written in time."""
        return EPISODES_FOR_A_SECOND * self.seconds

    @property
    def seconds_left_at_most(self) -> float:
        return max((1 + OVERRUN) * self.seconds - self.elapsed, LEAST_SECONDS)

    def too_short(self, for_what: str) -> UserError:
        return UserError(
            f"--minutes {self.seconds / 60:g} is too short for {for_what}, since the environment "
            "is slow: allow more --minutes, or set a lower --max-episode-steps"
        )
