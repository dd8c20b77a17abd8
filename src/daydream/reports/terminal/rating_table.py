"""A row for each rated player: as cells for a terminal or a page, and as CSV."""

import csv
from pathlib import Path

from daydream.rating.performance import TESTS
from daydream.results.rating import PlayerRating
from daydream.util.files import atomic
from daydream.util.text import spreadsheet_cell

_NONE = "–"
_TEST_HEADINGS = ("Match z", "Equal z", "Error z")


def player_table(players: list[PlayerRating]) -> list[list[str]]:
    """Return a row of headings, and then a row of text for each player."""
    rows = [_cells(player) for player in players]
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def rating_in_words(rating: int | None) -> str:
    return _NONE if rating is None else str(rating)


def interval_in_words(interval: tuple[int, int] | None) -> str:
    return "{} to {}".format(*interval) if interval else _NONE


def _cells(row: PlayerRating) -> dict[str, str]:
    return {
        "Player": row.player,
        "Games": f"{row.games:,}",
        "Points": _NONE if row.points is None else f"{row.points:g}",
        "Moves": f"{row.moves:,}",
        "IPR": rating_in_words(row.ipr),
        "95% interval": interval_in_words(row.interval),
        **{name.capitalize(): rating_in_words(phase.ipr) for name, phase in (row.phases or {}).items()},
        "Elo": rating_in_words(row.elo),
        **{
            heading: f"{getattr(row.tests, test).z:+.2f}" if row.tests else _NONE
            for heading, test in zip(_TEST_HEADINGS, TESTS, strict=True)
        },
    }


def write_csv(rows: list[PlayerRating], out: Path) -> None:
    csv_rows = [_csv_row(row) for row in rows]
    # Without the byte-order mark, Excel misreads every name with an accent.
    with atomic(out) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(csv_rows[0]))
        writer.writeheader()
        writer.writerows(csv_rows)


def _csv_row(row: PlayerRating) -> dict[str, str | float | None]:
    columns: dict[str, str | float | None] = {
        "player": spreadsheet_cell(row.player),
        "games": row.games,
        "points": row.points,
        "moves": row.moves,
        "ipr": row.ipr,
        **_interval_columns("interval", row.interval),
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
    for name, phase in (row.phases or {}).items():
        columns |= {
            f"{name}_moves": phase.moves,
            f"{name}_ipr": phase.ipr,
            **_interval_columns(name, phase.interval),
        }
    return {name: round(value, 4) if isinstance(value, float) else value for name, value in columns.items()}


def _interval_columns(prefix: str, interval: tuple[int, int] | None) -> dict[str, int | None]:
    low, high = interval or (None, None)
    return {f"{prefix}_low": low, f"{prefix}_high": high}
