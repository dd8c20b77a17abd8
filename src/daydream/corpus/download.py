"""A file over HTTP, read as one stream however often the connection breaks."""

import hashlib
import io
import logging
import re
import ssl
import time
from collections.abc import Generator, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import requests
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from daydream.util.errors import DaydreamError

CONNECT_SECONDS, STALL_SECONDS = 3.0, 30.0
# Up to 7 retries in a row that bring no new byte, with pauses of 1, 2, 4 … 64 seconds.
# Waiting does not mend the statuses 501, 505 and 511.
RETRY = Retry(total=7, backoff_factor=1, status_forcelist={408, 429, *range(500, 600)} - {501, 505, 511})
SHORTEST_PAUSE = 1.0
LONGEST_PAUSE = 3600.0  # of those that a server asks for
TOO_MANY_PAUSE = 60.0  # after a 429 that names no time, as Lichess asks
_CHUNK = 1 << 16
_PROXY = "Check HTTPS_PROXY and HTTP_PROXY, or put the host in NO_PROXY."
log = logging.getLogger(__name__)


class Unreachable(DaydreamError):
    """No connection could ever be made."""


class NotFound(DaydreamError):
    """The server has no such file."""


class Forbidden(DaydreamError):
    """The server refuses the file. Some answer so for a file that they lack."""


class _TryAgain(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


class Download(io.RawIOBase):
    """Nothing is stored. `sha256` covers the bytes received so far."""

    def __init__(self, url: str) -> None:
        self.url, self.received, self.sha256 = url, 0, hashlib.sha256()
        self._answered = False
        self._version: dict[str, str] = {}  # the headers that tell whether the file has changed
        self._waiting = b""
        self._chunks = self._with_retries()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._waiting = self._waiting or next(self._chunks, b"")
        count = min(len(buffer), len(self._waiting))
        buffer[:count], self._waiting = self._waiting[:count], self._waiting[count:]
        return count

    def close(self) -> None:
        self._chunks.close()
        super().close()

    def _with_retries(self) -> Generator[bytes, None, None]:
        # A stream can break in its body, after `requests` has returned, so the retries are driven from here.
        retry = RETRY
        began = time.monotonic()
        while True:
            try:
                for chunk in self._request():
                    self.received += len(chunk)
                    retry = RETRY
                    self.sha256.update(chunk)
                    yield chunk
                return
            except _TryAgain as error:
                cause, asked = str(error), error.pause
            except requests.RequestException as error:
                if hopeless := _hopeless(error, self._answered):
                    raise DaydreamError(f"Cannot fetch {self.url}: {hopeless}") from None
                cause, asked = _cause(error), 0
                # Someone who is offline should hear so at once: one more try, and only after a quick refusal.
                if _never_connected(error) and not self._answered:
                    if retry.history or time.monotonic() - began > CONNECT_SECONDS:
                        raise Unreachable(f"Cannot reach {self.url}: {cause}.") from None
                else:
                    self._answered = True
            try:
                retry = retry.increment("GET", self.url)
            except MaxRetryError:
                tries = len(retry.history) + 1
                raise DaydreamError(
                    f"Gave up on {self.url} after {tries} tries: {cause}. Run the same command later."
                ) from None
            if asked > LONGEST_PAUSE:
                raise DaydreamError(
                    f"{self.url}: {cause}, and asks for a pause of {asked / 60:,.0f} minutes. "
                    "Run the same command after that."
                )
            pause = max(SHORTEST_PAUSE, retry.get_backoff_time(), asked)
            log.warning("%s: %s. Trying again in %.0f s.", self.url, cause, pause)
            time.sleep(pause)

    def _request(self) -> Generator[bytes, None, None]:
        """What follows the bytes already received."""
        headers = {"Accept-Encoding": "identity", "User-Agent": "daydream"}
        if self.received:
            headers["Range"] = f"bytes={self.received}-"
        timeout = CONNECT_SECONDS, STALL_SECONDS
        with requests.get(self.url, headers=headers, stream=True, timeout=timeout) as response:
            self._answered = True
            self._check(response)
            start, size = _extent(response)
            if start not in (0, self.received):
                raise _TryAgain("the server sent another part than was asked for")
            # A server that ignores Range starts over. What it repeats must be what it sent before.
            repeated, left = hashlib.sha256(), self.received - start
            for chunk in response.iter_content(_CHUNK):
                if left:
                    old, chunk = chunk[:left], chunk[left:]
                    repeated.update(old)
                    left -= len(old)
                    if not left and repeated.digest() != self.sha256.digest():
                        raise self._changed()
                if chunk:
                    yield chunk
            if left or self.received < size:
                raise _TryAgain("the answer ended early")

    def _check(self, response: requests.Response) -> None:
        status = f"the server answered {response.status_code} {response.reason}"
        if response.status_code in (404, 410):
            raise NotFound(f"{self.url}: {status}.")
        if response.status_code == 403:
            raise Forbidden(f"{self.url}: {status}. Check the address, and any proxy.")
        if response.status_code == 407:
            raise DaydreamError(f"{self.url}: the proxy wants a user and a password. {_PROXY}")
        if RETRY.is_retry("GET", response.status_code):
            raise _TryAgain(status, _pause(response))
        if response.status_code not in (200, 206):
            raise DaydreamError(f"{self.url}: {status}. Check the address, and any proxy.")
        version = {
            name: response.headers[name] for name in ("ETag", "Last-Modified") if name in response.headers
        }
        shared = [name for name in version if name in self._version]
        if self.received and shared and version[shared[0]] != self._version[shared[0]]:
            raise self._changed()
        self._version = self._version | version if self.received else version

    def _changed(self) -> DaydreamError:
        return DaydreamError(f"{self.url} changed during the download. Run the same command again.")


def _extent(response: requests.Response) -> tuple[int, int]:
    """Where the body starts in the file, and the file's size, or 0 if that is not said."""
    if response.status_code == 200:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() and "Content-Encoding" not in response.headers else 0
    match = re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", response.headers.get("Content-Range", ""))
    return (int(match[1]), int(match[2] or 0)) if match else (-1, 0)


def _pause(response: requests.Response) -> float:
    """The seconds that Retry-After asks for, as a number or as a date."""
    asked = response.headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        return float(asked)
    if until := _date(asked):
        now = _date(response.headers.get("Date", "")) or datetime.now(UTC)  # our clock may be off
        return (until - now).total_seconds()
    return TOO_MANY_PAUSE if response.status_code == 429 else 0


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _hopeless(error: requests.RequestException, answered: bool) -> str | None:
    """The cause and the way out, if another try cannot succeed. What has worked before may work again."""
    causes = list(_chain(error))
    if unverified := next(
        (cause for cause in causes if isinstance(cause, ssl.SSLCertVerificationError)), None
    ):
        return (
            f"its certificate cannot be verified ({unverified.verify_message.rstrip('.')}). "
            "If a proxy signs your traffic, put its certificate's path in REQUESTS_CA_BUNDLE."
        )
    if isinstance(error, requests.exceptions.ProxyError) and not answered:
        refusal = re.search(r"Tunnel connection failed: ([\w ]+)", str(error))
        return f"the proxy {f'answered {refusal[1]}' if refusal else 'does not answer'}. {_PROXY}"
    hung_up = any(isinstance(cause, ssl.SSLEOFError) for cause in causes)
    if isinstance(error, requests.exceptions.SSLError) and not answered and not hung_up:
        return f"the secure connection failed ({causes[-1]}). Check the address, and any proxy."
    if isinstance(error, ValueError | requests.TooManyRedirects):  # an address or a proxy that is malformed
        return f"{str(error).rstrip('.')}. Check the address, and any proxy."
    return None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _never_connected(error: requests.RequestException) -> bool:
    secure = isinstance(error, requests.exceptions.SSLError)
    return bool(error.args) and isinstance(error.args[0], MaxRetryError) and not secure


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed"
    if isinstance(error, requests.exceptions.ProxyError):
        return "the proxy failed"
    if _never_connected(error):
        return "no connection"
    return "the server stalled" if "timed out" in str(error) else "the connection broke"
