"""Compares tiers in summary.csv, and plots a grid's legal rate against the size of its models."""

import logging
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from daydream.tracking.local_runs import read_tier_run
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic
from daydream.util.nested import Tree
from daydream.util.text import spreadsheet_cell

log = logging.getLogger(__name__)

# For each tier that belongs to a grid, this has the "grid" and the tier's "labels" on each of its axes.
GridMembership = dict[str, Tree]


def _row(results: Path, name: str, grid_labels: Tree) -> Tree | None:
    """Return a tier's row.

    If one of its files is damaged, the row has no figures, and its "problem" names the file.
    """
    row = {"tier": name, "grid": grid_labels.get("grid")}
    labels = {f"grid.{axis}": label for axis, label in grid_labels.get("labels", {}).items()}
    try:
        run = read_tier_run(results / name)
    except DaydreamError as error:
        log.warning("%s Until then, %s has no figures in the summary.", error, name)
        return row | labels | {"problem": str(error)}
    if run is None:
        return None
    return {**row, "passed": run.passed, **run.metrics, **run.settings, **labels}


def _table(results: Path, tiers: GridMembership) -> pd.DataFrame:
    rows = [row for name, grid_labels in tiers.items() if (row := _row(results, name, grid_labels))]
    # The cells are objects, so that a column of whole numbers with a gap in it stays whole.
    return pd.DataFrame(rows, dtype=object)


def write_summary(
    results: Path, tiers: GridMembership, out: Path, outdated: dict[str, str] | None = None
) -> None:
    """Write a row for each tier, with its metrics, compute, size and settings.

    The column "outdated" gives the reason for each tier in `outdated`, and is empty for a current one.
    """
    table = _table(results, tiers)
    if not table.empty:
        table.insert(2, "outdated", [(outdated or {}).get(tier) for tier in table["tier"]])
    for column in table:  # Settings hold users' text, such as the names of files and prompts.
        table[column] = pd.Series([_cell(value) for value in table[column]], dtype=object)
    with atomic(out) as scratch:
        table.to_csv(scratch, index=False)


def _cell(value: Any) -> Any:
    return spreadsheet_cell(value) if isinstance(value, str) else value


def plot_scaling(results: Path, tiers: GridMembership, out: Path) -> None:
    """Plot a dot for each run, and the mean and range over seeds.

    Each value of any other axis gets a line.
    """
    table = _table(results, tiers)
    if "parameters" not in table or table["parameters"].isna().any():
        raise DaydreamError(
            f"{out.parent.name} has outside models, whose sizes are not known. "
            "Compare them in results/report.html."
        )
    table = table.astype({"parameters": int, "legal_move_rate": float})
    axes = [column for column in table if column.startswith("grid.") and not column.endswith("seed")]
    others = [axis for axis in axes if table.groupby("parameters")[axis].nunique().max() > 1]
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    plot = figure.subplots()
    for labels, runs in table.groupby(others, sort=False) if others else [((), table)]:
        rates = runs.groupby("parameters")["legal_move_rate"].agg(["mean", "min", "max"])
        below = (rates["mean"] - rates["min"]).clip(lower=0)
        above = (rates["max"] - rates["mean"]).clip(lower=0)
        spread = (below, above)
        line = plot.errorbar(
            rates.index, rates["mean"], spread, capsize=5, marker="D", markersize=4, label=", ".join(labels)
        )
        plot.scatter(runs["parameters"], runs["legal_move_rate"], s=18, alpha=0.4, color=line[0].get_color())
    plot.set(xscale="log", xlabel="Parameters", ylabel="Legal on the first try")
    plot.set_title(f"{out.parent.name}: mean and range over seeds", loc="left")
    plot.set_xticks(sorted(set(table["parameters"])))
    plot.xaxis.set_major_formatter(EngFormatter(places=0, sep=""))
    plot.xaxis.set_minor_formatter(NullFormatter())
    plot.yaxis.set_major_formatter(PercentFormatter(1))
    plot.spines[["top", "right"]].set_visible(False)
    plot.grid(axis="y", alpha=0.25)
    if others:
        plot.legend(frameon=False, fontsize="small")
    with atomic(out) as scratch, matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "daydream"}):
        figure.savefig(scratch, format="svg", metadata={"Date": None})
