"""Saves each answer of an endpoint as soon as it arrives, so that no answer is paid for twice.

The file is JSON Lines, and is only ever appended to. A killed run may leave its last line incomplete.
A request whose replies all failed gets a line too, with no text, because it was paid for all the same.
"""

import json
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from daydream.formats.response_cache import format_2_keys
from daydream.model.outside.endpoint.client import RequestBody
from daydream.model.outside.service import RequestChanges, TokenCount
from daydream.near_misses.replies import find_marked_answer
from daydream.util.files import fingerprint

ANSWERS_FILE = "answers.jsonl"
_START_OF_A_LINE = b'{"asked": "'


class SavedAnswer(NamedTuple):
    """An endpoint's reply, and how it was obtained."""

    text: str
    max_tokens: int  # The limit that the reply was asked under.
    changes: RequestChanges
    failures: list[str]  # The cause of each failed reply that came before this one.
    tokens: list[TokenCount | None]  # The size of each failed reply and then of this one, where it is known.
    filters_off: dict[str, float]  # The fields that were sent to switch off the server's sampling filters.


class SavedFailure(NamedTuple):
    """A request that got no usable reply."""

    max_tokens: int
    failures: list[str]  # The cause of each reply's failure.
    tokens: list[TokenCount | None]
    # Whether it would fail again under the same limit, as a greedy reply that is cut off does.
    is_final: bool


class _CacheLine(TypedDict):
    """A line of the file: two keys and a `SavedAnswer`. The second release's lines end after `text`."""

    asked: str  # A hash of the endpoint, the model, the template and the notation.
    request: str  # A hash of the request without its limit on tokens, so raising the limit loses no answer.
    text: str
    max_tokens: int
    changes: RequestChanges
    failures: list[str]
    tokens: NotRequired[list[TokenCount | None]]  # JSON stores each count as a list of two numbers.
    filters_off: NotRequired[dict[str, float]]


class ResponseCache:
    """The saved answers of one model at one endpoint. The lines of other models are left alone."""

    def __init__(self, path: Path, model_key: str) -> None:
        self._path = path
        self._model_key = model_key
        self._lock = threading.Lock()
        own_lines = [line for line in _read_lines(path) if line["asked"] == model_key]
        self._lines: dict[str, _CacheLine] = {line["request"]: line for line in own_lines if "text" in line}
        self._final_failures = {line["request"]: line for line in own_lines if line.get("is_final")}
        # The size of every request that earlier runs made, whether its reply was of use or not.
        self.earlier_tokens = [count for line in own_lines for count in _token_counts(line)]

    def __len__(self) -> int:
        return len(self._lines)

    def get(self, request: RequestBody, max_tokens: int) -> SavedAnswer | None:
        """Return a request's saved answer, unless it had a higher limit and so might not fit this one."""
        line = self._lines.get(fingerprint(request))
        if line and line["max_tokens"] <= max_tokens:
            return SavedAnswer(
                line["text"],
                line["max_tokens"],
                line["changes"],
                line["failures"],
                _token_counts(line),
                line.get("filters_off", {}),
            )
        return self._get_format_2(request, max_tokens)

    def get_final_failure(self, request: RequestBody, max_tokens: int) -> SavedFailure | None:
        """Return an earlier run's failure of a request, if asking again under this limit cannot help."""
        line = self._final_failures.get(fingerprint(request))
        if line is None or line["max_tokens"] < max_tokens:
            return None
        return SavedFailure(line["max_tokens"], line["failures"], _token_counts(line), is_final=True)

    def add_failure(self, request: RequestBody, failure: SavedFailure) -> None:
        self._append({"asked": self._model_key, "request": fingerprint(request)} | failure._asdict())

    def add(self, request: RequestBody, answer: SavedAnswer) -> None:
        line = _CacheLine(
            asked=self._model_key,
            request=fingerprint(request),
            text=answer.text,
            max_tokens=answer.max_tokens,
            changes=answer.changes,
            failures=answer.failures,
            tokens=answer.tokens,
            filters_off=answer.filters_off,
        )
        self._append(line)
        self._lines[line["request"]] = line

    def _append(self, line: Mapping[str, Any]) -> None:
        encoded = json.dumps(line).encode() + b"\n"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, self._path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            is_last_line_complete = file.read(1) in (b"", b"\n")
            file.write(encoded if is_last_line_complete else b"\n" + encoded)

    def _get_format_2(self, request: RequestBody, max_tokens: int) -> SavedAnswer | None:
        """Look for an answer from the second release. It saved failed replies too, and those are ignored."""
        is_chat = "messages" in request
        for limit, key in format_2_keys(request, max_tokens).items():
            text = self._lines[key]["text"] if key in self._lines else ""
            if not text:
                continue
            # A chat's reply may have been cut off, unless it is one word or has a marked answer.
            if not is_chat or len(text.split()) == 1 or find_marked_answer(text):
                return SavedAnswer(text, limit, changes={}, failures=[], tokens=[None], filters_off={})
        return None


def holds_other_data(path: Path) -> bool:
    """Return whether there is a file at `path` that is not a response cache, and so must not be added to."""
    if not path.exists() or any(_read_lines(path)):
        return False
    # The file may still be a cache that is empty, or whose only line is incomplete.
    with path.open("rb") as file:
        start = file.read(len(_START_OF_A_LINE))
    return not _START_OF_A_LINE.startswith(start)


def _token_counts(line: Mapping[str, Any]) -> list[TokenCount | None]:
    return [TokenCount(*count) if count else None for count in line.get("tokens", [None])]


def _read_lines(path: Path) -> Iterator[Any]:
    """Yield the saved answers and failures, and skip any line that is incomplete or is something else."""
    if not path.exists():
        return
    for encoded in path.read_bytes().splitlines():
        try:
            line = json.loads(encoded)
            is_saved = line.keys() >= {"asked", "request"} and ("text" in line or "failures" in line)
        except (ValueError, AttributeError):
            continue
        if is_saved:
            yield line
