"""A file over HTTP, read as one stream however often the connection breaks."""

import hashlib
import io
import logging
import re
import time
from collections.abc import Generator
from typing import Any

import requests
from urllib3.exceptions import MaxRetryError

from daydream._errors import DaydreamError

CONNECT_SECONDS, STALL_SECONDS = 3.0, 30.0
PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)  # between tries that bring no new byte
LONGEST_PAUSE = 300.0  # of those that a server asks for
_CHUNK = 1 << 16
log = logging.getLogger(__name__)


class Unreachable(DaydreamError):
    """No connection could ever be made."""


class NotFound(DaydreamError):
    """The server has no such file."""


class _TryAgain(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        super().__init__(cause)
        self.pause = pause


class Download(io.RawIOBase):
    """Nothing is stored. `sha256` covers the bytes received so far."""

    def __init__(self, url: str) -> None:
        self.url, self.received, self.sha256 = url, 0, hashlib.sha256()
        self._answered, self._etag, self._waiting = False, "", b""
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
        failures, began = 0, time.monotonic()
        while True:
            try:
                for chunk in self._request():
                    self.received, failures = self.received + len(chunk), 0
                    self.sha256.update(chunk)
                    yield chunk
                return
            except _TryAgain as error:
                cause, asked = str(error), error.pause
            except requests.RequestException as error:
                cause, asked = _cause(error), 0
                # Someone who is offline should hear so at once: one more try, and only after a quick refusal.
                if _never_connected(error) and not self._answered:
                    if failures or time.monotonic() - began > CONNECT_SECONDS:
                        raise Unreachable(f"Cannot reach {self.url}: {cause}.") from None
                else:
                    self._answered = True
            if failures == len(PAUSES):
                raise DaydreamError(
                    f"Gave up on {self.url} after {failures + 1} tries: {cause}. Run the same command later."
                )
            pause, failures = max(PAUSES[failures], min(asked, LONGEST_PAUSE)), failures + 1
            log.warning("%s: %s. Trying again in %g s.", self.url, cause, pause)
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
        if response.status_code in (408, 429) or response.status_code >= 500:
            asked = response.headers.get("Retry-After", "")
            raise _TryAgain(status, float(asked) if asked.isdecimal() else 0)
        if response.status_code not in (200, 206):
            raise DaydreamError(f"{self.url}: {status}. Check the address, and any proxy.")
        etag = response.headers.get("ETag", "")
        if self.received and etag and self._etag and etag != self._etag:
            raise self._changed()
        self._etag = etag

    def _changed(self) -> DaydreamError:
        return DaydreamError(f"{self.url} changed during the download. Run the same command again.")


def _extent(response: requests.Response) -> tuple[int, int]:
    """Where the body starts in the file, and the file's size, or 0 if that is not said."""
    if response.status_code == 200:
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() and "Content-Encoding" not in response.headers else 0
    match = re.fullmatch(r"bytes (\d+)-\d+/(?:(\d+)|\*)", response.headers.get("Content-Range", ""))
    return (int(match[1]), int(match[2] or 0)) if match else (-1, 0)


def _never_connected(error: requests.RequestException) -> bool:
    return bool(error.args) and isinstance(error.args[0], MaxRetryError)


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed"
    if _never_connected(error):
        return "no connection"
    return "the server stalled" if "timed out" in str(error) else "the connection broke"
