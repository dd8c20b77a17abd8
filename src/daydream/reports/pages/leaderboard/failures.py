"""Describes illegal answers for the leaderboard's script, which draws each on a board."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from daydream.evaluation.turns import Attempt
from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.game.san import movetext_of
from daydream.near_misses.answers import WrittenAnswer
from daydream.reports.drawing.palette import reason_label
from daydream.reports.serializer import GameSerializer, PageData
from daydream.results.gate import NON_MOVES

# These two keep the page small. The result files have every failure, and every reply in full.
MAX_FAILURES_PER_REASON = 100
_MAX_REPLY_CHARS = 6000


class Failure(NamedTuple):
    """An illegal answer."""

    moves: Sequence[str]  # The game before it, in UCI.
    attempt: str
    reason: str
    reply: str | None  # All that the model wrote, if that was kept.


@dataclass
class FailureGroup:
    """The failures that one measure has for one reason."""

    reason: str
    failures: list[Failure]
    number: int = 0  # The group's place among all those of the page.

    @property
    def label(self) -> str:
        return reason_label(self.reason)

    @property
    def count(self) -> int:
        return len(self.failures)

    @property
    def is_rule_error(self) -> bool:
        return self.reason not in NON_MOVES

    def describe(self, rules: Rules, notation: str | None) -> list[PageData]:
        """Describe the failures, or an even sample of them. Only an outside model has a `notation`."""
        shown = min(self.count, MAX_FAILURES_PER_REASON)
        return [
            _describe(self.failures[step * self.count // shown], rules, notation) for step in range(shown)
        ]


def group_by_reason(failures: Iterable[Failure]) -> list[FailureGroup]:
    """Return a group for each reason, with the commonest first."""
    by_reason = defaultdict(list)
    for failure in failures:
        by_reason[failure.reason].append(failure)
    groups = [FailureGroup(reason, each) for reason, each in by_reason.items()]
    return sorted(groups, key=lambda group: -group.count)


def _describe(failure: Failure, rules: Rules, notation: str | None) -> PageData:
    serializer = GameSerializer(rules, failure.moves)
    written = WrittenAnswer(failure.attempt, notation != "uci") if notation else None
    return {
        "position": serializer.position(),
        "last_move": serializer.move_squares(failure.moves[-1]) if failure.moves else None,
        "miss": serializer.near_miss(
            Attempt(failure.attempt, legal=False, probability=None, written=written)
        ),
        "reply": _shortened(failure.reply or failure.attempt),
        "movetext": movetext_of(new_game(rules), failure.moves),
        "fen": serializer.game.fen,
    }


def _shortened(reply: str) -> str:
    """Leave out the middle of a long reply. Its answer is at its end."""
    if len(reply) <= _MAX_REPLY_CHARS:
        return reply
    half = _MAX_REPLY_CHARS // 2
    return f"{reply[:half]}\n\n[{len(reply) - 2 * half:,} characters are left out here.]\n\n{reply[-half:]}"
