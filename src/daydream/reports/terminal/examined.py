"""Writes the figures of each part of an examination as text, for the terminal."""

from daydream.results.base import Proportion
from daydream.results.exam import Exam, Unavailable
from daydream.results.exam_figures import exam_figures, percent, share_in_words
from daydream.results.gate import TOLD_IN_WORDS, request_caveats
from daydream.results.panel import AnswerScores, AskedResult, ChangedRules, Panel, Retries
from daydream.util.tables import aligned_lines


def exam_in_words(exam: Exam) -> str:
    rows = []
    part = ""
    for figure in exam_figures(exam):
        rows.append((figure.part if figure.part != part else "", figure.measure, figure.in_words()))
        part = figure.part
    return _section("The exam", exam, aligned_lines(rows, "<<<"))


def panel_in_words(panel: Panel) -> str:
    rows = _answer_rows("Legal with the moves alone", panel.moves_alone)
    if isinstance(panel.with_fen, Unavailable):
        rows.append(("Legal with the FEN", f"not measured: {panel.with_fen.unavailable}"))
    else:
        rows += _answer_rows("Legal with the FEN", panel.with_fen)
    if diagnosis := panel.diagnosis:
        rows += [
            ("The FEN changes the rate by", difference_in_words(diagnosis.gain)),
            ("Lost track of the board", f"{diagnosis.lost_track} (a rule error only without the FEN)"),
            (
                "Broke a rule in plain sight",
                f"{diagnosis.broke_rule_in_sight} (a rule error with the FEN too)",
            ),
        ]
    return _section("The panel", panel, aligned_lines(rows, "<<"))


def retries_in_words(retries: Retries) -> str:
    rows = [
        (f"Legal when told {TOLD_IN_WORDS[told]}", _share(each)) for told, each in retries.recovered.items()
    ]
    if retries.gain_from_reason is None:
        return "The retries: the panel had no illegal answer to retry."
    rows.append(("The reason changes the rate by", difference_in_words(retries.gain_from_reason)))
    return _section("The retries", retries, aligned_lines(rows, "<<"))


def changed_rules_in_words(result: ChangedRules) -> str:
    rows = []
    scores = {"Plays chess's move, which is illegal here": result.recites, "Finds the new move": result.finds}
    for label, score in scores.items():
        if score:
            rows.append((label, f"{_share(score.played)}; by chance {percent(score.by_chance)}"))
    rows += _answer_rows("Legal", result.answers)
    return _section(f"The changed rules of {result.rules}", result, aligned_lines(rows, "<<"))


def difference_in_words(difference: Proportion) -> str:
    low, high = difference.interval
    return f"{100 * difference.rate:+.0f} points ({100 * low:+.0f} to {100 * high:+.0f})"


def _answer_rows(label: str, scores: AnswerScores) -> list[tuple[str, str]]:
    rows = [(label, _share(scores.legal) if scores.legal else "no answer")]
    for kind, counts in {"rule errors": scores.rule_errors, "no move": scores.non_moves}.items():
        if counts:
            by_reason = ", ".join(f"{reason} {count}" for reason, count in counts.items())
            rows.append((f"  {kind}", f"{sum(counts.values())}: {by_reason}"))
    return rows


def _share(share: Proportion) -> str:
    return share_in_words(share).lstrip()


def _section(title: str, result: AskedResult | Exam, lines: list[str]) -> str:
    heading = f"{title} (PARTIAL):" if result.partial else f"{title}:"
    lines = [*lines, *filter(None, [request_caveats(result.protocol)])]
    return "\n".join([heading, *(f"  {line}" for line in lines)])
