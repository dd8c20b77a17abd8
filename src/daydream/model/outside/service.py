"""Keeps track of how the service behind an outside model behaves, as distinct from how the model plays.

A *failure* is a reply that was cut off, filtered or empty. It says nothing about the model's chess, so it is
counted apart from the attempts.
"""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from daydream.results.usage import Usage, cost_of
from daydream.settings.outside import Price
from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)

# The causes of a failure, as results store them.
CUT_OFF = "cut_off"
FILTERED = "filtered"
EMPTY = "empty"
NOT_ASKED = "not_asked"  # The run has stopped early. This is no failure of the service, and is never stored.

_CAUSE_AND_ADVICE = {
    CUT_OFF: "cut off before the answer. Raise --max-tokens, or the tier's outside.max_tokens.",
    FILTERED: "withheld by a content filter. Reword the prompt with --template, or use another endpoint.",
    EMPTY: "empty. Check the server's log, and whether the model needs --chat.",
}

# A run stops as soon as it reaches one of these numbers of failures.
_MAX_FAILURES_WITHOUT_SUCCESS = 5
_MAX_FAILURES_AS_MAJORITY = 12
_MAX_FAILURES_IN_A_ROW = 20

# The fields of a request that were not sent as intended, because the server refuses that. Each has the value
# that was sent instead, or None if it was left out: {"seed": None, "temperature": 1.0}.
RequestChanges = dict[str, float | None]


class TokenCount(NamedTuple):
    """The size of one request and its reply."""

    prompt: int
    completion: int


@dataclass
class TokenMeter:
    """Adds up requests and their tokens."""

    requests: int = 0
    uncounted_requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def add(self, tokens: TokenCount | None) -> None:
        """Count one request. `tokens` is None if the server gave no count."""
        self.requests += 1
        if tokens is None:
            self.uncounted_requests += 1
        else:
            self.prompt_tokens += tokens.prompt
            self.completion_tokens += tokens.completion

    def usage(self, price: Price | None) -> Usage:
        has_counts = self.uncounted_requests < self.requests
        cost = cost_of(self.prompt_tokens, self.completion_tokens, price) if price and has_counts else None
        return Usage(
            requests=self.requests,
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            cost=cost,
            price=price,
            uncounted_requests=self.uncounted_requests,
        )


@dataclass
class EarlyStop:
    """Lets a run stop asking, and still report the answers that it has.

    Once `reason` is set, a backend gives the failure NOT_ASKED for every answer that it does not have yet.
    A stage of the workflow does not allow this, since Snakemake would take a partial result for a whole one.
    """

    is_allowed: bool = False
    reason: str | None = None

    def stop(self, reason: str) -> None:
        """Stop the run. If it has stopped already, the first reason stays."""
        self.reason = self.reason or reason


@dataclass
class ServiceLog:
    """What happened while one stage's answers were fetched. It stays empty for a model of our own."""

    failures: Counter[str] = field(default_factory=Counter)  # The number of failed replies, by cause.
    changes: RequestChanges = field(default_factory=dict)
    reused: int = 0  # The number of answers that an earlier run had saved.
    fetched: int = 0  # The number of new answers from an endpoint.
    meter: TokenMeter = field(default_factory=TokenMeter)
    price: Price | None = None
    # The fields that were sent with every request to switch off an endpoint's own sampling filters.
    filters_off: dict[str, float] | None = None
    stopped: str | None = None  # Why the run stopped early, if it did.

    def note_filters_off(self, sent: dict[str, float]) -> None:
        """Keep only those fields that this request had too."""
        so_far = sent if self.filters_off is None else self.filters_off
        self.filters_off = {name: value for name, value in so_far.items() if name in sent}

    def recorded_in(self, result: dict[str, Any]) -> dict[str, Any]:
        """Return a copy of a result file's content, with the failures, the usage and the real protocol."""
        protocol = dict(result["protocol"])
        if self.changes:
            protocol["request_changes"] = dict(sorted(self.changes.items()))
        for name in ("temperature", "max_tokens"):
            if name in self.changes:
                protocol[name] = self.changes[name]
        if self.filters_off is not None:
            protocol["sampling_sent"] = self.filters_off
        updated = result | {"protocol": protocol}
        if self.meter.requests:
            updated["usage"] = self.meter.usage(self.price)
        if self.stopped:
            updated["partial"] = self.stopped
        if self.failures:
            updated["service_failures"] = dict(sorted(self.failures.items()))
        return updated

    def say(self, stage: str) -> None:
        """Tell the user how many answers were reused, new or failed. `stage` is a name such as "The gate"."""
        if self.reused or self.fetched:
            log.info("%s: %s saved answers reused, %s new.", stage, f"{self.reused:,}", f"{self.fetched:,}")
        if self.meter.requests:
            log.info("%s took %s.", stage, self.meter.usage(self.price).in_words())
        if self.failures:
            counts = [f"{cause.replace('_', ' ')}: {count:,}" for cause, count in self.failures.items()]
            log.warning(
                "%s: some replies failed, and are left out of its rates (%s).", stage, ", ".join(counts)
            )


class FailureMonitor:
    """Counts a run's replies, and stops the run if they keep failing."""

    def __init__(self) -> None:
        self._replies = 0
        self._failures = 0
        self._failures_in_a_row = 0

    def record(self, failure: str | None) -> None:
        """Count one reply, with None for a usable one. Raise DaydreamError once too many have failed."""
        self._replies += 1
        if failure is None:
            self._failures_in_a_row = 0
            return
        self._failures += 1
        self._failures_in_a_row += 1
        all_failed = self._failures == self._replies
        most_failed = 2 * self._failures > self._replies
        if (
            (all_failed and self._failures >= _MAX_FAILURES_WITHOUT_SUCCESS)
            or (most_failed and self._failures >= _MAX_FAILURES_AS_MAJORITY)
            or self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW
        ):
            raise keeps_failing(failure)


def keeps_failing(failure: str) -> DaydreamError:
    """Return the error that stops a run whose replies keep failing, with advice for this cause."""
    return DaydreamError(f"The model's replies keep being {_CAUSE_AND_ADVICE[failure]}")
