"""Writes report.html, which shows the built tiers side by side."""

import base64
import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from daydream.game.movegen.situations import RULES
from daydream.model.description import (
    BOARD_MODEL,
    GPT,
)
from daydream.probes.emergence import WELL_READ_SHARE, seed_groups
from daydream.reports.documents import render_document
from daydream.reports.drawing.palette import ALL_REASON_COLOURS, reason_label
from daydream.reports.exam_words import PART_IN_WORDS
from daydream.reports.pages.report_tiers import ReportedTier, is_from_one_build, read_tier
from daydream.reports.plots.emergence import draw_emergence
from daydream.results.base import Proportion
from daydream.results.exam import Exam
from daydream.results.exam_figures import percent
from daydream.results.gate import Gate
from daydream.results.panel import Panel
from daydream.results.protocols import protocol_in_words, protocol_key
from daydream.results.usage import money
from daydream.util.errors import DaydreamError
from daydream.util.files import write_text
from daydream.util.text import listed

log = logging.getLogger(__name__)

_MOST_NAMES_IN_HEADLINE = 4


class ProtocolGroup(NamedTuple):
    """Tiers that were measured in the same way, and so may share a table or a chart."""

    name: str | None  # The name of the protocol, if it has one.
    in_words: str
    tiers: list[ReportedTier]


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
            if is_from_one_build(folder):
                seed_groups([folder])  # Its probes are read here too, so that damage costs only this tier.
                reported.append(read_tier(folder, out.parent))
            else:
                from_two_builds.append(folder.name)
        except DaydreamError as error:
            log.warning("%s Until then, %s is left out of the report.", error, folder.name)
            damage.append(f"{folder.name} is left out. {error}")
    reported.sort(key=lambda tier: (tier.name in members, tier.grid.squares))
    names = {tier.name for tier in reported}
    plotted = [tier for tier in reported if tier.name not in members] or reported

    reasons = {reason for tier in plotted for reason in tier.reasons}
    groups = seed_groups(folder for folder in tiers if folder.name in names)
    untaught = [group for group in groups if group.kind != BOARD_MODEL]  # They were never shown a board.
    page = render_document(
        "report/report.html",
        tiers=reported,
        drawn=plotted,
        labels={reason: reason_label(reason) for reason in ALL_REASON_COLOURS if reason in reasons},
        plies=max((band.last_ply + 1 for tier in plotted for band in tier.bands), default=1),
        mixed=from_two_builds,
        damage=damage,
        outdated={name: reason for name, reason in (outdated or {}).items() if name in names},
        headline=_headline(reported),
        by_protocol=_by_protocol(reported, Gate.FILE_NAME),
        by_exam_protocol=_by_protocol(reported, Exam.FILE_NAME),
        by_panel_protocol=_by_protocol(reported, Panel.FILE_NAME),
        rule_columns=_rule_columns,
        part_in_words=PART_IN_WORDS,
        usages=[
            (tier.name, Path(file).stem.replace("_", " "), result.usage)
            for tier in reported
            for file, result in tier.results.items()
            if result.usage
        ],
        money=money,
        untaught=untaught,
        edited=sorted((group for group in groups if group.edited), key=lambda group: group.kind != GPT),
        whole=WELL_READ_SHARE,
        emergence_plot=base64.b64encode(draw_emergence(untaught)).decode() if untaught else None,
    )
    write_text(out, page)


def _headline(tiers: Sequence[ReportedTier]) -> str:
    """Say in a few sentences how the tiers did. Their rates are compared only if they share a protocol."""
    if not tiers:
        return ""
    if len(tiers) == 1:
        rate = percent(tiers[0].gate.legal_move_rate.rate)
        verdict = "passed" if tiers[0].gate.passed else "failed"
        return (
            f"The model {tiers[0].name} makes a legal move at its first try in {rate} of turns. "
            f"It {verdict} its gate."
        )
    failed = [tier.name for tier in tiers if not tier.gate.passed]
    if not failed:
        verdict = f"{'Both' if len(tiers) == 2 else f'All {len(tiers)}'} models passed their gates."
    else:
        verdict = f"{len(tiers) - len(failed)} of {len(tiers)} models passed their gates"
        verdict += f"; {listed(failed)} failed." if len(failed) <= _MOST_NAMES_IN_HEADLINE else "."
    if len(_by_protocol(tiers, Gate.FILE_NAME)) > 1:
        return f"{verdict} They were not all asked in the same way, so they stand in separate groups."
    worst, *_, best = sorted(tiers, key=lambda tier: tier.gate.legal_move_rate.rate)
    lowest, highest = (percent(tier.gate.legal_move_rate.rate) for tier in (worst, best))
    if lowest == highest:
        return f"{verdict} Each makes a legal move at its first try in {highest} of turns."
    return (
        f"{verdict} At its first try, {best.name} makes a legal move most often, in {highest} of turns, "
        f"and {worst.name} least often, in {lowest}."
    )


def _by_protocol(tiers: Sequence[ReportedTier], file: str) -> list[ProtocolGroup]:
    """Group the tiers that have one of the results by that result's protocol."""
    by_key = defaultdict(list)
    for tier in tiers:
        if file in tier.results:
            by_key[protocol_key(tier.results[file].protocol, across_rule_sets=True)].append(tier)
    groups = []
    for members in by_key.values():
        protocol = members[0].results[file].protocol
        groups.append(ProtocolGroup(protocol.get("name"), protocol_in_words(protocol), members))
    return groups


def _rule_columns(tiers: Sequence[ReportedTier], measure: str) -> dict[str, str]:
    """Return the key and the heading of each rule for which any of these tiers has this measure."""
    columns = {f"rule_by_rule.{rule}.{measure}": rule.replace("_", " ").capitalize() for rule in RULES}
    return {
        key: heading
        for key, heading in columns.items()
        if any(isinstance(tier.exam.get(key), Proportion) for tier in tiers)
    }
