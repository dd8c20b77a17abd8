"""A row for each rated player: as cells for a terminal or a page, and as CSV."""

import csv
from pathlib import Path

from daydream.rating.performance import TESTS
from daydream.results.rating import PlayerRating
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


def cells(row: PlayerRating) -> list[str]:
    """Return a player's text for each of `HEADINGS`."""
    return [
        row.player,
        f"{row.games:,}",
        _NONE if row.points is None else f"{row.points:g}",
        f"{row.moves:,}",
        _NONE if row.ipr is None else str(row.ipr),
        "{} to {}".format(*row.interval) if row.interval else _NONE,
        str(row.elo or _NONE),
        *(f"{getattr(row.tests, test).z:+.2f}" if row.tests else _NONE for test in TESTS),
    ]


def write_csv(rows: list[PlayerRating], out: Path) -> None:
    csv_rows = [_csv_row(row) for row in rows]
    # Without the byte-order mark, Excel misreads every name with an accent.
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(csv_rows[0]))
        writer.writeheader()
        writer.writerows(csv_rows)


def _csv_row(row: PlayerRating) -> dict[str, str | float | None]:
    low, high = row.interval or (None, None)
    columns: dict[str, str | float | None] = {
        "player": spreadsheet_cell(row.player),
        "games": row.games,
        "points": row.points,
        "moves": row.moves,
        "ipr": row.ipr,
        "interval_low": low,
        "interval_high": high,
        "elo": row.elo,
        "s": row.s,
        "c": row.c,
        "difficulty_faced": row.difficulty.faced if row.difficulty else None,
        "challenge_created": row.difficulty.challenge_created if row.difficulty else None,
        "tested_at": row.tests.rating if row.tests else None,
    }
    for test in TESTS:
        for figure in ("actual", "projected", "z"):
            columns[f"{test}_{figure}"] = getattr(getattr(row.tests, test), figure) if row.tests else None
    return {name: round(value, 4) if isinstance(value, float) else value for name, value in columns.items()}
