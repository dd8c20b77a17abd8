"""A row for each rated player: as cells for a terminal or a page, and as CSV."""

import csv
from pathlib import Path
from typing import Any

from daydream.rating.performance import TESTS
from daydream.util.files import atomic
from daydream.util.text import spreadsheet_cell

HEADINGS = (
    "Player",
    "Games",
    "Points",
    "Moves",
    "IPR",
    "95% interval",
    "Elo",
    "Match z",
    "Equal z",
    "Error z",
)
_NONE = "–"


def cells(row: dict[str, Any]) -> list[str]:
    """Under HEADINGS."""
    rated = row["ipr"] is not None
    return [
        row["player"],
        f"{row['games']:,}",
        _NONE if row["points"] is None else f"{row['points']:g}",
        f"{row['moves']:,}",
        str(row["ipr"]) if rated else _NONE,
        "{} to {}".format(*row["interval"]) if rated else _NONE,
        str(row["elo"] or _NONE),
        *(f"{row['tests'][test]['z']:+.2f}" if row["tests"] else _NONE for test in TESTS),
    ]


def write_csv(rows: list[dict[str, Any]], out: Path) -> None:
    flat = [_flat(row) for row in rows]
    # Without the byte-order mark, Excel misreads every name with an accent.
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as handle:
        writer = csv.DictWriter(handle, list(flat[0]))
        writer.writeheader()
        writer.writerows(flat)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    low, high = row["interval"] or (None, None)
    tests = row["tests"] or {}
    difficulty = row["difficulty"] or {}
    figures = {
        "player": spreadsheet_cell(row["player"]),
        **{key: row[key] for key in ("games", "points", "moves", "ipr")},
        "interval_low": low,
        "interval_high": high,
        **{key: row[key] for key in ("elo", "s", "c")},
        "difficulty_faced": difficulty.get("faced"),
        "challenge_created": difficulty.get("challenge_created"),
        "tested_at": tests.get("rating"),
        **{
            f"{test}_{key}": tests.get(test, {}).get(key)
            for test in TESTS
            for key in ("actual", "projected", "z")
        },
    }
    return {key: round(value, 4) if isinstance(value, float) else value for key, value in figures.items()}
