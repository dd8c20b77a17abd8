"""Local files as a source of games."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from daydream.corpus.batch import Batch
from daydream.corpus.report import Report, require_usable
from daydream.corpus.selection import Choice, store_chosen
from daydream.corpus.sources import is_parquet, texts_in
from daydream.corpus.tables.columns import is_movetext
from daydream.corpus.tables.parquet import read_parquet
from daydream.corpus.text import read_games
from daydream.game.rules import Rules
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import sha256


def import_files(paths: list[Path], out: Path, rules: Rules, settings: CorpusSettings) -> Report:
    """A tier's games from its files: filtered, distinct, and the first of them or a sample."""
    return import_chosen(paths, out, rules, Choice.of(settings), settings.encoding)


def import_chosen(
    paths: Sequence[Path],
    out: Path,
    rules: Rules,
    choice: Choice,
    encoding: str | None = None,
    scratch: Path | None = None,
) -> Report:
    """If a `scratch` file is given the games go there, and the caller moves them to `out`."""
    _check_paths(paths, out)
    hashes: dict[str, str] = {}
    for number, path in enumerate(paths, 1):
        name = _name(path)
        hashes[f"{name} (file {number})" if name in hashes else name] = sha256(path)
    knob = "--rules" if choice.from_options else "the tier's rules"
    advice = f"If these are not games of {rules.name}, name their rule set in {knob}."
    batches = (
        batch
        for path in paths
        for batch in require_usable(read_file(path, rules, encoding), str(path), advice)
    )
    return store_chosen(batches, out, choice, hashes, scratch)


def _check_paths(paths: Sequence[Path], out: Path) -> None:
    if out.is_dir():
        raise DaydreamError(f"{out} is a folder. Name a file to write, such as {out / 'games.parquet'}.")
    for path in paths:
        if path.is_dir():
            raise DaydreamError(f"{path} is a folder. Name the files in it.")
        if not path.is_file():
            cause = (
                "is not a plain file. Save it as one" if path.exists() else "does not exist. Check the path"
            )
            raise DaydreamError(f"{path} {cause}.")
        if out.exists() and out.samefile(path):
            raise DaydreamError(f"{out} is both read and written. Write to another file.")


def _name(path: Path) -> str:
    # A name on disk may be any bytes; one in Parquet must be UTF-8.
    return path.name.encode(errors="replace").decode()


def read_file(path: Path, rules: Rules, encoding: str | None = None) -> Iterator[Batch]:
    origin = f"file:{_name(path)}"
    if is_parquet(path):
        yield from read_parquet(path, origin, rules)
    else:
        for text in texts_in(path, encoding, is_movetext):
            yield from read_games(text, origin, rules)
