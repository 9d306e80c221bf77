"""The HTTP server. Every path begins with a token."""

import asyncio
import hmac
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib.resources import files
from typing import Any, NamedTuple

import orjson
from aiohttp import web

from runtime.errors import InputError
from runtime.live.closable_queue import ClosableQueue
from runtime.live.events import Fault
from runtime.live.web.address import Tokens
from runtime.live.web.page_state import PageState

MAX_BODY_BYTES = 8 * 2**20
MAX_OPEN_POSTS = 400
IDLE_TIMEOUT_S = 30.0
BAD_MESSAGES = "bad messages"
_HEADERS = {
    "Referrer-Policy": "no-referrer",  # the URL holds a token
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_PAGES = files("runtime.live.web") / "pages"
_ASSETS = {
    "page.css": (files("runtime") / "report" / "page.css", "text/css"),
    "live.css": (_PAGES / "live.css", "text/css"),
    **{file.name: (file, "text/javascript") for file in _PAGES.iterdir() if file.name.endswith(".js")},
}
_ERROR_PAGE = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta name="color-scheme" content="light dark"><title>tcmh</title><main><h1>tcmh</h1><p>{}</p></main></html>'
)


class Reply(NamedTuple):
    status: int
    content: str | dict[str, Any]  # text, or JSON


class Post(NamedTuple):
    route: str
    body: bytes
    sender: str
    reply: Future[Reply]
    phone: str = ""  # the name that the token is bound to, if any


class Site:
    """The routes of all tokens. Posts go to the stream's thread; without `posts`, only the watch token is valid."""

    def __init__(
        self,
        tokens: Tokens,
        page_state: PageState,
        report_fault: Callable[[Fault], None],
        posts: ClosableQueue[Post] | None,
    ) -> None:
        self._tokens, self._page_state, self.report_fault, self._posts = tokens, page_state, report_fault, posts
        self._open_post_count = 0
        self.end_event = asyncio.Event()  # set when the stream has ended without an error

    async def handle_request(self, request: web.Request) -> web.StreamResponse:
        token, _, route = request.path.strip("/").partition("/")
        route = route.lower()
        if _matches_token(token, self._tokens.watch):
            return await self._handle_watch_request(request, token, route)
        for phone, upload_token in self._tokens.upload_by_phone.items():
            if _matches_token(token, upload_token):
                return await self._handle_upload_request(request, token, route, phone)
        if not token.endswith((".ico", ".png")):  # browsers request icons by themselves
            self.report_fault(Fault("requests without the secret", f"from {request.remote}"))
        return _reject_request(request, "This URL is incomplete or out of date. Use the whole URL that tcmh printed.")

    async def _handle_watch_request(self, request: web.Request, token: str, route: str) -> web.StreamResponse:
        if request.method == "POST":
            return _reject_request(request, "This URL only watches. Send samples to the upload URL that tcmh printed.")
        if route == "phones":
            return _create_json_response(self._page_state.describe_phones())
        if route == "end":
            return await self._send_final_state(request)
        return _serve_file(request, token, route, "watch")

    async def _handle_upload_request(self, request: web.Request, token: str, route: str, phone: str) -> web.Response:
        if request.method == "POST":
            status, content = await self._enqueue_post(request, route, phone)
            return (
                web.Response(status=status, text=content)
                if isinstance(content, str)
                else _create_json_response(content)
            )
        if not self._posts or route in ("watch", "phones", "end"):
            return _reject_request(request, "This URL only uploads. To watch, use the watch URL that tcmh printed.")
        if route == "settings":
            return _create_json_response(self._page_state.settings)
        if route in ("ios", "android"):
            return web.Response(text="tcmh is listening. Enter this URL under HTTP Push in Sensor Logger.")
        return _serve_file(request, token, route, "phone")

    async def _send_final_state(self, request: web.Request) -> web.StreamResponse:
        """Long poll: send every phone's state once the stream has ended, which a polling page would miss."""
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        with suppress(ConnectionError):
            await response.prepare(request)
            while not self.end_event.is_set():
                await response.write(b" ")  # a heartbeat, which raises once the page has disconnected
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.end_event.wait(), IDLE_TIMEOUT_S)
            await response.write_eof(orjson.dumps(self._page_state.describe_phones()))
        return response

    async def _enqueue_post(self, request: web.Request, route: str, phone: str) -> Reply:
        if not self._posts:
            return Reply(405, "This stream has another source, and takes no samples here.")
        if self._open_post_count >= MAX_OPEN_POSTS:
            return Reply(503, "tcmh is busy.")
        self._open_post_count += 1
        try:
            post = Post(route, await _read_body(request), str(request.remote), Future(), phone)
            return await asyncio.wrap_future(post.reply) if self._posts.put(post) else Reply(503, "tcmh is stopping.")
        except InputError as error:
            self.report_fault(Fault(BAD_MESSAGES, f"from {request.remote}: {error}"))
            return Reply(413, str(error))
        except (OSError, web.RequestPayloadError):
            self.report_fault(Fault(BAD_MESSAGES, f"from {request.remote}: the body is incomplete"))
            return Reply(400, "the body is incomplete")
        finally:
            self._open_post_count -= 1


def open_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error.strerror}; try another --port or --host"
        ) from error


@contextmanager
def run_server(listener: socket.socket, tls: ssl.SSLContext | None, site: Site) -> Iterator[None]:
    """Serve `site` from `listener` on a separate thread, so that a slow client never blocks the stream."""

    class FaultHandler(logging.Handler):
        """Reports what aiohttp rejects. Its own log has a traceback, and may quote a path with a token."""

        def emit(self, record: logging.LogRecord) -> None:
            cause = type(record.exc_info[1]).__name__ if record.exc_info else "no cause given"
            site.report_fault(Fault("requests that the server rejected", f"{record.getMessage()} ({cause})"))

    logger = logging.Logger("server", logging.ERROR)
    logger.addHandler(FaultHandler())

    async def start_runner() -> web.AppRunner:
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", site.handle_request)
        application.on_response_prepare.append(_add_headers)
        runner = web.AppRunner(
            application, logger=logger, access_log=None, keepalive_timeout=IDLE_TIMEOUT_S, shutdown_timeout=1
        )
        await runner.setup()
        await web.SockSite(runner, listener, ssl_context=tls, backlog=MAX_OPEN_POSTS).start()
        return runner

    with asyncio.Runner() as tasks:
        runner, loop = tasks.run(start_runner()), tasks.get_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield
            loop.call_soon_threadsafe(site.end_event.set)
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            tasks.run(runner.cleanup())


async def _read_body(request: web.Request) -> bytes:
    """Return the body of `request`. Raise TimeoutError, an OSError, after IDLE_TIMEOUT_S without data."""
    body = bytearray()
    while max(request.content_length or 0, len(body)) <= MAX_BODY_BYTES:
        if request.content.at_eof():
            return bytes(body)
        async with asyncio.timeout(IDLE_TIMEOUT_S):
            body += await request.content.readany()
    raise InputError(f"a body may have up to {MAX_BODY_BYTES // 2**20} MB")


def _create_json_response(content: Any) -> web.Response:
    return web.Response(body=orjson.dumps(content), content_type="application/json")


def _matches_token(received: str, expected: str) -> bool:
    return hmac.compare_digest(received.encode(errors="replace"), expected.encode())


def _reject_request(request: web.Request, reason: str) -> web.Response:
    """Return status 403 with `reason`: as HTML for a browser's navigation, since a phone shrinks plain text."""
    if "text/html" in request.headers.get("Accept", ""):
        return web.Response(status=403, text=_ERROR_PAGE.format(reason), content_type="text/html")
    return web.Response(status=403, text=reason)


def _serve_file(request: web.Request, token: str, route: str, page: str) -> web.Response:
    """Return the asset or `page` that `route` names, or a redirect to `page`."""
    route = route if route in _ASSETS else page
    if request.path != f"/{token}/{route}":  # a page's relative links resolve only from this path
        return web.Response(status=302, headers={"Location": f"/{token}/{route}"})
    file, content_type = _ASSETS.get(route, (_PAGES / f"{page}.html", "text/html"))
    return web.Response(body=file.read_bytes(), content_type=content_type, charset="utf-8")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
