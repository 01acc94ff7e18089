"""Serve the page to this machine alone."""

import json
import socket
import webbrowser
from collections.abc import AsyncIterator
from pathlib import Path

from aiohttp import WSCloseCode, web
from aiohttp.typedefs import Handler

from rlopt.playground.offer import Offer, UsersParts
from rlopt.playground.tab import Tab
from rlopt.playground.workers import Workers

PAGE = Path(__file__).with_name("page")
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    # The page may load only its own files, and no other page may show it in a frame.
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


def serve(own: UsersParts, port: int, open_browser: bool) -> None:
    """Serve the playground until Ctrl-C. `own` has the user's parts, by their flags."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"Port {port} is not free, so this is another.")
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    app = Server(own).app()
    print(f"The playground is at {address}  Ctrl-C ends it.", flush=True)
    if open_browser:
        webbrowser.open(address)
    web.run_app(app, sock=listener, print=None)


class Server:
    """This gives out the page's files, and joins each open tab to a worker of its own."""

    def __init__(self, own: UsersParts) -> None:
        self.workers = Workers(own)
        self.sockets: set[web.WebSocketResponse] = set()
        self.files = {file.name: file.read_text("utf-8") for file in _files_of_the_page()}
        self.files["offer.js"] = f"export default {json.dumps(Offer(own).for_the_page())};"

    def app(self) -> web.Application:
        app = web.Application(middlewares=[_local_only])
        app.router.add_get("/socket", self._connect)
        app.router.add_get("/{name:.*}", self._file)
        app.cleanup_ctx.append(self._with_workers)
        app.on_shutdown.append(self._disconnect_all)
        return app

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        if name not in self.files:
            raise web.HTTPNotFound
        content_type = CONTENT_TYPES[Path(name).suffix]
        return web.Response(text=self.files[name], content_type=content_type, headers=HEADERS)

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        websocket = web.WebSocketResponse(compress=False, timeout=1)
        await websocket.prepare(request)
        self.sockets.add(websocket)
        try:
            await Tab(websocket, self.workers).serve()
        finally:
            self.sockets.discard(websocket)
        return websocket

    async def _with_workers(self, app: web.Application) -> AsyncIterator[None]:
        await self.workers.warm_up()
        yield
        await self.workers.end_all()

    async def _disconnect_all(self, app: web.Application) -> None:
        for websocket in list(self.sockets):
            await websocket.close(code=WSCloseCode.GOING_AWAY)


def _files_of_the_page() -> list[Path]:
    return [file for file in PAGE.iterdir() if file.suffix in CONTENT_TYPES]


@web.middleware
async def _local_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse what another site's page makes the browser ask for, unless it is to follow a link."""
    headers = request.headers
    is_to_this_machine = request.host.partition(":")[0] in ("127.0.0.1", "localhost")
    own_origin = f"http://{request.host}"
    has_own_origin = headers.get("Origin", own_origin) == own_origin
    is_from_this_page = headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    opens_a_tab = headers.get("Sec-Fetch-Dest") == "document"
    if not (is_to_this_machine and has_own_origin and (is_from_this_page or opens_a_tab)):
        raise web.HTTPForbidden
    return await handler(request)
