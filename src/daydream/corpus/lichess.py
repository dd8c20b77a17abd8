"""A month of Lichess's open database as a source of games."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from daydream.corpus.download import Download, Forbidden, NotFound, Unreachable
from daydream.corpus.report import require_usable
from daydream.corpus.selection import Choice, store_chosen
from daydream.corpus.sources import Text
from daydream.corpus.standard import CHESS
from daydream.corpus.text import read_games
from daydream.corpus.unpack import blocks, open_zstd
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)


def download_month(month: str, out: Path, settings: CorpusSettings) -> None:
    """Stream one dump until it has given its share of the games. The dump itself is never stored."""
    folder, name = settings.lichess.url.rstrip("/"), f"lichess_db_standard_rated_{month}.pgn.zst"
    share = None if settings.games is None else -(-settings.games // len(set(settings.lichess.months)))
    hashes: dict[str, str] = {}
    try:
        published = _published(folder, name)  # first, so that its failure costs no download
        with Download(f"{folder}/{name}") as download:
            batches = read_games(Text.of(name, _text(download, hashes, published)), f"lichess:{month}", CHESS)
            choice = replace(Choice.of(settings), quota=share)
            store_chosen(require_usable(batches, download.url, ""), out, choice, hashes)
    except NotFound as error:
        raise DaydreamError(
            f"{error} Lichess has a dump for each finished month since 2013-01. "
            "Check corpus.lichess.months and corpus.lichess.url."
        ) from None
    except Unreachable as error:
        raise DaydreamError(
            f"{error} With no network, point the tier at a local file "
            "(tiers.NAME.corpus.source: games.pgn.zst), or build the regular-selfplay tier."
        ) from None


def _text(download: Download, hashes: dict[str, str], published: list[str]) -> Iterator[bytes]:
    """The unpacked dump. `hashes` always describes what has been handed on."""
    name = download.url.rpartition("/")[2]
    # How many packed bytes have arrived depends on the network. The unpacked blocks do not.
    unpacked, size = hashlib.sha256(), 0
    for block in blocks(open_zstd(download), download.url):
        unpacked.update(block)
        size += len(block)
        hashes.clear()
        hashes[f"{name}, first {size} bytes unpacked"] = unpacked.hexdigest()
        yield block
    hashes.clear()
    hashes[name] = download.sha256.hexdigest()
    if not published:
        log.warning("sha256sums.txt does not list %s, so the dump was not checked.", download.url)
    elif hashes[name] not in published:
        raise DaydreamError(
            f"{download.url} has the SHA-256 {hashes[name]}, not the published {published[0]}. "
            "It was cut or damaged on the way. Run the same command again."
        )


def _published(folder: str, name: str) -> list[str]:
    """The dump's hashes in the folder's list. A mirror may have no list, or refuse to show it."""
    try:
        with Download(f"{folder}/sha256sums.txt") as sums:
            lines = [line.split() for line in sums.readall().decode(errors="replace").splitlines()]
    except (NotFound, Forbidden):
        return []
    return [line[0].lower() for line in lines if len(line) == 2 and line[1].lstrip("*./") == name]
