"""This process answers one tab's requests. `workers.py` starts it.

It imports the code that a student may be editing only inside `_answer`, where an error in that
code becomes a message on the page.
"""

import contextlib
import gc
import importlib
import json
import os
import queue
import sys
import threading

from rlopt.errors import UserError, describe
from rlopt.playground.address import scene_of
from rlopt.playground.answers import Answer, Show, as_json
from rlopt.playground.offer import Offer
from rlopt.playground.scenes import Race
from rlopt.processes import serve_under


class Outdated(BaseException):
    """A newer request is waiting. No `except Exception` in a user's code may swallow this."""


class Channel:
    """This takes over standard input and output, so that a user's `print` cannot garble them."""

    def __init__(self) -> None:
        self.incoming = os.fdopen(os.dup(0), encoding="utf-8")
        self.outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.waiting: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.n_taken = 0
        self.number = 0  # the page's own number for the request that is being answered
        threading.Thread(target=self._listen, daemon=True).start()

    def latest_request(self) -> Answer:
        """Wait for a request. Skip any that a newer one has overtaken, as when a slider moves."""
        self._write(str(self.n_taken))
        while True:
            line = self.waiting.get()
            self.n_taken += 1
            if self.waiting.empty():
                request: Answer = json.loads(line)
                self.number = request["number"]
                return request

    def show(self, answer: Answer | None = None) -> None:
        """Send an answer if there is one, and stop work on a request that is no longer wanted."""
        if answer:
            self._write(as_json(answer | {"number": self.number}))
        if not self.waiting.empty():
            raise Outdated

    def _listen(self) -> None:
        for line in self.incoming:
            self.waiting.put(line)

    def _write(self, line: str) -> None:
        with contextlib.suppress(OSError):  # If the server was killed, this process soon ends too.
            print(line, file=self.outgoing, flush=True)


def main(parent: str, own: str) -> None:
    serve_under(int(parent))
    gc.set_threshold(100_000)  # The usual 700 slows the loading of libraries by a quarter.
    channel = Channel()
    offer = Offer(json.loads(own))
    with contextlib.suppress(Exception):  # A request that meets the same error will show it.
        importlib.import_module("rlopt.playground.race_view")
    while True:
        request = channel.latest_request()
        with contextlib.suppress(Outdated):
            try:
                _answer(request, offer, channel.show)
            except (Exception, SystemExit) as error:
                channel.show({"error": _message(error)})


def _answer(request: Answer, offer: Offer, show: Show) -> None:
    from rlopt.training.numerics import repeatable

    scene = scene_of(request["settings"], request["earlier"], offer)
    with repeatable():
        if isinstance(scene, Race):
            from rlopt.playground import race_view

            show(race_view.answer(scene, with_relief=scene.landscape not in request["reliefs"]))
        else:
            from rlopt.playground import train_view

            train_view.answer(scene, request["compare"], show)


def _message(error: BaseException) -> str:
    if isinstance(error, UserError | NotImplementedError):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error}"
    return describe(error)


if __name__ == "__main__":
    main(*sys.argv[1:])
