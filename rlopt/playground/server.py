"""Serve the page to this machine alone."""

import contextlib
import os
import socket
import webbrowser
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

from rlopt.playground import updater


def serve(own: dict[str, list[str]], port: int, open_browser: bool) -> NoReturn:
    """`own` has the user's parts, by their flags."""
    updater.USER_PARTS.update(own)
    updater.SPARE_WORKERS.append(updater.Worker())  # it warms up while the page loads
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"Port {port} is not free, so this is another.")
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"

    import marimo
    import uvicorn

    page = marimo.create_asgi_app(quiet=True, include_code=False, session_ttl=10)
    app = page.with_app(path="", root=str(Path(__file__).with_name("app.py"))).build()
    config = uvicorn.Config(_local_only(app), log_level="critical", timeout_graceful_shutdown=1)
    print(f"The playground is at {address}  Ctrl-C ends it.", flush=True)
    if open_browser:
        webbrowser.open(address)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    finally:
        updater.close_all()
    os._exit(0)  # marimo's threads for an open page would keep Python from ending


def _local_only(app: Any) -> Any:
    """A page from elsewhere can make the browser call loopback, and says so in these headers."""

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = {key: value.decode("latin-1") for key, value in scope.get("headers", ())}
        places = f"//{headers.get(b'host', 'localhost')}", headers.get(b"origin", "//localhost")
        if all(urlsplit(place).hostname in ("127.0.0.1", "localhost") for place in places):
            await app(scope, receive, send)
        elif scope["type"] == "http":
            await send({"type": "http.response.start", "status": 403})
            await send({"type": "http.response.body"})
        else:
            await send({"type": "websocket.close"})

    return guarded
