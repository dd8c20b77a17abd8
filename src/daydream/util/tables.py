"""Lays out rows of text in aligned columns, for a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from daydream.util.text import printable

# At this width no cell is wrapped, so a path can be copied and a line can be searched for.
_UNLIMITED_WIDTH = 100_000


def aligned_lines(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """Return a line for each row. For each column, `alignment` has "<" (align left) or ">" (align right)."""
    columns = [Column(justify="right" if side == ">" else "left") for side in alignment]
    table = Table.grid(*columns, padding=(0, 2))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=_UNLIMITED_WIDTH).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]
