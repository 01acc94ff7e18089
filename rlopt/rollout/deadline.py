"""A deadline stops play between two steps, for callers that have promised to end in time."""

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)  # by `time.monotonic`


class OutOfTime(BaseException):
    """Like KeyboardInterrupt, this passes through any code that catches a task's own errors."""


@contextlib.contextmanager
def in_seconds(seconds: float) -> Iterator[None]:
    """Within this context, a step that would begin after so many seconds raises `OutOfTime`."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check() -> None:
    """Whatever steps an environment in plain Python calls this before each step."""
    if time.monotonic() > _deadline.get():
        raise OutOfTime
