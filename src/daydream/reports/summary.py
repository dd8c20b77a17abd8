"""Compares tiers in summary.csv."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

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


def read_table(results: Path, tiers: GridMembership) -> pd.DataFrame:
    """Return a row for each tier, with its metrics and its settings."""
    rows = [row for name, grid_labels in tiers.items() if (row := _row(results, name, grid_labels))]
    # The cells are objects, so that a column of whole numbers with a gap in it stays whole.
    return pd.DataFrame(rows, dtype=object)


def write_summary(
    results: Path, tiers: GridMembership, out: Path, outdated: dict[str, str] | None = None
) -> None:
    """Write a row for each tier, with its metrics, compute, size and settings.

    The column "outdated" gives the reason for each tier in `outdated`, and is empty for a current one.
    """
    table = read_table(results, tiers)
    if not table.empty:
        table.insert(2, "outdated", [(outdated or {}).get(tier) for tier in table["tier"]])
    for column in table:  # Settings hold users' text, such as the names of files and prompts.
        table[column] = pd.Series([_cell(value) for value in table[column]], dtype=object)
    with atomic(out) as scratch:
        table.to_csv(scratch, index=False)


def _cell(value: Any) -> Any:
    return spreadsheet_cell(value) if isinstance(value, str) else value
