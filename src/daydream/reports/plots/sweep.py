"""sweep.png: the two ways to dream side by side, then the grid of temperatures and soft caps."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from daydream.evaluation.sweep import gather_cells, gather_ways
from daydream.reports.drawing.palette import COLOURS, REASON_COLOURS, reason_label
from daydream.util.files import atomic
from daydream.util.parquet import read_rows

Cells = list[dict[str, Any]]

STYLE: dict[Any, Any] = {
    "figure.facecolor": COLOURS["night"], "axes.facecolor": COLOURS["night"],
    "axes.spines.top": False, "axes.spines.right": False, "axes.titlelocation": "left", "axes.titlesize": 12,
    "axes.titlepad": 10, "axes.labelcolor": COLOURS["muted"], "text.color": COLOURS["text"],
    "xtick.color": COLOURS["muted"], "ytick.color": COLOURS["muted"], "grid.color": COLOURS["rule"],
    "axes.edgecolor": COLOURS["rule"], "legend.frameon": False, "font.size": 9.5,
    "figure.constrained_layout.w_pad": 0.15, "figure.constrained_layout.h_pad": 0.15,
}  # fmt: skip
_DREAMY_TO_LUCID = LinearSegmentedColormap.from_list(
    "caps", [*(REASON_COLOURS[name] for name in ("empty_origin", "wrong_shape", "blocked")), COLOURS["lucid"]]
)


def write_sweep(cells: list[Path], ways: list[Path], table: Path, ways_table: Path, plot: Path) -> None:
    gather_cells(cells, table)
    gather_ways(ways, ways_table)
    plot_sweep(table, ways_table, plot)


def plot_sweep(sweep: Path, ways: Path, out: Path) -> None:
    by_cap: dict[str, Cells] = {}
    for cell in read_rows(sweep):
        by_cap.setdefault("no cap" if cell["soft_cap"] is None else f"cap {cell['soft_cap']:g}", []).append(
            cell
        )
    with matplotlib.rc_context(STYLE), atomic(out) as scratch:
        figure = Figure((11, 12), layout="constrained")
        axes = figure.subplot_mosaic([["ways", "ways"], ["legal", "forced"], ["mix", "mix"]])
        _ways(axes["ways"], read_rows(ways))
        _curves(axes["legal"], axes["forced"], by_cap)
        _mix(axes["mix"], by_cap, "temperature", lambda cell: f"{cell['near_misses']:,}")
        axes["mix"].set_title("Near-misses by reason, at each temperature and cap")
        figure.savefig(scratch, format="png", dpi=130)


def _ways(axes: Axes, rows: Cells) -> None:
    by_way: dict[str, Cells] = {}
    for row in sorted(rows, key=lambda row: row["way"] != "forgetting"):
        by_way.setdefault(row["way"], []).append(row)

    def note(row: dict[str, Any]) -> str:
        text = f"{1 - row['legal_move_rate']:.0%} illegal"
        if row["legal_as_believed"] is None or not row["near_misses"]:
            return text
        return f"{text}\n{row['legal_as_believed'] / row['near_misses']:.0%} as believed"

    _mix(axes, by_way, "amount", note)
    axes.set(ylim=(0, 1.16), title=f"Near-misses by reason, under {' and '.join(by_way)}")
    legend = "Above each bar: the share of first attempts that are illegal"
    if "forgetting" in by_way:
        legend += ", and the share of near-misses that are legal on the board that it believes in"
    axes.set_xlabel(legend, labelpad=24)


def _curves(legal: Axes, forced: Axes, by_cap: dict[str, Cells]) -> None:
    for index, (cap, cells) in enumerate(by_cap.items()):
        colour = _DREAMY_TO_LUCID((index / (len(by_cap) - 1)) if len(by_cap) > 1 else 1.0)
        temperatures, rates = (
            [cell["temperature"] for cell in cells],
            [cell["legal_move_rate"] for cell in cells],
        )
        legal.vlines(
            temperatures, [cell["low"] for cell in cells], [cell["high"] for cell in cells], colors=[colour]
        )
        legal.plot(temperatures, rates, ".-", color=colour, clip_on=False)
        shares = [cell["forced_moves"] / max(cell["moves"], 1) for cell in cells]
        forced.plot(temperatures, shares, ".-", color=colour, label=cap, clip_on=False)
    legal.set(title="Legal at the first attempt, with 95% intervals", ylim=(0, 1.02))
    forced.set(title="Moves that had to be forced", ylim=(0, max(forced.get_ylim()[1], 0.05)))
    forced.legend(reverse=True, loc="upper left", bbox_to_anchor=(1.02, 1))
    for axes in (legal, forced):
        axes.set(xlabel="temperature", xticks=temperatures)
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))  # whole percents only
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.grid(axis="y")


def _mix(axes: Axes, groups: dict[str, Cells], tick: str, note: Callable[[dict[str, Any]], str]) -> None:
    places, cells = list[int](), Cells()
    for gaps, (name, group) in enumerate(groups.items()):
        first = len(cells) + gaps
        places += range(first, first + len(group))
        cells += group
        middle = first + (len(group) - 1) / 2
        axes.text(middle, -0.11, name, ha="center", va="top", transform=axes.get_xaxis_transform())
    filled = [0.0] * len(cells)
    for reason, colour in REASON_COLOURS.items():
        shares = [cell[reason] / max(cell["near_misses"], 1) for cell in cells]
        if any(shares):
            axes.bar(places, shares, 0.82, filled, color=colour, label=reason_label(reason))
            filled = [below + share for below, share in zip(filled, shares, strict=True)]
    for place, cell in zip(places, cells, strict=True):
        axes.text(place, 1.02, note(cell), ha="center", size=7.5, color=COLOURS["muted"])
    axes.set_xticks(places, [f"{cell[tick]:g}" for cell in cells])
    axes.set(ylim=(0, 1.08))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if any(filled):
        axes.legend(reverse=True, loc="upper left", bbox_to_anchor=(1.01, 1))
