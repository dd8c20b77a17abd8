"""Writes exam.html, which shows the exam's figures and the shortest games that break the dreamer."""

from pathlib import Path

from daydream.game.rules import Rules
from daydream.model.description import description_sentence
from daydream.near_misses.answers import WrittenAnswer
from daydream.reports.pages.cases import describe_case
from daydream.reports.serializer import PageData
from daydream.reports.templates import render_board_page
from daydream.results.exam import AdversaryScore, BreakingGame, Exam
from daydream.results.exam_figures import exam_figures
from daydream.results.gate import refusals_in_words
from daydream.util.files import write_text


def write_exam_page(exam: Path, rules: Rules, out: Path) -> None:
    result = Exam.read(exam)
    adversaries = {
        "The strongest adversary": result.adversaries.strongest,
        "A random mover": result.adversaries.random,
    }
    groups = []
    for label, score in adversaries.items():
        if isinstance(score, AdversaryScore) and score.survived and score.shortest:
            games = score.survived.count
            note = f"broke it in {games - (score.survived.right or 0)} of {games} games"
            cases = [_case(rules, game, result.protocol.get("notation")) for game in score.shortest]
            groups.append({"label": label, "note": note, "colour": "lucid", "cases": cases})
    about = description_sentence(result.dreamer)
    if refusals := refusals_in_words(result.protocol):
        about += f" {refusals}"
    page = render_board_page(
        "cases/exam.html",
        result.tier,
        rules,
        about,
        {"groups": groups},
        exam=result,
        rows=exam_figures(result),
    )
    write_text(out, page)


def _case(rules: Rules, game: BreakingGame, notation: str | None) -> PageData:
    """Only an outside model has a `notation`, and its attempt is judged as written text."""
    written = WrittenAnswer(game.attempt, notation != "uci") if notation else None
    return describe_case(rules, game.moves, game.attempt, written, f"It breaks after {len(game.moves)} plies")
