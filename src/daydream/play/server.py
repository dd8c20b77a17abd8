"""The play server: a Flask application that answers its own page only."""

import errno
import ipaddress
import logging
import re
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler, select_address_family

from daydream.game.engine.uci import EngineFault
from daydream.play.session import PlaySession
from daydream.reports.serializer import PageData
from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 1 << 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}


class PlayServer(ThreadedWSGIServer):
    """The HTTP server. It takes its port at once, and requests wait there until `serve_forever` is called."""

    def __init__(self, session: PlaySession, port: int, host: str = LOOPBACK) -> None:
        # We bind the socket ourselves. Werkzeug would exit on a failure, and its name lookup can take
        # seconds.
        with _listen(host, port) as listener:
            bound_ip, port = listener.getsockname()[:2]
            self.address = _Address(host, bound_ip, port)
            app = _application(session, self.address)
            super().__init__(bound_ip, port, app, _Handler, fd=listener.fileno())


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log(self, type: str, message: str, *args: Any) -> None:
        log.debug(message, *args)


def _listen(host: str, port: int) -> socket.socket:
    listener = socket.socket(select_address_family(host, port))
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # An open page must not block a restart.
    try:
        listener.bind((host, port))
        listener.listen()
    except (OSError, TypeError) as error:  # A name that cannot be encoded raises TypeError.
        listener.close()
        if isinstance(error, socket.gaierror | TypeError) or error.errno == errno.EADDRNOTAVAIL:
            raise DaydreamError(
                f'"{host}" is not an address of this machine. Give --host one that is, or 0.0.0.0 for all.'
            ) from None
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise DaydreamError(f"Port {port} {cause}. Give another with --port, or 0 for any.") from None
    return listener


class _Address:
    """Where the server listens, and what a browser may call it."""

    def __init__(self, host: str, address: str, port: int) -> None:
        bound = ipaddress.ip_address(address)
        if bound.is_unspecified:
            host = LOOPBACK if bound.version == 4 else "::1"
        name = f"[{host}]" if ":" in host else host.lower()
        self.url = f"http://{name}:{port}/"
        self.is_private = bound.is_loopback
        self._names = {LOOPBACK, "localhost", name}
        if not self.is_private:
            self._names.add(socket.gethostname().lower())

    def accepts_host(self, host: str) -> bool:
        """Tell whether a request's Host header names this server.

        That keeps out a DNS name that was rebound to it.

        Any port will do, because a tunnel or a container changes the port.
        """
        name = re.sub(r":[0-9]+$", "", host.lower())
        if name in self._names:
            return True
        # From inside a container, the address of the machine that publishes its port cannot be known.
        try:
            ipaddress.ip_address(name.strip("[]"))
        except ValueError:
            return False
        return not self.is_private


def _application(session: PlaySession, address: _Address) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
    lock = threading.Lock()

    def answer(route: Callable[[bytes], PageData]) -> PageData:
        body = _body()
        # The page names the session that it was loaded from, so that it never draws another model's moves.
        if request.headers.get("Daydream-Table", session.key) != session.key:
            abort(409, f"The {session.subject} has changed: this server now plays {session.name}.")
        with lock:
            return route(body)

    app.add_url_rule("/", "page", session.page)
    for route in (session.position, session.read, session.move, session.reply, session.mind, session.pgn):
        app.add_url_rule(f"/api/{route.__name__}", route.__name__, partial(answer, route), methods=["POST"])
    app.before_request(partial(_check_source, address))
    app.after_request(_with_headers)
    app.register_error_handler(Exception, partial(_error_response, address))
    return app


def _check_source(address: _Address) -> None:
    host = request.headers.get("Host", "")
    if not address.accepts_host(host):
        abort(403, f"This server answers only at {address.url}")
    if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        abort(403, f"Requests from other sites are refused. Open {address.url}")


def _body() -> bytes:
    length = request.headers.get("Content-Length", "")
    if not re.fullmatch(r"[0-9]{1,12}", length) or request.content_length is None:
        abort(411, "Send a Content-Length.")
    if int(length) > MAX_BODY_BYTES:
        abort(413, f"Send at most {MAX_BODY_BYTES} bytes.")
    # Another site's form cannot send this type, and its scripts would have to ask first.
    if request.mimetype != "application/json":
        abort(415, "Send the body as application/json.")
    return request.get_data()


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _error_response(address: _Address, error: Exception) -> tuple[Response, int]:
    match error:
        case NotFound():
            return jsonify(error=f"There is no such page. Open {address.url}"), 404
        case MethodNotAllowed():
            return jsonify(error=f"{request.path} takes {'GET' if request.path == '/' else 'POST'}."), 405
        case HTTPException():
            return jsonify(error=error.description or error.name), error.code or 500
        case ValidationError():
            first = error.errors()[0]
            return jsonify(error=f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}."), 400
        case EngineFault():
            return jsonify(error=str(error)), 503
        case DaydreamError():
            return jsonify(error=str(error)), 422
    log.error("%s failed.", request.path, exc_info=error)
    cause = f"{type(error).__name__}: {error}"
    return jsonify(error=f"The server failed ({cause}). Its terminal has the details."), 500
