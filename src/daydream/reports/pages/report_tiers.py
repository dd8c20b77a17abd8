"""Reads what the report shows of one tier."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from daydream.evaluation.examined import ExaminedResult, read_results
from daydream.evaluation.tables import read_attempt_rows
from daydream.game.notation import Grid
from daydream.game.rules import Rules
from daydream.model.description import (
    GPT,
    OUTSIDE_FILE,
    describe_folder,
)
from daydream.near_misses.faults import with_article
from daydream.reports.drawing.palette import reason_label
from daydream.reports.exam_words import weakest_figure, weakness_in_words
from daydream.reports.model_words import how_it_was_made, weakest_band
from daydream.reports.published import REFERENCE_COUNTS
from daydream.results.exam import Exam
from daydream.results.exam_figures import Score, exam_figures
from daydream.results.gate import Gate, HarnessRun, LegalInBand
from daydream.results.model import ModelFile
from daydream.results.outside import OutsideModelRecord
from daydream.results.probes import ProbeReport
from daydream.results.provenance import provenance_of
from daydream.results.rating import DreamerRating
from daydream.results.rules import StoredRules
from daydream.util.files import sha256
from daydream.util.text import counted


@dataclass(frozen=True)
class ReportedTier:
    """What the report shows of one tier. A result that an earlier model left behind counts as missing."""

    name: str
    rules: str
    grid: Grid
    kind: str
    about: str  # A sentence on what kind of model it is.
    gate: Gate
    published: tuple[int, int] | None
    bands: list[LegalInBand]
    misses: int  # The number of near-misses. The next three count them by reason and by square.
    reasons: Counter[str]
    origins: Counter[int]
    targets: Counter[int]
    probe: ProbeReport | None
    rating: DreamerRating | None
    exam: dict[str, Score]  # The scores, by their keys in exam.json.
    page: str | None  # The link to dream.html.
    exam_page: str | None
    # The gate, the exam, the panel and so on, by the names of their files.
    results: dict[str, ExaminedResult]

    @property
    def weakest(self) -> str | None:
        """The key of its weakest figure in the exam."""
        exam = self.results.get(Exam.FILE_NAME)
        figure = weakest_figure(exam) if isinstance(exam, Exam) else None
        return figure.key if figure else None

    @property
    def weakest_band(self) -> LegalInBand | None:
        return weakest_band(self.gate)

    @property
    def verdict(self) -> str:
        """What this model is, how good it is, and where it is weakest."""
        legal = self.gate.legal_move_rate
        sentences = [
            f"This is {with_article(self.kind)} that plays {self.rules}, "
            f"on {self.grid.files}×{self.grid.ranks} squares.",
            f"Its first attempt was legal in {legal.right:,} of {counted(legal.count, 'turn')}, "
            f"and it {'passed' if self.gate.passed else 'failed'} its gate.",
        ]
        exam = self.results.get(Exam.FILE_NAME)
        if isinstance(exam, Exam) and self.weakest:
            sentences.append(weakness_in_words(exam))
        elif self.reasons:
            [(reason, _)] = self.reasons.most_common(1)
            sentences.append(f"The commonest reason for its illegal attempts is “{reason_label(reason)}”.")
        return " ".join(sentences)


def is_from_one_build(folder: Path) -> bool:
    """Tell whether the gate, the attempts and the model belong together.

    A build may have stopped between them.
    """
    gate = Gate.read(folder / Gate.FILE_NAME)
    harness = HarnessRun.read_if_there(folder / HarnessRun.FILE_NAME)
    rules = StoredRules.read_if_there(folder / StoredRules.FILE_NAME)
    if not (harness and rules and (folder / "attempts.parquet").is_file()):
        return False
    model = ModelFile.read_if_there(
        folder / "model" / ModelFile.FILE_NAME
    ) or OutsideModelRecord.read_if_there(folder / "model" / OUTSIDE_FILE)
    return (
        all(getattr(gate, name) == getattr(harness, name) for name in harness.model_fields_set)
        and (model is None or model.sha256 == gate.model_sha256)
        and rules.definition.name == gate.rules
    )


def read_tier(folder: Path, report_folder: Path) -> ReportedTier:
    """Read a tier for which `is_from_one_build` holds."""
    rules = Rules.read(folder / StoredRules.FILE_NAME)
    stored = read_results(folder)
    gate = stored[Gate.FILE_NAME]
    assert isinstance(gate, Gate)
    results = {name: each for name, each in stored.items() if each.model_sha256 == gate.model_sha256}
    description = gate.dreamer or describe_folder(folder / "model")
    misses = [row for row in read_attempt_rows(folder / "attempts.parquet") if not row["legal"]]
    missed_moves = [move for row in misses if (move := rules.grid.parse(row["move"]))]
    probe = ProbeReport.read_if_there(folder / ProbeReport.FILE_NAME)
    rating = DreamerRating.read_if_there(folder / DreamerRating.FILE_NAME)
    exam = results.get(Exam.FILE_NAME)
    figures = exam_figures(exam) if isinstance(exam, Exam) else []
    page_is_current = _model_behind(folder / "dream.html") == _model_behind(folder / "attempts.parquet")
    return ReportedTier(
        name=folder.name,
        rules=rules.name,
        grid=rules.grid,
        kind=description.kind,
        about=how_it_was_made(description),
        gate=gate,
        # The reference is a GPT, so it is no fair match for a model with a board built in.
        published=REFERENCE_COUNTS.get(rules.name) if description.kind == GPT else None,
        bands=[band for band in gate.by_ply if band.moves],
        misses=len(misses),
        reasons=Counter(row["reason"] for row in misses),
        origins=Counter(move.origin for move in missed_moves),
        targets=Counter(move.target for move in missed_moves),
        probe=probe if probe and probe.model == gate.model_sha256 else None,
        rating=rating if rating and rating.model_sha256 == gate.model_sha256 else None,
        exam={figure.key: figure.score for figure in figures},
        page=_link(folder / "dream.html", report_folder) if page_is_current else None,
        exam_page=_link(folder / "exam.html", report_folder)
        if exam and _exam_page_is_current(folder)
        else None,
        results=results,
    )


def _model_behind(result: Path) -> str | None:
    """Return the hash of the model's folder that a result was made from, if the result has a record."""
    record = provenance_of(result)
    return record.inputs["model"][0] if record else None


def _exam_page_is_current(folder: Path) -> bool:
    record = provenance_of(folder / "exam.html")
    return not record or record.inputs["exam"][0] == sha256(folder / Exam.FILE_NAME)


def _link(page: Path, report_folder: Path) -> str | None:
    """Return the relative link to a page, or None if it is missing or lies outside the report's folder."""
    folder = page.parent.resolve()
    if not page.is_file() or not folder.is_relative_to(report_folder.resolve()):
        return None
    return (folder.relative_to(report_folder.resolve()) / page.name).as_posix()
