"""Draws sweep.png: forgetting beside dreaminess, and then the grid of temperatures and soft caps."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from daydream.evaluation.sweep import gather_cells, gather_dream_modes
from daydream.reports.drawing.palette import REASON_COLOURS, reason_label
from daydream.reports.plots.style import BLUE, GOLD, GREY, PINK, STYLE
from daydream.util.files import atomic
from daydream.util.parquet import read_rows

SweepRow = dict[str, Any]  # A row of sweep.parquet or ways.parquet. `evaluation.sweep` lists their columns.

_LOW_CAP_TO_NO_CAP = LinearSegmentedColormap.from_list(
    "caps", [BLUE, REASON_COLOURS["wrong_shape"], PINK, GOLD]
)


def write_sweep(cells: list[Path], ways: list[Path], table: Path, ways_table: Path, plot: Path) -> None:
    """Join the sweep's parts into its two tables, and plot those."""
    gather_cells(cells, table)
    gather_dream_modes(ways, ways_table)
    plot_sweep(table, ways_table, plot)


def plot_sweep(sweep: Path, ways: Path, out: Path) -> None:
    rows_by_cap: dict[str, list[SweepRow]] = {}
    for row in read_rows(sweep):
        cap = "no cap" if row["soft_cap"] is None else f"cap {row['soft_cap']:g}"
        rows_by_cap.setdefault(cap, []).append(row)
    with matplotlib.rc_context(STYLE), atomic(out) as scratch:
        figure = Figure((11, 12), layout="constrained")
        axes = figure.subplot_mosaic([["modes", "modes"], ["legal", "forced"], ["reasons", "reasons"]])
        _plot_dream_modes(axes["modes"], read_rows(ways))
        _plot_rates(axes["legal"], axes["forced"], rows_by_cap)
        _plot_reasons(axes["reasons"], rows_by_cap, "temperature", lambda row: f"{row['near_misses']:,}")
        axes["reasons"].set_title("Near-misses by reason, at each temperature and cap")
        figure.savefig(scratch, format="png", dpi=130)


def _plot_dream_modes(axes: Axes, rows: list[SweepRow]) -> None:
    rows_by_mode: dict[str, list[SweepRow]] = {}
    for row in sorted(rows, key=lambda row: row["way"] != "forgetting"):
        rows_by_mode.setdefault(row["way"], []).append(row)

    def caption(row: SweepRow) -> str:
        text = f"{1 - row['legal_move_rate']:.0%} illegal"
        if row["legal_as_believed"] is None or not row["near_misses"]:
            return text
        return f"{text}\n{row['legal_as_believed'] / row['near_misses']:.0%} as believed"

    _plot_reasons(axes, rows_by_mode, "amount", caption)
    axes.set(ylim=(0, 1.16), title=f"Near-misses by reason, under {' and '.join(rows_by_mode)}")
    explanation = "Above each bar: the share of first attempts that are illegal"
    if "forgetting" in rows_by_mode:
        explanation += ", and the share of near-misses that are legal on the board that it believes in"
    axes.set_xlabel(explanation, labelpad=24)


def _plot_rates(legal: Axes, forced: Axes, rows_by_cap: dict[str, list[SweepRow]]) -> None:
    for index, (cap, rows) in enumerate(rows_by_cap.items()):
        colour = _LOW_CAP_TO_NO_CAP(index / (len(rows_by_cap) - 1) if len(rows_by_cap) > 1 else 1.0)
        temperatures = [row["temperature"] for row in rows]
        legal.vlines(
            temperatures, [row["low"] for row in rows], [row["high"] for row in rows], colors=[colour]
        )
        legal.plot(temperatures, [row["legal_move_rate"] for row in rows], ".-", color=colour, clip_on=False)
        forced_shares = [row["forced_moves"] / max(row["moves"], 1) for row in rows]
        forced.plot(temperatures, forced_shares, ".-", color=colour, label=cap, clip_on=False)
    legal.set(title="Legal at the first attempt, with 95% intervals", ylim=(0, 1.02))
    forced.set(title="Moves that had to be forced", ylim=(0, max(forced.get_ylim()[1], 0.05)))
    forced.legend(reverse=True, loc="upper left", bbox_to_anchor=(1.02, 1))
    for axes in (legal, forced):
        axes.set(xlabel="temperature", xticks=temperatures)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))  # This gives only whole percents.
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(axis="y")


def _plot_reasons(
    axes: Axes, groups: dict[str, list[SweepRow]], tick_column: str, caption: Callable[[SweepRow], str]
) -> None:
    """Draw a stacked bar of near-miss reasons for each row, with a gap between the groups of rows."""
    x: list[int] = []
    rows: list[SweepRow] = []
    for gaps, (name, group) in enumerate(groups.items()):
        first = len(rows) + gaps
        x += range(first, first + len(group))
        rows += group
        middle = first + (len(group) - 1) / 2
        axes.text(middle, -0.11, name, ha="center", va="top", transform=axes.get_xaxis_transform())
    heights = [0.0] * len(rows)
    for reason, colour in REASON_COLOURS.items():
        shares = [row[reason] / max(row["near_misses"], 1) for row in rows]
        if any(shares):
            axes.bar(x, shares, 0.82, heights, color=colour, label=reason_label(reason))
            heights = [height + share for height, share in zip(heights, shares, strict=True)]
    for position, row in zip(x, rows, strict=True):
        axes.text(position, 1.02, caption(row), ha="center", size=7.5, color=GREY)
    axes.set_xticks(x, [f"{row[tick_column]:g}" for row in rows])
    axes.set(ylim=(0, 1.08))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if any(heights):
        axes.legend(reverse=True, loc="upper left", bbox_to_anchor=(1.01, 1))
