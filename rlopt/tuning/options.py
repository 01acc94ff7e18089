"""These are the settings that a search has on top of a run's."""

from dataclasses import dataclass
from typing import Any

from rlopt.settings import Settings, setting, text, whole
from rlopt.settings.fields import real

MAX_MINUTES = 10_080  # a week
USUAL_MINUTES = 1.0


@dataclass
class Options(Settings):
    """Settings of a search."""

    minutes: float | None = setting(
        None,
        real(f"a number above 0, up to {MAX_MINUTES:,}", lambda x: 0 < x <= MAX_MINUTES),
        "how long to search (default: 1); with --resume, how much longer",
        metavar="N",
    )
    against: Any = setting(
        None,
        lambda rule: rule if callable(rule) else text(rule),
        "a function to set beside the result, as file.py:name",
        metavar="RULE",
    )
    jobs: int | None = setting(
        None, whole(1, 1024), "worker processes (default: one for each core)", metavar="N"
    )
    scheduler: str | None = setting(
        None, text, "run on the Dask cluster at this address", metavar="ADDRESS"
    )
