"""The process that answers the page's requests."""

import contextlib
import os
import signal
import threading
import time
from typing import Any

import psutil

from rlopt.errors import UserError, describe
from rlopt.playground.updater import failure


class Outdated(BaseException):
    """A newer request is waiting. No `except Exception` in a user's code may swallow this."""


def answer(connection: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    with contextlib.suppress(Exception):  # a request that meets the same error will show it
        import rlopt.playground.race_view  # noqa: F401

    with contextlib.suppress(EOFError, OSError):
        while True:
            number, request = connection.recv()
            connection.send((number, None))

            def show(view: dict[str, Any] | None, number: int = number) -> None:
                """Send a view if there is one, and stop if the request is no longer wanted."""
                if view:
                    connection.send((number, view))
                if connection.poll():
                    raise Outdated

            with contextlib.suppress(Outdated):
                show(_view(request, show))


def _view(request: dict[str, Any], show: Any) -> dict[str, Any]:
    try:
        from rlopt.training.numerics import repeatable

        with repeatable():
            if request.pop("view") == "race":
                from rlopt.playground import race_view

                return race_view.view(**request)
            from rlopt.playground import train_view

            return train_view.view(show, **request)
    except (UserError, NotImplementedError) as error:
        return failure(str(error))
    except (Exception, SystemExit) as error:
        return failure(
            f"SyntaxError: {error}" if isinstance(error, SyntaxError) else describe(error)
        )


def _follow(parent: int) -> None:
    while psutil.pid_exists(parent):
        time.sleep(0.5)
    os._exit(1)
