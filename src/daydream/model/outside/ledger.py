"""Every answer that an endpoint has given, on disk as soon as it comes, so that none is paid for twice."""

import json
import threading
from contextlib import suppress
from pathlib import Path

ANSWERS = "answers.jsonl"


class Ledger:
    """A line has who was "asked", the "request"'s hash and the "text". Other models' lines are kept."""

    def __init__(self, path: Path, asked: str) -> None:
        self.path = path
        self.texts: dict[str, str] = {}
        self._asked = asked
        self._lock = threading.Lock()
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError, KeyError, TypeError):  # a kill may have cut it short
                row = json.loads(line)
                if row["asked"] == asked:
                    self.texts[row["request"]] = row["text"]

    def add(self, request: str, text: str) -> None:
        line = json.dumps({"asked": self._asked, "request": request, "text": text}).encode() + b"\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, self.path.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)
            self.texts[request] = text
