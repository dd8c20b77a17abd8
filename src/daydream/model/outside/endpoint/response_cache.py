"""Every answer that an endpoint has given, on disk as soon as it comes, so that none is paid for twice."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from daydream.near_misses.replies import marked_answer
from daydream.util.files import fingerprint

ANSWERS = "answers.jsonl"
_FORMAT_2_CHAT_TOKENS = 1024  # The default limit of the release whose lines have no "max_tokens".


class SavedAnswer(NamedTuple):
    text: str
    max_tokens: int  # The limit that it was asked under.
    changes: dict[str, Any]  # What the server made us change in the request.
    failures: list[str]  # The cause of each failed reply that came before this one.


class ResponseCache:
    """The saved answers of one model at one endpoint. The file's lines of other models are left alone.

    A line has a hash of who was "asked", a hash of the "request", and the fields of a `SavedAnswer`. The
    request's hash leaves out the limit on tokens, so raising the limit loses no answer.
    """

    def __init__(self, path: Path, asked: str) -> None:
        self._path = path
        self._asked = asked
        self._lock = threading.Lock()
        self._lines = {line["request"]: line for line in _lines_of(path) if line["asked"] == asked}

    def __len__(self) -> int:
        return len(self._lines)

    def get(self, request: dict[str, Any], max_tokens: int) -> SavedAnswer | None:
        """An answer that was asked under a higher limit is not given: it might not have fitted this one."""
        line = self._lines.get(fingerprint(request))
        if line and line["max_tokens"] <= max_tokens:
            return SavedAnswer(*(line[field] for field in SavedAnswer._fields))
        return self._get_format_2(request, max_tokens)

    def add(self, request: dict[str, Any], answer: SavedAnswer) -> None:
        key = fingerprint(request)
        line = {"asked": self._asked, "request": key, **answer._asdict()}
        encoded = json.dumps(line).encode() + b"\n"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, self._path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            file.write(encoded if file.read(1) in (b"", b"\n") else b"\n" + encoded)
            self._lines[key] = line

    def _get_format_2(self, request: dict[str, Any], max_tokens: int) -> SavedAnswer | None:
        """That format hashed the limit too, and saved failed replies. Only a whole answer is used."""
        is_chat = "messages" in request
        field = "max_completion_tokens" if is_chat else "max_tokens"
        for limit in (max_tokens, min(max_tokens, _FORMAT_2_CHAT_TOKENS)):
            text = self._lines.get(fingerprint(request | {field: limit}), {}).get("text")
            if text and (not is_chat or len(text.split()) == 1 or marked_answer(text)):
                return SavedAnswer(text, limit, {}, [])
        return None


def holds_other_data(path: Path) -> bool:
    """Whether there is a file at `path` that is not one of saved answers."""
    if not path.exists() or any(_lines_of(path)):
        return False
    with path.open("rb") as file:
        return not b'{"asked": "'.startswith(file.read(11))  # A kill may have cut the first line short.


def _lines_of(path: Path) -> Iterator[dict[str, Any]]:
    for raw in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError, AttributeError):  # A kill may have cut the line short.
            line = json.loads(raw)
            if line.keys() >= {"asked", "request", "text"}:
                yield line
