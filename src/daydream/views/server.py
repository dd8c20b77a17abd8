"""The play server: HTTP on loopback, for its own page only."""

import errno
import json
import logging
import re
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from pydantic import ValidationError

from daydream._errors import DaydreamError
from daydream.game.engine import EngineFault
from daydream.views.table import Table

log = logging.getLogger(__name__)

MAX_BODY = 1 << 20
# Any port, so that an SSH tunnel works. A rebound DNS name is what this keeps out.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        self.status, self.message = status, message


class PlayServer(ThreadingHTTPServer):
    def __init__(self, table: Table, port: int) -> None:
        self.page, self.lock = table.page().encode(), threading.Lock()
        self.routes = {
            f"/api/{route.__name__}": route for route in (table.move, table.reply, table.mind, table.pgn)
        }
        table.warm_up()
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
            raise DaydreamError(f"Port {port} {cause}. Give another with --port, or 0 for any.") from None

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own also looks up the host's name, which can take seconds

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/"


class _Handler(BaseHTTPRequestHandler):
    server: PlayServer
    timeout = 10

    def _serve(self) -> None:
        try:
            self._check_source()
            self._route(self.path.partition("?")[0])
        except _Refusal as refusal:
            self.send_error(refusal.status, refusal.message)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "The body"
            self.send_error(HTTPStatus.BAD_REQUEST, f"{where}: {first['msg']}.")
        except EngineFault as fault:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE, str(fault))
        except DaydreamError as error:
            self.send_error(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = _serve

    def _check_source(self) -> None:
        host = self.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host):
            raise _Refusal(HTTPStatus.FORBIDDEN, f"This server answers only at {self.server.url}")
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise _Refusal(
                HTTPStatus.FORBIDDEN, f"Requests from other sites are refused. Open {self.server.url}"
            )

    def _route(self, path: str) -> None:
        if path != "/" and path not in self.server.routes:
            raise _Refusal(HTTPStatus.NOT_FOUND, f"There is no such page. Open {self.server.url}")
        methods = ["GET", "HEAD"] if path == "/" else ["POST"]
        if self.command not in methods:
            raise _Refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"{path} takes {methods[0]}.")
        if path == "/":
            return self._send(HTTPStatus.OK, "text/html", self.server.page)
        body = self._body()
        with self.server.lock:
            answer = self.server.routes[path](body)
        self._send(HTTPStatus.OK, "application/json", json.dumps(answer).encode())

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch(r"[0-9]{1,12}", length):
            raise _Refusal(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > MAX_BODY:
            raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {MAX_BODY} bytes.")
        body = self.rfile.read(int(length))
        # Another site's form cannot send this type, and its scripts would have to ask first.
        if self.headers.get_content_type() != "application/json":
            raise _Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the body as application/json.")
        return body

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._send(
            code, "application/json", json.dumps({"error": message or HTTPStatus(code).phrase}).encode()
        )

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
