"""Writes exam.html, which gives the exam's verdict and figures, and draws each kind of failure."""

from pathlib import Path

from daydream.game.games import new_game
from daydream.game.rules import Rules
from daydream.game.san import movetext_of
from daydream.near_misses.answers import WrittenAnswer
from daydream.reports.documents import render_document
from daydream.reports.exam_words import PART_IN_WORDS, verdict_in_words, weakest_figure
from daydream.reports.model_words import how_it_was_made, what_it_is
from daydream.reports.pages.cases import describe_case
from daydream.reports.serializer import PageData
from daydream.reports.templates import render_board_page
from daydream.results.base import Proportion
from daydream.results.exam import AdversaryScore, Exam, ExamFailure
from daydream.results.exam_figures import exam_figures
from daydream.results.gate import request_caveats
from daydream.util.files import write_text

_LONG_GAMES_KEY = "length.by_ply"  # A model whose context is unknown has its long games' failures here.


def write_exam_page(exam: Path, rules: Rules, out: Path) -> None:
    result = Exam.read(exam)
    groups = _failure_groups(result, rules)
    weakest = weakest_figure(result)
    about = f"{how_it_was_made(result.dreamer)} {request_caveats(result.protocol)}".strip()
    content = {
        "exam": result,
        "kind": result.dreamer.kind,
        "verdict": f"{what_it_is(result.dreamer)} {verdict_in_words(result)}",
        "rows": exam_figures(result),
        "weakest": weakest and weakest.key,
        "drawn": [group["key"] for group in groups],
        "part_in_words": PART_IN_WORDS,
    }
    if groups:
        groups.sort(key=lambda group: group["key"] != content["weakest"])
        page = render_board_page("cases/exam.html", result.tier, rules, about, {"groups": groups}, **content)
    else:
        page = render_document("cases/exam-without-failures.html", tier=result.tier, about=about, **content)
    write_text(out, page)


def _failure_groups(exam: Exam, rules: Rules) -> list[PageData]:
    """Return a group of cases for each measure that has a failure, in the order of the figures."""
    failures = exam.failures | _adversaries_games(exam)
    labels = {_LONG_GAMES_KEY: ("Length: likeliest move legal", "")}
    for figure in exam_figures(exam):
        if isinstance(figure.score, Proportion):
            failed = figure.score.count - (figure.score.right or 0)
            label = f"{figure.part}: {figure.measure[0].lower()}{figure.measure[1:]}"
            labels[figure.key] = (label, f"failed {failed:,} of {figure.score.count:,}")
    return [
        {
            "key": key,
            "label": label,
            "note": note,
            "colour": "lucid",
            "explanation": PART_IN_WORDS[key.partition(".")[0]],
            "cases": [_case(rules, failure, exam.protocol.get("notation")) for failure in failures[key]],
        }
        for key, (label, note) in labels.items()
        if failures.get(key)
    ]


def _adversaries_games(exam: Exam) -> dict[str, list[ExamFailure]]:
    scores = {"random": exam.adversaries.random, "strongest": exam.adversaries.strongest}
    return {
        f"adversaries.{name}.survived": [
            ExamFailure(moves=game.moves, attempt=game.attempt, note="Its reply is illegal.")
            for game in score.shortest
        ]
        for name, score in scores.items()
        if isinstance(score, AdversaryScore)
    }


def _case(rules: Rules, failure: ExamFailure, notation: str | None) -> PageData:
    """Only an outside model has a `notation`, and its attempt is judged as written text."""
    written = WrittenAnswer(failure.attempt, notation != "uci") if notation else None
    about = f"It fails at move {len(failure.moves) // 2 + 1}"
    note = failure.note
    if failure.other_route:
        shared = next(ply for ply, move in enumerate(failure.moves) if move != failure.other_route[ply])
        fork = new_game(rules).extend(failure.moves[:shared])
        note += f" That order ends with {movetext_of(fork, failure.other_route[shared:])}."
    return describe_case(rules, failure.moves, failure.attempt, written, about) | {"note": note}
