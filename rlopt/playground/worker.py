"""The process that answers the page's requests."""

import contextlib
from typing import Any

from rlopt.errors import UserError, describe
from rlopt.playground.updater import failure
from rlopt.processes import serve_under


class Outdated(BaseException):
    """A newer request is waiting. No `except Exception` in a user's code may swallow this."""


def answer(connection: Any, parent: int) -> None:
    serve_under(parent)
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
