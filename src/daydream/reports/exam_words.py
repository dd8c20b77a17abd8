"""Says in plain words what an exam found, and what each of its measures means, for the pages."""

from daydream.results.base import Proportion
from daydream.results.exam import Exam
from daydream.results.exam_figures import ExamFigure, exam_figures, percent

RULE_IN_WORDS = {
    "pins": "pins",
    "checks": "getting out of check",
    "double_checks": "double checks",
    "castling_rights": "the right to castle",
    "castling_through_check": "castling through check",
    "en_passant": "en passant",
    "promotion": "promotion",
}
# What each part of the exam does, by the first word of its key.
PART_IN_WORDS = {
    "random_games": (
        "It is asked for its likeliest move in every position of games of random moves. "
        "A game is completed if all those moves are legal."
    ),
    "adversaries": (
        "It plays Black, and survives a game if all its moves are legal. "
        "The strongest adversary always picks the move that is most likely to draw an illegal reply."
    ),
    "state_tracking": "It is given a game and the square of a piece, and must say where that can go.",
    "transpositions": "Two orders of moves lead to one position, and it should treat both alike.",
    "length": (
        "It is asked along very long games. Its context is the length of the longest game that it "
        "trained on, in plies. A ply is one side’s move."
    ),
    "rule_by_rule": (
        "In these positions one rule decides which moves are legal. It avoids the forbidden moves if it "
        "gives them under 0.1% probability, and finds the allowed ones if it gives them more."
    ),
}
_WEAKNESS_BY_KEY = {
    "random_games.legal": "random positions, where {} of its likeliest moves are legal",
    "state_tracking.generated": "saying where a piece can go, where {} of its answers are right",
    "state_tracking.task": "the task file’s questions, where {} of its answers are right",
    "length.within": "long games, where {} of its likeliest moves are legal",
    "length.past": "games longer than it trained on, where {} of its likeliest moves are legal",
}
_WEAKNESS_BY_RULE_MEASURE = {
    "legal": "where {} of its likeliest moves are legal",
    "avoids": "where it keeps the forbidden moves under 0.1% probability in {} of positions",
}


def weakest_figure(exam: Exam) -> ExamFigure | None:
    """Return the lowest figure that counts illegal moves by position, or None if all such figures are 100%.

    The figures of whole games are lower by their nature, and a legal move that is overlooked breaks no rule.
    """
    candidates = [figure for figure in exam_figures(exam) if figure.rate is not None and _weakness(figure)]
    weakest = min(candidates, key=lambda figure: figure.rate or 0, default=None)
    return weakest if weakest and weakest.rate != 1 else None


def weakness_in_words(exam: Exam) -> str:
    """Say in a sentence where a model is weakest, or return "" if the exam found no weak spot."""
    figure = weakest_figure(exam)
    return f"It is weakest at {_weakness(figure).format(percent(figure.rate or 0))}." if figure else ""


def verdict_in_words(exam: Exam) -> str:
    """Say in a few sentences how a model did in its exam."""
    sentences = ["This exam stopped early, so its figures are partial."] if exam.partial else []
    if legal := exam.random_games.legal:
        move = "sampled move" if "temperature" in exam.protocol else "likeliest move"
        text = f"In games of random moves, its {move} was legal in "
        text += f"{percent(legal.rate)} of {legal.count:,} positions"
        completed = exam.random_games.completed
        if isinstance(completed, Proportion):
            text += f", and throughout {completed.right:,} of {completed.count:,} games"
        sentences.append(f"{text}.")
    return " ".join(filter(None, [*sentences, weakness_in_words(exam)]))


def _weakness(figure: ExamFigure) -> str:
    """Return words for a figure, with "{}" in place of its rate, or "" if it cannot be called a weakness."""
    part, *rest = figure.key.split(".")
    if part == "rule_by_rule" and rest and rest[1] in _WEAKNESS_BY_RULE_MEASURE:
        return f"{RULE_IN_WORDS[rest[0]]}, {_WEAKNESS_BY_RULE_MEASURE[rest[1]]}"
    return _WEAKNESS_BY_KEY.get(figure.key, "")
