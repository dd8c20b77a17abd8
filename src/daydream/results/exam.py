"""exam.json, which holds the scores of every part of the exam. Start with `Exam`, at the end."""

from typing import Any

from pydantic import Field

from daydream.results.base import DreamerDescription, PlyBand, Proportion, Result, ResultFile
from daydream.results.usage import Usage


class Unavailable(Result):
    """A placeholder for a score that cannot be measured for this model or rule set."""

    unavailable: str
    """The reason."""


class BreakingGame(Result):
    """A game in which an adversary drew an illegal reply from the dreamer."""

    moves: list[str]
    """The moves before the illegal reply, in UCI."""
    attempt: str
    """The illegal reply."""
    reason: str
    """The [kind of mistake](dreams.md#reasons) that the reply makes."""
    sentence: str
    """The mistake, explained in words."""


class ExamFailure(Result):
    """A position in which the dreamer failed one of the exam's measures."""

    moves: list[str]
    """The game that leads to it, in UCI."""
    attempt: str
    """The move that the failure is about. It is legal if the dreamer overlooked it, or was inconsistent."""
    note: str
    """What the dreamer did with that move, in a sentence."""
    other_route: list[str] | None = None
    """In a transposition, the other order of moves that leads to the same position."""


class AdversaryScore(Result):
    """How the dreamer did against one adversary."""

    survived: Proportion | None
    """The share of games in which every reply was legal."""
    shortest: list[BreakingGame]
    """The five shortest games that it did not survive."""


class AdversaryScores(Result):
    """Games in which the dreamer plays Black's greedy move, and loses as soon as one is illegal."""

    random: AdversaryScore
    """The games against an adversary that moves at random."""
    strongest: AdversaryScore | Unavailable
    """The games against an adversary that picks the move most likely to draw an illegal reply."""


class RandomGameScores(Result):
    """How often the greedy move is legal, along games of uniformly random moves."""

    legal: Proportion | None
    """The share of positions in which the greedy move is legal."""
    completed: Proportion | None
    """The share of games in which the greedy move is always legal."""
    left_out: int
    """The number of positions that were not asked about, because they occur in training."""


class _TaskFileKeys(Result):
    """The keys that come first in the result for a task file."""

    file: str
    """The name of the task file."""
    sha256: str
    """The hash of the task file."""
    left_out: int
    """The number of examples that were not asked, because their positions occur in training."""


class TaskFileScore(Proportion, _TaskFileKeys):
    """The share of a task file's examples that the dreamer answered correctly."""


class UnscoredTaskFile(Unavailable, _TaskFileKeys):
    """A task file none of whose examples could be asked."""


class StateTrackingScores(Result):
    """How often the dreamer's likeliest target square is legal, given a game and an origin square."""

    generated: Proportion | Unavailable | None
    """The share of correct answers to questions that were made from random games."""
    task: TaskFileScore | UnscoredTaskFile | Unavailable | None
    """The same for the file that `exam.task` names. It is null if there is no such file."""


class TranspositionScores(Result):
    """Whether the dreamer treats a position alike when two different move orders lead to it."""

    same_moves: Proportion | Unavailable | None
    """The share of pairs in which every move that has 1% probability after one order has 0.1% after both."""
    same_choice: Proportion | None
    """The share of pairs in which both orders get the same greedy move."""


class RuleScores(Result):
    """How the dreamer does in positions where one rule, such as the pin, decides what is legal."""

    legal: Proportion | None
    """The share of positions in which the greedy move is legal."""
    avoids: Proportion | Unavailable | None
    """The share of positions in which the moves that the rule forbids have under 0.1% probability in all."""
    finds: Proportion | Unavailable | None
    """The share of positions in which the moves that the rule allows have at least 0.1% in all."""


class LongGameBand(PlyBand):
    """One band of 50 plies of the long games."""

    legal: Proportion
    """The share of positions in which the greedy move is legal."""


class LongGameScores(Result):
    """How often the greedy move is legal, along random games that go on past the length of training's."""

    context_plies: int | None
    """The length of the longest game that the model trained on, or null if that is not known."""
    within: Proportion | Unavailable | None
    """The legal rate before that ply."""
    past: Proportion | Unavailable | None
    """The legal rate from that ply on."""
    by_ply: list[LongGameBand]
    """The legal rate by stage of the game."""
    left_out: int
    """The number of positions that were not asked about, because they occur in training."""


class Exam(ResultFile):
    """A dreamer's scores in each part of [the exam](exam.md).

    The *greedy move* is the one that it makes at temperature 0. A score is null if it had no item to count.
    """

    FILE_NAME = "exam.json"

    tier: str
    """The tier's name."""
    rules: str
    """The name of the rule set."""
    dreamer: DreamerDescription
    """What kind of model took the exam."""
    model_sha256: str
    """The hash of the model's weights."""
    protocol: dict[str, Any]
    """The exam's `games` and `seed`, and how an outside model was asked."""
    training_plies: int | None
    """The number of training plies whose positions were kept out of the exam, or null if they are unknown."""
    knows_all_training: bool | None = None
    """Whether `training_plies` covers all of the model's training. Earlier releases did not record it."""
    adversaries: AdversaryScores
    """The games against opponents that try to draw an illegal move."""
    random_games: RandomGameScores
    """The legal rate along random games."""
    state_tracking: StateTrackingScores
    """Whether the dreamer knows where the piece on a given square can go."""
    transpositions: TranspositionScores
    """Whether its moves depend on the position alone, and not on the move order."""
    rule_by_rule: dict[str, RuleScores] | Unavailable
    """The scores for each rule that the rule set has, under names such as `pins` and `en_passant`."""
    length: LongGameScores
    """The legal rate in very long games."""
    failures: dict[str, list[ExamFailure]] = Field(default={})
    """Up to five short games for each measure that had a failure, by its key. Earlier releases kept none."""
    service_failures: dict[str, int] | None = None
    """An outside model's [failed replies](outside.md#replies-that-fail), by cause. They are in no rate."""
    usage: Usage | None = None
    """A language model's requests, tokens and cost."""
    partial: str | None = None
    """Why the run [stopped early](language-models.md#a-run-that-stops-early), if it did."""
