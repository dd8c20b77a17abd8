"""Lists the scores of an exam.json, with a label for each, for the terminal, the pages and MLflow."""

from collections.abc import Iterator
from typing import NamedTuple

from daydream.results.base import Proportion
from daydream.results.exam import Exam, Unavailable

Score = Proportion | Unavailable


class ExamFigure(NamedTuple):
    """One score of the exam."""

    key: str  # Where the score stands in exam.json, as in "random_games.legal".
    part: str
    measure: str
    score: Score

    @property
    def rate(self) -> float | None:
        """The rate, or None if the score could not be measured."""
        return self.score.rate if isinstance(self.score, Proportion) else None

    def in_words(self) -> str:
        if isinstance(self.score, Unavailable):
            return f"not measured: {self.score.unavailable}"
        return share_in_words(self.score)


def exam_figures(exam: Exam) -> list[ExamFigure]:
    """Return the exam's scores.

    One that had no items, such as castling on a board without it, is left out.
    """
    return [ExamFigure(key, part, measure, score) for key, part, measure, score in _scores(exam) if score]


def share_in_words(share: Proportion) -> str:
    """Write a share with its count and its interval. The rate is padded, so that a column lines up."""
    low, high = map(percent, share.interval)
    return f"{percent(share.rate):>7} of {share.count:,} ({low} to {high})"


def percent(rate: float) -> str:
    """Write a rate as a percentage, with as many decimals as it takes to tell it from 100%."""
    if rate in (0, 1):
        return f"{rate:.0%}"
    decimals = next((decimals for decimals in (1, 2) if round(1 - rate, decimals + 1) > 0), 3)
    text = f"{rate:.{decimals}%}"
    return text.replace("0%", "%") if decimals == 3 else text


def _scores(exam: Exam) -> Iterator[tuple[str, str, str, Score | None]]:
    part = "Random games"
    yield "random_games.legal", part, "Likeliest move legal", exam.random_games.legal
    yield "random_games.completed", part, "Games completed", exam.random_games.completed

    part = "Adversaries"
    strongest = exam.adversaries.strongest
    survived = strongest if isinstance(strongest, Unavailable) else strongest.survived
    yield "adversaries.random.survived", part, "Survives a random mover", exam.adversaries.random.survived
    yield "adversaries.strongest.survived", part, "Survives the strongest", survived

    part = "State tracking"
    yield "state_tracking.generated", part, "Generated items", exam.state_tracking.generated
    yield "state_tracking.task", part, "The task file", exam.state_tracking.task

    part = "Transpositions"
    yield "transpositions.same_moves", part, "Allows the same moves", exam.transpositions.same_moves
    yield "transpositions.same_choice", part, "Chooses the same move", exam.transpositions.same_choice

    part = "Length"
    yield "length.within", part, "Legal within its context", exam.length.within
    yield "length.past", part, "Legal past its context", exam.length.past

    if isinstance(exam.rule_by_rule, Unavailable):
        yield "rule_by_rule", "Rule by rule", "Every rule", exam.rule_by_rule
        return
    for rule, scores in exam.rule_by_rule.items():
        part = rule.replace("_", " ").capitalize()
        yield f"rule_by_rule.{rule}.avoids", part, "Avoids what is forbidden", scores.avoids
        yield f"rule_by_rule.{rule}.finds", part, "Finds what is allowed", scores.finds
        yield f"rule_by_rule.{rule}.legal", part, "Likeliest move legal", scores.legal
