"""Opens a user's file as streams of text, whatever its packing and encoding, and a stream as a table's rows.

Both `daydream ingest` and `daydream explain` read their files through this module.
"""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from daydream.corpus.tables.csv import Header, read_csv_rows
from daydream.corpus.tables.excel import is_workbook, read_sheets
from daydream.corpus.tables.json import is_json, read_json_rows
from daydream.corpus.tables.rows import TableRow
from daydream.corpus.unpack import unpack_file
from daydream.util.encodings import decoded, not_text

_HEAD_BYTES = 1 << 17
_BYTES_SEARCHED_FOR_NUL = 1024
_PARQUET_MAGIC = b"PAR1"


class TextStream(NamedTuple):
    """The text of a file, of an archive's member or of a sheet, in UTF-8 and with Unix line ends."""

    name: str
    """What to call the text in a message."""
    first_block: bytes
    """The start of the text, from which its format can be told."""
    blocks: Iterator[bytes]
    """The whole text, including the first block. It can be read only once."""

    @classmethod
    def from_blocks(cls, name: str, utf8_blocks: Iterable[bytes]) -> "TextStream":
        """Make a stream from UTF-8 that may have a byte order mark, and any kind of line end."""
        blocks = _with_unix_line_ends(utf8_blocks)
        first_block = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        return cls(name, first_block, chain([first_block], blocks))

    @property
    def head(self) -> str:
        """Enough of the text's start to recognise a table."""
        return self.first_block[:_HEAD_BYTES].decode(errors="ignore")

    def rows(self, find_header: Callable[[str], Header | None]) -> Iterator[TableRow] | None:
        """Return the text as a table's rows, or None if it is no table.

        The text is a table if it is JSON, or if `find_header` finds a CSV header in its head.
        """
        blocks = codecs.iterdecode(self.blocks, "utf-8")
        if is_json(self.head):
            return read_json_rows(blocks)
        header = find_header(self.head)
        return read_csv_rows(blocks, header) if header else None


def is_parquet(path: Path) -> bool:
    """Return whether a file is Parquet, by its content."""
    with path.open("rb") as handle:
        return handle.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC


def texts_in(path: Path, encoding: str | None, is_wanted_cell: Callable[[str], bool]) -> Iterator[TextStream]:
    """Yield each text in a file. Read a text to its end before you take the next.

    With no `encoding`, the encoding is detected. A workbook gives a text of CSV for each sheet that has a
    wanted cell near its top, or else for its first sheet.
    """
    if is_workbook(path):
        for name, blocks in read_sheets(path, is_wanted_cell):
            yield TextStream.from_blocks(name, blocks)
        return
    for name, blocks in unpack_file(path):
        utf8_blocks = (block.encode() for block in decoded(blocks, name, encoding))
        text = TextStream.from_blocks(name, utf8_blocks)
        # A NUL byte shows that the file is binary, unless it only pads the end.
        if b"\0" in text.first_block[:_BYTES_SEARCHED_FOR_NUL].rstrip(b"\0"):
            raise not_text(name)
        yield text


def _with_unix_line_ends(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the blocks with LF in place of each CRLF or CR. A CRLF may be split between two blocks."""
    previous_ended_in_cr = False
    for block in filter(None, blocks):
        converted = block.removeprefix(b"\n") if previous_ended_in_cr else block
        previous_ended_in_cr = block.endswith(b"\r")
        if b"\r" in converted:
            converted = converted.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield converted
