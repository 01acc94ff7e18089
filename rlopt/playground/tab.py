"""Pass one tab's requests to its worker, and the worker's answers back."""

import asyncio
import contextlib
import json

from aiohttp import WSMsgType, web

from rlopt.playground.workers import Worker, Workers

SECONDS_BETWEEN_LOOKS = 0.2  # at the files that the user may be editing


class Tab:
    def __init__(self, websocket: web.WebSocketResponse, workers: Workers) -> None:
        self.websocket = websocket
        self.workers = workers
        self.worker: Worker | None = None

    async def serve(self) -> None:
        """Serve the tab until it is closed, and then give up its worker."""
        watching = asyncio.create_task(self._watch_for_saves())
        try:
            async for message in self.websocket:
                if message.type is WSMsgType.TEXT:
                    await self._ask(message.data)
        finally:
            watching.cancel()
            if self.worker:
                self.workers.give_back(self.worker)

    async def _ask(self, request: str) -> None:
        if self.worker is None or self.worker.has_ended:
            self.worker = await self.workers.take()
            self.worker.listener = self._send
        self.worker.ask(request)

    async def _watch_for_saves(self) -> None:
        """End a worker that runs an old version of a file. The page then asks again."""
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            if self.worker and self.worker.is_out_of_date():
                self.worker.end()
                self.worker = None
                await self._send(json.dumps({"saved": True}))

    async def _send(self, answer: str) -> None:
        with contextlib.suppress(ConnectionError):  # The tab may have just been closed.
            await self.websocket.send_str(answer)
