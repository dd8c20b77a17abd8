"""Writes the leaderboard. Two results share a table only if their rules and protocol are the same."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from daydream.evaluation.examined import RESULT_TYPES
from daydream.reports.documents import render_document
from daydream.reports.drawing.glyphs import LETTER_HEIGHT, glyphs_of
from daydream.reports.pages.leaderboard.rows import Row, read_rows
from daydream.reports.serializer import PageData
from daydream.reports.templates import board_geometry
from daydream.results.base import Interval
from daydream.results.exam import Exam
from daydream.results.exam_figures import percent
from daydream.results.gate import Gate
from daydream.results.panel import ChangedRules, Panel, Retries
from daydream.results.protocols import protocol_in_words, protocol_key
from daydream.util.errors import DaydreamError
from daydream.util.files import write_text

# Each part's heading, and what it measures. The page has the parts in this order.
_PARTS = {
    Panel.FILE_NAME: (
        "The panel",
        "The panel is 100 fixed positions, each of which tests one rule or a long game.",
    ),
    Gate.FILE_NAME: ("Whole games", "The model plays games against a chess engine."),
    Retries.FILE_NAME: ("Retries", "Each illegal answer of the panel is asked again, in three ways."),
    ChangedRules.FILE_NAME: (
        "Changed rules",
        "In these positions the best move is one on which this rule set and chess disagree.",
    ),
    Exam.FILE_NAME: ("The exam", "The model answers in every position of some games of random moves."),
}
# How the page's first sentence begins, with "{}" for the rule set.
_SETTING_BY_PART = {
    Panel.FILE_NAME: "In a panel of fixed positions of {}",
    Gate.FILE_NAME: "In whole games of {}",
    Retries.FILE_NAME: "In retries of illegal moves of {}",
    ChangedRules.FILE_NAME: "Where {} and chess disagree",
    Exam.FILE_NAME: "In the exam of {}",
}
_PROMPT_NAMES = {
    "template": "The prompt",
    "template_with_fen": "The prompt with the FEN",
    "rule_text": "The rules",
}


class Table(NamedTuple):
    """The results of one part that may be compared with each other."""

    part: str  # The name of the results' file.
    heading: str
    explanation: str
    protocol: str
    prompts: dict[str, str]
    rows: list[Row]

    @property
    def answer(self) -> str:
        """What the table shows, in a few sentences."""
        best, *others = self.rows
        measure = best.measures[0]
        low, high = map(percent, measure.share.interval)
        setting = _SETTING_BY_PART[self.part].format(best.rules.name)
        subject = f"{best.name} ({best.kind})"
        if others and _overlap(measure.share.interval, others[0].measures[0].share.interval):
            subject = f"no model is clearly best, since the leading intervals overlap. {subject}"
        elif others:
            subject += " does best. It"
        finding = (
            f"{measure.label[0].lower()}{measure.label[1:]} in {percent(measure.share.rate)} of positions"
        )
        text = f"{setting}, {subject} {finding} (95% interval {low} to {high})."
        if best.partial:
            text += " That result is partial."
        if measure.failures:
            commonest = measure.failures[0]
            text += f" Its commonest failure is “{commonest.label}”, in {commonest.count:,} of its answers."
        return text


def write_summary_page(folder: Path, out: Path) -> None:
    """Write the page for a single folder, unless the folder has no result with any figure."""
    has_results = any((folder / name).is_file() for name in RESULT_TYPES)
    if has_results and (rows := read_rows(folder, folder.resolve().name)):
        _write_page(rows, 1, out)


def write_leaderboard(folders: Sequence[Path], out: Path) -> None:
    """Write the page for folders that `daydream examine` or the workflow wrote."""
    names = _names(folders)
    rows = [row for folder, name in names.items() for row in read_rows(folder, name)]
    if not rows:
        raise DaydreamError("No result in these folders has any answer. Examine the models again.")
    _write_page(rows, len(names), out)


def _write_page(rows: Sequence[Row], model_count: int, out: Path) -> None:
    tables = _sort_into_tables(rows)
    rule_sets = list({row.rules.key: row.rules for row in rows}.values())
    board_numbers = {rules.key: number for number, rules in enumerate(rule_sets)}

    groups: list[PageData] = []
    for table in tables:
        for row in table.rows:
            for measure in row.measures:
                for group in measure.failures or []:
                    group.number = len(groups)
                    description = {
                        "title": f"{row.name}: {group.label} ({table.heading})",
                        "board": board_numbers[row.rules.key],
                        "count": group.count,
                        "failures": group.describe(row.rules, row.result.protocol.get("notation")),
                    }
                    groups.append(description)
    page = render_document(
        "leaderboard/leaderboard.html",
        title="leaderboard" if model_count > 1 else rows[0].name,
        model_count=model_count,
        tables=tables,
        boards=[{"glyphs": glyphs_of(rules)} for rules in rule_sets],
        letter_height=LETTER_HEIGHT,
        setup={"boards": [board_geometry(rules) for rules in rule_sets], "groups": groups},
    )
    write_text(out, page)


def _overlap(first: Interval, second: Interval) -> bool:
    return first[0] <= second[1] and second[0] <= first[1]


def _names(folders: Sequence[Path]) -> dict[Path, str]:
    """Name each model after its folder. If two folders have one name, their paths tell them apart."""
    resolved = {folder.resolve(): folder for folder in folders}
    if len({path.name for path in resolved}) == len(resolved):
        return {folder: path.name for path, folder in resolved.items()}
    common = os.path.commonpath(list(resolved))
    return {folder: str(path.relative_to(Path(common).parent)) for path, folder in resolved.items()}


def _sort_into_tables(rows: Sequence[Row]) -> list[Table]:
    by_method: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        by_method[row.result.FILE_NAME, row.rules.key, protocol_key(row.result.protocol)].append(row)
    tables = [_table(same_method) for same_method in by_method.values()]
    return sorted(tables, key=lambda table: (list(_PARTS).index(table.part), -len(table.rows)))


def _table(rows: list[Row]) -> Table:
    part = rows[0].result.FILE_NAME
    protocol = rows[0].result.protocol
    heading, explanation = _PARTS[part]
    heading += f" in {rows[0].rules.name}"
    if name := protocol.get("name"):
        heading += f", under {name}"
    prompts = {
        label: protocol[key]
        for key, label in _PROMPT_NAMES.items()
        if protocol.get(key, "{moves}") != "{moves}"
    }
    if feedback := protocol.get("feedback"):
        prompts["What a retry is told"] = feedback
    # A partial result covers less, and mostly the openings, so it is not ranked among the whole ones.
    ranked = sorted(rows, key=lambda row: (row.partial, -row.measures[0].merit))
    return Table(part, heading, explanation, protocol_in_words(protocol), prompts, ranked)
