"""Reads a file over HTTP as one stream, however often the connection breaks."""

import hashlib
import io
import logging
import re
import ssl
import time
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import requests
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 3.0
_STALL_SECONDS = 30.0
_CHUNK_BYTES = 1 << 16

_LASTING_SERVER_ERRORS = {
    HTTPStatus.NOT_IMPLEMENTED,
    HTTPStatus.HTTP_VERSION_NOT_SUPPORTED,
    HTTPStatus.NETWORK_AUTHENTICATION_REQUIRED,
}
_STATUSES_TO_RETRY = {
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    *(status for status in range(500, 600) if status not in _LASTING_SERVER_ERRORS),
}
# This allows 7 retries in a row that bring no new byte, after pauses of 1, 2, 4 … 64 seconds.
_RETRY_POLICY = Retry(total=7, backoff_factor=1, status_forcelist=_STATUSES_TO_RETRY)
_MIN_PAUSE_SECONDS = 1.0
_MAX_PAUSE_SECONDS = 3600.0  # If a server asks for a longer pause, the download ends.
_RATE_LIMIT_PAUSE_SECONDS = 60.0  # Lichess asks for this pause after a 429 that names no time.

_VERSION_HEADERS = ("ETag", "Last-Modified")  # They tell whether a file has changed. The better one is first.
_CONTENT_RANGE = re.compile(r"bytes (?P<start>\d+)-\d+/(?:(?P<size>\d+)|\*)")
_PROXY_ADVICE = "Check HTTPS_PROXY and HTTP_PROXY, or put the host in NO_PROXY."
_ADDRESS_ADVICE = "Check the address, and any proxy."


class ServerUnreachable(DaydreamError):
    """No connection to the server could ever be made."""


class RemoteFileNotFound(DaydreamError):
    """The server has no such file."""


class RemoteFileForbidden(DaydreamError):
    """The server refuses to send the file. Some servers also answer so for a file that they lack."""


class _TransientDownloadError(Exception):
    """A request failed in a way that another try may mend. The server may have asked for a pause first."""

    def __init__(self, cause: str, requested_pause: float = 0) -> None:
        super().__init__(cause)
        self.requested_pause = requested_pause


class Download(io.RawIOBase):
    """A remote file that is read as a binary stream, and resumed after a failure. Nothing is stored.

    The attribute `sha256` is the hash of the bytes that have been received so far.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self.sha256 = hashlib.sha256()
        self._bytes_received = 0
        self._has_reached_server = False
        self._version_headers: dict[str, str] = {}
        self._unread = b""
        self._chunks = self._stream_with_retries()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            self._unread = next(self._chunks, b"")
        count = min(len(buffer), len(self._unread))
        buffer[:count] = self._unread[:count]
        self._unread = self._unread[count:]
        return count

    def close(self) -> None:
        self._chunks.close()
        super().close()

    def _stream_with_retries(self) -> Generator[bytes, None, None]:
        """Yield the whole file in chunks, from as many requests as it takes."""
        # A response can break in its body, after `requests` has returned, so the retries are driven here.
        retry = _RETRY_POLICY
        start_time = time.monotonic()
        while True:
            try:
                for chunk in self._request_rest():
                    self._bytes_received += len(chunk)
                    self.sha256.update(chunk)
                    retry = _RETRY_POLICY  # New bytes earn a new allowance of retries.
                    yield chunk
                return
            except _TransientDownloadError as error:
                cause = str(error)
                requested_pause = error.requested_pause
            except requests.RequestException as error:
                if advice := _describe_lasting_failure(error, self._has_reached_server):
                    raise DaydreamError(f"Cannot fetch {self.url}: {advice}") from None
                cause = _describe_transient_failure(error)
                requested_pause = 0
                if not _failed_to_connect(error):
                    self._has_reached_server = True
                # Someone who is offline should hear so at once. Only a quick first refusal is tried again.
                is_quick_first_try = not retry.history and time.monotonic() - start_time <= _CONNECT_SECONDS
                if not self._has_reached_server and not is_quick_first_try:
                    raise ServerUnreachable(f"Cannot reach {self.url}: {cause}.") from None
            retry = self._pause_before_retry(retry, cause, requested_pause)

    def _pause_before_retry(self, retry: Retry, cause: str, requested_pause: float) -> Retry:
        """Wait, and return `retry` with one more try counted. Fail if no try is left."""
        try:
            retry = retry.increment("GET", self.url)
        except MaxRetryError:
            tries = len(retry.history) + 1
            raise DaydreamError(
                f"Gave up on {self.url} after {tries} tries: {cause}. Run the same command later."
            ) from None
        if requested_pause > _MAX_PAUSE_SECONDS:
            raise DaydreamError(
                f"{self.url}: {cause}, and asks for a pause of {requested_pause / 60:,.0f} minutes. "
                "Run the same command after that."
            )
        pause = max(_MIN_PAUSE_SECONDS, retry.get_backoff_time(), requested_pause)
        log.warning("%s: %s. Trying again in %.0f s.", self.url, cause, pause)
        time.sleep(pause)
        return retry

    def _request_rest(self) -> Iterator[bytes]:
        """Make one request, and yield the bytes that follow those already received."""
        headers = {"Accept-Encoding": "identity", "User-Agent": "daydream"}
        if self._bytes_received:
            headers["Range"] = f"bytes={self._bytes_received}-"
        timeout = (_CONNECT_SECONDS, _STALL_SECONDS)
        with requests.get(self.url, headers=headers, stream=True, timeout=timeout) as response:
            self._has_reached_server = True
            self._check_status(response)
            self._check_version(response)
            body_start, file_size = _body_start_and_file_size(response)
            if body_start is None or body_start not in (0, self._bytes_received):
                raise _TransientDownloadError("the server sent another part than was asked for")

            # A server that ignores Range starts over. What it repeats must be what it sent before.
            bytes_to_skip = self._bytes_received - body_start
            skipped_hash = hashlib.sha256()
            for chunk in response.iter_content(_CHUNK_BYTES):
                if bytes_to_skip:
                    skipped = chunk[:bytes_to_skip]
                    chunk = chunk[bytes_to_skip:]
                    skipped_hash.update(skipped)
                    bytes_to_skip -= len(skipped)
                    if not bytes_to_skip and skipped_hash.digest() != self.sha256.digest():
                        raise self._file_changed_error()
                if chunk:
                    yield chunk
            if bytes_to_skip or self._bytes_received < file_size:
                raise _TransientDownloadError("the answer ended early")

    def _check_status(self, response: requests.Response) -> None:
        status = response.status_code
        answer = f"the server answered {status} {response.reason}"
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise RemoteFileNotFound(f"{self.url}: {answer}.")
        if status == HTTPStatus.FORBIDDEN:
            raise RemoteFileForbidden(f"{self.url}: {answer}. {_ADDRESS_ADVICE}")
        if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise DaydreamError(f"{self.url}: the proxy wants a user and a password. {_PROXY_ADVICE}")
        if _RETRY_POLICY.is_retry("GET", status):
            raise _TransientDownloadError(answer, _requested_pause(response))
        if status not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
            raise DaydreamError(f"{self.url}: {answer}. {_ADDRESS_ADVICE}")

    def _check_version(self, response: requests.Response) -> None:
        """Fail if the response's headers show another version of the file than the bytes so far came from."""
        headers = {name: response.headers[name] for name in _VERSION_HEADERS if name in response.headers}
        if not self._bytes_received:
            self._version_headers = headers
            return
        best_shared = next((name for name in headers if name in self._version_headers), None)
        if best_shared and headers[best_shared] != self._version_headers[best_shared]:
            raise self._file_changed_error()
        self._version_headers |= headers

    def _file_changed_error(self) -> DaydreamError:
        return DaydreamError(f"{self.url} changed during the download. Run the same command again.")


def _body_start_and_file_size(response: requests.Response) -> tuple[int | None, int]:
    """Return where in the file the body starts (None if unknown), and the file's size (0 if unknown)."""
    if response.status_code == HTTPStatus.OK:
        length = response.headers.get("Content-Length", "")
        is_file_size = length.isdecimal() and "Content-Encoding" not in response.headers
        return 0, int(length) if is_file_size else 0
    match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
    if not match:
        return None, 0
    return int(match["start"]), int(match["size"] or 0)


def _requested_pause(response: requests.Response) -> float:
    """Return the seconds that the Retry-After header asks for, as a number or as a date."""
    retry_after = response.headers.get("Retry-After", "").strip()
    if retry_after.isdecimal():
        return float(retry_after)
    if retry_date := _parse_http_date(retry_after):
        # The server's own time is preferred, because this machine's clock may be off.
        now = _parse_http_date(response.headers.get("Date", "")) or datetime.now(UTC)
        return (retry_date - now).total_seconds()
    return _RATE_LIMIT_PAUSE_SECONDS if response.status_code == HTTPStatus.TOO_MANY_REQUESTS else 0


def _parse_http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _describe_lasting_failure(error: requests.RequestException, has_reached_server: bool) -> str | None:
    """Return the cause of an error and the way out, or None if another try may succeed.

    A proxy or a secure connection that has worked once may work again, so its failure does not count then.
    """
    causes = list(_exception_chain(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"its certificate cannot be verified ({cause.verify_message.rstrip('.')}). "
                "If a proxy signs your traffic, put its certificate's path in REQUESTS_CA_BUNDLE."
            )
    if isinstance(error, requests.exceptions.ProxyError) and not has_reached_server:
        refusal = re.search(r"Tunnel connection failed: ([\w ]+)", str(error))
        behaviour = f"answered {refusal[1]}" if refusal else "does not answer"
        return f"the proxy {behaviour}. {_PROXY_ADVICE}"
    server_hung_up = any(isinstance(cause, ssl.SSLEOFError) for cause in causes)
    if isinstance(error, requests.exceptions.SSLError) and not has_reached_server and not server_hung_up:
        return f"the secure connection failed ({causes[-1]}). {_ADDRESS_ADVICE}"
    # The errors that `requests` raises for a malformed address or proxy are also ValueErrors.
    if isinstance(error, ValueError | requests.TooManyRedirects):
        return f"{str(error).rstrip('.')}. {_ADDRESS_ADVICE}"
    return None


def _describe_transient_failure(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy failed"
    if _failed_to_connect(error):
        return "no connection"
    return "the server stalled" if "timed out" in str(error) else "the connection broke"


def _failed_to_connect(error: requests.RequestException) -> bool:
    """Return whether a request never reached the server. One that failed in the TLS handshake did."""
    if isinstance(error, requests.exceptions.SSLError):
        return False
    # urllib3 wraps a failure to connect in a MaxRetryError, even if it was not asked to retry.
    return bool(error.args) and isinstance(error.args[0], MaxRetryError)


def _exception_chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error, then the error that caused it, and so on."""
    while error:
        yield error
        error = error.__cause__ or error.__context__
