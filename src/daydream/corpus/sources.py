"""A user's file as text, and as the rows of a table. Both `ingest` and `explain` read through here."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from daydream.corpus import unpack
from daydream.corpus.tables import excel as workbooks
from daydream.corpus.tables.csv import Header, Row, read_table
from daydream.corpus.tables.json import is_json, read_objects
from daydream.util.encodings import decoded, not_text

_HEAD = 1 << 17  # bytes in which to look for a table


class Text(NamedTuple):
    """A file, a member of an archive or a sheet. It is UTF-8, and its lines end in a plain newline."""

    name: str
    first: bytes  # Its first block, which tells its format.
    blocks: Iterator[bytes]  # All of them, the first included.

    @classmethod
    def of(cls, name: str, utf8_blocks: Iterable[bytes]) -> "Text":
        rest = _unix_lines(utf8_blocks)
        first = next(rest, b"").removeprefix(codecs.BOM_UTF8)
        return cls(name, first, chain([first], rest))

    @property
    def head(self) -> str:
        return self.first[:_HEAD].decode(errors="ignore")

    def rows(self, find_header: Callable[[str], Header | None]) -> Iterator[Row] | None:
        """Its rows, if it is JSON, or if `find_header` finds a table's header in its head."""
        texts = codecs.iterdecode(self.blocks, "utf-8")
        if is_json(self.head):
            return read_objects(texts)
        header = find_header(self.head)
        return read_table(texts, header) if header else None


def is_parquet(path: Path) -> bool:
    with path.open("rb") as handle:
        return handle.read(4) == b"PAR1"


def texts_in(path: Path, encoding: str | None, marks_a_sheet: Callable[[str], bool]) -> Iterator[Text]:
    """Read each text before taking the next. Of a workbook, only sheets with a cell that marks them count."""
    if workbooks.is_workbook(path):
        yield from (Text.of(name, blocks) for name, blocks in workbooks.sheets(path, marks_a_sheet))
        return
    for name, blocks in unpack.texts(path):
        text = Text.of(name, (part.encode() for part in decoded(blocks, name, encoding)))
        if b"\0" in text.first[:1024].rstrip(b"\0"):
            raise not_text(name)
        yield text


def _unix_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for block in filter(None, blocks):
        rest = block.removeprefix(b"\n") if after_return else block
        after_return = block.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest
