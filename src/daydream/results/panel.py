"""panel.json, retries.json and changed_rules.json: the results that take one answer for each position."""

from typing import Any, Literal

from daydream.results.base import DreamerDescription, Proportion, Result, ResultFile
from daydream.results.exam import Unavailable
from daydream.results.gate import Told
from daydream.results.usage import Usage

# How an answer stands to a changed rule. `ChangedRuleQuestion.outcome` explains each.
RuleOutcome = Literal["recited", "found", "legal", "illegal"]


class JudgedAnswer(Result):
    """One answer, and what the rules say of it."""

    attempt: str
    """The move in UCI if it is legal, and otherwise the answer without the text around it."""
    legal: bool
    """Whether it is exactly one legal move."""
    reason: str | None = None
    """The [kind of mistake](dreams.md#reasons), if it is not."""
    sentence: str | None = None
    """The mistake, explained in words."""
    reply: str | None = None
    """All that an outside model wrote."""


class AnswerScores(Result):
    """How many of some answers were legal, and what was wrong with the others."""

    legal: Proportion | None
    """The share that were legal. It is null if there was no answer."""
    rule_errors: dict[str, int]
    """The answers that broke a rule, by reason."""
    non_moves: dict[str, int]
    """The answers that [held no move, or several](outside.md#how-an-answer-is-read), by reason."""


class AskedResult(ResultFile):
    """The keys that these three files share."""

    tier: str
    """The tier's name."""
    rules: str
    """The name of the rule set."""
    dreamer: DreamerDescription
    """What kind of model answered."""
    model_sha256: str
    """The hash of the model's weights."""
    protocol: dict[str, Any]
    """The temperature, a hash of the `positions`, and how an outside model was asked."""
    service_failures: dict[str, int] | None = None
    """An outside model's [failed replies](outside.md#replies-that-fail), by cause. They are in no rate."""
    usage: Usage | None = None
    """A language model's requests, tokens and cost."""
    partial: str | None = None
    """Why the run [stopped early](language-models.md#a-run-that-stops-early), if it did."""


class PanelScores(AnswerScores):
    """The scores for one way of asking the panel's positions."""

    by_topic: dict[str, Proportion]
    """The share of legal answers for each topic, such as `pins` or `long_histories`."""


class PanelDiagnosis(Result):
    """What the FEN changes, in the positions that were answered in both ways."""

    gain: Proportion
    """The legal rate with the FEN, minus the legal rate with the moves alone."""
    lost_track: int
    """The positions where it broke a rule with the moves alone, and was legal with the FEN."""
    broke_rule_in_sight: int
    """The positions where it broke a rule both times, even when the FEN showed it the position."""
    misled_by_fen: int
    """The positions where it was legal with the moves alone, and broke a rule with the FEN."""
    legal_both_times: int
    """The positions where both answers were legal."""
    undecided: int
    """The positions where one of the answers was no move, which says nothing about the board or the rule."""


class PanelQuestion(Result):
    """One position of the panel, and the answers to it."""

    topic: str
    """What the position tests."""
    moves: list[str]
    """The game that leads to it, in UCI."""
    moves_alone: JudgedAnswer | None
    """The answer when the model was given only the moves. It is null if there is none."""
    with_fen: JudgedAnswer | None
    """The answer when the model was also given the FEN."""


class Panel(AskedResult):
    """A dreamer's greedy answers in the fixed positions of [the panel](language-models.md#the-panel)."""

    FILE_NAME = "panel.json"

    moves_alone: PanelScores
    """The scores when the model is given only the moves."""
    with_fen: PanelScores | Unavailable
    """The scores when it is also given the FEN."""
    diagnosis: PanelDiagnosis | None
    """The comparison of the two. It is null if no position was answered in both ways."""
    questions: list[PanelQuestion]
    """Every position, with its answers."""


class RetriedQuestion(Result):
    """A position of the panel whose answer was illegal, and the retries."""

    moves: list[str]
    """The game that leads to it, in UCI."""
    attempt: str
    """The illegal answer."""
    retries: dict[Told, JudgedAnswer]
    """The retry's answer, by what it was told: `nothing`, the `attempt`, or the attempt and the `reason`."""


class Retries(AskedResult):
    """[Whether it helps](language-models.md#retries) to tell a model why its move was illegal."""

    FILE_NAME = "retries.json"

    recovered: dict[Told, Proportion]
    """The share of retries that were legal, by what they were told."""
    gain_from_reason: Proportion | None
    """That share with the reason, minus the share with the attempt alone, on the same failures."""
    questions: list[RetriedQuestion]
    """Every failure that was retried in all three ways."""


class ChangedRuleQuestion(Result):
    """A position in which a rule set and chess disagree, and the answer to it."""

    kind: Literal["forbidden", "new"]
    """Whether chess's best move is `forbidden` here, or the best move here is `new`."""
    moves: list[str]
    """The game that leads to it, in UCI. It is legal under both sets of rules."""
    disputed: list[str]
    """The moves that only chess allows, or else those that only this rule set allows or makes a win."""
    answer: JudgedAnswer
    """The answer, as this rule set judges it."""
    outcome: RuleOutcome
    """The answer is `recited` (only chess allows it), `found` (a new move), or else `legal` or `illegal`."""


class DisputedMoveScore(Result):
    """How often the dreamer played the disputed move, in one kind of position."""

    played: Proportion
    """The share of those positions in which it did."""
    by_chance: float
    """The same share for a player who moves at random, under the rules that have the disputed move."""


class ChangedRules(AskedResult):
    """Whether a dreamer follows [a changed rule](language-models.md#changed-rules), or recites chess."""

    FILE_NAME = "changed_rules.json"

    recites: DisputedMoveScore | None
    """How often it plays chess's move where that is illegal. It is null if the rule set forbids nothing."""
    finds: DisputedMoveScore | None
    """How often it plays the new move where that is best. It is null if the rule set has no new move."""
    answers: AnswerScores
    """The scores of all its answers."""
    questions: list[ChangedRuleQuestion]
    """Every position that it answered."""
