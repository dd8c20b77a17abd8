"""balance.html, the page that shows the balance of several rule sets side by side.

Results can be compared only if they were played under the same conditions. So the page has a table for each
player and its settings, with a row for each tier that was played so. A tier that two players played has a row
in two tables.
"""

import logging
import math
from pathlib import Path
from typing import NamedTuple

from daydream.balance.published import (
    PUBLISHED_PIECE_VALUES,
    PUBLISHED_RESULTS,
    PUBLISHED_SPECIAL_MOVE_USE,
    PaperAgreement,
    agreement_with_paper,
)
from daydream.reports.drawing.glyphs import LETTER_HEIGHT
from daydream.reports.pages.balance_samples import prepare_samples
from daydream.reports.templates import render
from daydream.results.balance import (
    Balance,
    BalancePlayer,
    BalanceProtocol,
    PlayerFigures,
    PlayerKind,
    SpecialMoveUse,
)
from daydream.results.outcomes import (
    MAX_CAPPED_SHARE,
    LadderRung,
    PosteriorEstimate,
    ResultTally,
    TallyComparison,
    compare_tallies,
    estimate_score_and_draw_rate,
)
from daydream.util.errors import DaydreamError
from daydream.util.files import write_text

log = logging.getLogger(__name__)

_PLAYER_ORDER = ("engine", "alphabeta", "alphazero")  # the order of the tables


class _PlayingConditions(NamedTuple):
    """All that two results must share in order to stand in one table."""

    player_kind: PlayerKind
    player_name: str
    budgets: tuple[int, ...]
    opening_margin: int
    book_positions: int | None  # These two are None for a player that uses no book.
    book_nodes: int | None


class _TierGames(NamedTuple):
    """The games of one player in one tier."""

    balance: Balance  # the tier's whole file
    figures: PlayerFigures  # this player's part of that file


class ResultBar(NamedTuple):
    """A bar of White's wins, draws and losses, and the figures under it."""

    tally: ResultTally
    white_score: PosteriorEstimate
    draw_rate: PosteriorEstimate
    comparison: TallyComparison | None  # with the baseline's games, if there are any
    capped: int  # the number of games that were stopped at the ply cap

    @property
    def has_too_many_capped(self) -> bool:
        return self.capped / (self.tally.games + self.capped) >= MAX_CAPPED_SHARE


class BalanceRow(NamedTuple):
    """One tier in a table. The fields named "published" hold the paper's figures for the same rule set."""

    balance: Balance
    figures: PlayerFigures
    has_baseline_row: bool  # whether the tier's baseline is another row of the same table
    measured_bar: ResultBar
    published_bar: ResultBar | None
    published_special_move: SpecialMoveUse | None
    published_piece_values: dict[str, float]


class BalanceTable(NamedTuple):
    """The tiers that were played under the same conditions. Their plots all have the same axes."""

    player: BalancePlayer
    protocol: BalanceProtocol
    budgets: tuple[int, ...]
    rows: list[BalanceRow]
    budget_positions: list[float]  # where each budget lies along a plot's horizontal axis, from 0 to 1
    score_ticks: list[float]  # on the vertical axis of a plot of White's score
    draw_rate_ticks: list[float]
    paper_agreement: PaperAgreement | None
    piece_names: list[str]  # the columns of the table of piece values
    endings: list[str]  # the columns of the table of endings


def write_balance_page(files: list[Path], out: Path, outdated: dict[str, str] | None = None) -> None:
    """Write the page for some balance.json `files` to `out`.

    `outdated` maps each tier whose file is outdated to the reason, which the page shows beside it. A file
    that is damaged is left out, and the page says so.
    """
    balances = []
    read_errors = []
    for file in files:
        try:
            balances.append(Balance.read(file))
        except DaydreamError as error:
            log.warning("%s Until then, its tier is left out of the page.", error)
            read_errors.append(f"{file.parent.name} is left out. {error}")

    tables = [_build_table(conditions, tiers) for conditions, tiers in _group_by_conditions(balances).items()]
    tables.sort(key=lambda table: (_PLAYER_ORDER.index(table.player.kind), -len(table.rows)))
    samples = [prepare_samples(balance, balance.samples) for balance in balances if balance.samples]
    page = render(
        "balance/balance.html",
        tables=tables,
        shows_published=any(row.published_bar for table in tables for row in table.rows),
        read_errors=read_errors,
        outdated=outdated or {},
        sampled_tiers=[tier.script_data["tier"] for tier in samples],
        setup={"tiers": [tier.script_data for tier in samples]},
        glyphs_by_tier=[tier.glyphs for tier in samples],
        letter_height=LETTER_HEIGHT,
    )
    write_text(out, page)


def _group_by_conditions(balances: list[Balance]) -> dict[_PlayingConditions, dict[str, _TierGames]]:
    """Sort each player's games in each tier into groups. Within a group, the key is the tier's name."""
    groups: dict[_PlayingConditions, dict[str, _TierGames]] = {}
    for balance in balances:
        # The main player's figures may stand in the file twice. Only the first copy joins the group.
        for figures in (balance, balance.engine, balance.alphabeta):
            if figures:
                group = groups.setdefault(_conditions_of(figures, balance.protocol), {})
                group.setdefault(balance.tier, _TierGames(balance, figures))
    return groups


def _conditions_of(figures: PlayerFigures, protocol: BalanceProtocol) -> _PlayingConditions:
    uses_book = figures.player.kind == "engine"
    return _PlayingConditions(
        player_kind=figures.player.kind,
        player_name=figures.player.name,
        budgets=tuple(rung.nodes for rung in figures.ladder),
        opening_margin=protocol.opening_margin,
        book_positions=protocol.book_positions if uses_book else None,
        book_nodes=protocol.book_nodes if uses_book else None,
    )


def _build_table(conditions: _PlayingConditions, tiers: dict[str, _TierGames]) -> BalanceTable:
    rows = []
    for name, games in tiers.items():
        baseline_name = games.balance.baseline
        baseline = tiers.get(baseline_name) if baseline_name and baseline_name != name else None
        rows.append(_build_row(games, baseline))
    rungs = [rung for row in rows for rung in row.figures.ladder]
    endings = [ending for row in rows for ending in row.figures.endings]
    return BalanceTable(
        player=rows[0].figures.player,
        protocol=rows[0].balance.protocol,
        budgets=conditions.budgets,
        rows=rows,
        budget_positions=_positions_on_log_axis(conditions.budgets),
        score_ticks=_score_ticks(rungs),
        draw_rate_ticks=_draw_rate_ticks(rungs),
        paper_agreement=agreement_with_paper({row.balance.rules: row.figures.overall.tally for row in rows}),
        piece_names=_piece_names_by_value(rows),
        endings=list(dict.fromkeys(endings)),
    )


def _build_row(games: _TierGames, baseline: _TierGames | None) -> BalanceRow:
    rule_set = games.balance.rules
    overall = games.figures.overall
    baseline_tally = baseline.figures.overall.tally if baseline else None
    published_bar = None
    if rule_set in PUBLISHED_RESULTS:
        # The paper's games are compared with the paper's own games of the baseline, and never with ours.
        published_baseline_tally = PUBLISHED_RESULTS.get(baseline.balance.rules) if baseline else None
        published_bar = _build_bar(PUBLISHED_RESULTS[rule_set], published_baseline_tally, capped=0)
    return BalanceRow(
        balance=games.balance,
        figures=games.figures,
        has_baseline_row=baseline is not None,
        measured_bar=_build_bar(overall.tally, baseline_tally, overall.capped),
        published_bar=published_bar,
        published_special_move=PUBLISHED_SPECIAL_MOVE_USE.get(rule_set),
        published_piece_values=PUBLISHED_PIECE_VALUES.get(rule_set, {}),
    )


def _build_bar(tally: ResultTally, baseline_tally: ResultTally | None, capped: int) -> ResultBar:
    white_score, draw_rate = estimate_score_and_draw_rate(tally)
    comparison = None
    if baseline_tally and baseline_tally.games and tally.games:
        comparison = compare_tallies(tally, baseline_tally)
    return ResultBar(tally, white_score, draw_rate, comparison, capped)


def _positions_on_log_axis(budgets: tuple[int, ...]) -> list[float]:
    """Place ascending budgets from 0 to 1 by their logarithms. A lone budget goes in the middle."""
    if len(budgets) == 1:
        return [0.5]
    lowest = math.log(budgets[0])
    highest = math.log(budgets[-1])
    return [(math.log(budget) - lowest) / (highest - lowest) for budget in budgets]


def _score_ticks(rungs: list[LadderRung]) -> list[float]:
    """Return the ticks of an axis that is centred on 50% and holds every interval of White's score."""
    furthest_from_even = max(abs(end - 0.5) for rung in rungs for end in rung.white_score.interval)
    half_height = _round_up_to_tenth(furthest_from_even)
    return [0.5 - half_height, 0.5, 0.5 + half_height]


def _draw_rate_ticks(rungs: list[LadderRung]) -> list[float]:
    """Return the ticks of an axis that starts at 0 and holds every interval of the draw rate."""
    highest = max(max(rung.draw_rate.interval) for rung in rungs)
    return [0, _round_up_to_tenth(highest)]


def _round_up_to_tenth(share: float) -> float:
    return math.ceil(10 * share) / 10


def _piece_names_by_value(rows: list[BalanceRow]) -> list[str]:
    """List the pieces of all the rows once each, cheapest first. Those that have no value come last."""
    names_and_values = []
    for row in rows:
        for name, fitted in (row.figures.piece_values or {}).items():
            names_and_values.append((name, fitted.value if fitted else math.inf))
    names_and_values.sort(key=lambda name_and_value: name_and_value[1])
    return list(dict.fromkeys(name for name, _ in names_and_values))
