"""Imports games from a user's files, for `daydream ingest` and for a tier whose source is a list of files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from daydream.corpus.batch import ImportedBatch
from daydream.corpus.report import ImportReport, require_usable
from daydream.corpus.selection import GameSelection, write_selected
from daydream.corpus.sources import is_parquet, texts_in
from daydream.corpus.tables.columns import is_movetext
from daydream.corpus.tables.parquet import read_parquet_games
from daydream.corpus.text_games import read_text_games
from daydream.game.rules import Rules
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256
from daydream.util.text import writable


def import_files(paths: list[Path], out: Path, rules: Rules, settings: CorpusSettings) -> ImportReport:
    """Write the games that a tier's settings select from its files to `out`, as a part of its corpus."""
    return import_selected(paths, out, rules, GameSelection.from_settings(settings), settings.encoding)


def import_selected(
    paths: Sequence[Path],
    out: Path,
    rules: Rules,
    selection: GameSelection,
    encoding: str | None = None,
    scratch: Path | None = None,
) -> ImportReport:
    """Write the selected games of some files to the Parquet file `out`.

    With no `encoding`, each file's is detected. If a `scratch` path is given, the games are written there,
    and the caller moves that file to `out`.
    """
    _check_paths(paths, out)
    raw_inputs = _hash_files(paths)
    rules_setting = "--rules" if selection.from_options else "the tier's rules"
    advice = f"If these are not games of {rules.name}, name their rule set in {rules_setting}."

    def read_all_files() -> Iterator[ImportedBatch]:
        for path in paths:
            yield from require_usable(read_file(path, rules, encoding), str(path), advice)

    return write_selected(read_all_files(), out, selection, raw_inputs, scratch)


def read_file(path: Path, rules: Rules, encoding: str | None = None) -> Iterator[ImportedBatch]:
    """Yield the games of a file in any format that can be imported, including those that must be skipped."""
    origin = f"file:{writable(path.name)}"
    if is_parquet(path):
        yield from read_parquet_games(path, origin, rules)
    else:
        for text in texts_in(path, encoding, is_wanted_cell=is_movetext):
            yield from read_text_games(text, origin, rules)


def _check_paths(paths: Sequence[Path], out: Path) -> None:
    if out.is_dir():
        raise DaydreamError(f"{out} is a folder. Name a file to write, such as {out / 'games.parquet'}.")
    for path in paths:
        if path.is_dir():
            raise DaydreamError(f"{path} is a folder. Name the files in it.")
        if not path.exists():
            raise DaydreamError(f"{path} does not exist. Check the path.")
        if not path.is_file():
            raise DaydreamError(f"{path} is not a plain file. Save it as one.")
        if out.exists() and out.samefile(path):
            raise DaydreamError(f"{out} is both read and written. Write to another file.")


def _hash_files(paths: Sequence[Path]) -> dict[str, str]:
    """Return each file's SHA-256 by its name. A name that repeats is followed by the file's number."""
    hashes: dict[str, str] = {}
    for number, path in enumerate(paths, 1):
        name = writable(path.name)  # A name on disk may be any bytes, but one in Parquet must be UTF-8.
        if name in hashes:
            name = f"{name} (file {number})"
        hashes[name] = sha256(path)
    return hashes
