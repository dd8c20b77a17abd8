"""What the service behind an outside model did, as distinct from what the model knows about chess.

A *failure* is a reply that was cut off, filtered or empty. It says nothing about the model's chess, so it is
counted apart from the attempts.
"""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)
CUT_OFF = "cut_off"
FILTERED = "filtered"
EMPTY = "empty"

# A run stops after so many failures: with no success at all, as a majority of its replies, or in a row.
_MOST_AT_FIRST = 5
_MOST_AS_MAJORITY = 12
_MOST_IN_A_ROW = 20
_CAUSES = {
    CUT_OFF: "cut off before the answer. Raise --max-tokens, or the tier's outside.max_tokens.",
    FILTERED: "withheld by a content filter. Reword the prompt with --template, or use another endpoint.",
    EMPTY: "empty. Check the server's log, and whether the model needs --chat.",
}


@dataclass
class ServiceLog:
    """What happened while a stage's answers were fetched. It stays empty for a model of our own."""

    failures: Counter[str] = field(default_factory=Counter)  # By cause.
    # Each field of the request that the server refused, and what was sent instead. None is nothing.
    changes: dict[str, Any] = field(default_factory=dict)
    reused: int = 0  # Answers that an earlier run had saved.
    fetched: int = 0

    def recorded_in(self, result: dict[str, Any]) -> dict[str, Any]:
        """A result, with its failures and with the protocol as it was really sent."""
        protocol = dict(result["protocol"])
        if self.changes:
            protocol["request_changes"] = dict(sorted(self.changes.items()))
            protocol |= {
                key: self.changes[key] for key in ("temperature", "max_tokens") if key in self.changes
            }
        failures = {"service_failures": dict(sorted(self.failures.items()))} if self.failures else {}
        return result | {"protocol": protocol} | failures

    def say(self, stage: str) -> None:
        """Tell the user what the stage's answers cost."""
        if self.reused or self.fetched:
            log.info("%s: %s saved answers reused, %s new.", stage, f"{self.reused:,}", f"{self.fetched:,}")
        if self.failures:
            causes = ", ".join(f"{cause.replace('_', ' ')}: {n:,}" for cause, n in self.failures.items())
            log.warning("%s: some replies failed, and are left out of its rates (%s).", stage, causes)


class FailureWatch:
    """Stops a run whose replies keep failing."""

    def __init__(self) -> None:
        self._replies = 0
        self._failures = 0
        self._in_a_row = 0

    def note(self, failure: str | None) -> None:
        self._replies += 1
        if failure is None:
            self._in_a_row = 0
            return
        self._failures += 1
        self._in_a_row += 1
        always = self._failures == self._replies >= _MOST_AT_FIRST
        mostly = self._failures >= _MOST_AS_MAJORITY and 2 * self._failures > self._replies
        if always or mostly or self._in_a_row >= _MOST_IN_A_ROW:
            raise keeps_failing(failure)


def keeps_failing(failure: str) -> DaydreamError:
    return DaydreamError(f"The model's replies keep being {_CAUSES[failure]}")
