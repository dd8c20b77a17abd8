"""Reading games from Parquet: our own, or any table with a column of moves."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daydream.corpus.batch import Batch
from daydream.corpus.schema import SCHEMA, stream_rows
from daydream.corpus.tables.columns import KNOWN, MOVES, plain
from daydream.corpus.tables.rows import RowReader, Rows
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.files import check_format
from daydream.util.parquet import FORMAT_KEY

_OWN = ("origin", "random_plies")  # columns that no tag fills


def read_parquet(path: Path, origin: str, rules: Rules) -> Iterator[Batch]:
    with path.open("rb") as handle:
        try:
            file = pq.ParquetFile(handle)
            yield from _batches(file, path, origin, rules)
        except (pa.ArrowException, OSError) as error:
            cause = str(error).strip().splitlines()[0].rstrip(".")
            raise DaydreamError(
                f"{path} is cut short, damaged or holds no games ({cause}). Fetch or make it again."
            ) from None


def _batches(file: pq.ParquetFile, path: Path, origin: str, rules: Rules) -> Iterator[Batch]:
    schema, known = file.schema_arrow, int(SCHEMA.metadata[FORMAT_KEY])
    check_format(path, int((schema.metadata or {}).get(FORMAT_KEY, known)), known)
    own = [name for name in _OWN if name in schema.names]
    reader, done = RowReader(str(path), origin, rules), 0
    for table in stream_rows(file, _wanted(schema)):
        places = [f"row {done + row + 1:,}" for row in range(len(table))]
        for batch, sources in reader.read(Rows(_cells(table), places)):
            games = batch.games
            for name in own:
                field = SCHEMA.field(name)
                column = pc.coalesce(table[name].take(sources).cast(field.type), games[name])
                games = games.set_column(SCHEMA.get_field_index(name), field, column)
            yield batch._replace(games=games)
        done += len(table)


def _wanted(schema: pa.Schema) -> list[str]:
    """Every column, if their contents must tell which has the moves."""
    if not any(plain(name) in MOVES for name in schema.names):
        return schema.names
    return [f.name for f in schema if plain(f.name) in KNOWN or f.name in _OWN or pa.types.is_struct(f.type)]


def _cells(table: pa.Table) -> dict[str, list[str]]:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    cells = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        with suppress(pa.ArrowNotImplementedError, pa.ArrowTypeError):  # such as a list of objects
            listed = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
            texts = pc.binary_join(column.cast(pa.list_(pa.string())), " ") if listed else column
            cells[name] = texts.cast(pa.string()).fill_null("").to_pylist()
    return cells
