"""Reads games from Parquet: a file that Daydream wrote, or any table with a column of moves."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daydream.corpus.batch import ImportedBatch
from daydream.corpus.schema import SCHEMA, stream_columns
from daydream.corpus.tables.columns import KNOWN_COLUMNS, MOVE_COLUMNS, normalize_name
from daydream.corpus.tables.reader import GameTableReader
from daydream.corpus.tables.rows import ColumnCells, RowGroup
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError
from daydream.util.files import check_format
from daydream.util.parquet import FORMAT_KEY

# No PGN tag fills these columns of the corpus, so they are copied from a file that has them.
_COPIED_COLUMNS = ("origin", "random_plies")


def read_parquet_games(path: Path, origin: str, rules: Rules) -> Iterator[ImportedBatch]:
    """Yield a file's games. `origin` is recorded for those whose row has no origin of its own."""
    with path.open("rb") as handle:
        try:
            yield from _read_batches(pq.ParquetFile(handle), path, origin, rules)
        except (pa.ArrowException, OSError) as error:
            cause = str(error).strip().splitlines()[0].rstrip(".")
            raise DaydreamError(
                f"{path} is cut short, damaged or holds no games ({cause}). Fetch or make it again."
            ) from None


def _read_batches(file: pq.ParquetFile, path: Path, origin: str, rules: Rules) -> Iterator[ImportedBatch]:
    schema = file.schema_arrow
    known_format = int(SCHEMA.metadata[FORMAT_KEY])
    file_format = int((schema.metadata or {}).get(FORMAT_KEY, known_format))
    check_format(path, file_format, known_format)

    copied_columns = [name for name in _COPIED_COLUMNS if name in schema.names]
    reader = GameTableReader(str(path), origin, rules)
    rows_read = 0
    for record_batch in stream_columns(file, _columns_to_read(schema)):
        table = pa.Table.from_batches([record_batch])
        locations = [f"row {rows_read + number:,}" for number in range(1, len(table) + 1)]
        for batch, game_rows in reader.read(RowGroup(_columns_as_text(table), locations)):
            games = batch.games
            for name in copied_columns:
                field = SCHEMA.field(name)
                column = pc.coalesce(table[name].take(game_rows).cast(field.type), games[name])
                games = games.set_column(SCHEMA.get_field_index(name), field, column)
            yield batch._replace(games=games)
        rows_read += len(table)


def _columns_to_read(schema: pa.Schema) -> list[str]:
    """Return the columns that may be of use. If no name tells which has the moves, that is all of them."""
    if not any(normalize_name(name) in MOVE_COLUMNS for name in schema.names):
        return schema.names
    return [field.name for field in schema if _may_be_of_use(field)]


def _may_be_of_use(field: pa.Field) -> bool:
    is_known = normalize_name(field.name) in KNOWN_COLUMNS or field.name in _COPIED_COLUMNS
    return is_known or pa.types.is_struct(field.type)  # A struct may have known columns inside it.


def _columns_as_text(table: pa.Table) -> dict[str, ColumnCells]:
    """Return the columns as text. A nested field is named by its path, and a list is joined with spaces."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    columns: dict[str, ColumnCells] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        # A column that cannot be cast to text, such as a list of objects, is left out.
        with suppress(pa.ArrowNotImplementedError, pa.ArrowTypeError):
            is_list = pa.types.is_list(column.type) or pa.types.is_large_list(column.type)
            values = pc.binary_join(column.cast(pa.list_(pa.string())), " ") if is_list else column
            columns[name] = values.cast(pa.string()).fill_null("").to_pylist()
    return columns
