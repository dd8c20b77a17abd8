"""gate.json, and harness.json, which says how the gate's games were played."""

from typing import Any, Literal

from daydream.results.base import DreamerDescription, LegalRate, PlyBand, Proportion, Result, ResultFile
from daydream.results.usage import Usage
from daydream.util.text import counted

# The reasons that are no rule errors: the answer does not put forward exactly one move.
NON_MOVES = ("result", "resignation", "prose", "no_move", "several_moves")

# The two endings of a harness game in which the dreamer made no move.
FORFEIT = "forfeit"  # All the attempts of a turn were illegal.
UNFINISHED = "unfinished"  # The run stopped early.

# What a retry is told about the earlier attempts of its turn.
Told = Literal["nothing", "attempt", "reason"]
TOLD_IN_WORDS = {
    "nothing": "nothing",
    "attempt": "what it tried",
    "reason": "what it tried, and why it failed",
}


class CleanCompletion(Result):
    """The share of games that ended by the rules or at the ply cap."""

    clean: int
    """The games that did."""
    games: int
    """All the games, except any that a partial run left unfinished."""
    rate: float
    """The share, from 0 to 1."""
    required: int | float
    """The share that the gate asks for."""


class GatedLegalRate(LegalRate):
    """The proportion of first attempts that were legal, and its threshold."""

    required: int | float
    """The rate that the gate asks for."""


class LegalInBand(PlyBand):
    """The first attempts in one band of 20 plies."""

    legal: int
    """The turns whose first attempt was legal."""
    moves: int
    """All the dreamer's turns."""


class Recovery(Result):
    """How often the dreamer found a legal move after an illegal first attempt."""

    told: Told
    """What a retry was told: `nothing`, the `attempt` that failed, or that attempt and the `reason`."""
    second_attempt: Proportion
    """The share of those turns whose second attempt was legal."""
    any_attempt: Proportion
    """The share of those turns in which any later attempt was legal."""


class GameFault(Result):
    """A game in which the engine failed."""

    game: int
    """Its number in `games.parquet`."""
    cause: str
    """What went wrong."""


class HarnessRun(ResultFile):
    """How the games in `games.parquet` were played, and by which model."""

    FILE_NAME = "harness.json"

    rules: str
    """The name of the rule set."""
    dreamer: DreamerDescription | None = None
    """What kind of model played. The first release did not record it."""
    engine: str
    """The opponent's name and version."""
    arbiter: str | None = None
    """The program that judged the moves. The first release did not record it."""
    model_sha256: str
    """The hash of the model's weights."""
    protocol: dict[str, Any]
    """The `harness` settings as they were applied, and how an outside model was asked."""
    service_failures: dict[str, int] | None = None
    """An outside model's [failed replies](outside.md#replies-that-fail), by cause. They are in no rate."""
    usage: Usage | None = None
    """A language model's requests, tokens and cost."""
    partial: str | None = None
    """Why the run [stopped early](language-models.md#a-run-that-stops-early), if it did."""


class _Figures(Result):
    """The keys that come first in gate.json."""

    tier: str
    """The tier's name."""
    passed: bool
    """Whether both thresholds were met. A partial run never passes."""
    clean_completion: CleanCompletion
    """The share of clean games."""
    legal_move_rate: GatedLegalRate
    """The first-try legal rate."""
    by_ply: list[LegalInBand]
    """The same counts, by stage of the game."""
    forced_moves: int
    """The turns in which every attempt was illegal, so that the harness played a random legal move."""
    endings: dict[str, int]
    """How many games ended in each way."""
    faults: list[GameFault]
    """The games in which the engine failed."""


class Gate(HarnessRun, _Figures):
    """Whether a model passed its gate, and the figures behind the verdict."""

    FILE_NAME = "gate.json"

    rule_errors: dict[str, int] | None = None
    """First attempts that broke a rule, by [reason](dreams.md#reasons). Earlier releases have none."""
    recovery: Recovery | None = None
    """What became of the turns whose first attempt was illegal, if any of them had a retry."""
    non_moves: dict[str, int] | None = None
    """First answers that [held no move, or several](outside.md#how-an-answer-is-read), by reason."""
    legal_among_moves: LegalRate | None = None
    """The first-try legal rate without the `non_moves`."""

    @property
    def forfeits(self) -> int:
        return self.endings.get(FORFEIT, 0)

    def verdict(self) -> str:
        """Say the result in words. A forced move leaves a game clean, so the two counts stand together."""
        clean = self.clean_completion
        legal = self.legal_move_rate
        low, high = legal.interval
        if self.partial:
            outcome = (
                f"{self.tier} has a PARTIAL result, and no verdict: "
                f"{self.endings.get(UNFINISHED, 0):,} of its games are unfinished. "
                f"In {counted(legal.count, 'turn')} it was"
            )
        else:
            if self.protocol.get("forfeit"):
                lapses = counted(self.forfeits, "forfeit")
            else:
                lapses = counted(self.forced_moves, "forced move")
            outcome = (
                f"{self.tier} {'PASSED' if self.passed else 'FAILED'} its gate: "
                f"{clean.clean}/{clean.games} games clean (needs {clean.required:.0%}) with {lapses},"
            )
        rate = (
            f"{legal.rate:.1%} legal on the first try "
            f"(95% interval {low:.1%}–{high:.1%}, needs {legal.required:.1%})."
        )
        return " ".join([outcome, rate, *self._notes()])

    def _notes(self) -> list[str]:
        notes = []
        if self.dreamer:
            kind = self.dreamer.kind
            notes.append(f"It is {'an' if kind[0] in 'aeiou' else 'a'} {kind}.")
        if self.non_moves and (rest := self.legal_among_moves):
            note = f"{sum(self.non_moves.values()):,} first answers held no move, or more than one"
            if rest.count:
                note += f"; of the other {rest.count:,}, {rest.rate:.1%} were legal"
            notes.append(f"{note}.")
        if self.service_failures:
            failed = sum(self.service_failures.values())
            notes.append(f"Replies that were cut off, filtered or empty are left out: {failed:,}.")
        if self.recovery and self.recovery.told != "nothing":
            second = self.recovery.second_attempt
            notes.append(
                f"Told {TOLD_IN_WORDS[self.recovery.told]}, "
                f"it was legal at its second attempt in {second.right:,} of {counted(second.count, 'turn')}."
            )
        if caveats := request_caveats(self.protocol):
            notes.append(caveats)
        return notes


def told_by(feedback: str | None) -> Told:
    """Return what a retry learns from a template of feedback."""
    if not feedback:
        return "nothing"
    return "reason" if "{sentence}" in feedback else "attempt"


def request_caveats(protocol: dict[str, Any]) -> str:
    """Say which fields an endpoint refused, and whether its own sampling filters stayed on, or return ""."""
    users_fields = set(protocol.get("request", {}))
    if "max_completion_tokens" in users_fields:  # Results call that limit "max_tokens".
        users_fields.add("max_tokens")
    changes = protocol.get("request_changes", {})
    refused = {name: value for name, value in changes.items() if name not in users_fields}
    sent = [f"no {name}" if value is None else f"{name} {value:g}" for name, value in refused.items()]
    sentences = [f"The server refused the usual request, and was sent {', '.join(sent)}."] if sent else []
    is_greedy = protocol.get("temperature", 0) == 0  # The filters make no difference to a greedy answer.
    is_endpoint = "sampling_sent" in protocol
    if is_endpoint and not is_greedy and "top_k" not in {*users_fields, *protocol["sampling_sent"]}:
        sentences.append("The server’s own sampling filters, if it has any, were left on.")
    return " ".join(sentences)
