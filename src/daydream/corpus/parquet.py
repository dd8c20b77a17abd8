"""Reading games from Parquet: our own, or any table with a column of moves."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daydream._errors import DaydreamError
from daydream._files import check_format
from daydream._tables import FORMAT_KEY
from daydream.corpus.batch import Batch, build_batch
from daydream.corpus.decoding import Decoder
from daydream.corpus.scan import TAGS, scan
from daydream.corpus.schema import SCHEMA
from daydream.corpus.store import stream_rows
from daydream.corpus.tags import Tags
from daydream.game.rules import Rules

_OWN = ("origin", "id", "random_plies")  # columns that no tag fills


def read_parquet(path: Path, origin: str, rules: Rules) -> Iterator[Batch]:
    """Columns count as the PGN tags of the same name, whatever their case and underscores."""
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
    names = {name.lower().replace("_", ""): name for name in schema.names}
    moves = names.get("moves") or names.get("movetext")
    if moves is None:
        raise DaydreamError(
            f'{path} has no column "moves" or "movetext", only: {", ".join(schema.names)}. Rename one.'
        )
    own = [name for name in _OWN if name in schema.names]
    done = 0
    for rows in stream_rows(file, [moves, *own, *(names[tag] for tag in TAGS if tag in names)]):
        text, start, mid_line = _as_move_list(rows[moves]), 0, False
        while len(rows):
            found = scan(text, start, mid_line, True, True)
            start, mid_line, count = found.stop, found.mid_line, len(found.starts)
            tags = Tags(partial(_as_tag, rows.slice(0, count), names), Decoder(str(path)))
            batch = build_batch(rules, text, found, tags, origin, partial(_place, path, done))
            games = batch.games
            for name in own:
                field = SCHEMA.field(name)
                column = pc.coalesce(rows[name].slice(0, count).cast(field.type), games[name])
                games = games.set_column(SCHEMA.get_field_index(name), field, column)
            yield batch._replace(games=games)
            rows, done = rows.slice(count), done + count


def _as_move_list(moves: pa.ChunkedArray) -> bytes:
    if pa.types.is_list(moves.type) or pa.types.is_large_list(moves.type):
        moves = pc.binary_join(moves.cast(pa.list_(pa.string())), " ")
    rows = moves.cast(pa.string()).fill_null("").to_pylist()
    # The number keeps a line, and so a game, for a row that is empty.
    return "".join("1. " + row.replace("\n", " ") + "\n" for row in rows).encode()


def _as_tag(rows: pa.Table, names: dict[str, str], tag: str) -> pa.DictionaryArray:
    values = rows[names[tag]].combine_chunks() if tag in names else pa.nulls(len(rows))
    return values.cast(pa.string()).fill_null("").cast(pa.binary()).dictionary_encode()


def _place(path: Path, rows_before: int, row: int, _offset: int) -> str:
    return f"{path}, row {rows_before + row + 1:,}"
