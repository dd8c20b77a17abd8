"""Writes report.html, which shows the built tiers side by side."""

import base64
import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from daydream.evaluation.tables import read_attempt_rows
from daydream.game.movegen.situations import RULES
from daydream.game.notation import Grid
from daydream.game.rules import Rules
from daydream.model.description import (
    BOARD_MODEL,
    GPT,
    OUTSIDE_FILE,
    describe_folder,
    description_sentence,
)
from daydream.probes.emergence import WELL_READ_SHARE, seed_groups
from daydream.reports.drawing.palette import ALL_REASON_COLOURS, reason_label
from daydream.reports.plots.emergence import draw_emergence
from daydream.reports.published import REFERENCE_COUNTS
from daydream.reports.templates import render
from daydream.results.exam import Exam
from daydream.results.exam_figures import Score, exam_figures
from daydream.results.gate import Gate, HarnessRun, LegalInBand
from daydream.results.model import ModelFile
from daydream.results.outside import OutsideModelRecord
from daydream.results.probes import ProbeReport
from daydream.results.provenance import provenance_of
from daydream.results.rating import DreamerRating
from daydream.results.rules import StoredRules
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256, write_text

log = logging.getLogger(__name__)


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


def write_report(
    tiers: list[Path], out: Path, members: Collection[str] = (), outdated: dict[str, str] | None = None
) -> None:
    """Write the report. The tiers in `outdated` are marked, each with its reason.

    The `members` of grids are many, so they come last, and are plotted only if there is nothing else.
    """
    reported = []
    from_two_builds = []
    damage = []
    for folder in tiers:
        try:
            if _is_from_one_build(folder):
                seed_groups([folder])  # Its probes are read here too, so that damage costs only this tier.
                reported.append(_read_tier(folder, out.parent))
            else:
                from_two_builds.append(folder.name)
        except DaydreamError as error:
            log.warning("%s Until then, %s is left out of the report.", error, folder.name)
            damage.append(f"{folder.name} is left out. {error}")
    reported.sort(key=lambda tier: (tier.name in members, tier.grid.squares))
    names = {tier.name for tier in reported}
    plotted = [tier for tier in reported if tier.name not in members] or reported

    reasons = {reason for tier in plotted for reason in tier.reasons}
    exam_keys = [key for tier in reported for key in tier.exam]
    groups = seed_groups(folder for folder in tiers if folder.name in names)
    untaught = [group for group in groups if group.kind != BOARD_MODEL]  # They were never shown a board.
    page = render(
        "report/report.html",
        tiers=reported,
        drawn=plotted,
        labels={reason: reason_label(reason) for reason in ALL_REASON_COLOURS if reason in reasons},
        plies=max((band.last_ply + 1 for tier in plotted for band in tier.bands), default=1),
        mixed=from_two_builds,
        damage=damage,
        outdated={name: reason for name, reason in (outdated or {}).items() if name in names},
        rules_examined=[
            rule for rule in RULES if any(key.startswith(f"rule_by_rule.{rule}.") for key in exam_keys)
        ],
        untaught=untaught,
        edited=sorted((group for group in groups if group.edited), key=lambda group: group.kind != GPT),
        whole=WELL_READ_SHARE,
        emergence_plot=base64.b64encode(draw_emergence(untaught)).decode() if untaught else None,
    )
    write_text(out, page)


def _is_from_one_build(folder: Path) -> bool:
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


def _read_tier(folder: Path, report_folder: Path) -> ReportedTier:
    rules = Rules.read(folder / StoredRules.FILE_NAME)
    gate = Gate.read(folder / Gate.FILE_NAME)
    description = gate.dreamer or describe_folder(folder / "model")
    misses = [row for row in read_attempt_rows(folder / "attempts.parquet") if not row["legal"]]
    missed_moves = [move for row in misses if (move := rules.grid.parse(row["move"]))]
    probe = ProbeReport.read_if_there(folder / ProbeReport.FILE_NAME)
    rating = DreamerRating.read_if_there(folder / DreamerRating.FILE_NAME)
    exam = Exam.read_if_there(folder / Exam.FILE_NAME)
    if exam and exam.model_sha256 != gate.model_sha256:
        exam = None
    page_is_current = _model_behind(folder / "dream.html") == _model_behind(folder / "attempts.parquet")
    return ReportedTier(
        name=folder.name,
        rules=rules.name,
        grid=rules.grid,
        kind=description.kind,
        about=description_sentence(description),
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
        exam={figure.key: figure.score for figure in exam_figures(exam)} if exam else {},
        page=_link(folder / "dream.html", report_folder) if page_is_current else None,
        exam_page=_link(folder / "exam.html", report_folder)
        if exam and _exam_page_is_current(folder)
        else None,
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
