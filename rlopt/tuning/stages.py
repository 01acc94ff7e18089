"""A search has stages. Many short trials come first, and the few best get the long ones."""

from typing import NamedTuple

FEWEST_STEPS = 80_000  # A shorter trial says little about a long run.
FEWEST_SECONDS = 0.15  # In a shorter one, starting and scoring would take most of the time.
SHARE_OF_THE_LAST = 0.36  # of the time. In the last stage, each worker makes one run.
LONGER = 4  # A stage's trials take this many times as long as those of the stage before.
MOST_STAGES = 5


class Stage(NamedTuple):
    seconds: float | None  # of one trial, or None if the user has set the runs' budget
    ends_at: float  # seconds after the search began
    growth: float  # the trials' length, over that of the shortest that would be worth making


def stages_for(start: float, end: float, pace: float) -> list[Stage]:
    """Share out the time between `start` and `end`, on a task that trains `pace` steps a second."""
    shortest = max(FEWEST_SECONDS, FEWEST_STEPS / pace)
    total = max(end - start, FEWEST_SECONDS)
    last = SHARE_OF_THE_LAST * total
    lengths = [last / LONGER**k for k in reversed(range(1, MOST_STAGES))]
    lengths = [seconds for seconds in lengths if seconds >= shortest]
    if not lengths:  # On a slow task, the time is best spent on one long run for each worker.
        last = total

    stages = []
    for number, seconds in enumerate(lengths, 1):
        ends_at = start + (total - last) * number / len(lengths)
        stages.append(Stage(seconds, ends_at, seconds / shortest))
    return [*stages, Stage(last, end, max(1, last / shortest))]
