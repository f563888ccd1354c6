"""Serves the page, its news by WebSocket, and its actions by POST."""

import asyncio
import json
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from cellring.errors import CellringError, InputError
from cellring.lab import machine
from cellring.lab.api import Lab
from cellring.pictures.embedding import picture_script, picture_style
from cellring.pictures.layout import layout_of
from cellring.pictures.scene import scene_of
from cellring.reports.names import without_folders
from cellring.view.access import LOOPBACK, SAFETY_HEADERS, Access
from cellring.view.actions import Actions, read_action
from cellring.view.board import Board
from cellring.view.watcher import Watcher

MAX_REQUEST = 4_096  # bytes
HEARTBEAT = 20.0  # seconds between pings, which find a page that has gone without a word
SHUTDOWN_LIMIT = 0.1  # seconds for which open pages may delay the end

_FOLDER = Path(__file__).with_name("web")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def serve(
    lab: Lab, port: int, on_listening: Callable[[str], None], on_lab_ended: Callable[[], None]
) -> None:
    """Serve the view of a running lab on loopback, until this process is interrupted.

    Args:
        port: 0 for any that is free.
        on_listening: Called with the page's address, secret included.
        on_lab_ended: Called if the lab ends. The page then says so, and is still served.

    Raises:
        InputError: The port cannot be used.
    """
    machine.raise_open_file_limit()  # following a broadcast takes a socket on every cable
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on port {port}: {reason}; try another --port") from None
    with listener:
        asyncio.run(_Server(lab, listener).run(on_listening, on_lab_ended))


class _Server:
    def __init__(self, lab: Lab, listener: socket.socket) -> None:
        self._listener = listener
        self._access = Access(listener.getsockname()[1])
        self._board = Board()
        self._watcher = Watcher(lab, self._board)
        self._actions = Actions(lab, self._watcher)
        self._files = _files(lab)

    async def run(
        self, on_listening: Callable[[str], None], on_lab_ended: Callable[[], None]
    ) -> None:
        runner = web.AppRunner(self._app(), access_log=None, shutdown_timeout=SHUTDOWN_LIMIT)
        await runner.setup()
        try:
            await self._watcher.look()
            await web.SockSite(runner, self._listener).start()
            on_listening(self._access.url)
            await self._watcher.run()
            on_lab_ended()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()

    def _app(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST)
        app.on_response_prepare.append(_add_safety_headers)
        home = f"/{self._access.secret}"
        app.router.add_get(home, self._redirect_home)
        app.router.add_get(f"{home}/news", self._send_news)
        app.router.add_post(f"{home}/actions", self._act)
        app.router.add_get(home + "/{file:.*}", self._send_file)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host, origin = request.headers.get(hdrs.HOST), request.headers.get(hdrs.ORIGIN)
        if refusal := self._access.refusal(request.path, host, origin):
            raise web.HTTPForbidden(text=f"cellring: {refusal}\n")
        return await handler(request)

    async def _redirect_home(self, request: web.Request) -> web.Response:
        raise web.HTTPFound(f"{request.path}/")

    async def _send_file(self, request: web.Request) -> web.Response:
        name = request.match_info["file"] or "index.html"
        if name not in self._files:
            raise web.HTTPNotFound
        kind = _TYPES.get(Path(name).suffix, "application/json")
        return web.Response(text=self._files[name], content_type=kind)

    async def _act(self, request: web.Request) -> web.Response:
        try:
            result = await self._actions.perform(read_action(await request.read()))
        except (CellringError, OSError) as error:
            status = web.HTTPBadRequest if isinstance(error, InputError) else web.HTTPConflict
            return web.json_response({"error": str(error)}, status=status.status_code)
        return web.json_response({"result": result})

    async def _send_news(self, request: web.Request) -> web.WebSocketResponse:
        page = web.WebSocketResponse(heartbeat=HEARTBEAT, max_msg_size=MAX_REQUEST, compress=False)
        await page.prepare(request)
        with self._board.reading() as changes:
            sending = asyncio.create_task(_forward(changes, page))
            try:
                async for _ in page:  # a page says nothing here, but reading notices that it left
                    pass
            finally:
                sending.cancel()
        return page


async def _forward(changes: AsyncIterator[dict[str, object]], page: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        async for news in changes:
            await page.send_json(news)


async def _add_safety_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SAFETY_HEADERS)


def _files(lab: Lab) -> dict[str, str]:
    """Everything that can be fetched, by name. No request ever leads to the disk."""
    files = {path.name: path.read_text("utf-8") for path in _FOLDER.iterdir()}
    about = {
        "name": lab.name,
        "spec": without_folders(lab.fabric.spec),
        "controlled_by": lab.options.controlled_by,
        "scene": scene_of(layout_of(lab.fabric)),
    }
    shared = {"picture.js": picture_script(), "picture.css": picture_style()}
    return {**files, **shared, "lab.json": json.dumps(about)}
