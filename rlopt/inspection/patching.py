"""Stand in for one of a library's functions while a user's code runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def intercepted(owner: Any, name: str, stand_in: Callable[..., Any]) -> Iterator[None]:
    """Turn this thread's calls of `owner.name(...)` into `stand_in(original, ...)`.

    Other threads get the original, and so does code that keeps the function for later.
    """
    original = getattr(owner, name)
    thread: int | None = threading.get_ident()

    def replacement(*arguments: Any, **keywords: Any) -> Any:
        if threading.get_ident() == thread:
            return stand_in(original, *arguments, **keywords)
        return original(*arguments, **keywords)

    setattr(owner, name, replacement)
    try:
        yield
    finally:
        thread = None
        setattr(owner, name, original)
