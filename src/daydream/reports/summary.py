"""Experiments side by side: a tidy table, and a grid's legal rate against model size."""

import logging
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

from daydream.tracking.builds import read_build
from daydream.util.errors import DaydreamError
from daydream.util.files import atomic
from daydream.util.text import spreadsheet_cell

log = logging.getLogger(__name__)
Places = dict[str, dict[str, Any]]  # for each tier, its grid and its label on each of the grid's axes


def _row(results: Path, name: str, place: dict[str, Any]) -> dict[str, Any] | None:
    """A tier with a damaged file has a row with no figures, whose "problem" names the file."""
    row = {"tier": name, "grid": place.get("grid")}
    labels = {f"grid.{axis}": label for axis, label in place.get("labels", {}).items()}
    try:
        build = read_build(results / name)
    except DaydreamError as error:
        log.warning("%s Until then, %s has no figures in the summary.", error, name)
        return row | labels | {"problem": str(error)}
    if build is None:
        return None
    return {**row, "passed": build.passed, **build.metrics, **build.settings, **labels}


def _table(results: Path, tiers: Places) -> pd.DataFrame:
    rows = [row for name, place in tiers.items() if (row := _row(results, name, place))]
    # As objects, so that a column of whole numbers with a gap in it stays whole.
    return pd.DataFrame(rows, dtype=object)


def write_summary(results: Path, tiers: Places, out: Path, outdated: dict[str, str] | None = None) -> None:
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


def plot_scaling(results: Path, tiers: Places, out: Path) -> None:
    """A dot for each run, and the mean and range over seeds. Any other axis gets a line a value."""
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
        spread = (rates["mean"] - rates["min"]).clip(lower=0), (rates["max"] - rates["mean"]).clip(lower=0)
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
